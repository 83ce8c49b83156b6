"""The edge for chunks and completions that are dicts or the SDK's objects."""

from copy import copy
from typing import Any

from .._json import Json, as_dict
from .._streams import Stage
from .choice import UNSTATED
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
        self._last: Any = None

    def feed(self, chunk: Any) -> list[Any]:
        # A model's fields are read from its `__dict__`, which is quicker and serves dicts alike.
        try:
            fields = chunk if type(chunk) is dict else chunk.__dict__
            (choice,) = fields["choices"]
            entry = choice if type(choice) is dict else choice.__dict__
            given = entry["delta"]
            delta = given if type(given) is dict else given.__dict__
            text, lane = delta["content"], self._rewriter.lane
            is_only_text = entry["index"] == 0 and not (
                entry.get("finish_reason")
                or fields.get("usage")
                or fields.get("error")
                or delta.get("role")
                or delta.get("tool_calls")
                or delta.get("function_call")
                or delta.get("refusal")
            )
        except (AttributeError, KeyError, TypeError, ValueError):
            is_only_text = False
        if is_only_text and lane is not None and type(text) is str:
            relayed = lane.relay_text(text)
            if relayed is text:
                return [chunk]
            if relayed is not None:
                if not relayed and not _has_more(choice, given):
                    return []
                changed = _with(choice, "delta", _with(given, "content", relayed))
                return [_with(chunk, "choices", [changed])]
        self._last = chunk
        data = as_dict(chunk, "chunks")
        return self._out(self._rewriter.feed(data), data)

    def finish(self) -> list[Any]:
        return self._out(self._rewriter.finish(UNSTATED))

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


def _with(original: Any, key: str, value: object) -> Any:
    """A shallow copy with one field changed."""
    if isinstance(original, dict):
        return original | {key: value}
    changed = copy(original)
    vars(changed)[key] = value
    return changed


def _has_more(choice: Any, delta: Any) -> bool:
    """Whether there is more to deliver than the text, such as `logprobs`."""
    return any(
        value and key not in ("delta", "content")
        for part in (choice, delta)
        for key, value in (part.items() if isinstance(part, dict) else part)
    )
