"""A chat reply as a response. A whole completion is a stream of one delta.

Text is passed on as it comes, and calls follow when the reply ends. That is the order of a chat
message too, so a reply gives the same items whether or not it was streamed.
"""

import time

from .._errors import InvalidRequestError
from .._json import Json
from .._shapes import FAILURE_REASONS, TOKEN_LIMIT_REASONS
from ._calls import CallCollector
from ._chunk import error_in, logprobs_in, reasoning_in, text_in, usage_in
from ._envelope import new_response
from ._fields import Fields, JsonObject
from ._input import call_ids, input_items
from ._notices import OnNotice, log_notice
from ._output import REASONING, REFUSAL, TEXT, Emit, Output
from ._tools import Toolbox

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
    builder.feed(completion, whole=True)
    if builder.has_choice:
        builder.finish()
    else:
        builder.fail("The upstream reply holds no choices.")
    return builder.response


class ResponseBuilder:
    """Builds one response from chat chunks, and emits the events of its items on the way."""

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
        self.has_choice = False
        self.finish_reason: str | None = None
        # What the request loses was reported when it was translated.
        self._toolbox = Toolbox(fields, items, on_notice=_discard)
        self._calls = CallCollector(call_ids(items), log_notice if on_notice is None else on_notice)
        self._output = Output(emit)
        self._usage: Json | None = None
        self._held_text: list[str] = []
        self._held_logprobs: list[Json] = []

    @property
    def finished(self) -> bool:
        """Whether `response` is final. If so, the methods below do nothing."""
        return bool(self.response["status"] != "in_progress")

    def feed(self, chunk: object, *, whole: bool = False) -> None:
        """Take a chunk, a completion or an error body. `whole` says that it is no chunk."""
        if self.finished:
            return
        try:
            self._read(Fields(chunk), whole)
        except InvalidRequestError as error:  # Here the fault is the endpoint's, not the caller's.
            self.fail(f"The upstream reply is malformed: {error}")

    def continues_text(self, choice: int, text: str) -> bool:
        """Take a chunk that holds nothing but text, if that goes on a message that is open."""
        if choice or not text or not self._output.is_writing(TEXT):
            return False
        self._output.write(TEXT, text)
        return True

    def finish(self, *, is_confirmed: bool = True) -> None:
        """End the reply. If upstream has not confirmed its end, a call must be visibly whole."""
        if self.finished:
            return
        if self.finish_reason in FAILURE_REASONS:
            self.fail(f"The upstream reply ended with the finish reason {self.finish_reason}.")
            return
        reason = _INCOMPLETE_REASONS.get(self.finish_reason or "")
        lost_a_call = self._end_output(cut=reason is not None, is_confirmed=is_confirmed)
        if reason or lost_a_call:
            self._end("incomplete", incomplete_details={"reason": reason})
        else:
            self._end("completed", completed_at=int(time.time()))

    def fail(self, message: str, code: str | None = None) -> None:
        """End a reply that broke off, keeping what came before."""
        if self.finished:
            return
        self._end_output(cut=True)
        self._end("failed", error={"code": code or "server_error", "message": message})

    def _read(self, chunk: Fields, whole: bool) -> None:
        if error := error_in(chunk):
            self.fail(*error)
            return
        if not self.response["model"]:
            self.response = {**self.response, "model": chunk.get("model", str) or ""}
        for choice in chunk.children("choices"):
            if not choice.get("index", int):  # A response has room for the first choice alone.
                self._read_choice(choice, whole)
        if chunk.data.get("usage"):
            self._usage = usage_in(chunk)

    def _read_choice(self, choice: Fields, whole: bool) -> None:
        self.has_choice = True
        # Some endpoints put both keys in chunks and completions alike.
        whole = whole or not choice.has("delta")
        delta = choice.child("message" if whole else "delta")
        if reasoning := reasoning_in(delta):
            self._output.write(REASONING, reasoning)
        if text := text_in(delta):
            self._write_text(text, logprobs_in(choice))
        if refusal := delta.get("refusal", str):
            self._output.write(REFUSAL, refusal)
        for fragment in delta.children("tool_calls"):
            self._calls.add(fragment, whole=whole)
        if delta.has("function_call"):
            legacy = {"index": 0, "function": delta.child("function_call").data}
            self._calls.add(Fields(legacy, delta.path), whole=whole)
        self.finish_reason = choice.get("finish_reason", str) or self.finish_reason

    def _write_text(self, text: str, logprobs: list[Json]) -> None:
        self._held_text.append(text)
        self._held_logprobs += logprobs
        # Whitespace opens no message: before a call, some clients take it for the final answer.
        if self._output.is_writing(TEXT) or not text.isspace():
            self._release_text()

    def _release_text(self) -> None:
        self._output.write(TEXT, "".join(self._held_text), self._held_logprobs)
        self._held_text, self._held_logprobs = [], []

    def _end_output(self, *, cut: bool, is_confirmed: bool = False) -> bool:
        """Close the text and add the finished calls. True if a call was left unfinished."""
        calls = self._calls.finish(cut=cut or not is_confirmed)
        if self._held_text and not self._calls and not self._output.is_writing(REFUSAL):
            self._release_text()
        self._output.end_text("incomplete" if cut else "completed", before_calls=bool(calls))
        for call in calls:
            self._output.add_call(call, self._toolbox.lookup(call.name))
        return len(calls) < len(self._calls)

    def _end(self, status: str, **fields: object) -> None:
        # A new object, since events that are not yet written may hold the old one.
        outcome = {"status": status, "output": self._output.items, "usage": self._usage}
        self.response = {**self.response, **outcome, **fields}


def _discard(_: object) -> None:
    pass
