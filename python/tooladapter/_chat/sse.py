"""The edge for raw server-sent events. An event that needs no change goes on as the same bytes."""

from .._core import SseFramer
from .._errors import InvalidRequestError
from .._json import Json
from .._sse import DONE, UNFINISHED, Restated, frame, last_events, read_event
from .._streams import Stage
from .chunks import ChunkRewriter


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
        given = None if isinstance(chunk, Restated) else chunk
        return self._frames(self.rewriter.feed(chunk), given, event)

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
