"""SSE from a caller, who may have cut it anywhere, or into lines, or into each event's data."""

from .._core import SseFramer
from .._json import loads
from .._sse import last_events

_OTHER_FIELDS = (b":", b"event:", b"id:", b"retry:")
_LINE_ENDS = (b"\n", b"\r")
_EVENT_ENDS = (b"\n\n", b"\r\n\r\n")


class EventPieces:
    """A piece that is one whole line of data is an event, and need not wait for its blank line."""

    def __init__(self) -> None:
        self._framer = SseFramer()
        self._last = b""
        self._held_bytes = 0
        self._holds_data = False

    def feed(self, piece: bytes) -> list[bytes]:
        if not (self._holds_data or piece.endswith(_EVENT_ENDS)) and (data := _whole_data(piece)):
            is_mid_line = self._held_bytes and not self._last.endswith(_LINE_ENDS)
            piece = (b"\n" if is_mid_line else b"") + b"data: " + data + b"\n\n"
        self._last = piece or self._last
        events = self._framer.feed(piece)
        self._held_bytes += len(piece) - sum(map(len, events))
        if events:
            self._holds_data = False
        if self._held_bytes and not self._holds_data:
            self._holds_data = not all(map(_is_dataless, piece[-self._held_bytes :].splitlines()))
        return events

    def finish(self) -> list[bytes]:
        return last_events(self._framer)


def _is_dataless(line: bytes) -> bool:
    return not line or line.startswith(_OTHER_FIELDS)


def _whole_data(piece: bytes) -> bytes | None:
    data = piece.strip().removeprefix(b"data:").lstrip()
    if data == b"[DONE]":
        return data
    if not data.endswith(b"}") or any(end in data for end in _LINE_ENDS):
        return None
    try:
        loads(data)
    except ValueError:
        return None
    return data
