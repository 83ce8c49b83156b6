"""The edges of a streamed response: chat SSE in, numbered Responses SSE out."""

import time
from collections.abc import Callable

from .._chat.sse import DONE, UNFINISHED, last_events, read_event
from .._core import SseFramer, sse_text_delta
from .._json import Json, dumps
from ._builder import ResponseBuilder
from ._fields import JsonObject
from ._notices import OnNotice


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
            raise ValueError("keep_alive_interval must be zero or more seconds")
        self._events: list[Json] = []
        self._builder = ResponseBuilder(
            request, model=model, emit=self._events.append, on_notice=on_notice
        )
        self._framer = SseFramer()
        self._at_line_start = True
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

        `[DONE]` finishes the stream. An `{"error": ...}` body or a malformed chunk fails it.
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
        """Say that upstream has ended. With neither a finish reason nor `[DONE]`, it failed."""
        for event in last_events(self._framer):
            self._read_event(event)
        if self._builder.finish_reason is None:
            self._builder.feed(UNFINISHED)
        self._builder.finish()
        return self._flush()

    def fail(self, message: str, code: str | None = None) -> list[str]:
        """End with `response.failed`. `code` defaults to `server_error`."""
        self._builder.fail(message, code)
        return self._flush()

    def _feed_sse(self, data: bytes) -> None:
        # A bare marker, from a caller who reads the SSE and feeds dicts. In the middle of a line
        # the same bytes are a piece of an event.
        if self._at_line_start and data.strip() == b"[DONE]":
            self._builder.finish()
            return
        if data:
            self._at_line_start = data.endswith((b"\n", b"\r"))
        for event in self._framer.feed(data):
            self._read_event(event)

    def _read_event(self, event: bytes) -> None:
        # Most events only lengthen the text. One with log probabilities names a "token".
        delta = None if b'"token"' in event else sse_text_delta(event)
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
