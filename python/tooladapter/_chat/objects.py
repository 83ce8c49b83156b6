"""The edge for chunks and completions that are dicts or the SDK's objects."""

from typing import Any

from .._json import Json, as_dict
from .._streams import Stage
from .chunks import ChunkRewriter


def like(original: Any, data: Json) -> Any:
    """`data` as the kind of thing that `original` is."""
    if not hasattr(original, "model_validate"):
        return data
    try:
        rebuilt = type(original).model_validate(data)
    except ValueError:
        # Servers send values that the SDK's types do not list, and the SDK lets them through.
        rebuilt = type(original).model_construct(**data)
    if request_id := getattr(original, "__dict__", {}).get("_request_id"):
        rebuilt._request_id = request_id
    return rebuilt


class ObjectStage(Stage[Any, Any]):
    def __init__(self, rewriter: ChunkRewriter) -> None:
        self._rewriter = rewriter
        self._passes = rewriter.passes
        self._last: Any = None

    def feed(self, chunk: Any) -> list[Any]:
        try:
            if type(chunk) is dict:
                (choice,) = chunk["choices"]
                delta, index = choice["delta"], choice["index"]
                text = delta["content"]
                busy = choice.get("finish_reason") or chunk.get("usage") or chunk.get("error")
                busy = busy or len(delta) > 1
            else:
                (choice,) = chunk.choices
                delta, index = choice.delta, choice.index
                text = delta.content
                busy = choice.finish_reason or chunk.usage or delta.role or delta.tool_calls
                busy = busy or delta.function_call or delta.refusal
        except (AttributeError, KeyError, TypeError, ValueError):
            pass
        else:
            if not busy and type(text) is str and type(index) is int and self._passes(index, text):
                return [chunk]
        self._last = chunk
        data = as_dict(chunk, "chunks")
        return self._out(self._rewriter.feed(data), data)

    def finish(self) -> list[Any]:
        # An iterator cannot show `[DONE]`, so one that ends with no finish reason was cut off.
        return self._out(self._rewriter.finish("length"))

    def fail(self, error: Exception) -> list[Any]:
        self.error = error
        return self._out(self._rewriter.finish(None))

    def patience(self) -> float | None:
        return self._rewriter.patience()

    def tick(self) -> list[Any]:
        return self._out(self._rewriter.tick())

    def _out(self, chunks: list[Json], given: Json | None = None) -> list[Any]:
        self.error = self.error or self._rewriter.error
        self.is_done = self._rewriter.is_done or self.error is not None
        return [self._last if chunk is given else like(self._last, chunk) for chunk in chunks]
