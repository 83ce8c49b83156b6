"""Builds a response from a reply's updates, whether the reply is whole or streamed."""

import time

from .._chat.decode import decode_completion, error_in
from .._chat.errors import DESCRIBED, describe
from .._chat.wire import chunk_data
from .._core import Notice, is_json_object, new_call_id
from .._errors import InvalidRequestError
from .._events import (
    Call,
    CallAssembler,
    CallFragment,
    End,
    Event,
    Failure,
    Finish,
    Logprobs,
    Malformed,
    NativeReasoning,
    Opaque,
    Reasoning,
    Refusal,
    Text,
    Update,
    Usage,
)
from .._json import Json
from .._shapes import CUT_OFF_REASONS, FAILURE_REASONS, TOKEN_LIMIT_REASONS
from ._envelope import new_response
from ._fields import Fields, JsonObject, OnNotice, call_ids, input_items, log_notice
from ._output import REASONING, REFUSAL, TEXT, Emit, Output
from ._tools import Toolbox
from ._values import error_of, logprobs_of, thinking_in, usage_of

# Chat's finish reasons for a reply that was stopped, and the names that Responses has for them.
_INCOMPLETE_REASONS = {
    **dict.fromkeys(TOKEN_LIMIT_REASONS, "max_output_tokens"),
    "content_filter": "content_filter",
}


def from_chat_completion(
    completion: JsonObject, request: JsonObject | None = None, *, on_notice: OnNotice | None = None
) -> Json:
    """Translate a chat completion, a dict or the SDK's object, into a response.

    `request` is the Responses request that it answers; without it every call is a plain function
    call. An error body or a malformed completion gives a response whose status is `failed`.
    A cut-off call is dropped and reported to `on_notice`, or else logged.
    """
    builder = ResponseBuilder(request, emit=_discard, on_notice=on_notice)
    try:
        data = Fields(completion).data
    except InvalidRequestError as error:
        builder.fail_as_malformed(error)
        return builder.response
    builder.name_model(data)
    if not (data.get("choices") or error_in(data)):
        builder.fail("The upstream reply holds no choices.")
    builder.feed(decode_completion(data))
    return builder.response


class ResponseBuilder:
    """Builds one response, and emits the events of its items on the way."""

    def __init__(
        self,
        request: JsonObject | None,
        *,
        emit: Emit,
        on_notice: OnNotice | None,
        model: str | None = None,
    ) -> None:
        fields = Fields({} if request is None else request)
        items = input_items(fields)
        self.response = new_response(fields, items, model)
        self.is_finished = False
        """`response` is final, and the methods below do nothing."""
        self.finish_reason: str | None = None
        self._on_notice = log_notice if on_notice is None else on_notice
        # What the request loses was reported when it was translated.
        self._toolbox = Toolbox(fields, items, on_notice=_discard)
        self._assembler = CallAssembler(None if request is None else self._toolbox.has)
        self._used_ids = call_ids(items) | {""}
        self._output = Output(emit)
        self._usage: Json | None = None
        self._held_text: list[str] = []
        self._held_logprobs: list[Json] = []

    def feed(self, updates: list[Update]) -> None:
        for update in updates:
            if not self.response["model"] and update.choice == 0:
                self.name_model(chunk_data(update.chunk))
            for event in update.events:
                # A response has room for the first choice alone.
                if not self.is_finished and (not update.choice or isinstance(event, Usage)):
                    try:
                        self._take(event)
                    except InvalidRequestError as error:
                        self.fail_as_malformed(error)

    def name_model(self, envelope: Json) -> None:
        """Takes upstream's name for the model, if the request gave none."""
        if not self.response["model"] and isinstance(model := envelope.get("model"), str):
            self.response = self.response | {"model": model}

    def fail(self, message: str, code: str | None = None) -> None:
        """Ends a reply that broke off, keeping what came before."""
        if not self.is_finished:
            self._end_calls(is_cut=True)
            self._end_text("incomplete")
            self._end("failed", error={"code": code or "server_error", "message": message})

    def fail_as_malformed(self, problem: object) -> None:
        self.fail(f"The upstream reply is malformed: {problem}")

    def _take(self, event: Event) -> None:
        match event:
            case Text():
                self._add_calls(self._assembler.release())
                self._write_text(event.text)
            case Reasoning() | NativeReasoning():
                self._output.write(REASONING, event.text)
            case Opaque("delta", fields) if thinking := thinking_in(fields):
                self._output.write(REASONING, thinking)
            case Refusal(text):
                self._output.write(REFUSAL, text)
            case Logprobs(value):
                self._held_logprobs += logprobs_of(value)
            case Call():
                self._add_calls([event])
            case CallFragment():
                self._add_calls(self._assembler.add(event))
            case Finish(reason) if reason:
                self.finish_reason = reason
                self._end_calls(is_cut=reason in CUT_OFF_REASONS)
            case Usage(counts):
                self._usage = usage_of(counts)
            case Malformed(problem):
                self.fail_as_malformed(problem)
            case Failure(error) if isinstance(error, DESCRIBED):
                self.fail(*error_of(describe(error)["error"]))
            case Failure(error):
                self.fail(f"The upstream stream failed with {type(error).__name__}.")
            case End(is_confirmed):
                self._finish(is_confirmed or self.finish_reason is not None)

    def _finish(self, is_confirmed: bool) -> None:
        """Ends the reply. If upstream has not confirmed its end, a call must be visibly whole."""
        if self.finish_reason in FAILURE_REASONS:
            self.fail(f"The upstream reply ended with the finish reason {self.finish_reason}.")
            return
        reason = _INCOMPLETE_REASONS.get(self.finish_reason or "")
        self._end_calls(is_cut=reason is not None or not is_confirmed)
        self._end_text("incomplete" if reason else "completed")
        if reason or self._assembler.has_lost_a_call:
            self._end("incomplete", incomplete_details={"reason": reason})
        else:
            self._end("completed", completed_at=int(time.time()))

    def _write_text(self, text: str) -> None:
        self._held_text.append(text)
        # Whitespace opens no message: before a call, some clients take it for the final answer.
        if self._output.is_writing(TEXT) or not text.isspace():
            self._release_text()

    def _release_text(self) -> None:
        self._output.write(TEXT, "".join(self._held_text), self._held_logprobs)
        self._held_text, self._held_logprobs = [], []

    def _end_text(self, status: str) -> None:
        has_call = self._output.has_call or self._assembler.has_lost_a_call
        if self._held_text and not has_call and not self._output.is_writing(REFUSAL):
            self._release_text()
        self._output.end_text(status)

    def _end_calls(self, *, is_cut: bool) -> None:
        self._add_calls(self._assembler.finish(is_cut=is_cut, on_notice=self._on_notice))

    def _add_calls(self, calls: list[Call]) -> None:
        for call in calls:
            if not is_json_object(call.arguments):
                # It is passed on, so that the client can tell the model what it got wrong.
                message = "a call's arguments are not a JSON object"
                self._on_notice(Notice("invalid_arguments", message, call.arguments))
            # Some endpoints number their calls afresh in each reply, and clients raise on a repeat.
            if call.id in self._used_ids:
                call = call._replace(id=new_call_id())
            self._used_ids.add(call.id)
            self._output.add_call(call, self._toolbox.lookup(call.name))

    def _end(self, status: str, **fields: object) -> None:
        # This is a new object, since events that are not yet written may hold the old one.
        outcome = {"status": status, "output": self._output.items, "usage": self._usage}
        self.response, self.is_finished = self.response | outcome | fields, True


def _discard(_: object) -> None:
    pass
