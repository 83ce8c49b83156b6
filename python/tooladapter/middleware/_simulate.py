"""A stream made of whole blocks."""

from .._chat.collect import Collector
from .._events import Comment, Failure, Step, Update, ending_of
from .._json import Json
from ._base import Middleware, StreamTransformer
from ._checks import require
from ._streams import StepTransformer


class SimulateStreaming(Middleware):
    """Gives a streaming caller one delta for each block of text or reasoning, and for each call.

    It reads the endpoint's stream to its end. With `unary=True` it asks for a whole response
    instead, for an endpoint that cannot stream. A caller who wants no stream is not affected.
    """

    def __init__(self, *, unary: bool = False) -> None:
        require(isinstance(unary, bool), "unary", "True or False")
        self._is_unary = unary

    def transform_request(self, request: Json) -> Json:
        if not (self._is_unary and request.get("stream")):
            return request
        return {k: v for k, v in request.items() if k not in ("stream", "stream_options")}

    def transform_stream(self, request: Json) -> StreamTransformer:
        return StepTransformer(_Coalescer())


class _Coalescer(Step):
    def __init__(self) -> None:
        self._collector = Collector()

    def feed(self, updates: list[Update], /) -> list[Update]:
        self._collector.add(updates)
        comments = [update for update in updates if Comment in map(type, update.events)]
        if (ending := ending_of(updates)) is None:
            return comments
        return [*comments, *self._collector.blocks(is_cut=isinstance(ending, Failure)), updates[-1]]
