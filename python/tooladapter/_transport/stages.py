"""The stages that stand between the layers of a streamed call."""

from .._core import SseFramer
from .._errors import InvalidRequestError, ReplyError, UpstreamError
from .._json import Json
from .._sse import DONE, UNFINISHED, frame, last_events, read_event
from .._streams import Stage
from ..responses import ResponsesStreamAdapter
from .errors import describe

_DESCRIBED = (InvalidRequestError, ReplyError, UpstreamError)


class Decode(Stage[bytes, Json]):
    """SSE to chunks. A chat stream that is cut off ends in an error chunk."""

    def __init__(self, *, is_chat: bool) -> None:
        self._framer = SseFramer()
        self._is_chat = is_chat
        self._is_finished: dict[str, bool] = {}

    def feed(self, data: bytes) -> list[Json]:
        return self._chunks(self._framer.feed(data))

    def finish(self) -> list[Json]:
        chunks = self._chunks(last_events(self._framer))
        is_whole = self.is_done or (self._is_finished and all(self._is_finished.values()))
        return chunks if is_whole or not self._is_chat else [*chunks, UNFINISHED]

    def _chunks(self, events: list[bytes]) -> list[Json]:
        chunks = []
        for chunk in filter(None, map(read_event, events)):
            if isinstance(chunk, dict):
                chunks.append(chunk)
                self._note_finishes(chunk.get("choices"))
            if isinstance(chunk, bytes) or chunk.get("error"):
                self.is_done = True
                break
        return chunks

    def _note_finishes(self, choices: object) -> None:
        for choice in choices if isinstance(choices, list) else ():
            if isinstance(choice, dict) and not self._is_finished.get(
                key := str(choice.get("index"))
            ):
                self._is_finished[key] = bool(choice.get("finish_reason"))


class Encode(Stage[Json, bytes]):
    """Chunks to SSE. An image stream names each event after its type, and has no `[DONE]`."""

    _is_named = False

    def feed(self, chunk: Json) -> list[bytes]:
        self.is_done = bool(chunk.get("error"))
        name = chunk.get("type")
        if "choices" in chunk or not (isinstance(name, str) and name.isprintable()):
            return [frame(chunk)]
        self._is_named = True
        return [f"event: {name}\n".encode() + frame(chunk)]

    def finish(self) -> list[bytes]:
        return [] if self._is_named else [DONE]

    def fail(self, error: Exception) -> list[bytes]:
        if isinstance(error, _DESCRIBED):
            return [frame(describe(error))]
        return super().fail(error)


class ToResponses(Stage[bytes, bytes]):
    """Chat SSE to Responses SSE, which ends in a terminal event whatever happens."""

    def __init__(self, adapter: ResponsesStreamAdapter) -> None:
        self._adapter = adapter
        self._is_started = False

    def feed(self, data: bytes) -> list[bytes]:
        return self._encoded(self._adapter.feed(data))

    def finish(self) -> list[bytes]:
        # Even a body with no bytes is SSE, and so must have ended properly.
        return self._encoded(self._adapter.feed(b"") + self._adapter.finish())

    def fail(self, error: Exception) -> list[bytes]:
        if isinstance(error, _DESCRIBED):
            return self._encoded(self._adapter.feed(describe(error)))
        message = f"The upstream stream failed with {type(error).__name__}."
        return self._encoded(self._adapter.fail(message))

    def patience(self) -> float | None:
        return None if self._is_started else 0

    def tick(self) -> list[bytes]:
        return self._encoded(self._adapter.start())

    def beat(self) -> list[bytes]:
        return self._encoded(self._adapter.keep_alive())

    def _encoded(self, frames: list[str]) -> list[bytes]:
        self._is_started, self.is_done = True, self._adapter.finished
        return ["".join(frames).encode()] if frames else []


class WholeEvents(Stage[bytes, bytes]):
    """Passes SSE on, cut only between events, so that a comment can be put in."""

    def __init__(self) -> None:
        self._framer = SseFramer()

    def feed(self, data: bytes) -> list[bytes]:
        events = self._framer.feed(data)
        return [b"".join(events)] if len(events) > 1 else events

    def finish(self) -> list[bytes]:
        return self._framer.finish()
