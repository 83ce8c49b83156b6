"""Joins the tries of one call into one reply, and holds back what a re-ask might replace.

Reasoning and text go out as they come, until a choice falls under suspicion. From there on its
events are held. If the try ends with the choice at fault, they are set aside, and the next try
continues the same stream. Only the choices at fault are asked for again.
"""

from collections import defaultdict
from enum import Enum, auto
from typing import Any

from .._core import Notice
from .._events import (
    PROSE,
    Call,
    CallDelta,
    CallStart,
    Event,
    Failure,
    Finish,
    NativeReasoning,
    Prose,
    Start,
    Step,
    Suspicion,
    Update,
    Usage,
    end,
    ending_of,
)
from .._plan import Plan
from .choice import ChoiceReader
from .fault import Fault
from .nudges import Nudger
from .reader import ReplyReader, verdict

# About what a held update costs, beside its text.
_UPDATE_BYTES = 256
_PIECES = (*PROSE, CallDelta)
_PARAGRAPH_BREAK = "\n\n"


class _Hold(Enum):
    NOT_YET = auto()
    UNTIL_CALL = auto()
    """A good call would make the choice usable."""
    UNTIL_FINISH = auto()
    NEVER = auto()
    """A call or the finish has gone out, or too much was waiting. The choice is not asked again."""


class _Draft:
    """One choice of one try, with the updates that are held back."""

    def __init__(
        self, choice: ChoiceReader, reask: int, hold: _Hold, may_reask: bool, room: float
    ) -> None:
        """`reask` numbers the try, from 0. `room` is how many bytes may be held."""
        self.choice, self.reask, self.hold = choice, reask, hold
        self.held: list[Update] = []
        self.live_kinds: tuple[type, ...] = ()
        """The kinds of text that have begun to go out. More of them needs no thought."""
        self.follows_nudged_answer = False
        self.stands = False
        """A nudge has brought nothing better, so the choice is not asked for again."""
        self._may_reask, self._room = may_reask, room

    @property
    def is_final(self) -> bool:
        return self.hold is _Hold.NEVER

    @property
    def is_usable(self) -> bool:
        return not (self.choice.fault and self.choice.fault.error)

    @property
    def is_open(self) -> bool:
        return not (self.is_final or self.stands)

    @property
    def is_nudged(self) -> bool:
        return bool(self.choice.fault and self.choice.fault.is_nudge)

    @property
    def is_nudged_answer(self) -> bool:
        return self.is_nudged and not self.choice.has_calls

    def replaces(self, earlier: "_Draft") -> bool:
        if self.is_final:
            return True
        if earlier.is_nudged_answer:
            # The answer may have been right, so only a call that raises no doubt takes its place.
            return self.choice.has_calls and self.choice.fault is None
        if earlier.is_nudged:
            return self.is_nudged
        return self.is_usable or not earlier.is_usable

    def admit(self, update: Update) -> list[Update]:
        """The updates that may go out now."""
        if self.is_final:
            return [update]
        passed: list[Event] = []
        kept: list[Event] = []
        for event in update.events:
            self.hold = self._hold_from(event)
            # The role is never held, since the SDK needs choices to begin in order.
            is_kept = self.hold is not _Hold.NOT_YET and not isinstance(event, Start)
            (kept if is_kept else passed).append(event)
        if kept:
            self.live_kinds = ()
            self._room -= _UPDATE_BYTES + sum(len(e.text) for e in kept if isinstance(e, _PIECES))
        if self.is_final or self._room < 0:
            self.hold, released, self.held = _Hold.NEVER, self.held, []
            return [*released, update]
        if kept:
            self.held.append(update.with_events(kept))
        return [update.with_events(passed)]

    def _hold_from(self, event: Event) -> _Hold:
        if self.is_final:
            return self.hold
        if isinstance(event, Finish):
            is_unwanted = self.follows_nudged_answer and not self.choice.has_calls
            return _Hold.UNTIL_FINISH if self.choice.fault or is_unwanted else _Hold.NEVER
        if self.hold is _Hold.UNTIL_FINISH:
            return self.hold
        if isinstance(event, Suspicion) and event.reason != "rejected":
            return _Hold.UNTIL_FINISH
        if isinstance(event, Suspicion) and self._may_reask:
            return _Hold.UNTIL_CALL
        return _Hold.NEVER if isinstance(event, (Call, CallStart)) else self.hold


class _Try(ReplyReader):
    """Reads one try. The verdict waits for the last."""

    def conclude(self, ending: Update) -> list[Update]:
        return [ending]


class Attempts(Step):
    """Reads one try after another.

    A try's output always ends with an `End` or a `Failure`. If `fault` is then set, that is not the
    reply's end: drop it, ask again for `choices_to_reask`, call `begin_retry`, and feed the answer.
    """

    def __init__(self, plan: Plan, *, streaming: bool) -> None:
        self.fault: Fault | None = None
        self.choices_to_reask: list[int] = []
        self.reasks = 0
        self._plan, self._streaming = plan.without_messages(), streaming
        self._best: dict[int, _Draft] = {}
        """For each choice, the draft that is delivered unless a later try does better."""
        self._sent: defaultdict[int, dict[type, int]] = defaultdict(dict)
        """For each choice and type of event, the last try from which one has gone out."""
        self._first_chunk: object = None
        self._earlier_usage = self._usage = None
        self._usage_update: list[Update] = []
        is_nudging = plan.settings.nudges and plan.shows_tools
        self._nudger = Nudger(plan) if is_nudging else None
        self._begin_try()

    def begin_retry(self) -> None:
        self.fault, self._earlier_usage = None, self._usage
        if self._plan.counts_last_prompt:
            self._earlier_usage = _of_the_output(self._usage)
        self.reasks += 1
        self._begin_try()

    def _begin_try(self) -> None:
        self._drafts: dict[int, _Draft] = {}
        self._may_reask = self.reasks < self._plan.options.max_reasks
        count = len(self.choices_to_reask)
        self._reader = _Try(self._plan, streaming=self._streaming, choice_count=count)
        self._reader.reads_past_violations = self._may_reask
        self._reader.nudger = self._nudger
        self.is_settled = not self._may_reask
        """It is certain that no more will be asked for."""

    def seconds_until_tick(self) -> float | None:
        return self._reader.seconds_until_tick()

    def feed(self, updates: list[Update], /) -> list[Update]:
        out: list[Update] = []
        for update in self._reader.feed(self._continuing(updates) if self.reasks else updates):
            draft = None if (index := update.choice) is None else self._drafts.get(index)
            if draft and update.has_only(draft.live_kinds):
                out.append(update)
                continue
            last = update.events[-1] if update.events else None
            if isinstance(last, Usage):
                self._usage = _add_usage(last.counts, self._earlier_usage)
                if self.reasks:
                    self._usage_update = [Update(None, [Usage(self._usage)], update.chunk)]
                    update = update.with_events(list(update.events[:-1]))
                elif update.choice is None:
                    self._usage_update = [update]
            if index is not None:
                draft = draft or self._add_draft(index)
                for admitted in draft.admit(update):
                    out.append(self._deliver(draft, admitted))
                if draft.is_final and len(self._drafts) == 1:
                    self._reader.reads_past_violations = False
                    self.is_settled |= self._reader.choice_count == 1
            elif ending_of([update]):
                out += self._end_try(update)
            elif not isinstance(last, Usage):
                out.append(update)
        return out

    def _continuing(self, updates: list[Update]) -> list[Update]:
        """A retry's updates, with the choice numbers and the envelope of the first try."""
        asked, out = self.choices_to_reask, []
        for update in updates:
            events = list(update.events)
            chunk = self._first_chunk if self._streaming and self._first_chunk else update.chunk
            if update.choice is None:
                out.append(Update(None, events, chunk) if Usage in map(type, events) else update)
            elif update.choice < len(asked):
                out.append(Update(asked[update.choice], events, chunk))
        return out

    def _add_draft(self, index: int) -> _Draft:
        plan, choice = self._plan, self._reader.choices[index]
        earlier = self._best.get(index)
        if not self._streaming:
            hold = _Hold.UNTIL_FINISH
        elif plan.requires_call or (earlier and earlier.is_nudged):
            hold = _Hold.UNTIL_CALL
        else:
            hold = _Hold.NOT_YET if plan.options.max_reasks else _Hold.NEVER
        room = plan.settings.most_held if self._streaming else float("inf")
        self._first_chunk = self._first_chunk or choice.chunk
        self._drafts[index] = _Draft(choice, self.reasks, hold, self._may_reask, room)
        self._drafts[index].follows_nudged_answer = bool(earlier and earlier.is_nudged_answer)
        return self._drafts[index]

    def _deliver(self, draft: _Draft, update: Update) -> Update:
        """`update` as it goes out. A retry has no role, and its text starts a new paragraph."""
        sent = self._sent[draft.choice.index]
        events: list[Event] = []
        for event in update.events:
            follows_earlier_try = sent.get(type(event), draft.reask) != draft.reask
            sent[type(event)] = draft.reask
            if isinstance(event, _PIECES) and draft.hold in (_Hold.NOT_YET, _Hold.NEVER):
                draft.live_kinds = tuple({*draft.live_kinds, type(event)})
            if follows_earlier_try and isinstance(event, PROSE):
                events.append(_as_new_paragraph(event))
            elif not (type(event) is Suspicion or (follows_earlier_try and type(event) is Start)):
                events.append(event)
        return update.with_events(events)

    def _end_try(self, update: Update) -> list[Update]:
        ending = ending_of([update])
        if not isinstance(ending, Failure):
            self._keep_better_drafts()
            open_drafts = (draft.choice for draft in self._best.values() if draft.is_open)
            self.choices_to_reask = sorted(choice.index for choice in open_drafts if choice.fault)
            if self.choices_to_reask and self._may_reask:
                self.fault = self._best[self.choices_to_reask[0]].choice.fault
                return [update]
            return self._conclude(update)
        if self.reasks and not self._has_sent_output() and self._is_any_usable():
            name = type(ending.error).__name__
            message = f"the re-ask failed with {name}, so the earlier reply stands"
            self._plan.observer.notice(Notice("discarded", message))
            return self._conclude(end())
        return [*self._release(self._drafts), *self._usage_update, update]

    def _keep_better_drafts(self) -> None:
        for index, draft in self._drafts.items():
            earlier = self._best.get(index)
            if earlier is None or draft.replaces(earlier):
                self._best[index] = draft
            elif earlier.is_nudged:
                earlier.stands = True

    def _has_sent_output(self) -> bool:
        """Whether the caller has seen anything of this try."""
        kinds = (*PROSE, CallStart, Call, Finish)
        return any(sent.get(kind) == self.reasks for sent in self._sent.values() for kind in kinds)

    def _is_any_usable(self) -> bool:
        return any(draft.is_usable for draft in self._best.values())

    def _conclude(self, ending: Update) -> list[Update]:
        *failed, last = verdict(self._plan, [draft.choice for draft in self._best.values()], ending)
        if last is not ending:
            return [last]  # The error carries the text that was held.
        return [*self._release(self._best), *failed, *self._usage_update, last]

    def _release(self, drafts: dict[int, _Draft]) -> list[Update]:
        return [self._deliver(draft, update) for draft in drafts.values() for update in draft.held]


def _as_new_paragraph(event: Prose) -> Prose:
    text = _PARAGRAPH_BREAK + event.text
    if isinstance(event, NativeReasoning):
        return NativeReasoning(text, event.fields)
    return type(event)(text)


def _of_the_output(usage: Any) -> Any:
    if not isinstance(usage, dict):
        return None
    return {key: count for key, count in usage.items() if key.startswith("completion_tokens")}


def _add_usage(usage: Any, earlier: Any) -> Any:
    """Sums the counts, at every level of detail."""
    if isinstance(usage, dict) and isinstance(earlier, dict):
        return {key: _add_usage(usage.get(key), earlier.get(key)) for key in usage | earlier}
    if type(usage) in (int, float) and type(earlier) in (int, float):
        return usage + earlier
    return earlier if usage is None else usage
