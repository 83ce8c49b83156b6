"""The edge for raw server-sent events. An event that needs no change goes on as the same bytes."""

from .._core import SseFramer, sse_data
from .._errors import InvalidRequestError
from .._json import Json, dump_bytes, loads
from .._streams import Stage
from .chunks import ChunkRewriter
from .reply import error_body

DONE = b"data: [DONE]\n\n"
UNFINISHED = error_body("The upstream stream ended before the reply was complete.", "server_error")
UNREADABLE = error_body("The upstream stream holds an event that is not JSON.", "server_error")


def frame(chunk: Json) -> bytes:
    return b"data: " + dump_bytes(chunk) + b"\n\n"


def read_event(event: bytes) -> Json | bytes | None:
    """An event's chunk; `DONE`; None for a comment; or `UNREADABLE`."""
    data = (sse_data(event) or b"").strip()
    if not data or data == b"[DONE]":
        return DONE if data else None
    try:
        chunk = loads(data)
    except ValueError:
        return UNREADABLE
    return chunk if isinstance(chunk, dict) else None


def last_events(framer: SseFramer) -> list[bytes]:
    """A last event that lacks only its blank line counts. Half of one does not."""
    events = [event.rstrip(b"\r\n") + b"\n\n" for event in framer.finish()]
    return [event for event in events if read_event(event) not in (UNREADABLE, None)]


def _as_bytes(data: object) -> bytes:
    if not isinstance(data, (bytes, bytearray, memoryview)):
        raise InvalidRequestError("byte_chunks", f"must yield bytes, not {type(data).__name__}")
    return bytes(data)


class SseStage(Stage[bytes, bytes]):
    """Gives at most one piece of output for each piece of input."""

    is_direct = True
    """Whether an event that was relayed can skip `_release`."""

    def __init__(self, rewriter: ChunkRewriter) -> None:
        self.rewriter = rewriter
        self._framer = SseFramer()

    def feed(self, data: bytes) -> list[bytes]:
        out: list[bytes] = []
        for event in self._framer.feed(data if type(data) is bytes else _as_bytes(data)):
            lane = self.rewriter.lane
            relayed = None if lane is None else lane.relay_event(event)
            if relayed is None:
                out += self._event(event)
                if self.is_done:
                    break
            elif relayed and self.is_direct:
                out.append(relayed)
            elif relayed:
                out += self._release([relayed])
        return [b"".join(out)] if len(out) > 1 else out

    def _event(self, event: bytes) -> list[bytes]:
        chunk = read_event(event)
        if chunk is None:
            return [event]
        if isinstance(chunk, bytes):
            return self._frames(self.rewriter.finish("stop"), done=event)
        return self._frames(
            self.rewriter.feed(chunk), None if chunk is UNREADABLE else chunk, event
        )

    def finish(self) -> list[bytes]:
        out = [piece for event in last_events(self._framer) for piece in self._event(event)]
        if not self.is_done:
            rewriter = self.rewriter
            out += self._frames(
                rewriter.finish("stop") if rewriter.is_complete else rewriter.feed(UNFINISHED)
            )
        return out

    def fail(self, error: Exception) -> list[bytes]:
        self.error = error
        return self._frames(self.rewriter.finish(None))

    def patience(self) -> float | None:
        return self.rewriter.patience()

    def tick(self) -> list[bytes]:
        return self._frames(self.rewriter.tick())

    def _frames(
        self, chunks: list[Json], given: Json | None = None, event: bytes = b"", done: bytes = DONE
    ) -> list[bytes]:
        frames = [event if chunk is given else frame(chunk) for chunk in chunks]
        rewriter = self.rewriter
        self.is_done = rewriter.is_done
        if self.is_done and not (self.error or rewriter.has_failed or rewriter.error):
            frames.append(done)
        return self._release(frames)

    def _release(self, frames: list[bytes]) -> list[bytes]:
        """The last word on what goes out, and on what becomes of a violation."""
        self.error = self.error or self.rewriter.error
        self.is_done |= self.error is not None
        return frames


class WholeEvents(Stage[bytes, bytes]):
    """Passes SSE on, cut only between events, so that a comment can be put in."""

    def __init__(self) -> None:
        self._framer = SseFramer()

    def feed(self, data: bytes) -> list[bytes]:
        events = self._framer.feed(data)
        return [b"".join(events)] if len(events) > 1 else events

    def finish(self) -> list[bytes]:
        return self._framer.finish()
