"""Decides which of a choice's calls and text are delivered, and when."""

import math
from collections.abc import Callable
from enum import Enum, auto

from .._core import Notice
from .._events import Call, CallStart, Event, Prose, Text
from .._json import size_of
from .._plan import Plan
from .._settings import ToolPolicy


class _TextRule(Enum):
    HOLD = auto()
    """The text may be the preface to a call, and so may yet be dropped."""
    PASS = auto()
    DROP = auto()


class DeliveryPolicy:
    """Applies `policy` and the limits on calls. What may be delivered is appended to `out`."""

    def __init__(
        self,
        plan: Plan,
        out: list[Event],
        notify: Callable[[Notice], None],
        *,
        streaming: bool,
        answers_nudge: bool,
    ) -> None:
        """With `answers_nudge`, text beside a call is dropped whatever the policy.

        The caller never saw the nudge, and a small model that reads its own excuses rambles on.
        """
        options = self._options = plan.options
        self._plan, self._out, self._notify = plan, out, notify
        self._policy = policy = options.policy
        self.calls: list[Call] = []
        """The calls that have been accepted."""
        self.is_satisfied = False
        """The policy has no use for the rest of the choice."""
        self._answers_nudge = answers_nudge
        self._why = "as the policy says"
        """Why calls and text are dropped."""
        self._call_bytes = 0
        self.window_end: float | None = None
        """The time by which another call must begin, if `collect_window` is running."""
        self._drained: list[Call] = []
        self._held: list[str] = []
        self._held_bytes = self._held_characters = 0
        self._text_rule = _TextRule.HOLD
        # A whole reply has no need to let its preface go before it knows of a call.
        is_live = streaming and policy is not ToolPolicy.DRAIN_ALL and not answers_nudge
        self._longest_preface = options.early_detection if is_live else math.inf
        self._window = options.collect_window if streaming else None

    @property
    def text(self) -> Callable[[Text], None]:
        """What takes a piece of the content."""
        keeps_text = self._policy is ToolPolicy.ALLOW_MIXED and not self._answers_nudge
        return self._out.append if keeps_text else self.hold

    def hold(self, event: Prose) -> None:
        """Takes text that a call would suppress. What is dropped is gathered for one notice."""
        if self._text_rule is _TextRule.PASS:
            self._out.append(event)
            return
        self._held.append(event.text)
        self._held_bytes += size_of(event.text)
        self._held_characters += len(event.text)
        is_preface = self._text_rule is _TextRule.HOLD
        if self._held_bytes > self._plan.settings.most_held:
            if is_preface:
                self._notify(Notice("limit", "released text that is over max_buffer_bytes"))
            self._empty_held()
        elif is_preface and self._held_characters > self._longest_preface:
            self._empty_held()

    def _empty_held(self) -> None:
        text = "".join(self._held)
        self._held.clear()
        self._held_bytes = 0
        if self._text_rule is _TextRule.DROP:
            why = "in the reply to a nudge" if self._answers_nudge else self._why
            self._notify(Notice("discarded", f"dropped text beside a call, {why}", text))
        else:
            self._out.append(Text(text))
            self._text_rule = _TextRule.PASS

    def start(self, start: CallStart) -> bool:
        """Sends the start of a call, unless it is already clear that the call may be dropped."""
        may_be_dropped = (
            self.is_satisfied
            or (self._plan.is_single_call and self.calls)
            or len(self.calls) == self._options.max_calls
            or self._call_bytes >= (self._options.max_collect_bytes or math.inf)
        )
        if not may_be_dropped:
            self._out.append(start)
        return not may_be_dropped

    def call(self, call: Call) -> bool:
        """Takes a call that has passed the scanner's checks, and says whether it is accepted."""
        if refusal := self._refusal(call):
            self._notify(refusal)
            self.is_satisfied |= self._policy is ToolPolicy.COLLECT_THEN_STOP
            return False
        self.calls.append(call)
        (self._drained if self._policy is ToolPolicy.DRAIN_ALL else self._out).append(call)
        self._text_rule = _TextRule.DROP
        self.is_satisfied = self._policy is ToolPolicy.STOP_ON_FIRST
        if self._window is not None:
            self.window_end = self._options.clock() + self._window
        return True

    def _refusal(self, call: Call) -> Notice | None:
        if self.is_satisfied or (self._plan.is_single_call and self.calls):
            why = self._why if self.is_satisfied else "since only one call is allowed"
            return Notice("discarded", f"dropped a call to {call.name!r}, {why}", call.arguments)
        # Later calls may depend on a dropped one, so the first to trip a limit ends them all.
        self._call_bytes += size_of(call.name) + size_of(call.arguments)
        if len(self.calls) == self._options.max_calls:
            limit = "max_calls"
        elif self._call_bytes > (self._options.max_collect_bytes or math.inf):
            limit = "max_collect_bytes"
        else:
            return None
        return Notice("limit", f"dropped a call to {call.name!r}: over {limit}", call.arguments)

    def end_section(self) -> None:
        self.is_satisfied |= bool(self.calls) and self._policy is ToolPolicy.COLLECT_THEN_STOP

    def stop(self, why: str = "") -> None:
        """Ends delivery. Any text that is held, or that comes later, is dropped."""
        self._why = why or self._why
        self.is_satisfied, self._text_rule = True, _TextRule.DROP
        self.flush()

    def flush(self) -> None:
        if self._held:
            self._empty_held()
        self._out += self._drained
        self._drained.clear()
