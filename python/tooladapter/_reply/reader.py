"""Reads all the choices of one reply, and decides how the reply ends."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection

from .._core import Notice
from .._events import End, Failure, Finish, Step, Update, Usage, end, ending_of, failure
from .._plan import Plan
from .._shapes import expected_choices
from .._try import Try
from .choice import ChoiceReader
from .nudges import Nudger
from .state import OPEN, STOPPED, VIOLATED, ChoiceState

# The caller's `clock` times a window, and may run faster than the event loop's.
_LONGEST_WAIT = 0.1


class ReplyReader(Step):
    """Turns upstream's updates into those that the caller should see."""

    reads_past_violations = False
    """Whether to read to the end even if every choice has broken a demand, as a re-ask needs."""

    def __init__(self, attempt: Try, *, streaming: bool, nudger: Nudger | None = None) -> None:
        """Only a reader whose reply can be asked for again has a `nudger`."""
        plan = self._plan = attempt.plan
        self._attempt, self._streaming, self._nudger = attempt, streaming, nudger
        self.choices: dict[int, ChoiceReader] = {}
        self.choice_count = len(attempt.choices) or expected_choices(plan.request)
        self._closed: dict[ChoiceState, set[int]] = defaultdict(set)
        """The choices that are no longer open, by their state."""
        self._usage: list[Update] = []
        self._has_window = streaming and plan.options.collect_window is not None
        self._windows: list[tuple[float, int]] = []
        """A heap of the times at which choices are stopped. An entry may be out of date."""
        self._queued: dict[int, float] = {}

    def feed(self, updates: list[Update], /) -> list[Update]:
        out: list[Update] = []
        if self._windows and (out := self._stop_late_choices()) and self._is_spent():
            return out + self._end_early()
        for update in updates:
            index = update.choice
            if index is None:
                out += self._read_reply_event(update)
                continue
            choice = self.choices.get(index) or self._add_choice(index, update.chunk)
            out.append(choice.read(update))
            if self._usage and Usage in map(type, update.events):
                self._usage = []  # The count that was held is out of date.
            if choice.state is not OPEN:
                self._note_closed(choice)
                if self._is_spent():
                    return out + self._end_early()
            elif self._has_window:
                self._note_window(choice)
        return out

    def seconds_until_tick(self) -> float | None:
        if not self._windows:
            return math.inf if self._has_window else None
        return min(self._windows[0][0] - self._plan.options.clock(), _LONGEST_WAIT)

    def conclude(self, ending: Update) -> list[Update]:
        """The reply's last updates, if upstream has not failed."""
        return verdict(self._plan, self.choices.values(), ending)

    def _add_choice(self, index: int, chunk: object) -> ChoiceReader:
        self.choices[index] = ChoiceReader(
            self._attempt, index, chunk, streaming=self._streaming, nudger=self._nudger
        )
        return self.choices[index]

    def _read_reply_event(self, update: Update) -> list[Update]:
        if ending := ending_of([update]):
            return self._end(update, ending)
        if Usage not in map(type, update.events):
            return [update]
        # Clients expect the usage last, and some servers send it early.
        self._usage = [] if self._are_all_closed() else [update]
        return [] if self._usage else [update]

    def _note_window(self, choice: ChoiceReader) -> None:
        if (end := choice.window_end()) is not None and self._queued.get(choice.index) != end:
            self._queued[choice.index] = end
            heapq.heappush(self._windows, (end, choice.index))

    def _stop_late_choices(self) -> list[Update]:
        now, out = self._plan.options.clock(), []
        while self._windows and self._windows[0][0] <= now:
            end, index = heapq.heappop(self._windows)
            if self._queued.get(index) == end:
                del self._queued[index]
            if (choice := self.choices[index]).window_end() == end:
                out.append(choice.stop())
                self._note_closed(choice)
        return out

    def _note_closed(self, choice: ChoiceReader) -> None:
        for indexes in self._closed.values():
            indexes.discard(choice.index)
        self._closed[choice.state].add(choice.index)

    def _are_all_closed(self) -> bool:
        closed = sum(map(len, self._closed.values()))
        return closed == len(self.choices) and closed >= self.choice_count

    def _is_spent(self) -> bool:
        """Whether upstream is still writing, though nothing more of it will be used."""
        if not self._are_all_closed():
            return False
        states = {state for state, indexes in self._closed.items() if indexes}
        if VIOLATED in states and self.reads_past_violations:
            return False
        is_cancelled = self._plan.options.cancel_upstream and bool(states & {STOPPED, VIOLATED})
        return is_cancelled or states == {VIOLATED}

    def _end_early(self) -> list[Update]:
        if any(choice.state is not VIOLATED for choice in self.choices.values()):
            message = "closed the stream early, so any more text and the usage were not read"
            self._plan.observer.notice(Notice("discarded", message))
        return self._end(end(), End(is_confirmed=False))

    def _end(self, update: Update, ending: End | Failure) -> list[Update]:
        out = [choice.end(ending) for choice in self.choices.values()]
        *last_choices, last = [update] if isinstance(ending, Failure) else self.conclude(update)
        return [*out, *last_choices, *self._usage, last]


def verdict(plan: Plan, choices: Collection[ChoiceReader], ending: Update) -> list[Update]:
    """The last updates of a reply that will not be asked for again.

    If every choice has broken a demand, the reply fails. If only some have, those end with the
    finish reason "error", so that the caller still gets the others.
    """
    errors = {choice: error for choice in choices if (error := choice.fault and choice.fault.error)}
    if errors and len(errors) == len(choices):
        return [failure(next(iter(errors.values())))]
    for fault in (choice.fault for choice in choices):
        if fault and fault.reason == "invalid_answer":
            plan.observer.notice(Notice("suspect", f"delivered an answer although {fault.message}"))
    for choice, error in errors.items():
        message = f"choice {choice.index} cannot be used: {error}"
        plan.observer.notice(Notice("rejected", message, error.text))
    return [*(Update(one.index, [Finish("error")], one.chunk) for one in errors), ending]
