"""Reads one choice of a reply. A whole reply and a stream both come through here."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from .._budget import LONGEST_QUERY
from .._core import Boundary, Notice, Violation, json_members
from .._events import (
    Call,
    CallDelta,
    CallFragment,
    CallStart,
    End,
    Event,
    Failure,
    Finish,
    Logprobs,
    Malformed,
    MayBeReasked,
    NativeReasoning,
    Opaque,
    Prose,
    Reasoning,
    Refusal,
    Start,
    Text,
    Update,
    Usage,
)
from .._settings.narrative import Narration
from .._shapes import is_cut_off
from .._try import Try
from .calls import RAW_CALL_EVENTS, CallAbort, CallReader
from .content import ContentFilter
from .fault import LOOK_UP, YIELD_TO_A_CALL, Fault
from .nudges import Nudge, Nudger
from .policy import DeliveryPolicy
from .state import FINISHED, OPEN, STOPPED, ChoiceState, Trigger, next_state

_UNSTATED = Finish("unstated")
"""Stands in for the finish reason of chunks that ended without one, which may have been a cut."""
_PREMATURE = "since it was written without the results of the calls before it"
_OTHER_ANSWERS = ("audio", "content", "images")
"""The fields of a message that hold an answer other than text."""


class ChoiceReader:
    """Passes a choice's text and calls to the policy, finds its fault, and gives its finish reason.

    The choice's state says how far it has got.
    """

    def __init__(
        self, attempt: Try, index: int, chunk: object, *, streaming: bool, nudger: Nudger | None
    ) -> None:
        """`chunk` is the choice's first. It lends its envelope to updates that have no other."""
        plan = self._plan = attempt.plan
        self._short_list, self._may_look_up = attempt.short_list, attempt.may_look_up
        self.index, self.chunk = index, chunk
        self._streaming, self._nudger = streaming, nudger
        self._watch = plan.observer.stopwatch()
        # No part refers back to this object, so a finished reply is freed without a collection.
        self._notify: Callable[[Notice], None] = partial(plan.observer.notice, watch=self._watch)
        self._calls = CallReader(attempt, streaming=streaming)
        self._out: list[Event] = []
        self._policy = DeliveryPolicy(
            plan, self._out, self._notify, streaming=streaming, answers_nudge=attempt.answers_nudge
        )
        self._content = ContentFilter(attempt, self._out, self._notify, self._policy.text)
        self._fault: Fault | None = None
        self._nudges: list[Nudge] = []
        self._live_id: str | None = None
        """The id of the call whose start has gone out, until its end has too."""
        self._live_problem = "it reads otherwise than it began"
        self._needs_start, self._has_refusal, self._had_late_reasoning = streaming, False, False
        self.is_empty, self.is_cut_off = True, False
        """Whether the choice has no answer and no call, and whether the model did not end it."""
        self._enter(OPEN)

    def read(self, update: Update) -> Update:
        """The update that takes the place of one of upstream's."""
        calls = self._calls
        scanned = calls.scanner.read(update) if calls.has_scanned else calls.scan_first(update)
        if scanned.has_only(self._delivered_kinds):
            return scanned
        for event in scanned.events:
            if isinstance(event, RAW_CALL_EVENTS) and self.state in (OPEN, STOPPED):
                self._take_all(calls.take(event))
            else:
                self._take_all((event,))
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

    def window_end(self) -> float | None:
        """When `collect_window` stops the choice. It never cuts a call short."""
        is_idle = self.state is OPEN and not self._calls.is_in_call
        return self._policy.window_end if is_idle else None

    def stop(self) -> Update:
        self._stop()
        return self._opening_or_closing(Update(self.index, [], self.chunk))

    @property
    def fault(self) -> Fault | None:
        """What is wrong with the choice. Until it is finished, a later call may clear this."""
        # A good call is not thrown away for the sake of a bad one beside it.
        fault, calls = self._fault, self._policy.calls
        if fault and not (fault.reason in YIELD_TO_A_CALL and calls):
            return fault._replace(text=self.transcript)
        if nudges := self.nudges:
            return Fault(nudges[0].rule, nudges[0].problem, nudges=nudges, calls=tuple(calls))
        return None

    @property
    def nudges(self) -> tuple[Nudge, ...]:
        """The doubts about the choice's calls. One may go once its tool is known only to read."""
        return tuple(filter(self._nudger.applies, self._nudges)) if self._nudger else ()

    @property
    def transcript(self) -> str:
        return self._calls.transcript

    @property
    def has_calls(self) -> bool:
        return bool(self._policy.calls)

    @property
    def began_in_reasoning(self) -> bool | None:
        """What the text has shown of that. One that a stop string may have ended shows less."""
        scanner = self._calls.scanner
        began = self._had_late_reasoning or (scanner.began_in_reasoning if scanner.length else None)
        return began or (None if self._plan.request.get("stop") else began)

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
        self._find_delivered_kinds()

    def _find_delivered_kinds(self) -> None:
        """Notes the types of event that go out as they are, with nothing left to learn of them."""
        self._delivered_kinds = tuple(
            kind
            for kind, route in ({} if self._needs_start else self._routes).items()
            if route == self._out.append and not (kind is Text and self.is_empty)
        )

    def _opening_or_closing(self, update: Update) -> Update:
        """Takes the output, where clients rely on one role first and nothing after the finish."""
        events = self._out.copy()
        self._out.clear()
        if all(type(event) is Usage for event in events):
            return Update(self.index, events, update.chunk)
        if self._needs_start:
            events = events if type(events[0]) is Start else [Start(), *events]
            self._needs_start = False
            self._find_delivered_kinds()
        return update.with_events(events)

    def _take_all(self, events: Iterable[object]) -> None:
        for event in events:
            if self.is_empty and type(event) is Text and not event.text.isspace():
                self.is_empty = False
                self._find_delivered_kinds()
            self._routes.get(type(event), self._take)(event)

    def _take(self, event: Any) -> None:
        """Takes any event but text and reasoning."""
        if isinstance(event, Notice):
            self._take_notice(event)
        elif isinstance(event, Finish):
            self._finish(event)
        elif isinstance(event, Usage):
            self._out.append(event)
        elif self.state is FINISHED:
            self._take_late(event)
        elif self.state not in (OPEN, STOPPED):
            pass
        elif isinstance(event, Call):
            self._take_call(event)
        elif isinstance(event, (CallStart, CallDelta, CallAbort)):
            self._take_part_of_call(event)
        elif isinstance(event, Violation):
            self._violate(event.broken, event.message)
        elif isinstance(event, Boundary):
            self._take_boundary(event)
        elif self.state is OPEN and (self._needs_start or not isinstance(event, Start)):
            self._has_refusal |= isinstance(event, Refusal)
            is_answer = isinstance(event, Opaque) and event.fields.keys() & _OTHER_ANSWERS
            self.is_empty &= not (is_answer or isinstance(event, (Refusal, Malformed)))
            if isinstance(event, Malformed):
                self._notify(Notice("rejected", f"upstream's reply is malformed: {event.problem}"))
            self._out.append(event)

    def _take_notice(self, notice: Notice) -> None:
        """Records the fault that a notice shows, if asking again could mend it."""
        plan = self._plan
        if self._live_id and notice.kind in ("rejected", "limit", "invalid_arguments"):
            self._live_problem = notice.message
        if notice.kind == "rejected":
            is_fault = plan.shows_tools and self._fault is None
        else:
            is_fault = notice.kind == "invalid_arguments" and bool(
                plan.options.reask_invalid
                or (self._short_list and self._short_list.unseen_tool_in(notice.message))
            )
        if is_fault and self.state is OPEN:
            self._record_fault(Fault(notice.kind, notice.message))
        self._had_late_reasoning |= notice.kind == "late_reasoning"
        if notice.kind == "truncated" and self.state is STOPPED:  # The cut was ours.
            notice = Notice("discarded", notice.message, notice.raw)
        self._notify(notice)

    def _take_late(self, event: Event) -> None:
        # Azure sends its content filter's verdicts after the text that they concern.
        if isinstance(event, Logprobs) or (isinstance(event, Opaque) and event.place == "choice"):
            self._out.append(event)
        elif isinstance(event, CallFragment):
            _drop_late(self._notify, Text(event.arguments))

    def _take_part_of_call(self, event: CallStart | CallDelta | CallAbort) -> None:
        if self.state is not OPEN:
            return
        if isinstance(event, CallStart):
            if self._short_list and event.name not in self._short_list.in_full:
                return  # It may have to be asked for again, so it goes whole.
            self._content.release_preface()
            self._live_id = event.id if self._policy.start(event) else None
        elif self._live_id and isinstance(event, CallDelta):
            self._out.append(event)
        # A live call that is cut off stays unfinished, and the finish reason says why.
        elif self._live_id and not self.is_cut_off:
            self._abort_live_call(self._live_problem)

    def _abort_live_call(self, problem: str) -> None:
        """A client has half of the call, so the choice can neither go on nor end normally."""
        if self._advance(Trigger.VIOLATE):
            message = f"a call had begun and cannot be finished: {problem}"
            self._record_fault(Fault("broken_call", message))

    def _take_call(self, call: Call) -> None:
        self.is_empty = False
        # In this order the preface is held, so that it cannot end up before a later try's answer.
        self._content.release_preface()
        self._content.expect_no_answer()
        if self._short_list and call.name == self._short_list.look_up_name:
            self._take_look_up(call)
            return
        if self._fault and self._fault.is_look_up and not self._policy.calls:
            self._notify(_unanswered(self._fault.message))
        nudger = self._nudger if self.state is OPEN else None
        nudge = nudger.for_call(call, self._policy.calls) if nudger else None
        if nudge and nudge.rule == "premature":
            self._stop(_PREMATURE)
        is_accepted = self._policy.call(call)
        if nudge and is_accepted:
            self._nudges.append(nudge)
        if nudger and nudger.stops_after_calls and is_accepted:
            self._routes[Text] = self._take_text_after_calls
            self._find_delivered_kinds()
        if self._live_id == call.id:
            self._live_id = None
            if not is_accepted:
                self._abort_live_call("it is over a limit on calls")
        if self._plan.requires_call and not self._policy.calls:
            message = "tool_choice requires a call, and the reply's is over max_collect_bytes"
            self._violate("required_call", message)
        elif self._policy.is_satisfied:
            self._stop()

    def _take_text_after_calls(self, event: Text) -> None:
        """It often makes their results up, and would be replayed as if it came before them."""
        if any(map(str.isalnum, event.text)):  # Punctuation may only part two calls.
            self._stop(_PREMATURE)
        self._policy.hold(event)

    def _take_look_up(self, call: Call) -> None:
        """The adapter answers this call itself, so the caller never sees it."""
        query = " ".join(text or json for _, json, text in json_members(call.arguments) or ())
        if self._policy.calls:
            self._notify(_unanswered(query))
        elif not self._may_look_up:
            self._take_notice(Notice("rejected", "no more tools can be looked up", query))
        elif self._fault and self._fault.is_look_up:
            self._fault = Fault(LOOK_UP, f"{self._fault.message} {query}"[:LONGEST_QUERY])
        else:
            self._record_fault(Fault(LOOK_UP, query[:LONGEST_QUERY]))

    def _take_boundary(self, boundary: Boundary) -> None:
        if boundary == Boundary.SECTION_END:
            self._policy.end_section()
        else:
            self._content.end()
        # A turn that ends with no call goes on to its finish, which says if one was required.
        if self._policy.is_satisfied or (boundary == Boundary.TURN_END and self._policy.calls):
            self._stop()

    def _stop(self, why: str = "") -> None:
        if self._live_id:
            self._abort_live_call("the policy stopped before its end")
        elif self._advance(Trigger.STOP):
            self._policy.stop(why)
            # Whatever upstream's own reason turns out to be, a cut further on has cost nothing.
            self._out.append(Finish(self._finish_reason("stop")))

    def _violate(self, reason: str, message: str) -> None:
        # A call that would have been dropped anyway does no harm.
        is_surplus = self._plan.is_single_call and self._policy.calls and reason != "strict_format"
        if is_surplus or not self._advance(Trigger.VIOLATE):
            self._notify(Notice("discarded", message))
            return
        self._record_fault(Fault(reason, message))
        if reason in ("allowed_tools", "strict_schema"):
            self._notify(Notice("rejected", message))

    def _record_fault(self, fault: Fault) -> None:
        self._fault = fault
        self._out.append(MayBeReasked(fault.reason))

    def _finish(self, finish: Finish) -> None:
        if next_state(self.state, Trigger.FINISH) is None:
            return
        reason = self._read_to_end(finish)
        if self.state in (OPEN, STOPPED):
            self._policy.flush()
        if self.state is OPEN:
            self.is_cut_off = is_cut_off(reason)
            if self.is_cut_off and not (self._fault and self._fault.is_look_up):
                self._fault = None  # A cut is never itself a fault.
            # Upstream's chunk can be sent as it came only if it holds nothing but the reason.
            is_alone = not self._out and finish.reason == self._finish_reason(reason)
            self._out.append(finish if is_alone else Finish(self._finish_reason(reason)))
        self._advance(Trigger.FINISH)
        if (observer := self._plan.observer).is_listening and self._plan.reads_calls:
            if self._watch:
                self._watch.lap("policy")
            seen = (self._calls.scanner.length, self._calls.scanner.candidates, self._streaming)
            observer.detection(self.index, self._policy.calls, *seen, self._watch)

    def _read_to_end(self, finish: Finish) -> str | None:
        """Takes all that is still held. The result is the reason for which the model stopped."""
        self.is_cut_off = is_cut_off(finish.reason)
        is_stated = finish is not _UNSTATED
        events = list(self._calls.finish(is_cut=self.is_cut_off, is_stated=is_stated))
        if self._watch:
            self._watch.lap("scan")
        self._take_all(events)
        self._content.end()

        has_lost_a_call = self._calls.has_lost_a_call or self._live_id is not None
        if not is_stated:
            has_lost_a_call |= any(isinstance(e, Notice) and e.kind == "truncated" for e in events)
            return "stop" if self._policy.calls and not has_lost_a_call else "length"
        if self.is_cut_off or has_lost_a_call:
            return finish.reason if self.is_cut_off else "length"
        if self._fault and self._fault.is_look_up:
            return finish.reason
        if self._content.narration and self.state is OPEN and not self._policy.calls:
            self._repair_narration(self._content.narration)
        if self.state is OPEN and not (self._policy.calls or self._has_refusal):
            self._judge_answer()
        return finish.reason

    def _judge_answer(self) -> None:
        """Finds the fault of a choice that the model has ended with no call."""
        if self._plan.requires_call:
            self._violate("required_call", "tool_choice requires a call, and the reply has none")
        elif (fault := self._content.fault()) and fault.error:
            self._violate(fault.reason, fault.message)
        elif self._fault is None and fault:
            self._record_fault(fault)
        elif (
            self._fault is None
            and self.is_empty
            and self._plan.reads_calls
            and not self._plan.is_prefilled
        ):
            self._record_fault(Fault("empty", "it has neither an answer nor a call"))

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
            self._take_all(self._calls.take(call))


def _unanswered(query: str) -> Notice:
    return Notice("discarded", "dropped a look-up of tools that came beside a call", query)


def _drop_late(notify: Callable[[Notice], None], event: Prose) -> None:
    notify(Notice("discarded", "dropped a delta that came after the finish", event.text))


def _ignore(event: Prose) -> None:
    """The scanner's transcript has the text, and the error will carry it."""
