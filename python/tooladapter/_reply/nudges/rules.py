"""The rules that the `nudges` option names, and what each tells the model.

The wording was chosen by measurement (docs/accuracy.md). It is blunt because a small model that is
offered a way out, such as "or ask me", takes it.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ..._core import list_tools
from ..._events import Call
from ..._json import Json, loads
from ..._plan import Plan
from ..._shapes import call_identity
from . import cues
from .guesses import GuessFinder
from .progress import Progress

# A promise or an excuse shows near the start of a reply, so no more of it is kept.
_LONGEST_TEXT = 2000
_MOST_FAILURES = 3
_MOST_SUGGESTED_TOOLS = 12
_LONGEST_KEY = 64

_WORD = re.compile(r"[\w.-]*\w")
_WORD_OF_NAME = re.compile(r"[A-Za-z][a-z]{3,}")


class Nudge(NamedTuple):
    rule: str
    message: str
    """What the model is told."""


class Nudger:
    """Judges the replies to one request. The history is read only when a rule needs it."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._rules = plan, plan.settings.nudges

    def keep(self, text: str, more: str) -> str:
        """As much of a reply's text as `for_answer` reads."""
        return text + more[: _LONGEST_TEXT - len(text)]

    def for_answer(self, text: str) -> Nudge | None:
        """The nudge for a reply that makes no call."""
        progress = self._progress
        if "gave_up" in self._rules and progress.error:
            return Nudge("gave_up", self._remedy()) if progress.failures < _MOST_FAILURES else None
        if "announced" in self._rules and self._is_announcement(text):
            return Nudge("announced", "Do it yourself now: reply with only a tool call.")
        if "unfinished" in self._rules and "?" not in text and self._is_change_missing():
            return _towards(self._changing_tools(), "unfinished", "You have not done it yet.")
        return None

    def for_call(self, call: Call) -> Nudge | None:
        """The nudge for a reply's first call."""
        progress = self._progress
        is_repeat = call_identity(call.name, call.arguments) in progress.answered
        if "repeated" in self._rules and is_repeat:
            if progress.error:
                return Nudge("repeated", f"That call has just failed. {self._remedy()}")
            advice = "You already have that result. Now answer me in plain words, with no tags."
            return Nudge("repeated", advice)
        if key := self._guessed_key(call):
            rule, problem = "guessed", f"You guessed the {key[:_LONGEST_KEY]}"
        elif self._is_blind_change(call):
            rule, problem = "unchecked", "You have not checked how things are now"
        else:
            return None
        reason = f"{problem}, so that call was not run. Look it up first."
        return _towards(self._sources(call, key), rule, reason)

    def is_premature(self, call: Call, first: Call) -> bool:
        """Whether a later call in a reply should wait for the result of its `first`."""
        # After a call to another tool, any new text may stand in for what that call will return.
        may_depend = "guessed" in self._rules and call.name != first.name
        is_stand_in = may_depend and self._guesses.has_new_text(_arguments(call))
        return is_stand_in or bool(self._guessed_key(call)) or self._is_blind_change(call)

    def _is_announcement(self, text: str) -> bool:
        if cues.EXCUSE.search(text) or any(self._tools_named_in(text)):
            return True
        # "Let me help. What do you need?" is a question, and the turn is the user's.
        if cues.QUESTION.search(text):
            return False
        # An answer about a particular file or id cannot be known without a tool.
        words = (word.strip("\"'`().,:;?!") for word in self._progress.question.split())
        is_unfounded = not self._progress.has_any_result and any(
            map(cues.REFERENCE.fullmatch, words)
        )
        return is_unfounded or bool(cues.PROMISE.search(text))

    def _is_change_missing(self) -> bool:
        """Whether the user ordered a change, with no condition, and the model has only read."""
        question, used = self._progress.question, self._progress.tools_used
        is_ordered = cues.ORDER_TO_CHANGE.search(question) and not cues.CONDITION.search(question)
        has_only_read = used and all(map(cues.only_reads, used)) and not self._progress.failures
        return bool(is_ordered and has_only_read)

    def _is_blind_change(self, call: Call) -> bool:
        """Whether `call` begins with a change, though the request depends on how things are."""
        if "unchecked" not in self._rules or self._progress.tools_used:
            return False
        question = self._progress.question
        depends_on_state = cues.CONDITION.search(question) or cues.RELATIVE_CHANGE.search(question)
        return bool(depends_on_state) and cues.makes_changes(call.name)

    def _guessed_key(self, call: Call) -> str | None:
        return self._guesses.guessed_key(_arguments(call)) if "guessed" in self._rules else None

    def _remedy(self) -> str:
        """What to do about the last step's error. Its text is a third party's, so is not quoted."""
        if tool := next(self._tools_named_in(self._progress.error), None):
            return f"Do what the error says: reply with only a call to {tool}."
        return "Try again, using what the error says: reply with only a corrected tool call."

    def _tools_named_in(self, text: str) -> Iterator[str]:
        """Those that have been used for this task do not count, nor does "search" as a word."""
        for word in _WORD.findall(text):
            is_prose = word.isalpha() and word[1:].islower() and f"`{word}" not in text
            if not is_prose and self._plan.allows(word) and word not in self._progress.tools_used:
                yield word

    def _sources(self, call: Call, missing_key: str | None) -> list[str]:
        """The tools that could tell the model what `call` lacks, the likeliest first."""
        needs, given = self._needs, _arguments(call)
        usable = [tool for tool in needs if tool != call.name and missing_key not in needs[tool]]
        return sorted(
            list(filter(cues.only_reads, usable)) or usable,
            key=lambda tool: (any(key in given for key in needs[tool]), self._relevance(tool)),
            reverse=True,
        )

    def _changing_tools(self) -> list[str]:
        """The tools that could make the change that the user ordered, the likeliest first."""
        question = self._progress.question
        tools = filter(cues.makes_changes, self._needs)
        safe_tools = (tool for tool in tools if not cues.is_unasked_removal(tool, question))
        return sorted(safe_tools, key=self._relevance, reverse=True)

    def _relevance(self, tool: str) -> int:
        """How many words of the tool's name the user's message has."""
        question = self._progress.question.lower()
        return sum(word.lower().rstrip("s") in question for word in _WORD_OF_NAME.findall(tool))

    @cached_property
    def _progress(self) -> Progress:
        return Progress(self._plan.request["messages"])

    @cached_property
    def _guesses(self) -> GuessFinder:
        known_text = f"{self._progress.all_text()}\n{self._listing}"
        return GuessFinder(known_text, has_results=bool(self._progress.tools_used))

    @cached_property
    def _listing(self) -> str:
        tools = self._plan.tools
        return list_tools(tools, True, self._plan.options.blocked_tools) if tools else ""

    @cached_property
    def _needs(self) -> dict[str, list[str]]:
        """The required parameters of each tool that may be called."""
        functions = map(loads, filter(None, self._listing.split("\n")))
        return {f["name"]: _required(f) for f in functions if self._plan.allows(f["name"])}


def _towards(tools: list[str], rule: str, reason: str) -> Nudge | None:
    """A nudge to call one of `tools`, if there are any."""
    listed = ", ".join(tools[:_MOST_SUGGESTED_TOOLS])
    return Nudge(rule, f"{reason} Reply with only a call to one of: {listed}.") if tools else None


def _arguments(call: Call) -> Json:
    try:
        arguments = loads(call.arguments)
    except ValueError:
        return {}
    return arguments if isinstance(arguments, dict) else {}


def _required(function: Json) -> list[str]:
    parameters = function.get("parameters")
    required = parameters.get("required") if isinstance(parameters, dict) else None
    return list(map(str, required)) if isinstance(required, list) else []
