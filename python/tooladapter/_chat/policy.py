"""Decides which of a choice's calls and text are delivered, and when."""

import math
from collections.abc import Callable

from .._core import Notice, Reasoning, Text, ToolCall
from .._json import size_of
from .._plan import Plan
from .._settings import ToolPolicy

Piece = Text | Reasoning | ToolCall


class Gate:
    """Appends what may be delivered to `pieces`."""

    calls = 0
    is_stopped = False
    """Nothing more of this choice will be used."""
    _call_bytes = 0
    _held_bytes = 0
    _held_characters = 0
    _last_call_at = 0.0

    def __init__(
        self, plan: Plan, pieces: list[Piece], notify: Callable[[Notice], None], streaming: bool
    ) -> None:
        options = self._options = plan.options
        self._most_held = plan.settings.most_held
        self._is_single_call = plan.is_single_call
        self._pieces, self._notify = pieces, notify
        self._policy = policy = options.policy
        self._held: list[str] = []
        self._drained: list[ToolCall] = []
        self.passes_text = policy is ToolPolicy.ALLOW_MIXED
        # A whole reply has no need to let its preface go before it knows of a call.
        waits = streaming and policy is not ToolPolicy.DRAIN_ALL
        self._longest_preface = options.early_detection if waits else math.inf
        is_timed = streaming and policy is ToolPolicy.COLLECT_THEN_STOP
        self._window = options.collect_window if is_timed else None

    def text(self, event: Text) -> None:
        if self.passes_text:
            self._pieces.append(event)
            return
        self._held.append(event.text)
        self._held_bytes += size_of(event.text)
        self._held_characters += len(event.text)
        if self._held_bytes > self._most_held:
            if not self._suppresses_text:
                self._notify(Notice("limit", "released text that is over max_buffer_bytes"))
            self._empty_held()
        elif self._held_characters > self._longest_preface and not self._suppresses_text:
            self._empty_held()

    @property
    def _suppresses_text(self) -> bool:
        return self.is_stopped or (self.calls > 0 and self._policy is not ToolPolicy.ALLOW_MIXED)

    def _empty_held(self) -> None:
        text = "".join(self._held)
        self._held.clear()
        self._held_bytes = 0
        if self._suppresses_text:
            self._notify(
                Notice("discarded", "dropped text beside a call, as the policy says", text)
            )
        else:
            self._pieces.append(Text(text))
            self.passes_text = True

    def reasoning(self, event: Reasoning) -> None:
        if self.is_stopped:
            self.text(Text(event.text))
        else:
            self._pieces.append(event)

    def call(self, call: ToolCall) -> None:
        if (refusal := self._refusal(call)) is not None:
            self._notify(refusal)
            if self._policy is ToolPolicy.COLLECT_THEN_STOP:
                self.stop()
            return
        self.calls += 1
        if self._policy is ToolPolicy.DRAIN_ALL:
            self._drained.append(call)
        else:
            self._pieces.append(call)
        self.passes_text = self._policy is ToolPolicy.ALLOW_MIXED
        if self._policy is ToolPolicy.STOP_ON_FIRST:
            self.stop()
        elif self._window is not None:
            self._last_call_at = self._options.clock()

    def _refusal(self, call: ToolCall) -> Notice | None:
        if self.is_stopped or (self._is_single_call and self.calls):
            why = "the policy had stopped" if self.is_stopped else "only one call is allowed"
            return Notice("discarded", f"dropped a call to {call.name!r}: {why}", call.arguments)
        # Later calls may depend on a dropped one, so the first to trip a limit ends them all.
        self._call_bytes += size_of(call.name) + size_of(call.arguments)
        if self.calls == self._options.max_calls:
            limit = "max_calls"
        elif self._call_bytes > (self._options.max_collect_bytes or math.inf):
            limit = "max_collect_bytes"
        else:
            return None
        return Notice("limit", f"dropped a call to {call.name!r}: over {limit}", call.arguments)

    def section_end(self) -> None:
        if self.calls and self._policy is ToolPolicy.COLLECT_THEN_STOP:
            self.stop()

    def stop(self) -> None:
        self.is_stopped, self.passes_text = True, False

    @property
    def is_timing(self) -> bool:
        return self._window is not None and self.calls > 0 and not self.is_stopped

    def window_left(self) -> float | None:
        """Seconds for which another call may still begin."""
        if self._window is None or not self.is_timing:
            return None
        return self._last_call_at + self._window - self._options.clock()

    def flush(self) -> None:
        if self._held:
            self._empty_held()
        if self._drained:
            self._pieces += self._drained
            self._drained = []
