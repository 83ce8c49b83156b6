"""One choice of one try: which of its events may go out, and which wait for the verdict."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from .._events import (
    PROSE,
    Call,
    CallDelta,
    CallStart,
    Event,
    Finish,
    Logprobs,
    MayBeReasked,
    Opaque,
    Start,
    Update,
    Usage,
)
from .._reply.choice import ChoiceReader
from .._reply.fault import LOOK_UP, YIELD_TO_A_CALL

# About what a held update costs, beside its text.
_UPDATE_BYTES = 256
PIECES = (*PROSE, CallDelta)


class Hold(Enum):
    NOT_YET = auto()
    UNTIL_CALL = auto()
    """A good call would make the choice usable."""
    UNTIL_FINISH = auto()
    NEVER = auto()
    """A call or the finish has gone out, or too much was waiting. The choice is not asked again."""


class Draft:
    """One choice of one try, with the updates that are held back."""

    def __init__(
        self, choice: ChoiceReader, reask: int, hold: Hold, rules: "HoldRules", has_rival: bool
    ) -> None:
        """`reask` numbers the try from 0. `has_rival` says that an earlier draft could be used."""
        self.choice, self.reask, self.hold = choice, reask, hold
        self.held: list[Update] = []
        self.live_kinds: tuple[type, ...] = ()
        """Event types that are already streaming, and so skip the hold-back check."""
        self.stands = False
        """A nudge has brought nothing better, so the choice is not asked for again."""
        self._rules, self._room, self._has_rival = rules, rules.room, has_rival

    @property
    def is_final(self) -> bool:
        return self.hold is Hold.NEVER

    @property
    def is_usable(self) -> bool:
        return not (self.is_look_up or (self.choice.fault and self.choice.fault.error))

    @property
    def is_look_up(self) -> bool:
        return bool(self.choice.fault and self.choice.fault.is_look_up)

    @property
    def is_nudged(self) -> bool:
        return bool(self.choice.fault and self.choice.fault.nudges)

    def replaces(self, earlier: "Draft") -> bool:
        choice = self.choice
        if self.is_final or self.is_look_up or not earlier.is_usable:
            return True
        if earlier.is_nudged and not choice.has_calls:
            # The model has withdrawn its call, unless it has ended without a word.
            lacks_only_a_call = choice.fault is not None and choice.fault.reason == "required_call"
            is_silent = choice.is_empty and (self.is_usable or lacks_only_a_call)
            return choice.is_cut_off or not is_silent
        is_unfinished = choice.is_cut_off and not earlier.choice.is_empty
        return self.is_usable and (choice.has_calls or not (choice.is_empty or is_unfinished))

    def drop_calls(self) -> None:
        self.held = [
            update.with_events([event for event in update.events if not isinstance(event, Call)])
            for update in self.held
        ]

    def admit(self, update: Update) -> list[Update]:
        """The updates that may go out now."""
        if self.is_final:
            return [update]
        if self._rules.waits_for_text and self.hold is Hold.NOT_YET and _is_token_data(update):
            return self._keep(update, update.events, [])
        passed: list[Event] = []
        kept: list[Event] = []
        for event in update.events:
            self.hold = self._hold_from(event)
            # With several choices the role is never held, since the SDK needs them in order.
            is_role = isinstance(event, Start) and not self._rules.holds_role
            (passed if self.hold is Hold.NOT_YET or is_role else kept).append(event)
        if self.is_final or not (kept or self.hold is not Hold.NOT_YET):
            released, self.held = self.held, []
            return [*released, update]
        return self._keep(update, kept, passed)

    def _keep(self, update: Update, kept: Sequence[Event], passed: list[Event]) -> list[Update]:
        self.live_kinds = ()
        self._room -= _UPDATE_BYTES + sum(len(e.text) for e in kept if isinstance(e, PIECES))
        if self._room < 0:
            self.hold, released, self.held = Hold.NEVER, self.held, []
            return [*released, update]
        if kept:
            self.held.append(update.with_events(list(kept)))
        return [update.with_events(passed)]

    def _hold_from(self, event: Event) -> Hold:
        if self.is_final:
            return self.hold
        if isinstance(event, Finish):
            return Hold.UNTIL_FINISH if self.choice.fault or self._has_rival else Hold.NEVER
        if self.hold is Hold.UNTIL_FINISH:
            return self.hold
        if isinstance(event, MayBeReasked) and event.reason not in YIELD_TO_A_CALL:
            return Hold.UNTIL_FINISH
        if isinstance(event, MayBeReasked) and (self._rules.may_reask or event.reason == LOOK_UP):
            return Hold.UNTIL_CALL
        if isinstance(event, Call) and self._rules.holds_calls:
            return Hold.UNTIL_FINISH
        return Hold.NEVER if isinstance(event, (Call, CallStart)) else self.hold


class HoldRules(NamedTuple):
    """What the drafts of one try hold back."""

    may_reask: bool
    room: float
    """The most bytes that each may hold."""
    holds_calls: bool
    """A later call could put the choice at fault, so a good one waits for the finish."""
    waits_for_text: bool
    """Log probabilities wait for the text that they describe, which may be set aside."""
    holds_role: bool


def _is_token_data(update: Update) -> bool:
    """Whether an update describes tokens, and has none of their text."""
    kinds = set(map(type, update.events))
    return Logprobs in kinds and kinds <= {Logprobs, Opaque, Usage}
