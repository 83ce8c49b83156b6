"""A list of tools of which the prompt shows only a part in full.

The listing opens the prompt and has up to two thirds of the budget. The rest is for the details:
the entries of the tools that the request makes likely. Those for the first question stay in one
place, so a server's cache keeps them. Later ones close the prompt. For any other entry the model
calls the look-up tool, which the adapter answers itself.
"""

import math
import re
from collections.abc import Collection, Iterable
from itertools import count, islice

from .._core import (
    CallRule,
    Notice,
    estimate_tokens,
    list_tools,
    search_tools,
    tool_entry,
    tool_signature,
    with_tool,
)
from .._json import dicts, dumps, plain
from .._plan import Plan
from .._shapes import split_content
from .likely import LONGEST_QUERY, likely_tools, opening_and_rest
from .listing import listing_of_names, short_listing

MOST_LOOK_UPS = 3
"""How often the model may look tools up in one call."""

_LOOK_UP = "find_tools"
# Details distract a model, and some are read again in every turn, so they are kept few.
_MOST_ENTRIES = 5
_MOST_DETAILS = 12
_MOST_WITH_SIGNATURES = 32
_MOST_TOKENS = 2000
# The sentences that introduce the listing and the details.
_OWN_WORDS_TOKENS = 80
_LEAST_USEFUL_BUDGET = 400
_NAME_IN_TEXT = re.compile(r"[\w./:-]*\w")
_FIRST_QUOTATION = re.compile(r'"([^"]*)"')


class ShortList:
    """Every text here is still to be escaped."""

    def __init__(self, plan: Plan, budget: int | None, *, can_look_up: bool) -> None:
        """`budget` is None if the list fits, and only deferred tools are left out of it."""
        assert plan.tools is not None, "a request is known, or there would be no list"
        self._offered, self._as_schema = plan.tools, plan.settings.tool_style == "schema"
        self.is_over_budget = budget is not None
        self.tools, self.rule = plan.tools, plan.rule
        """What the reply is read against, which includes the look-up tool."""
        self.look_up_name: str | None = None
        self.in_full: set[str] = set()
        """The tools whose entries the prompt has."""
        self.first_details = self.last_details = ""
        self._room = _MOST_TOKENS
        self.notice: Notice | None = None
        blocked = set(plan.options.blocked_tools)
        names = [name for name in plan.tools.names if name not in blocked]
        self._allowed = set((plan.rule and plan.rule.allowed) or names) - blocked
        listed = [name for name in names if plan.deferred.get(name) != "client"]
        unloaded = [name for name in listed if name in plan.deferred]
        parts = [self._add_look_up(plan)] if can_look_up and (budget or unloaded) else []
        if budget:
            parts.append(self._fit(plan, listed, budget, sum(map(estimate_tokens, parts))))
        else:
            self.in_full.update(name for name in listed if name not in plan.deferred)
            parts.insert(0, _full_listing(plan))
            if unloaded:
                parts += ["More tools:", listing_of_names(unloaded, self._room).text]
                self._choose_details(plan)
        if plan.settings.profile.small:
            # With entries in the user's turn, such a model explains its call or copies an entry.
            parts.append(self.first_details)
            self.first_details = ""
        self.listing = "\n".join(filter(None, parts))

    def _add_look_up(self, plan: Plan) -> str:
        """Makes the look-up tool, under a name that is free, and gives its entry."""
        names = (f"{_LOOK_UP}_{number}" if number > 1 else _LOOK_UP for number in count(1))
        taken = {*self._offered.names, *plan.options.blocked_tools}
        name = self.look_up_name = next(one for one in names if one not in taken)
        description = "Shows tools in full. Give their names, or words for what you need to do."
        parameters = {"type": "object", "properties": {"query": {"type": "string"}}}
        definition = {"name": name, "description": description, "parameters": parameters}
        self.tools = with_tool(self._offered, dumps(definition))
        if plan.rule is not None and plan.rule.allowed is not None:
            mode = "required" if plan.rule.required else "auto"
            choice = {"type": "allowed_tools", "mode": mode, "tools": [*plan.rule.allowed, name]}
            self.rule = CallRule(choice, self.tools)
        return tool_entry(self.tools, name, self._as_schema)

    def _fit(self, plan: Plan, names: list[str], budget: int, spent: int) -> str:
        """Shares out the budget, and gives the listing."""
        wording = plan.settings.prompt_template or plan.settings.protocol.render_instructions("")
        room = budget - spent - estimate_tokens(wording) - _OWN_WORDS_TOKENS
        step, text, with_signatures = short_listing(self._offered, names, room * 2 // 3)
        self._room = min(room - estimate_tokens(text), _MOST_TOKENS)
        self._choose_details(plan, with_signatures)
        message = (
            f"{len(names)} tools take more than {budget} tokens, so the prompt has {step.value}"
        )
        message += f", and {len(self.in_full)} in full"
        if room < 0:
            message += f". Its instructions alone take about {budget - room}"
        self.notice = Notice("limit", message)
        advice = f" {self.look_up_name} shows any of them in full." if self.look_up_name else ""
        return f"These tools are listed in short, and you can call them all.{advice}\n{text}"

    def _choose_details(self, plan: Plan, with_signatures: Collection[str] = ()) -> None:
        """The listing has the signatures of `with_signatures` already."""
        opening, rest = opening_and_rest(plan.request["messages"])
        shown, named = set(with_signatures), (plan.rule and plan.rule.allowed) or ()
        # Unless `tool_choice` names it, such a tool waits for the client's own search.
        waiting = {name for name, searcher in plan.deferred.items() if searcher == "client"}
        hidden = waiting.union(plan.options.blocked_tools)
        first = (name for name in likely_tools(self._offered, opening) if name not in hidden)
        self.first_details = self._details(first, shown, self._room // 2, self._room)
        last = dict.fromkeys([*likely_tools(self._offered, rest), *named])
        wanted = (name for name in last if name in self._allowed and (named or name not in waiting))
        room = self._room - estimate_tokens(self.first_details)
        self.last_details = self._details(wanted, shown, room, math.inf if len(named) == 1 else 0)

    def _details(self, names: Iterable[str], shown: set[str], room: int, for_first: float) -> str:
        """What the prompt lacks so far of `names`. `shown` has the tools with signatures in it."""
        texts = []
        entries = self._entries(islice(names, _MOST_DETAILS), room, for_first, self.in_full)
        for name, (text, is_whole) in entries.items():
            if is_whole or name not in shown:
                texts.append(text)
                (self.in_full if is_whole else shown).add(name)
        return "\n".join(texts)

    def _entries(
        self, names: Iterable[str], room: int, for_first: float, left_out: Collection[str] = ()
    ) -> dict[str, tuple[str, bool]]:
        """For each tool that there is room for, its entry or its signature, and which it is.

        The first may exceed the room, if it takes at most `for_first` tokens.
        """
        entries: dict[str, tuple[str, bool]] = {}
        for place, name in enumerate(islice(names, _MOST_WITH_SIGNATURES)):
            if name in left_out:
                continue
            forms = [(tool_signature(self._offered, name), False)]
            if place < _MOST_ENTRIES:
                forms.insert(0, (tool_entry(self._offered, name, self._as_schema), True))
            for text, is_whole in forms:
                cost = estimate_tokens(text) + 1
                if cost <= room or (cost <= for_first and not entries):
                    entries[name], room = (text, is_whole), room - cost
                    break
        return entries

    def look_up(self, query: str) -> str:
        """The tools that `query` names, or else its best matches. The first is always whole."""
        query = query[:LONGEST_QUERY]
        words = dict.fromkeys([query, *_NAME_IN_TEXT.findall(query)])
        named = [word for word in words if word in self._allowed]
        # In a sentence, a word such as "search" may be a tool's name by chance.
        is_only_names = query in self._allowed or len(named) >= max(len(words) - 1, 1)
        matches = () if is_only_names else search_tools(self._offered, query)
        found = dict.fromkeys([*named, *(name for name in matches if name in self._allowed)])
        entries = self._entries(found, self._room, math.inf)
        return "\n".join(text for text, _ in entries.values())

    def unseen_tool_in(self, problem: str) -> str:
        """The name that a problem with a call quotes, unless the prompt has that tool's entry."""
        quotation = _FIRST_QUOTATION.search(problem)
        name = quotation[1] if quotation else ""
        return "" if name in self.in_full or name == self.look_up_name else name


def shorten(plan: Plan, budget: int | None, *, can_look_up: bool) -> ShortList | None:
    """None if the prompt shows every tool in full."""
    if not (plan.shows_tools and plan.adapts_tools and (budget or plan.deferred)):
        return None
    if budget and estimate_tokens(_full_listing(plan)) > budget:
        return ShortList(plan, budget, can_look_up=can_look_up)
    return ShortList(plan, None, can_look_up=can_look_up) if plan.deferred else None


def budget_for_context(plan: Plan, context_length: int) -> int | None:
    """A budget for tools that leave no room in the context, however the history is compacted."""
    if plan.options.tool_budget or plan.options.mode == "native":
        return None
    if not (plan.shows_tools and plan.adapts_tools):
        return None
    opening = dicts(list(map(plain, plan.request["messages"][:1])))
    system = (one.get("content") for one in opening if one.get("role") in ("system", "developer"))
    of_system = sum(estimate_tokens(split_content(content)[0]) for content in system)
    of_tools, budget = estimate_tokens(_full_listing(plan)), context_length // 4
    is_hopeless = of_tools > max(context_length - of_system, 2 * budget)
    return budget if is_hopeless and budget >= _LEAST_USEFUL_BUDGET else None


def _full_listing(plan: Plan) -> str:
    hidden = [*plan.options.blocked_tools, *plan.deferred]
    return (
        list_tools(plan.tools, plan.settings.tool_style == "schema", hidden) if plan.tools else ""
    )
