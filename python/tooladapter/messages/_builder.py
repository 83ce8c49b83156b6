"""Turns a reply's updates into the events of a message, whether the reply is whole or streamed."""

from contextlib import suppress
from functools import cached_property

from .._chat.errors import refusal
from .._core import Notice, is_json_object
from .._errors import InvalidRequestError, ReplyError, UpstreamError
from .._events import Call, CallStart, Event, Opaque
from .._json import Json, dicts
from .._shapes import TOKEN_LIMIT_REASONS
from .._translation.builder import Emit, ReplyBuilder, discard, new_id
from .._translation.fields import Fields, JsonObject, OnNotice
from .._translation.usage import TokenCounts
from ._errors import error_event, from_chat_error
from ._history import used_ids_in
from ._output import TEXT, THINKING, TOOL_USE, Output
from ._request import to_chat_request
from ._settings import stop_sequences
from ._tokens import estimate_tokens, tokens_in, usage_of

# Chat's finish reasons for a reply that was stopped, and the names that Messages has for them.
_STOP_REASONS = {
    **dict.fromkeys(TOKEN_LIMIT_REASONS, "max_tokens"),
    "model_length": "model_context_window_exceeded",
    "content_filter": "refusal",
}
# Chat has no standard field for the stop sequence that matched. These are vLLM's and SGLang's.
_MATCHED_STOP_FIELDS = ("stop_reason", "matched_stop")


class MessageBuilder(ReplyBuilder):
    """Emits every event of one message but the first."""

    def __init__(
        self,
        request: JsonObject | None,
        *,
        emit: Emit,
        on_notice: OnNotice | None,
        model: str | None = None,
        chat_request: Json | None = None,
    ) -> None:
        """`chat_request` is what upstream was sent, if that is known."""
        fields = Fields({} if request is None else request)
        names = {str(tool.get("name")) for tool in dicts(fields.data.get("tools"))}
        is_tool = names.__contains__ if names else None
        model = model or fields.get("model", str) or ""
        super().__init__(model, is_tool, used_ids_in(fields), on_notice)
        self._request, self._chat_request, self._emit = fields, chat_request, emit
        self._id = new_id("msg")
        self._output = Output(emit)
        self._stop_sequences = set(stop_sequences(fields))
        self._matched_stop: str | None = None
        self._has_broken_call = False

    def envelope(self) -> Json:
        """The message without its content and its outcome."""
        return {"id": self._id, "type": "message", "role": "assistant", "model": self.model}

    def start_event(self) -> Json:
        """Upstream counts the prompt only at the end, and some clients read the count only here."""
        usage = usage_of(TokenCounts(prompt=self._estimated_prompt))
        unfinished: Json = {
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": usage,
        }
        return {"type": "message_start", "message": self.envelope() | unfinished}

    def _is_writing_text(self) -> bool:
        return self._output.open_kind is TEXT

    def _write_text(self, text: str) -> None:
        self._output.write(TEXT, text)

    def _write_reasoning(self, text: str) -> None:
        self._output.write(THINKING, text)

    def _write_refusal(self, text: str) -> None:
        self._output.write(TEXT, text)

    def _write_call(self, call: Call) -> None:
        if self._has_broken_call:  # This one may depend on it.
            message = "dropped a call that follows a broken one"
            self._on_notice(Notice("discarded", message, call.arguments))
        elif is_json_object(call.arguments):
            self._output.add_call(call)
        else:  # A block's `input` can only be an object.
            self._has_broken_call = True
            message = "dropped a call whose arguments are not a JSON object"
            self._on_notice(Notice("rejected", message, call.arguments))

    def _start_call(self, start: CallStart) -> bool:
        if not self._has_broken_call:
            self._output.open_call(start)
        return not self._has_broken_call

    def _write_arguments(self, text: str) -> None:
        self._output.write(TOOL_USE, text)

    def _finish_call(self, call: Call) -> None:
        self._output.close()

    def _take_other(self, event: Event) -> None:
        if isinstance(event, Opaque) and event.place == "choice":
            for matched in map(event.fields.get, _MATCHED_STOP_FIELDS):
                if isinstance(matched, str) and matched in self._stop_sequences:
                    self._matched_stop = matched

    def _write_end(self) -> None:
        if self._has_broken_call:
            self._write_failure("The model made a call whose arguments are not a JSON object.")
            return
        self._output.close_text()
        self._emit({"type": "message_delta", "delta": self._stop(), "usage": self._usage()})
        self._emit({"type": "message_stop"})

    def _write_failure(self, message: str, code: str | None = None) -> None:
        self._output.close_text()
        self._emit(error_event(message, code))

    def _explain(
        self, error: InvalidRequestError | ReplyError | UpstreamError
    ) -> tuple[str, str | None]:
        answer = error if isinstance(error, UpstreamError) else refusal(error)
        explained = from_chat_error(answer.status_code, answer.body)[1]["error"]
        return explained["message"], explained["type"]

    def _stop(self) -> Json:
        if self.finish_reason in _STOP_REASONS:
            reason = _STOP_REASONS[self.finish_reason]
        elif self.has_lost_a_call:
            reason = "max_tokens"
        elif self.has_call:
            reason = "tool_use"
        elif self.has_refusal:
            reason = "refusal"
        elif self._matched_stop is not None:
            return {"stop_reason": "stop_sequence", "stop_sequence": self._matched_stop}
        else:
            reason = "end_turn"
        return {"stop_reason": reason, "stop_sequence": None}

    def _usage(self) -> Json:
        """Clients compact by these counts, so one that upstream left out is estimated."""
        counts = self.counts or TokenCounts(completion=tokens_in(self._output.size))
        return usage_of(counts._replace(prompt=counts.prompt or self._estimated_prompt))

    @cached_property
    def _estimated_prompt(self) -> int:
        request, sent = self._request, self._chat_request
        self._request, self._chat_request = Fields({}), None  # A stream should not hold them.
        with suppress(InvalidRequestError):  # The request may be unknown, or given only in part.
            return estimate_tokens(sent or to_chat_request(request.data, on_notice=discard))
        return 0
