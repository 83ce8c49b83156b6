"""Middleware round a plain function, with no SDK and no HTTP."""

import inspect
from collections.abc import AsyncIterable, Callable, Iterable, Mapping
from functools import partial
from typing import Any

from .._chat.decode import ChunkDecoder
from .._chat.encode import ChunkEncoder
from .._errors import InvalidRequestError
from .._events import Update
from .._io.runtime import ASYNC, SYNC, Blocking, Reply, Runtime, Unblocked, run_now
from .._json import Json, as_dict, plain
from ._base import Kind, Middleware
from ._chain import around, checked
from ._checks import copied, require, require_kind
from ._defaults import merged_headers


def wrap_callable(
    function: Callable[[Json], Any], middleware: Iterable[Middleware], *, kind: Kind = "language"
) -> Callable[[Json], Any]:
    """`function(request)` with the middleware of this `kind` round it. Tools are not adapted.

    `function` gives a response, or an iterable of chunks. The result gives a dict, or a stream of
    dicts if the request has `"stream": True`. It is async if `function` is an `async def`.
    """
    require(callable(function), "function", "callable")
    require_kind(kind, "kind")
    layers = [layer for layer in checked(middleware) if layer.kind == kind]
    layers.sort(key=lambda layer: kind == "language" and bool(layer.on_raw_text))
    runtime = ASYNC if _is_async(function) else SYNC
    # The first layer makes the answer a stream or not, as asked, even if there is no other.
    shaper = Middleware()
    shaper.kind = kind
    send = around([shaper, *layers], partial(_call, function, runtime), runtime)

    async def call_async(request: Json) -> Any:
        reply = await send(as_dict(request, "request"))
        return reply if isinstance(reply, dict) else runtime.stream(reply, encoder=ChunkEncoder())

    def call(request: Json) -> Any:
        reply = run_now(call_async(request))
        return reply if isinstance(reply, dict) else Unblocked(reply)

    return call_async if runtime.is_async else call


def _is_async(function: Any) -> bool:
    return any(
        inspect.iscoroutinefunction(it) or inspect.isasyncgenfunction(it)
        for it in (function, type(function).__call__)
    )


async def _call(function: Callable[[Json], Any], runtime: Runtime, request: Json) -> Reply:
    request = copied(request)
    if defaults := request.pop("default_headers", None):
        request["extra_headers"] = merged_headers(request.get("extra_headers"), defaults)
    result = function(request)
    if runtime.is_async and inspect.isawaitable(result):
        result = await result
    # Copies, so that hooks cannot change what the function keeps.
    if isinstance(result := plain(result), Mapping):
        response: Json = copied(result)
        return response
    if runtime.is_async and isinstance(result, AsyncIterable):
        return runtime.stream(result, decoder=_CopyDecoder())
    if inspect.isawaitable(result) or isinstance(result, AsyncIterable):
        if inspect.iscoroutine(result):
            result.close()
        raise InvalidRequestError("function", "gave an async result, so must be an `async def`")
    if not isinstance(result, Iterable) or isinstance(result, (str, bytes)):
        problem = f"must return a response or its chunks, not {type(result).__name__}"
        raise InvalidRequestError("function", problem)
    return runtime.stream(Blocking(result), decoder=_CopyDecoder())


class _CopyDecoder(ChunkDecoder):
    def feed(self, chunk: object, /) -> list[Update]:
        return super().feed(copied(as_dict(chunk, "chunk")))
