"""Reads one choice of a reply. A whole reply and a stream both come through here.

Text goes to the scanner, and native calls are put together and then meet the scanner's checks.
What comes out of either goes to the policy, which decides what is delivered. The choice's state
says how far it has got.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any

from .._core import (
    Boundary,
    Notice,
    ToolCall,
    ToolCallAbort,
    ToolCallDelta,
    ToolCallStart,
    Violation,
)
from .._events import (
    PROSE,
    Call,
    CallDelta,
    CallFragment,
    CallKind,
    CallStart,
    End,
    Event,
    Failure,
    Finish,
    Logprobs,
    Malformed,
    NativeReasoning,
    Opaque,
    Prose,
    Reasoning,
    Refusal,
    Start,
    Suspicion,
    Text,
    Update,
    Usage,
)
from .._plan import Plan
from .._settings.narrative import Narration
from .._shapes import TOKEN_LIMIT_REASONS, is_cut_off
from .content import ContentFilter
from .fault import Fault
from .native import NativeCall, NativeCalls, NativeStart
from .nudges import Nudge, Nudger
from .policy import DeliveryPolicy
from .state import FINISHED, OPEN, STOPPED, ChoiceState, Trigger, next_state

_UNSTATED = Finish("unstated")
"""Stands in for the finish reason of chunks that ended without one, which may have been a cut."""


@dataclass(slots=True)
class _LiveCall:
    """A call whose start has gone out."""

    scanner_id: str
    """The id that the scanner's events have for it. A native call goes out under its own."""
    id: str
    is_native: bool
    problem: str = "it reads otherwise than it began"
    """Why it cannot be finished, if the scanner gives it up."""


class ChoiceReader:
    def __init__(
        self, plan: Plan, index: int, chunk: object, *, streaming: bool, nudger: Nudger | None
    ) -> None:
        """`chunk` is the choice's first. It lends its envelope to updates that have no other."""
        self.index, self.chunk = index, chunk
        self._plan, self._streaming = plan, streaming
        self._watch = plan.observer.stopwatch()
        # No part refers back to this object, so a finished reply is freed without a collection.
        self._notify: Callable[[Notice], None] = partial(plan.observer.notice, watch=self._watch)
        self._scanner = plan.new_scanner()
        self._has_scanned = False
        self._unscanned = ""
        self._native = NativeCalls(plan)
        self._live_call: _LiveCall | None = None
        self._out: list[Event] = []
        self._policy = DeliveryPolicy(plan, self._out, self._notify, streaming=streaming)
        self._content = ContentFilter(plan, nudger, self._out, self._notify, self._policy.text)
        self._nudger, self._drops_later_calls = nudger, False
        self._fault: Fault | None = None
        self._needs_start, self._has_refusal = streaming, False
        self._enter(OPEN)

    def read(self, update: Update) -> Update:
        """The update that takes the place of one of upstream's."""
        scanned = self._scanner.read(update) if self._has_scanned else self._scan_first(update)
        if scanned.has_only(self._delivered_kinds):
            return scanned
        self._take_all(scanned.events)
        if self._needs_start or self.state is not OPEN:
            return self._opening_or_closing(update)
        update = update.with_events(self._out)
        self._out.clear()
        return update

    def end(self, ending: End | Failure) -> Update:
        """The choice's last events, when the reply ends. No finish reason precedes a failure."""
        if isinstance(ending, Failure):
            self._finish(Finish("error"))
            self._out[:] = [event for event in self._out if type(event) is not Finish]
        else:
            self._finish(Finish("stop") if ending.is_confirmed else _UNSTATED)
        return self._opening_or_closing(Update(self.index, [], self.chunk))

    def window_left(self) -> float | None:
        """The seconds until `collect_window` stops the choice. It never cuts a call short."""
        is_idle = self.state is OPEN and not (self._scanner.in_call or self._native.is_arriving)
        return self._policy.window_left() if is_idle else None

    def stop(self) -> Update:
        self._stop()
        return self._opening_or_closing(Update(self.index, [], self.chunk))

    @property
    def fault(self) -> Fault | None:
        """What is wrong with the choice. Until it is finished, a later call may clear this."""
        # A good call is not thrown away for the sake of a bad one beside it.
        if self._fault is None or (self._fault.reason == "rejected" and self._policy.calls):
            return None
        native_calls = self._native.as_text(follows_text=self._scanner.length > 0)
        return self._fault._replace(text=self._scanner.transcript + native_calls)

    @property
    def has_calls(self) -> bool:
        return bool(self._policy.calls)

    def _advance(self, trigger: Trigger) -> bool:
        """Whether the trigger had an effect."""
        if state := next_state(self.state, trigger):
            self._enter(state)
        return state is not None

    def _enter(self, state: ChoiceState) -> None:
        """Sets the state, and with it where text and reasoning go."""
        self.state = state
        self._routes: dict[type, Callable[[Any], None]]
        if state is OPEN:
            text = self._content.feed if self._content.is_needed else self._policy.text
            reasoning: Callable[[Prose], None] = self._out.append
        else:
            drops: dict[ChoiceState, Callable[[Prose], None]]
            drops = {STOPPED: self._policy.hold, FINISHED: partial(_drop_late, self._notify)}
            text = reasoning = drops.get(state, _ignore)
            self._content.divert(text)
        self._routes = {Text: text, Reasoning: reasoning, NativeReasoning: reasoning}
        self._delivered_kinds = () if self._needs_start else self._kinds_routed_out()

    def _kinds_routed_out(self) -> tuple[type, ...]:
        return tuple(kind for kind, route in self._routes.items() if route == self._out.append)

    def _opening_or_closing(self, update: Update) -> Update:
        """Takes the output, where clients rely on one role first and nothing after the finish."""
        events = self._out.copy()
        self._out.clear()
        if all(type(event) is Usage for event in events):
            return Update(self.index, events, update.chunk)
        if self._needs_start and type(events[0]) is not Start:
            events.insert(0, Start())
        self._needs_start, self._delivered_kinds = False, self._kinds_routed_out()
        return update.with_events(events)

    def _scan_first(self, update: Update) -> Update:
        """Scans updates up to the first with text or reasoning, which shows how text begins."""
        events = update.events
        first = next((event for event in events if isinstance(event, PROSE)), None)
        if first is None:
            return update
        if not isinstance(first, Text):
            self._scanner = self._plan.new_scanner(has_native_reasoning=True)
        if not self._streaming:
            # The scanner reads a whole text in one go, since that can show where reasoning ends.
            self._unscanned = "".join(event.text for event in events if isinstance(event, Text))
            update = update.with_events([event for event in events if not isinstance(event, Text)])
        self._has_scanned = True
        return self._scanner.read(update)

    def _take_all(self, events: Iterable[object]) -> None:
        for event in events:
            self._routes.get(type(event), self._take)(event)

    def _take(self, event: Any) -> None:
        """Takes any event but text and reasoning, whether it is upstream's or the scanner's."""
        if isinstance(event, Notice):
            if self._live_call and event.kind in ("rejected", "limit", "invalid_arguments"):
                self._live_call.problem = event.message
            self._suspect(event)
            self._notify(event)
        elif isinstance(event, Finish):
            self._finish(event)
        elif isinstance(event, Usage):
            self._out.append(event)
        elif self.state is FINISHED:
            self._take_late(event)
        elif self.state not in (OPEN, STOPPED):
            pass
        elif isinstance(event, (ToolCallDelta, ToolCallAbort)):
            self._follow_live_call(event)
        elif isinstance(event, ToolCallStart):
            kind = self._kind_of(event.name)
            start = CallStart(event.id, event.name, kind, {"type": kind})
            self._start_call(event.id, start, is_native=False)
        elif isinstance(event, NativeStart):
            self._start_call(*event, is_native=True)
        elif isinstance(event, ToolCall):
            self._text_call(event)
        elif isinstance(event, NativeCall):
            self._call(*event, is_native=True)
        elif isinstance(event, CallFragment):
            self._native_fragment(event)
        elif isinstance(event, Violation):
            self._violate(event.broken, event.message)
        elif isinstance(event, Boundary):
            self._boundary(event)
        elif self.state is OPEN and (self._needs_start or not isinstance(event, Start)):
            self._has_refusal |= isinstance(event, Refusal)
            if isinstance(event, Malformed):
                self._notify(Notice("rejected", f"upstream's reply is malformed: {event.problem}"))
            self._out.append(event)

    def _take_late(self, event: Event) -> None:
        # Azure sends its content filter's verdicts after the text that they concern.
        if isinstance(event, Logprobs) or (isinstance(event, Opaque) and event.place == "choice"):
            self._out.append(event)
        elif isinstance(event, CallFragment):
            _drop_late(self._notify, Text(event.arguments))

    def _kind_of(self, name: str) -> CallKind:
        if self._plan.is_legacy:
            return "legacy"
        return "custom" if self._scanner.is_custom(name) else "function"

    def _text_call(self, found: ToolCall) -> None:
        if self._live_call and self._live_call.is_native:
            # It is finished first, since this call may be the same one, left in the text.
            self._native.release()
            self._take_all(self._native.check(self._scanner))
        kind = self._kind_of(found.name)
        call = Call(found.id, found.name, found.arguments, kind, {"type": kind})
        self._call(found.id, call, is_native=False)

    def _native_fragment(self, fragment: CallFragment) -> None:
        self._native.add(fragment)
        # Text that came first is judged first, so that a stream agrees with the whole reply.
        if self._unscanned or self._scanner.in_call:
            return
        self._take_all(self._native.check(self._scanner))
        if self._streaming and self._plan.settings.streams_arguments:
            self._take_all(self._native.stream(self._scanner))

    def _start_call(self, scanner_id: str, start: CallStart, *, is_native: bool) -> None:
        """Sends the start of a call. If it cannot go now, the call goes whole or not at all."""
        may_have_twin = not is_native and self._native.is_pending
        if self.state is not OPEN or self._live_call or may_have_twin:
            return
        self._content.release_preface()
        if sent := self._policy.start(start, is_native=is_native):
            self._live_call = _LiveCall(scanner_id, sent.id, is_native)

    def _follow_live_call(self, event: ToolCallDelta | ToolCallAbort) -> None:
        if not (self._live_call and self._live_call.scanner_id == event.id and self.state is OPEN):
            return
        if isinstance(event, ToolCallDelta):
            self._out.append(CallDelta(event.arguments))
        else:
            self._abort_live_call(self._live_call.problem)

    def _abort_live_call(self, problem: str) -> None:
        """A client has half of the call, so the choice can neither go on nor end normally."""
        if self._advance(Trigger.VIOLATE):
            self._blame(Fault("broken_call", f"a call had begun and cannot be finished: {problem}"))

    def _call(self, scanner_id: str, call: Call, *, is_native: bool) -> None:
        if self._live_call and self._live_call.scanner_id == scanner_id:
            call = call._replace(id=self._live_call.id)
        self._content.expect_no_answer()
        self._content.release_preface()
        if self._nudger and self.state is OPEN and not self._passes(self._nudger, call):
            message = (
                f"dropped a call to {call.name!r}: it should wait for an earlier call's result"
            )
            self._notify(Notice("discarded", message, call.arguments))
            return
        self._policy.call(call, is_native=is_native)
        if self._live_call and self._live_call.id == call.id:
            self._live_call = None
            if not self._policy.has_accepted(call.id):
                self._abort_live_call("it is over a limit on calls")
        if self._plan.requires_call and not self._policy.calls:
            message = "tool_choice requires a call, and the reply's is over max_collect_bytes"
            self._violate("required_call", message)
        elif self._policy.is_satisfied:
            self._stop()

    def _passes(self, nudger: Nudger, call: Call) -> bool:
        """A doubtful first call earns a nudge. A later one is dropped, and so is all that follows.

        The model can make those again when it has the results of the calls before them.
        """
        if not self._policy.calls:
            self._nudge(nudger.for_call(call))
        elif not self._drops_later_calls:
            self._drops_later_calls = nudger.is_premature(call, self._policy.calls[0])
        return not self._drops_later_calls

    def _nudge(self, nudge: Nudge | None) -> None:
        if nudge and self.fault is None:
            self._blame(Fault(*nudge))

    def _boundary(self, boundary: Boundary) -> None:
        if boundary == Boundary.SECTION_END:
            self._policy.end_section()
        else:
            self._content.end()
        # A turn that ends with no call goes on to its finish, which says if one was required.
        if self._policy.is_satisfied or (boundary == Boundary.TURN_END and self._policy.calls):
            self._stop()

    def _stop(self) -> None:
        if self._live_call:
            self._abort_live_call("the policy stopped before its end")
        elif self._advance(Trigger.STOP):
            self._policy.stop()
            # Whatever upstream's own reason turns out to be, a cut further on has cost nothing.
            self._out.append(Finish(self._finish_reason("stop")))

    def _violate(self, reason: str, message: str) -> None:
        # A call that would have been dropped anyway does no harm.
        is_surplus = self._plan.is_single_call and self._policy.calls and reason != "strict_format"
        if not is_surplus and self._advance(Trigger.VIOLATE):
            self._blame(Fault(reason, message))
        else:
            self._notify(Notice("discarded", message))

    def _suspect(self, notice: Notice) -> None:
        """Records the fault that a notice shows, if asking again could mend it."""
        if self.state is not OPEN:
            return
        plan = self._plan
        if notice.kind == "rejected":
            # A JSON answer may look like a call to a tool that does not exist.
            is_answer = plan.answer_format and notice.raw.startswith(("{", "[", "`"))
            is_fault = plan.shows_tools and self._fault is None and not is_answer
        else:
            is_fault = notice.kind == "invalid_arguments" and plan.options.reask_invalid
        if is_fault:
            self._blame(Fault(notice.kind, notice.message))

    def _blame(self, fault: Fault) -> None:
        self._fault = fault
        self._out.append(Suspicion(fault.reason))

    def _finish(self, finish: Finish) -> None:
        if next_state(self.state, Trigger.FINISH) is None:
            return
        reason = self._read_to_end(finish)
        if self.state in (OPEN, STOPPED):
            self._policy.flush()
        if self.state is OPEN:
            if is_cut_off(reason) and not (self._fault and self._fault.is_nudge):
                self._fault = None  # A cut is never itself a fault.
            if self._nudger and self._is_plain_answer(reason):
                self._nudge(self._nudger.for_answer(self._content.opening))
            # Upstream's chunk can be sent as it came only if it holds nothing but the reason.
            is_alone = not self._out and finish.reason == self._finish_reason(reason)
            self._out.append(finish if is_alone else Finish(self._finish_reason(reason)))
        self._advance(Trigger.FINISH)
        if (observer := self._plan.observer).is_listening:
            if self._watch:
                self._watch.lap("policy")
            seen = (self._scanner.length, self._scanner.candidates, self._streaming)
            observer.detection(self.index, self._policy.calls, *seen, self._watch)

    def _is_plain_answer(self, reason: str | None) -> bool:
        """Whether the model wrote only words. They may have run on to the token limit."""
        is_interrupted = is_cut_off(reason) and reason not in TOKEN_LIMIT_REASONS
        return bool(self._content.opening) and not (self._policy.calls or is_interrupted)

    def _read_to_end(self, finish: Finish) -> str | None:
        """Takes all that is still held. The result is the reason for which the model stopped."""
        is_cut = is_cut_off(finish.reason)
        events = self._scanner.finish(self._unscanned, is_cut)
        if self._watch:
            self._watch.lap("scan")
        self._native.finish(is_cut=is_cut, on_lost=self._lose_call)
        if self._native.has_whole_call:
            events = _without_trailing_space(events)
        elif not is_cut:
            events = self._scanner.calls_in_reasoning() or events
        # The scanner has not seen every call, so whether one is missing is decided below.
        found = takewhile(lambda event: not _is_missing_call(event), events)
        for part in (found, self._native.check(self._scanner)):
            # A live call that is cut off stays unfinished, and the finish reason says why.
            self._take_all(e for e in part if not (is_cut and isinstance(e, ToolCallAbort)))
        if rejected := self._native.rejected_as_text(follows_text=self._scanner.length > 0):
            self._take_all([Text(rejected)])
        self._content.end()

        has_lost_a_call = self._native.has_lost_a_call or self._live_call is not None
        if finish is _UNSTATED:
            has_lost_a_call |= any(isinstance(e, Notice) and e.kind == "truncated" for e in events)
            return "stop" if self._policy.calls and not has_lost_a_call else "length"
        if is_cut or has_lost_a_call:
            return finish.reason if is_cut else "length"
        if self._content.narration and self.state is OPEN and not self._policy.calls:
            self._repair_narration(self._content.narration)
        is_answered = self._policy.calls or self._has_refusal
        if self._plan.requires_call and self.state is OPEN and not is_answered:
            self._violate("required_call", "tool_choice requires a call, and the reply has none")
        if not is_answered and (problem := self._content.problem()):
            self._violate("strict_schema", problem)
        return finish.reason

    def _lose_call(self, notice: Notice) -> None:
        """Reports an unfinished native call. After a stop, the cut was ours and not upstream's."""
        is_ours = self.state is STOPPED
        self._notify(Notice("discarded", notice.message, notice.raw) if is_ours else notice)

    def _finish_reason(self, upstream: str | None) -> str | None:
        if is_cut_off(upstream):
            return upstream
        if self._policy.calls:
            return "function_call" if self._policy.calls[0].kind == "legacy" else "tool_calls"
        return "stop" if upstream in ("tool_calls", "function_call") else upstream

    def _repair_narration(self, narration: Narration) -> None:
        call = narration.call()
        if call is not None and self._plan.allows(call.name):
            message = f"made the call to {call.name!r} that the reply only announced"
            self._notify(Notice("repaired", message, narration.text))
            self._text_call(call)


def _drop_late(notify: Callable[[Notice], None], event: Prose) -> None:
    notify(Notice("discarded", "dropped a delta that came after the finish", event.text))


def _ignore(event: Prose) -> None:
    """The scanner's transcript has the text, and the error will carry it."""


def _is_missing_call(event: object) -> bool:
    return isinstance(event, Violation) and event.broken == "required_call"


def _without_trailing_space(events: list[Any]) -> list[Any]:
    """Whitespace before a native call is dropped, as it is before a call in the text."""
    for position in reversed(range(len(events))):
        if isinstance(events[position], Text):
            text = events[position].text.rstrip(" \t\r\n")
            return [*events[:position], *([Text(text)] if text else []), *events[position + 1 :]]
    return events
