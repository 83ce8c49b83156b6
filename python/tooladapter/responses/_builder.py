"""Builds a response from a reply's updates, whether the reply is whole or streamed."""

import time

from .._core import Notice, is_json_object
from .._errors import InvalidRequestError, ReplyError, UpstreamError
from .._events import Call, CallStart, Event, Logprobs
from .._json import Json
from .._shapes import TOKEN_LIMIT_REASONS
from .._translation.builder import Emit, ReplyBuilder, discard
from .._translation.fields import JsonObject, OnNotice
from ._envelope import new_response
from ._output import REASONING, REFUSAL, TEXT, Output
from ._request import Request
from ._values import error_of, logprobs_of, usage_of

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
    A truncated call is dropped and reported to `on_notice`, or else logged.
    """
    read = None if request is None else Request(request)
    builder = ResponseBuilder(read, emit=discard, on_notice=on_notice)
    builder.read_completion(completion)
    return builder.response


class ResponseBuilder(ReplyBuilder):
    """Builds one response, and emits the events of its items on the way."""

    def __init__(
        self,
        request: Request | None,
        *,
        emit: Emit,
        on_notice: OnNotice | None,
        model: str | None = None,
    ) -> None:
        known = request or Request({})
        self._response = new_response(known.fields, known.input.changes, model)
        self._toolbox = known.toolbox
        is_tool = self._toolbox.has if request else None
        super().__init__(self._response["model"], is_tool, known.input.call_ids, on_notice)
        self._output = Output(emit)
        self._held_logprobs: list[Json] = []

    @property
    def response(self) -> Json:
        """The response so far. It is a new object, since events that are not yet sent hold it."""
        return self._response | {"model": self.model}

    def _is_writing_text(self) -> bool:
        return self._output.is_writing(TEXT)

    def _write_text(self, text: str) -> None:
        self._output.write(TEXT, text, self._held_logprobs)
        self._held_logprobs = []

    def _write_reasoning(self, text: str) -> None:
        self._output.write(REASONING, text)

    def _write_refusal(self, text: str) -> None:
        self._output.write(REFUSAL, text)

    def _write_call(self, call: Call) -> None:
        if not is_json_object(call.arguments):
            # It is passed on, so that the client can tell the model what it got wrong.
            message = "a call's arguments are not a JSON object"
            self._on_notice(Notice("invalid_arguments", message, call.arguments))
        self._output.add_call(call, self._toolbox.lookup(call.name))

    def _start_call(self, start: CallStart) -> bool:
        tool = self._toolbox.lookup(start.name)
        if tool.kind == "function":
            self._output.open_call(start.id, tool)
        return tool.kind == "function"

    def _write_arguments(self, text: str) -> None:
        self._output.write_call(text)

    def _finish_call(self, call: Call) -> None:
        self._output.close_call(call, call.arguments)

    def _take_other(self, event: Event) -> None:
        if isinstance(event, Logprobs):
            self._held_logprobs += logprobs_of(event.value)

    def _write_end(self) -> None:
        reason = _INCOMPLETE_REASONS.get(self.finish_reason or "")
        self._output.end_text("incomplete" if reason else "completed")
        if reason or self.has_lost_a_call:
            self._end("incomplete", incomplete_details={"reason": reason})
        else:
            self._end("completed", completed_at=int(time.time()))

    def _write_failure(self, message: str, code: str | None) -> None:
        self._output.end_text("incomplete")
        self._end("failed", error={"code": code or "server_error", "message": message})

    def _explain(
        self, error: InvalidRequestError | ReplyError | UpstreamError
    ) -> tuple[str, str | None]:
        return error_of(error)

    def _end(self, status: str, **fields: object) -> None:
        usage = self.counts and usage_of(self.counts)
        self._response |= {"status": status, "output": self._output.items, "usage": usage} | fields
