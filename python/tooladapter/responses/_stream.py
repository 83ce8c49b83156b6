"""The edges of a streamed response: chat SSE in, numbered Responses SSE out."""

import time
from collections.abc import Callable

from .._core import sse_text_delta
from .._errors import InvalidRequestError
from .._json import Json, dumps
from .._sse import DONE, UNFINISHED, read_event
from ._builder import ResponseBuilder
from ._fields import JsonObject
from ._notices import OnNotice
from ._pieces import EventPieces


class ResponsesStreamAdapter:
    """Turns one chat completion stream into one Responses stream.

    Each method returns a list of whole SSE frames to send, which may be empty. Whichever is called
    first opens the stream. It ends with exactly one of `response.completed`, `response.incomplete`
    and `response.failed`, then `[DONE]`; after that every method returns nothing.

    `request` is the Responses request being answered; without it every call is a plain function
    call. `model` defaults to the request's. A cut-off call is dropped and reported to `on_notice`,
    or else logged. When `feed` has had nothing to send for `keep_alive_interval` seconds by
    `clock`, it repeats `response.in_progress`.
    """

    def __init__(
        self,
        *,
        model: str | None = None,
        request: JsonObject | None = None,
        on_notice: OnNotice | None = None,
        keep_alive_interval: float = 1.0,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        if not keep_alive_interval >= 0:
            raise InvalidRequestError("keep_alive_interval", "must be zero or more seconds")
        self._events: list[Json] = []
        self._builder = ResponseBuilder(
            request, model=model, emit=self._events.append, on_notice=on_notice
        )
        self._pieces = EventPieces()
        self._has_sse = False
        self._sequence_number = 0
        self._finished = False
        self._keep_alive_interval = keep_alive_interval
        self._clock = clock
        self._last_sent = clock()
        self._announce("created")
        self._announce("in_progress")

    @property
    def finished(self) -> bool:
        """Whether the terminal event has been returned, so that upstream can be closed."""
        return self._finished

    def start(self) -> list[str]:
        """Open the stream, so that the client need not wait for the model's first token."""
        return self._flush()

    def feed(self, chunk: JsonObject | str | bytes) -> list[str]:
        """Take a chat chunk, as a dict or the SDK's object, or SSE text split anywhere.

        Whole lines may lack their ends. `[DONE]` finishes the stream. An `{"error": ...}` body or a
        malformed chunk fails it.
        """
        if self._finished:
            return []
        if isinstance(chunk, str):
            self._feed_sse(chunk.encode(errors="surrogatepass"))
        elif isinstance(chunk, (bytes, bytearray, memoryview)):
            self._feed_sse(bytes(chunk))
        else:
            self._builder.feed(chunk)
        frames = self._flush()
        if not frames and self._clock() - self._last_sent >= self._keep_alive_interval:
            return self.keep_alive()
        return frames

    def keep_alive(self) -> list[str]:
        """Repeat `response.in_progress`. Some clients time out on SSE comments alone."""
        if not self._finished and not self._events:
            self._announce("in_progress")
        return self._flush()

    def finish(self) -> list[str]:
        """Say that upstream has ended. SSE with neither a finish reason nor `[DONE]` was cut off.

        Dicts and objects cannot show `[DONE]`, so after those this takes its place.
        """
        for event in self._pieces.finish():
            self._read_event(event)
        has_reason = self._builder.finish_reason is not None
        if self._has_sse and not has_reason:
            self._builder.feed(UNFINISHED)
        self._builder.finish(is_confirmed=has_reason)
        return self._flush()

    def fail(self, message: str, code: str | None = None) -> list[str]:
        """End with `response.failed`. `code` defaults to `server_error`."""
        self._builder.fail(message, code)
        return self._flush()

    def _feed_sse(self, piece: bytes) -> None:
        self._has_sse = True
        for event in self._pieces.feed(piece):
            self._read_event(event)

    def _read_event(self, event: bytes) -> None:
        delta = sse_text_delta(event)  # Most events only lengthen the text.
        if delta is not None and self._builder.continues_text(*delta):
            return
        chunk = read_event(event)
        if isinstance(chunk, bytes):
            self._builder.finish()
        elif chunk is not None:
            self._builder.feed(chunk)

    def _announce(self, stage: str) -> None:
        self._events.append({"type": f"response.{stage}", "response": self._builder.response})

    def _flush(self) -> list[str]:
        if self._finished:
            return []
        self._finished = self._builder.finished
        if self._finished:
            self._announce(self._builder.response["status"])
        frames = [self._frame(event) for event in self._events]
        self._events.clear()
        if self._finished:
            frames.append(DONE.decode())
        if frames:
            self._last_sent = self._clock()
        return frames

    def _frame(self, event: Json) -> str:
        data = dumps({**event, "sequence_number": self._sequence_number})
        self._sequence_number += 1
        return f"event: {event['type']}\ndata: {data}\n\n"
