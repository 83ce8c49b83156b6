"""Reads one choice of a reply. A whole reply and a stream both come through here."""

from typing import TYPE_CHECKING, NamedTuple

from .._core import Notice, Reasoning, Text, ToolCall, Violation
from .._custom import input_of
from .._errors import OutputFormatError, ReplyError, ToolChoiceError
from .._json import Json
from .._narrative import Narration
from .._plan import Plan
from .._shapes import CUT_OFF_REASONS, call_name
from .answer import JsonAnswer
from .paragraphs import ParagraphFilter
from .policy import Gate, Piece

if TYPE_CHECKING:
    from .._core import _AdapterEvent

UNSTATED = "unstated"
"""How chunks end that gave no finish reason. They cannot show `[DONE]`, so this may be a cut."""

_ERRORS: dict[str, type[ReplyError]] = {
    "allowed_tools": ToolChoiceError,
    "required_call": ToolChoiceError,
    "strict_schema": OutputFormatError,
    "strict_format": OutputFormatError,
}


class Fault(NamedTuple):
    """Something that asking again might put right."""

    reason: str
    message: str
    text: str
    """What the model wrote."""

    @property
    def error(self) -> ReplyError | None:
        """What to raise if it is not put right. Other faults leave a reply that can be used."""
        error = _ERRORS.get(self.reason)
        return error(self.message, self.text) if error else None


class _Breach(NamedTuple):
    """A `Violation` that the scanner could not see."""

    broken: str
    message: str


class ChoiceReader:
    """What can be delivered gathers in `pieces`, for the caller to take."""

    has_native_calls = False
    has_refusal = False
    is_finished = False
    violation: Violation | _Breach | None = None
    _suspicion: Notice | None = None
    _was_cut = False
    _whole = ""
    _answer: JsonAnswer | None = None
    _paragraphs: ParagraphFilter | None = None
    _narration: Narration | None = None

    def __init__(self, plan: Plan, *, streaming: bool) -> None:
        options = plan.options
        self._plan, self._streaming = plan, streaming
        self._watch = plan.settings.observer.stopwatch()
        self.scanner = plan.new_scanner()
        self.pieces: list[Piece] = []
        self._names: list[str] = []
        self.gate = Gate(plan, self.pieces, self._notify, streaming)
        if plan.answer_format:
            self._answer = JsonAnswer(self._notify, plan.settings.most_held)
        elif options.dedupe_paragraphs:
            self._paragraphs = ParagraphFilter(self._notify, plan.settings.most_held)
        if options.narrative_repair:
            self._narration = Narration(options.narrative_repair)
        self._filter = self._answer or self._paragraphs
        self._is_plain = not (self._filter or self._narration)

    def feed(self, delta: str) -> None:
        self._take(self.scanner.feed(delta))

    def admits_native(self, call: object) -> bool:
        """Whether a call that upstream itself has read may go on. Only its name is judged."""
        name, rule = call_name(call), self._plan.rule
        if name in self._plan.options.blocked_tools:
            self._take([Notice("rejected", f"dropped a call to the blocked tool {name!r}")])
        elif name and rule and rule.allowed is not None and name not in rule.allowed:
            self._violated(_Breach("allowed_tools", f"tool_choice allows no call to {name!r}"))
        else:
            return True
        return False

    @property
    def passes_text(self) -> bool:
        """Text would be delivered at once, as the scanner gives it."""
        return self._is_plain and self.gate.passes_text

    def finish(self, reason: str | None, whole: str = "") -> str | None:
        """Ends the choice, and gives the finish reason that the caller should see."""
        self.is_finished, self._whole = True, whole
        self._was_cut = reason in CUT_OFF_REASONS or reason is UNSTATED
        events = self.scanner.finish(whole, self._was_cut)
        if self._watch:
            self._watch.lap("scan")
        self._take(events)
        if self._filter:
            self._deliver_text(self._filter.feed("", True))
        if self._narration and not (self.has_calls or self._was_cut or self.gate.is_stopped):
            self._repair_narration(self._narration)
        if self.violation and self.violation.broken == "required_call":
            self.violation = None if self.has_calls or self.has_refusal else self.violation
        self.gate.flush()
        observer = self._plan.settings.observer
        if observer.is_listening:
            if self._watch:
                self._watch.lap("policy")
            seen = (self.scanner.length + len(whole), self.scanner.candidates, self._streaming)
            observer.detection(self._names, *seen, self._watch)
        if reason is UNSTATED:
            is_whole = self._names and not any(map(_is_truncation, events))
            reason = "stop" if is_whole else "length"
        return self.finish_reason(reason)

    def finish_reason(self, upstream: str | None) -> str | None:
        # Once the policy has stopped, a cut further on has cost nothing.
        if upstream in CUT_OFF_REASONS and not self.gate.is_stopped:
            return upstream
        if self.has_calls:
            return "function_call" if self._plan.is_legacy and self._names else "tool_calls"
        is_hollow = upstream in ("tool_calls", "function_call") or self.gate.is_stopped
        return "stop" if is_hollow else upstream

    @property
    def has_calls(self) -> bool:
        return self.has_native_calls or self.gate.calls > 0

    @property
    def fault(self) -> Fault | None:
        """Before the choice is finished, a later call may yet clear this."""
        if self.violation:
            reason, message = str(self.violation.broken), self.violation.message
        elif self._suspicion and self.is_suspect and not self._was_cut:
            reason, message = self._suspicion.kind, self._suspicion.message
        else:
            return None
        return Fault(reason, message, self._whole or self.scanner.transcript)

    @property
    def is_suspect(self) -> bool:
        if self.violation or not self._suspicion:
            return self.violation is not None
        # A good call is not thrown away for the sake of a bad one beside it.
        return self._suspicion.kind != "rejected" or not self.has_calls

    def _take(self, events: "list[_AdapterEvent]") -> None:
        for event in events:
            if isinstance(event, Notice):
                self._suspect(event)
                self._notify(event)
            elif self.violation is not None:
                pass  # The error carries the rest.
            elif isinstance(event, Text):
                self._text(event)
            elif isinstance(event, ToolCall):
                self._call(event)
            elif isinstance(event, Reasoning):
                self.gate.reasoning(event)
            elif isinstance(event, Violation):
                self._violated(event)
            elif event == "section_end":
                self.gate.section_end()
            else:
                self._end_turn()

    def _text(self, event: Text) -> None:
        if self._narration:
            self._narration.hear(event.text)
        if self._filter:
            self._deliver_text(self._filter.feed(event.text, False))
        else:
            self.gate.text(event)

    def _deliver_text(self, text: str) -> None:
        if text:
            self.gate.text(Text(text))

    def _call(self, call: ToolCall) -> None:
        if self._answer:
            self._deliver_text(self._answer.give_up())
        before = self.gate.calls
        self.gate.call(call)
        if self.gate.calls > before:
            self._names.append(call.name)
        elif self._plan.requires_call and not self.has_calls:
            message = "tool_choice requires a call, and the reply's is over max_collect_bytes"
            self._violated(_Breach("required_call", message))

    def _violated(self, violation: Violation | _Breach) -> None:
        # A call that would have been dropped anyway does no harm.
        is_surplus = self._plan.is_single_call and self.gate.calls > 0
        if (self.gate.is_stopped and self.gate.calls) or (
            is_surplus and violation.broken != "strict_format"
        ):
            self._notify(Notice("discarded", violation.message))
        else:
            self.violation = violation
            self._is_plain = False

    def _end_turn(self) -> None:
        if self._filter:
            self._deliver_text(self._filter.feed("", True))
            self._filter = None
        # With no call, the scanner has still to say whether one was required.
        if self.gate.calls:
            self.gate.stop()

    def _suspect(self, notice: Notice) -> None:
        if notice.kind == "invalid_arguments" and self._plan.options.reask_invalid:
            self._suspicion = notice
        elif notice.kind == "rejected" and self._suspicion is None and self._plan.shows_tools:
            # A JSON answer may look like a call to a tool that does not exist.
            is_answer = self._answer and notice.raw.startswith(("{", "[", "`"))
            self._suspicion = None if is_answer else notice

    def _repair_narration(self, narration: Narration) -> None:
        call = narration.call()
        if call is not None and self._plan.allows(call.name):
            message = f"made the call to {call.name!r} that the reply only announced"
            self._notify(Notice("repaired", message, narration.text))
            self._call(call)

    def _notify(self, notice: Notice) -> None:
        self._plan.settings.observer.notice(notice, self._watch)

    def entry(self, call: ToolCall) -> Json:
        """`call` as an entry of `tool_calls`."""
        tools = self._plan.tools
        if tools is not None and not self._plan.is_legacy and tools._is_custom(call.name):
            custom = {"name": call.name, "input": input_of(call.arguments)}
            return {"id": call.id, "type": "custom", "custom": custom}
        function = {"name": call.name, "arguments": call.arguments}
        return {"id": call.id, "type": "function", "function": function}


def _is_truncation(event: object) -> bool:
    return isinstance(event, Notice) and event.kind == "truncated"
