"""The rules that the `nudges` option names, and what each tells the model."""

from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from ..._core import tool_entry
from ..._events import Call
from ..._json import Json, dicts, dumps, plain
from ..._plan import Plan
from ..._shapes import call_identity, calls_of
from .evidence import Evidence
from .guesses import Guess, GuessFinder
from .read_only import ReadOnlyTools
from .values import Scalar, past_values

_LONGEST_KEY = 64
_REPEATED = (
    "Not run: you have just made this call, and its result is above. "
    "Write it again only if it is meant to happen twice."
)
# A small model that is told it may ask the user does so even for an id that a tool would give it.
# One that is told to reply with only a call makes more harmful ones.
_GUESSED_ID = "Not run: {value} is a guess. Call a tool that looks up the {key} first."
_GUESSED_VALUE = (
    "Not run: {value} is a guess. Call a tool that looks up the {key} first, or ask me."
)
_AWAITED = "Not run: {value} is a guess. Leave this call out until you have the others' results."


class Nudge(NamedTuple):
    rule: str
    call: Call
    problem: str
    """What seems wrong. It holds no argument's value, so it can be logged."""
    advice: str
    """What the model is told, as the call's result. A premature call is dropped instead."""
    is_evident: bool = True
    """If not, it applies only if the tool changes things."""


class Nudger:
    """Judges the calls in the replies to one request. The history is read only when needed."""

    def __init__(self, plan: Plan, read_only: ReadOnlyTools) -> None:
        self._plan, self._rules, self.read_only = plan, plan.settings.nudges, read_only
        self._repeats: dict[tuple[str, str], bool] = {}
        self.stops_after_calls = "premature" in self._rules

    def for_call(self, call: Call, earlier: Sequence[Call]) -> Nudge | None:
        """`earlier` are the calls before it in the same reply."""
        may_depend = self._may_depend(call, earlier)
        is_repeat = "repeated" in self._rules and self._is_repeat(call)
        may_be_premature = may_depend and self.stops_after_calls
        may_be_guessed = "guessed" in self._rules and not is_repeat
        is_searched = may_be_premature or may_be_guessed
        guess = self._guess_in(call, in_phrases=may_depend) if is_searched else None
        if may_be_premature and guess and guess.is_evident:
            return Nudge("premature", call, "it has a stand-in for an earlier call's result", "")
        if is_repeat:
            problem = f"the same call to {call.name} has just been made"
            return Nudge("repeated", call, problem, _REPEATED)
        if guess is None or not may_be_guessed:
            return None
        key, is_evident = self._declared(guess.key, call), guess.is_evident or may_depend
        problem = f"the {key} in the call to {call.name} is nowhere in the conversation"
        wording = _AWAITED if may_depend else _GUESSED_ID if guess.is_evident else _GUESSED_VALUE
        advice = wording.format(value=dumps(guess.value), key=key)
        return Nudge("guessed", call, problem, advice, is_evident)

    def applies(self, nudge: Nudge) -> bool:
        return nudge.is_evident or nudge.call.name not in self.read_only

    def _may_depend(self, call: Call, earlier: Sequence[Call]) -> bool:
        """Whether the reply opened with a call to another tool, whose result is not yet known."""
        return bool(earlier) and earlier[0].name != call.name and not self._is_repeat(earlier[0])

    def _is_repeat(self, call: Call) -> bool:
        if (key := (call.name, call.arguments)) not in self._repeats:
            self._repeats[key] = bool(self._answered) and call_identity(*key) in self._answered
        return self._repeats[key]

    def _declared(self, key: str, call: Call) -> str:
        """A key that the model chose may be the user's data, which is not to be logged."""
        assert self._plan.tools is not None, "only a call to an offered tool is judged"
        is_short = 0 < len(key) <= _LONGEST_KEY
        entry = tool_entry(self._plan.tools, call.name, True)
        return key if is_short and dumps(key) in entry else "value"

    def _guess_in(self, call: Call, *, in_phrases: bool) -> Guess | None:
        """The first evident guess, or else the first that the model has not stood by before."""
        first = None
        for guess in self._guesses.guesses(call.arguments, in_phrases=in_phrases):
            if guess.is_evident:
                return guess
            if first is None and (call.name, guess.value) not in self._delivered:
                first = guess
        return first

    @cached_property
    def _messages(self) -> list[Json]:
        return dicts(list(map(plain, self._plan.request["messages"])))

    @cached_property
    def _answered(self) -> set[str]:
        """The calls of the last step, unless the user has spoken since."""
        recent = takewhile(lambda one: one.get("role") != "user", reversed(self._messages))
        last = next((one for one in recent if one.get("role") == "assistant"), {})
        return {call_identity(name, _as_text(given)) for name, given in calls_of(last)}

    @cached_property
    def _delivered(self) -> set[tuple[str, Scalar]]:
        """Each value of a past call, with its tool."""
        return {value for message in self._messages for value in past_values(message)}

    @cached_property
    def _guesses(self) -> GuessFinder:
        return GuessFinder(Evidence(self._plan, self._messages))


def _as_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else dumps(arguments)
