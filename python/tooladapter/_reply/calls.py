"""Makes one sequence of a choice's calls, whether they are in its text or upstream has read them.

Text goes to the scanner. Native calls are put together, and then meet the scanner's checks. Later
code sees only `CallStart`, `CallDelta`, `CallAbort` and `Call`, each call under an id of its own.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from .._core import (
    Notice,
    ToolCall,
    ToolCallAbort,
    ToolCallDelta,
    ToolCallStart,
    Violation,
    new_call_id,
)
from .._events import (
    PROSE,
    Call,
    CallAssembler,
    CallDelta,
    CallFragment,
    CallKind,
    CallStart,
    Reasoning,
    Text,
    Update,
)
from .._plan import Plan
from .._try import Try
from .twins import TwinFinder

RAW_CALL_EVENTS = (ToolCallStart, ToolCallDelta, ToolCallAbort, ToolCall, CallFragment, Call)
"""What the scanner and upstream say of calls, for `CallReader.take`."""

_MOST_QUOTED_CALLS = 16


class CallAbort(NamedTuple):
    """The call that has begun will not be finished."""


class _LiveCall(NamedTuple):
    """A call whose start has been given."""

    scanner_id: str
    id: str
    is_native: bool


class CallReader:
    def __init__(self, attempt: Try, *, streaming: bool) -> None:
        plan = self._plan = attempt.plan
        self._attempt, self._streaming = attempt, streaming
        self.scanner = attempt.new_scanner()
        self.has_scanned = False
        """The first text has been seen, so updates can go straight to `scanner`."""
        self._unscanned = ""
        self._assembler = CallAssembler(None if plan.tools is None else partial(_is_tool, plan))
        self._unchecked: list[Call] = []
        self._first_checked: list[Call] = []
        self._first_rejected: list[Call] = []
        self._live: _LiveCall | None = None
        self._ids = {""}
        self._twins = TwinFinder(plan.options)
        self.has_lost_a_call = False
        """A native call was cut off."""

    @property
    def is_in_call(self) -> bool:
        return self.scanner.in_call or self._assembler.is_waiting

    @property
    def transcript(self) -> str:
        """What the model wrote, with its first native calls as the protocol would write them."""
        return self.scanner.transcript + self._written(self._first_checked)

    def scan_first(self, update: Update) -> Update:
        """Scans updates up to the first with text or reasoning, which shows how text begins."""
        events = update.events
        first = next((event for event in events if isinstance(event, PROSE)), None)
        if first is None or not self._plan.adapts_tools:
            return update
        if not isinstance(first, Text):
            self.scanner = self._attempt.new_scanner(has_native_reasoning=True)
        if not self._streaming:
            # The scanner reads a whole text in one go, since that can show where reasoning ends.
            self._unscanned = "".join(event.text for event in events if isinstance(event, Text))
            update = update.with_events([event for event in events if not isinstance(event, Text)])
        self.has_scanned = True
        return self.scanner.read(update)

    def take(self, event: Any) -> Iterator[Any]:
        """What follows from one of `RAW_CALL_EVENTS`."""
        if isinstance(event, (CallFragment, Call)):
            self._unchecked += [event] if isinstance(event, Call) else self._assembler.add(event)
            # Text that came first is judged first, so that a stream agrees with the whole reply.
            if not (self._unscanned or self.scanner.in_call):
                # Only what follows the last call shows that the token limit did not end it.
                yield from self._check_native(but_last=not self._assembler.is_waiting)
                if (
                    self._streaming
                    and self._plan.options.stream_arguments
                    and self._plan.reads_calls
                ):
                    yield from self._stream_native()
            return
        if isinstance(event, ToolCall) and self._live and self._live.is_native:
            # It is finished first, since this call may be the same one, left in the text.
            self._unchecked += self._assembler.release()
            yield from self._check_native()
        yield from self._unified(event, None)

    def finish(self, *, is_cut: bool, is_stated: bool) -> Iterator[Any]:
        """All that is still held. `is_stated` says that upstream gave the finish reason."""
        may_be_stopped = bool(self._plan.request.get("stop"))
        events: list[Any] = self.scanner.finish(self._unscanned, is_cut, may_be_stopped)
        lost: list[Notice] = []
        has_last_call = not self._assembler.is_waiting
        self._unchecked += self._assembler.finish(
            is_cut=is_cut, on_notice=lost.append, will_be_checked=self._plan.reads_calls
        )
        if is_cut and is_stated and self._unchecked and (has_last_call or not lost):
            # Some servers close the JSON of a call that they have cut off.
            arguments = self._unchecked.pop().arguments
            lost.append(Notice("truncated", "an unfinished call was dropped", arguments))
        self.has_lost_a_call = bool(lost)
        yield from lost
        if self._unchecked or self._first_checked:
            events = _without_trailing_space(events)
        elif self._plan.reads_calls and not (is_cut or may_be_stopped):
            events = self.scanner.calls_in_reasoning() or events
        # The scanner has not seen every call, so whether one is missing is not its to say.
        for event in takewhile(lambda event: not _is_missing_call(event), events):
            yield from self.take(event) if isinstance(event, RAW_CALL_EVENTS) else [event]
        yield from self._check_native()
        # A rejected call is shown at the end of the text, as a written one would stay.
        if rejected := self._written(self._first_rejected):
            yield Text(rejected)

    def _check_native(self, *, but_last: bool = False) -> Iterator[Any]:
        count = max(len(self._unchecked) - but_last, 0)
        calls, self._unchecked = self._unchecked[:count], self._unchecked[count:]
        for call in calls:
            if len(self._first_checked) < _MOST_QUOTED_CALLS:
                self._first_checked.append(call)
            if not self._plan.reads_calls:
                message = f"dropped a call to {call.name!r}, which is in blocked_tools"
                is_blocked = self._is_blocked(call)
                yield Notice("discarded", message, call.arguments) if is_blocked else call
                continue
            for event in self.scanner.check_call(call.name, call.arguments):
                is_rejected = isinstance(event, Notice) and event.kind == "rejected"
                is_hidden = self._plan.options.drop_rejected or self._is_blocked(call)
                if is_rejected and not is_hidden and len(self._first_rejected) < _MOST_QUOTED_CALLS:
                    self._first_rejected.append(call)
                yield from self._unified(event, call)

    def _stream_native(self) -> Iterator[Any]:
        """What has become certain of the call that is arriving."""
        if call := self._assembler.take_new_arguments():
            for event in self.scanner.stream_call(call.name, call.arguments):
                yield from self._unified(event, call)

    def _unified(self, event: Any, native: Call | None) -> Iterable[Any]:
        """A scanner's event as later code sees it. `native` is the call it concerns, if any."""
        is_native, live = native is not None, self._live
        if not isinstance(event, RAW_CALL_EVENTS):
            return [event]
        if live is not None and live.scanner_id != event.id:
            live = None
        if isinstance(event, ToolCallDelta):
            return [CallDelta(event.arguments)] if live else []
        if live is not None:
            self._live = None
        if isinstance(event, ToolCallAbort):
            return [CallAbort()] if live else []
        call = self._as_call(event, native, live.id if live else None)
        if isinstance(event, ToolCallStart):
            is_native_pending = not is_native and (self._assembler.is_waiting or self._unchecked)
            if self._live or is_native_pending or self._twins.may_have_twin(is_native):
                self._ids.discard(call.id)  # It goes whole or not at all.
                return []
            self._live = _LiveCall(event.id, call.id, is_native)
            return [CallStart(call.id, call.name, call.kind, call.extra)]
        if self._twins.is_twin(call, is_native):
            message = f"dropped a call to {call.name!r} that came both natively and as text"
            return [Notice("duplicate", message, call.arguments)]
        return [call]

    def _as_call(self, event: Any, native: Call | None, call_id: str | None) -> Call:
        if call_id is None:
            call_id = native.id if native else event.id
            # Clients match results to calls by id.
            self._ids.add(call_id := new_call_id() if call_id in self._ids else call_id)
        kind: CallKind = "custom" if self.scanner.is_custom(event.name) else "function"
        kind = native.kind if native else "legacy" if self._plan.is_legacy else kind
        extra = {"type": kind} | (native.extra if native else {})
        return Call(call_id, event.name, getattr(event, "arguments", ""), kind, extra)

    def _is_blocked(self, call: Call) -> bool:
        blocked = self._plan.options.blocked_tools
        return call.name in blocked or call.name.removeprefix("functions.") in blocked

    def _written(self, calls: list[Call]) -> str:
        if not calls:
            return ""
        written = self._plan.settings.protocol.render_calls([ToolCall(*call[:3]) for call in calls])
        return f"\n{written}" if self.scanner.length else written


def _is_tool(plan: Plan, name: str) -> bool:
    return name in (plan.tools or ()) or name in plan.options.blocked_tools


def _is_missing_call(event: object) -> bool:
    return isinstance(event, Violation) and event.broken == "required_call"


def _without_trailing_space(events: list[Any]) -> list[Any]:
    """Whitespace before a native call is dropped, as it is before a call in the text.

    That goes for an unclosed thought too, since a stream may stop at the call while it holds some.
    """
    events = events.copy()
    for kind in (Text, Reasoning):
        if positions := [at for at, event in enumerate(events) if type(event) is kind]:
            last = positions[-1]
            text = events[last].text.rstrip(" \t\r\n")
            events[last : last + 1] = [kind(text)] if text else []
    return events
