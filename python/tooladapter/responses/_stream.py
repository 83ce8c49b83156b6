"""A streamed response: a reply's updates in, numbered Responses events out."""

import time
from collections.abc import Callable
from typing import Any

from .._chat.decode import ChunkDecoder, SseDecoder
from .._chat.wire import DONE
from .._core import is_json_object
from .._errors import InvalidRequestError
from .._events import FrameEncoder, Update
from .._json import Json, dump_bytes
from ._builder import ResponseBuilder
from ._fields import Fields, JsonObject, OnNotice

_OTHER_FIELDS = (b":", b"event:", b"id:", b"retry:")
_LINE_ENDS = (b"\n", b"\r")
_EVENT_ENDS = (b"\n\n", b"\r\n\r\n")


class ResponsesEncoder(FrameEncoder):
    """Gives one frame for each event. The stream ends in a terminal event whatever happens."""

    def __init__(
        self,
        request: JsonObject | None,
        on_notice: OnNotice | None,
        clock: Callable[[], float],
        interval: float = 1.0,
        model: str | None = None,
    ) -> None:
        super().__init__(clock, interval)
        self._events: list[Json] = []
        self._sequence_number = 0
        self.builder = ResponseBuilder(
            request, model=model, emit=self._events.append, on_notice=on_notice
        )
        self._announce("created")
        self._announce("in_progress")

    def start(self) -> list[bytes]:
        return self.feed([]) if self._events else []

    def encode(self, updates: list[Update]) -> list[bytes]:
        if self.is_done:
            return []
        self.builder.feed(updates)
        self.is_done = self.builder.is_finished
        if self.is_done:
            self._announce(self.builder.response["status"])
        frames = [self._frame(event) for event in self._events]
        self._events.clear()
        return [*frames, DONE] if self.is_done else frames

    def keep_alive(self) -> list[bytes]:
        """Repeats `response.in_progress`, since some clients time out on comments alone."""
        if not self._events:
            self._announce("in_progress")
        return self.encode([])

    def _announce(self, stage: str) -> None:
        self._events.append({"type": f"response.{stage}", "response": self.builder.response})

    def _frame(self, event: Json) -> bytes:
        event["sequence_number"] = self._sequence_number
        self._sequence_number += 1
        return b"event: %b\ndata: %b\n\n" % (event["type"].encode(), dump_bytes(event))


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
        self._encoder = ResponsesEncoder(request, on_notice, clock, keep_alive_interval, model)
        self._chunks = ChunkDecoder()
        self._sse: _LooseSseDecoder | None = None

    @property
    def finished(self) -> bool:
        """Whether the terminal event has been returned, so that upstream can be closed."""
        return self._encoder.is_done

    def start(self) -> list[str]:
        """Open the stream, so that the client need not wait for the model's first token."""
        return _as_text(self._encoder.start())

    def feed(self, chunk: JsonObject | str | bytes) -> list[str]:
        """Take a chat chunk, as a dict or the SDK's object, or SSE text split anywhere.

        Whole lines may lack their ends. `[DONE]` finishes the stream. An `{"error": ...}` body or a
        malformed chunk fails it.
        """
        if isinstance(chunk, str):
            chunk = chunk.encode(errors="surrogatepass")
        if isinstance(chunk, (bytes, bytearray, memoryview)):
            self._sse = self._sse or _LooseSseDecoder()
            return _as_text(self._encoder.feed(self._sse.feed(bytes(chunk))))
        try:
            updates = self._chunks.feed(Fields(chunk).data)
        except InvalidRequestError as error:  # The fault is the endpoint's, not the caller's.
            self._encoder.builder.fail_as_malformed(error)
            updates = []
        return _as_text(self._encoder.feed(updates))

    def keep_alive(self) -> list[str]:
        """Repeat `response.in_progress`. Some clients time out on SSE comments alone."""
        return [] if self.finished else _as_text(self._encoder.keep_alive())

    def finish(self) -> list[str]:
        """Say that upstream has ended. SSE with neither a finish reason nor `[DONE]` was cut off.

        Dicts and objects cannot show `[DONE]`, so after those this takes its place.
        """
        return _as_text(self._encoder.feed((self._sse or self._chunks).finish()))

    def fail(self, message: str, code: str | None = None) -> list[str]:
        """End with `response.failed`. `code` defaults to `server_error`."""
        self._encoder.builder.fail(message, code)
        return _as_text(self._encoder.feed([]))


class _LooseSseDecoder(SseDecoder):
    """Also takes SSE that a caller has cut into lines, or into each event's data.

    A piece that is one whole line of data is an event, and need not wait for its blank line.
    """

    _is_mid_line = False
    _holds_data = False

    def feed(self, piece: Any, /) -> list[Update]:
        if not (self._holds_data or piece.endswith(_EVENT_ENDS)) and (data := _whole_data(piece)):
            piece = (b"\n" if self._is_mid_line else b"") + b"data: " + data + b"\n\n"
        updates, held = super().feed(piece), self.held_bytes
        if piece:
            self._is_mid_line = not piece.endswith(_LINE_ENDS)
        if held <= len(piece):  # The event that is held began in this piece.
            self._holds_data = False
        if held and not self._holds_data:
            lines = piece[-held:].splitlines()
            self._holds_data = any(line and not line.startswith(_OTHER_FIELDS) for line in lines)
        return updates


def _whole_data(piece: bytes) -> bytes | None:
    data = piece.strip().removeprefix(b"data:").lstrip()
    if any(end in data for end in _LINE_ENDS):
        return None
    return data if data == b"[DONE]" or is_json_object(data.decode(errors="replace")) else None


def _as_text(frames: list[bytes]) -> list[str]:
    return [frame.decode() for frame in frames]
