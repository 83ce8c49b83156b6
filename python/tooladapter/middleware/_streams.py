"""Converts between a hook's stream transformer, which works on dicts, and a step on updates."""

from collections.abc import Iterable
from typing import Any

from .._chat.decode import ChunkDecoder
from .._chat.encode import ChunkEncoder
from .._events import Comment, End, Failure, Step, Update, end, ending_of, failure
from .._json import Json
from ._base import Middleware
from ._checks import misuse


class StepTransformer:
    """A built-in's step as a `StreamTransformer`, for a subclass or a user to call."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self._decoder, self._encoder = ChunkDecoder(), ChunkEncoder()

    def feed(self, chunk: Json, /) -> list[Json]:
        return self._encoder.feed(self.step.feed(self._decoder.feed(chunk)))

    def finish(self) -> list[Json]:
        return self._encoder.feed(self.step.feed([end()])[:-1])

    def fail(self, error: Exception) -> list[Json]:
        return self._encoder.feed(self.step.feed([failure(error)])[:-1])


def step_of(layer: Middleware, transformer: object) -> Step:
    """The step that runs what `transform_stream` returned. A built-in's needs no dicts."""
    if isinstance(transformer, StepTransformer):
        return transformer.step
    if not callable(getattr(transformer, "feed", None)):
        found = type(transformer).__name__
        problem = f"must return an object with feed(chunk) and finish(), not {found}"
        raise misuse(layer, "transform_stream", problem)
    return _TransformerStep(layer, transformer)


class _TransformerStep(Step):
    """Shows a transformer each chunk as a dict. Comments and the stream's end go round it."""

    def __init__(self, layer: Middleware, transformer: Any) -> None:
        self._layer, self._transformer = layer, transformer
        self._decoder, self._encoder = ChunkDecoder(), ChunkEncoder()

    def feed(self, updates: list[Update], /) -> list[Update]:
        out: list[Update] = []
        try:
            for update in self._transformed(updates):
                out.append(update)
                if ending_of(out):
                    break
        except Exception as error:
            out.append(failure(error))
        return out

    def _transformed(self, updates: list[Update]) -> Iterable[Update]:
        for update in updates:
            if ending := ending_of([update]):
                yield from self._last_updates(ending)
            if ending or Comment in map(type, update.events):
                yield update
                continue
            for chunk in self._encoder.feed([update]):
                # None is refused here: it could mean "drop the chunk" or "changed in place".
                yield from self._decoded("feed", self._transformer.feed(chunk))

    def _last_updates(self, ending: End | Failure) -> Iterable[Update]:
        method, arguments = ("fail", ending) if isinstance(ending, Failure) else ("finish", ())
        hook = getattr(self._transformer, method, None)
        return self._decoded(method, (hook and hook(*arguments)) or [])

    def _decoded(self, method: str, result: object) -> Iterable[Update]:
        is_many = isinstance(result, Iterable) and not isinstance(result, dict)
        for chunk in result if is_many else [result]:  # type: ignore[attr-defined]
            if not isinstance(chunk, dict):
                problem = f"{method}() must give a list of dicts, but gave {type(chunk).__name__}"
                raise misuse(self._layer, "transform_stream", problem)
            yield from self._decoder.feed(chunk)
