"""A streamed reply as the named events of another API."""

from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

from .._chat.decode import ChunkDecoder, SseDecoder
from .._core import is_json_object
from .._errors import InvalidRequestError
from .._events import FrameEncoder, Update
from .._json import Json, dump_bytes
from .builder import Delta, ReplyBuilder
from .fields import Fields, JsonObject

_OTHER_FIELDS = (b":", b"event:", b"id:", b"retry:")
_LINE_ENDS = (b"\n", b"\r")
_EVENT_ENDS = (b"\n\n", b"\r\n\r\n")


class EventEncoder(FrameEncoder):
    """Gives one frame for each event of a builder's. The stream ends properly whatever happens."""

    builder: ReplyBuilder

    def __init__(self, clock: Callable[[], float], interval: float) -> None:
        if not interval >= 0:
            raise InvalidRequestError("keep_alive_interval", "must be zero or more seconds")
        super().__init__(clock, interval)
        self.events: list[Json | Delta] = []
        """The events that are still to be sent. The builder appends to this."""
        self.endings: Iterator[bytes] = repeat(b"}\n\n")
        """What closes each event and its frame, in turn."""
        self._template: Json | None = None
        self._before_text = self._after_text = b""

    def idle_event(self) -> Json:
        """An event that says nothing new. Some clients time out on comments alone."""
        raise NotImplementedError

    def frame(self, event: Json | Delta) -> bytes:
        if not isinstance(event, tuple):
            return self.open_frame(event) + next(self.endings)
        template, text = event
        if template is not self._template:
            self._template = template
            self._before_text, self._after_text = self.open_frame(template).split(b'""', 1)
        return b"".join((self._before_text, dump_bytes(text), self._after_text, next(self.endings)))

    def open_frame(self, event: Json) -> bytes:
        """An event's frame, up to the last brace."""
        return b"event: %b\ndata: %b" % (event["type"].encode(), dump_bytes(event)[:-1])

    def start(self) -> list[bytes]:
        return self.feed([]) if self.events else []

    def encode(self, updates: list[Update]) -> list[bytes]:
        if self.is_done:
            return []
        self.builder.feed(updates)
        frames = [self.frame(event) for event in self.events]
        self.events.clear()
        if self.builder.is_finished:
            self.is_done = True
            frames += self.closing_frames()
        return frames

    def closing_frames(self) -> list[bytes]:
        """What follows the builder's last event."""
        return []

    def keep_alive(self) -> list[bytes]:
        if not self.events:
            self.events.append(self.idle_event())
        return self.encode([])


class StreamAdapter:
    """The methods of the public stream adapters, which take chunks in any form and give text."""

    def __init__(self, encoder: EventEncoder) -> None:
        self._encoder = encoder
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
        """Send an event that says nothing new. Some clients time out on SSE comments alone."""
        return [] if self.finished else _as_text(self._encoder.keep_alive())

    def finish(self) -> list[str]:
        """Say that upstream has ended. SSE with neither a finish reason nor `[DONE]` was cut off.

        Dicts and objects cannot show `[DONE]`, so after those this takes its place.
        """
        return _as_text(self._encoder.feed((self._sse or self._chunks).finish()))

    def fail(self, message: str, code: str | None = None) -> list[str]:
        """End with the API's error event. `code` defaults to that of a server's error."""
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
