"""The native calls of one choice, which are those that upstream has read itself."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from .._core import Notice, ReplyScanner, ToolCall, ToolCallDelta, ToolCallStart
from .._events import Call, CallAssembler, CallFragment, CallStart
from .._plan import Plan

_MOST_QUOTED_CALLS = 16


class NativeCall(NamedTuple):
    """A call that has passed the scanner's checks."""

    scanner_id: str
    """The id that the scanner's events have for it. It goes out under its own."""
    call: Call


class NativeStart(NamedTuple):
    """The start of a call whose arguments are streamed."""

    scanner_id: str
    start: CallStart


class NativeCalls:
    """Puts the calls together, and has the scanner check them as it checks those in the text."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._assembler = CallAssembler(None if plan.tools is None else partial(_is_tool, plan))
        self._unchecked: list[Call] = []
        self._first_checked: list[Call] = []
        self._first_rejected: list[Call] = []

    @property
    def is_arriving(self) -> bool:
        """Whether a call has begun, and is not known to be whole."""
        return self._assembler.is_waiting

    @property
    def is_pending(self) -> bool:
        """Whether a call has begun, and has not been checked."""
        return self._assembler.is_waiting or bool(self._unchecked)

    @property
    def has_whole_call(self) -> bool:
        return bool(self._unchecked or self._first_checked)

    @property
    def has_lost_a_call(self) -> bool:
        return self._assembler.has_lost_a_call

    def add(self, fragment: CallFragment) -> None:
        self._unchecked += self._assembler.add(fragment)

    def release(self) -> None:
        """Takes each call whose arguments have closed to be whole."""
        self._unchecked += self._assembler.release()

    def finish(self, *, is_cut: bool, on_lost: Callable[[Notice], None]) -> None:
        self._unchecked += self._assembler.finish(is_cut=is_cut, on_notice=on_lost)

    def check(self, scanner: ReplyScanner) -> Iterator[object]:
        """The scanner's events for each whole call, with a `NativeCall` for each that passes."""
        calls, self._unchecked = self._unchecked, []
        for call in calls:
            if len(self._first_checked) < _MOST_QUOTED_CALLS:
                self._first_checked.append(call)
            for event in scanner.check_call(call.name, call.arguments, self._plan.is_native):
                if isinstance(event, ToolCall):
                    extra = {"type": call.kind} | call.extra
                    checked = Call(call.id, event.name, event.arguments, call.kind, extra)
                    yield NativeCall(event.id, checked)
                    continue
                if isinstance(event, Notice) and event.kind == "rejected":
                    self._keep_as_text(call)
                yield event

    def stream(self, scanner: ReplyScanner) -> Iterator[NativeStart | ToolCallDelta]:
        """What has become certain of the call that is arriving."""
        if (call := self._assembler.news()) is None:
            return
        for event in scanner.stream_call(call.name, call.arguments, self._plan.is_native):
            if isinstance(event, ToolCallStart):
                extra = {"type": call.kind} | call.extra
                yield NativeStart(event.id, CallStart(call.id, event.name, call.kind, extra))
            else:
                yield event

    def as_text(self, *, follows_text: bool) -> str:
        """The first few calls as the protocol writes them, for a fault to quote."""
        return self._written(self._first_checked, follows_text)

    def rejected_as_text(self, *, follows_text: bool) -> str:
        """A rejected call is shown at the end of the text, as a written one would stay."""
        return self._written(self._first_rejected, follows_text)

    def _written(self, calls: list[Call], follows_text: bool) -> str:
        if not calls:
            return ""
        written = self._plan.settings.protocol.render_calls([ToolCall(*call[:3]) for call in calls])
        return f"\n{written}" if follows_text else written

    def _keep_as_text(self, call: Call) -> None:
        options = self._plan.options
        is_blocked = call.name.removeprefix("functions.") in options.blocked_tools
        is_hidden = options.drop_rejected or is_blocked or call.name in options.blocked_tools
        if not is_hidden and len(self._first_rejected) < _MOST_QUOTED_CALLS:
            self._first_rejected.append(call)


def _is_tool(plan: Plan, name: str) -> bool:
    return name in (plan.tools or ()) or name in plan.options.blocked_tools
