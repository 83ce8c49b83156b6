"""A list of tools of which the prompt shows only a part in full.

The listing opens the prompt and has up to two thirds of the budget. The rest is for the details:
the entries of the tools that the request makes likely, which close the prompt. For any other entry
the model calls the look-up tool, which the adapter answers itself.
"""

import re
from collections.abc import Iterable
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
from .likely import LONGEST_QUERY, likely_tools
from .listing import Step, listing_of_names, short_listing

MOST_LOOK_UPS = 3
"""How often the model may look tools up in one call."""

_LOOK_UP = "find_tools"
# The details are read again in every turn, so they are kept few even where there is room.
_MOST_ENTRIES = 5
_MOST_WITH_SIGNATURES = 32
_MOST_TOKENS = 2000
# The sentences that introduce the listing and the details.
_OWN_WORDS_TOKENS = 60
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
        self.details, self._room = "", _MOST_TOKENS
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
                self._choose_details(plan, has_signatures=False)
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
        step, text = short_listing(self._offered, names, room * 2 // 3)
        self._room = min(room - estimate_tokens(text), _MOST_TOKENS)
        self._choose_details(plan, has_signatures=step is Step.SIGNATURES)
        message = (
            f"{len(names)} tools take more than {budget} tokens, so the prompt has {step.value}"
        )
        message += f", and {len(self.in_full)} in full"
        if room < 0:
            message += f". Its instructions alone take about {budget - room}"
        self.notice = Notice("limit", message)
        advice = f" {self.look_up_name} shows any of them in full." if self.look_up_name else ""
        return f"These tools are listed in short, and you can call them all.{advice}\n{text}"

    def _choose_details(self, plan: Plan, *, has_signatures: bool) -> None:
        named = plan.rule.allowed if plan.rule else None
        likely = [*likely_tools(self._offered, plan.request["messages"]), *(named or ())]
        wanted = (
            name
            for name in dict.fromkeys(likely)
            if name in self._allowed
            and name not in self.in_full
            # Unless `tool_choice` names it, such a tool waits for the client's own search.
            and (named or plan.deferred.get(name) != "client")
        )
        entries = self._entries(wanted, is_first_whole=len(named or ()) == 1)
        self.in_full.update(name for name, (_, is_whole) in entries.items() if is_whole)
        texts = (text for text, is_whole in entries.values() if is_whole or not has_signatures)
        self.details = "\n".join(texts)

    def _entries(
        self, names: Iterable[str], *, is_first_whole: bool
    ) -> dict[str, tuple[str, bool]]:
        """For each tool that there is room for, its entry or its signature, and which it is."""
        entries: dict[str, tuple[str, bool]] = {}
        room = self._room
        for place, name in enumerate(islice(names, _MOST_WITH_SIGNATURES)):
            forms = [(tool_signature(self._offered, name), False)]
            if place < _MOST_ENTRIES:
                forms.insert(0, (tool_entry(self._offered, name, self._as_schema), True))
            for text, is_whole in forms:
                cost = estimate_tokens(text) + 1
                if cost <= room or (is_first_whole and not entries):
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
        entries = self._entries(found, is_first_whole=True)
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
