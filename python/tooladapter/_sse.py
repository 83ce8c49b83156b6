"""Chat chunks as server-sent events, and back."""

from ._core import SseFramer, sse_data
from ._json import Json, dump_bytes, loads
from ._shapes import error_body


class Restated(Json):
    """An error in our words, which no event's bytes stand for."""


DONE = b"data: [DONE]\n\n"
UNFINISHED = error_body("The upstream stream ended before the reply was complete.", "server_error")
UNREADABLE = Restated(
    error_body("The upstream stream holds an event that is not JSON.", "server_error")
)
_ERROR_NAMES = (b"event: error", b"event:error")


def frame(chunk: Json) -> bytes:
    return b"data: " + dump_bytes(chunk) + b"\n\n"


def read_event(event: bytes) -> Json | bytes | None:
    """An event's chunk; `DONE`; or None for a comment. Any failure is a chunk with an `error`."""
    data = (sse_data(event) or b"").strip()
    if data == b"[DONE]":
        return DONE
    if not data:
        # Some servers write `error:` in place of `data:`, and then end the stream as usual.
        line = event.strip()
        return _as_error(line.removeprefix(b"error:")) if line.startswith(b"error:") else None
    try:
        chunk = loads(data)
    except ValueError:
        return _as_error(data) if _is_named_error(event) else UNREADABLE
    if isinstance(chunk, dict) and (chunk.get("choices") or chunk.get("error")):
        return chunk
    if _is_named_error(event) or (isinstance(chunk, dict) and chunk.get("object") == "error"):
        return _as_error(data)
    return chunk if isinstance(chunk, dict) else None


def _is_named_error(event: bytes) -> bool:
    return any(line in _ERROR_NAMES for line in event.splitlines())


def _as_error(data: bytes) -> Restated:
    try:
        if isinstance(error := loads(data), dict) and error:
            return Restated(error=error.get("error") or error)
    except ValueError:
        pass
    return Restated(error_body(data.decode(errors="replace").strip(), "server_error"))


def last_events(framer: SseFramer) -> list[bytes]:
    """A last event that lacks only its blank line counts. Half of one does not."""
    events = [event.rstrip(b"\r\n") + b"\n\n" for event in framer.finish()]
    return [event for event in events if read_event(event) not in (UNREADABLE, None)]
