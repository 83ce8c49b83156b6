"""Middleware round a plain function, with no SDK and no HTTP."""

import inspect
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import Any

from .._chat.decode import ChunkDecoder
from .._chat.encode import ChunkEncoder
from .._errors import InvalidRequestError
from .._events import Decoder, Update
from .._io.runtime import ASYNC, SYNC, Blocking, Reply, Runtime, Send, Unblocked, run_now
from .._json import Json, as_dict, plain
from ._base import Kind, Middleware
from ._chain import around, checked
from ._checks import copied, require, require_kind
from ._defaults import merged_headers


def wrap_callable(
    function: Callable[[Json], Any], middleware: Iterable[Middleware], *, kind: Kind = "language"
) -> Callable[[Json], Any]:
    """Puts middleware around `function(request)`, for a model that has no OpenAI client.

    `function` returns a response, or an iterable of chunks. The wrapped function returns a dict, or
    a stream of dicts if the request has `"stream": True`. It is async if `function` is an
    `async def`. Only the middleware of this `kind` is used.

    Tools are not adapted. For that, use `Adapter.wrap_callable`.
    """
    runtime = runtime_of(function)
    require_kind(kind, "kind")
    layers = [layer for layer in checked(middleware) if layer.kind == kind]
    layers.sort(key=lambda layer: kind == "language" and bool(layer.on_raw_text))
    send = as_send(function, runtime, kind, layers)
    return as_function(lambda request: send(as_dict(request, "request")), runtime, ChunkEncoder)


def runtime_of(function: Any) -> Runtime:
    """The SDK hides its async methods behind plain decorators, which are looked through."""
    require(callable(function), "function", "callable")
    inner = inspect.unwrap(function.func if isinstance(function, partial) else function)
    is_decorated = str(getattr(inner, "__module__", "")).startswith("openai.")
    candidates = (function, type(function).__call__, *([inner] if is_decorated else []))
    tests = (inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    return ASYNC if any(test(it) for it in candidates for test in tests) else SYNC


def as_send(
    function: Callable[[Json], Any], runtime: Runtime, kind: Kind, layers: Iterable[Middleware] = ()
) -> Send:
    return shaped(partial(call_function, function, runtime, CopyDecoder), runtime, kind, layers)


def shaped(send: Send, runtime: Runtime, kind: Kind, layers: Iterable[Middleware] = ()) -> Send:
    # The first layer makes the answer a stream or not, as asked, even if there is no other.
    shaper = Middleware()
    shaper.kind = kind
    return around([shaper, *layers], send, runtime)


def as_function(
    send: Callable[..., Awaitable[Reply]], runtime: Runtime, encoder: type[ChunkEncoder]
) -> Callable[..., Any]:
    """`send` as a function, sync or async, that gives a dict or a stream of dicts."""

    async def call_async(*arguments: object, **keywords: object) -> Any:
        reply = await send(*arguments, **keywords)
        return reply if isinstance(reply, dict) else runtime.stream(reply, encoder=encoder())

    def call(*arguments: object, **keywords: object) -> Any:
        reply = run_now(call_async(*arguments, **keywords))
        return reply if isinstance(reply, dict) else Unblocked(reply)

    return call_async if runtime.is_async else call


async def call_function(
    function: Callable[[Json], Any], runtime: Runtime, decoder: Callable[[], Decoder], request: Json
) -> Reply:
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
        return runtime.stream(result, decoder=decoder())
    # LiteLLM's streams can be iterated both ways.
    is_async_only = isinstance(result, AsyncIterable) and not isinstance(result, Iterable)
    if inspect.isawaitable(result) or is_async_only:
        if inspect.iscoroutine(result):
            result.close()
        raise InvalidRequestError("function", "gave an async result, so must be an `async def`")
    if not isinstance(result, Iterable) or isinstance(result, (str, bytes)):
        problem = f"must return a response or its chunks, not {type(result).__name__}"
        raise InvalidRequestError("function", problem)
    return runtime.stream(Blocking(result), decoder=decoder())


class CopyDecoder(ChunkDecoder):
    def feed(self, chunk: object, /) -> list[Update]:
        return super().feed(copied(as_dict(chunk, "chunk")))
