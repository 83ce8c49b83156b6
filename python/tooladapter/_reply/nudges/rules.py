"""The rules that the `nudges` option names, and what each tells the model."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from ..._core import list_tools
from ..._events import Call
from ..._json import Json, dicts, dumps, loads, plain
from ..._plan import Plan
from ..._shapes import call_identity, calls_of, split_content
from .guesses import GuessFinder

_LONGEST_KEY = 64


class Nudge(NamedTuple):
    rule: str
    message: str
    """What the model is told."""


class Nudger:
    """Judges the calls in the replies to one request. The history is read only when needed."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._rules = plan, plan.settings.nudges

    def for_call(self, call: Call, earlier: Sequence[Call]) -> Nudge | None:
        """`earlier` are the calls before it in the same reply."""
        if "repeated" in self._rules and call_identity(call.name, call.arguments) in self._answered:
            return Nudge(
                "repeated",
                "That call was not run, because you have just made it, and its result is above. "
                "Write it again only if it is meant to happen twice.",
            )
        if "guessed" in self._rules and (key := self._guessed_key(call, earlier)):
            problem = f"You guessed the {key[:_LONGEST_KEY]}, so nothing was run."
            if earlier:
                advice = f"Write only the first {len(earlier)} of your calls, and wait for results."
                return Nudge("guessed", f"{problem} {advice}")
            return Nudge("guessed", f"{problem} Look it up first, or ask me if you cannot.")
        return None

    def _guessed_key(self, call: Call, earlier: Sequence[Call]) -> str | None:
        # After a call to another tool, any new text may stand in for what that call will return.
        may_depend = bool(earlier) and earlier[0].name != call.name
        with suppress(ValueError):
            return self._guesses.guessed_key(loads(call.arguments), in_any_text=may_depend)
        return None

    @cached_property
    def _messages(self) -> list[Json]:
        return dicts(list(map(plain, self._plan.request["messages"])))

    @cached_property
    def _answered(self) -> set[str]:
        """The calls of the last step, unless the user has spoken since."""
        recent = takewhile(lambda one: one.get("role") != "user", reversed(self._messages))
        last = next((one for one in recent if one.get("role") == "assistant"), {})
        return {
            call_identity(name, given if isinstance(given, str) else dumps(given))
            for name, given in calls_of(last)
        }

    @cached_property
    def _guesses(self) -> GuessFinder:
        return GuessFinder(_evidence(self._plan))


def _evidence(plan: Plan) -> Iterator[str]:
    """The latest comes first, since that is where a call's values usually are."""
    for message in map(plain, reversed(plan.request["messages"])):
        if isinstance(message, dict) and message.get("role") != "assistant":
            yield split_content(message.get("content"))[0]
    if plan.tools:
        yield list_tools(plan.tools, True, plan.options.blocked_tools)
