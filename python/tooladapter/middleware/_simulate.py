"""A stream made of whole blocks."""

from .._json import Json
from ._base import Middleware, StreamTransformer
from ._checks import require
from ._collect import Collector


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
        return _Coalescer()


class _Coalescer:
    def __init__(self) -> None:
        self._collector = Collector()

    def feed(self, chunk: Json) -> list[Json]:
        self._collector.add(chunk)
        return []

    def finish(self) -> list[Json]:
        return self._collector.blocks(is_cut=False)

    def fail(self, error: Exception) -> list[Json]:
        return self._collector.blocks(is_cut=True)
