"""Runs a list of middleware round a call. The first in the list is outermost.

Each layer works on its own copy of the request, and answers in the form that its caller asked for,
a stream or a whole response, whichever form it got from the inside.
"""

import inspect
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from .._errors import InvalidRequestError
from .._json import Json
from .._runtime import Blocking, Runtime
from .._streams import Stage
from ._base import Kind, Middleware, misuse, overrides
from ._call import Reply, Send, WrappedCall
from ._checks import require, require_kind
from ._collect import chunks_of, collector
from ._reported import Raise, Report, ReportedError
from ._values import copied

_HOOKS = ("transform_request", "wrap_call", "transform_response", "transform_stream")


def checked(middleware: Iterable[Middleware]) -> list[Middleware]:
    require(isinstance(middleware, Iterable), "middleware", "a list of Middleware")
    layers: list[Any] = list(middleware)
    for position, layer in enumerate(layers):
        field = f"middleware[{position}]"
        if isinstance(layer, type) and issubclass(layer, Middleware):
            raise InvalidRequestError(field, f"must be an instance: write {layer.__name__}()")
        require(isinstance(layer, Middleware), field, f"a Middleware, not {type(layer).__name__}")
        require_kind(layer.kind, f"{field}.kind")
        for name in _HOOKS:
            hook = getattr(layer, name)
            if inspect.iscoroutinefunction(hook) or inspect.isasyncgenfunction(hook):
                problem = "must not be async: one plain hook serves sync and async callers"
                raise misuse(layer, name, problem)
    return layers


def around(layers: Sequence[Middleware], inner: Send, runtime: Runtime) -> Send:
    async def innermost(request: Json) -> Reply:
        reply = await inner(request)
        if not isinstance(reply, dict):
            return runtime.stream(reply, Raise())
        if reply.get("error"):
            raise ReportedError(reply)
        return reply

    send: Send = innermost
    for layer in reversed(layers):
        send = partial(_through, layer, send, runtime)

    async def outermost(request: Json) -> Reply:
        try:
            reply = await send(request)
        except ReportedError as error:
            if not request.get("stream"):
                return error.report
            reply = runtime.stream(Blocking([error.report]), Stage())
        return reply if isinstance(reply, dict) else runtime.stream(reply, Report())

    return outermost


async def _through(layer: Middleware, send: Send, runtime: Runtime, request: Json) -> Reply:
    wants_stream, options = request.get("stream"), request.get("stream_options")
    with_usage = isinstance(options, dict) and bool(options.get("include_usage"))
    split = partial(chunks_of, kind=layer.kind, with_usage=with_usage)
    is_live = wants_stream and not layer.holds_stream

    request = _edited(layer, "transform_request", copied(request))
    if not is_live:
        send = partial(_whole, send, layer.kind)
    if overrides(layer, "wrap_call"):
        reply = await WrappedCall(layer, send, runtime, split).reply(request)
    else:
        reply = await send(request)

    if isinstance(reply, dict):
        if not is_live and overrides(layer, "transform_response"):
            reply = copied(_edited(layer, "transform_response", reply, request))
        if not wants_stream:
            return reply
        reply = runtime.stream(Blocking(copied(split(reply))), Stage())
    if not (is_live and overrides(layer, "transform_stream")):
        return reply
    try:
        transformer = layer.transform_stream(request)
        return reply if transformer is None else runtime.stream(reply, _Hooks(layer, transformer))
    except BaseException:
        await reply.aclose()
        raise


async def _whole(send: Send, kind: Kind, request: Json) -> Json:
    reply = await send(request)
    if isinstance(reply, dict):
        return reply
    collected = collector(kind)
    async with reply:
        async for chunk in reply:
            collected.add(chunk)
    return collected.response()


def _edited(layer: Middleware, hook: str, value: Json, *more: Json) -> Json:
    """A hook that returns nothing has made its changes in place."""
    result = getattr(layer, hook)(value, *more)
    if not isinstance(result, dict | None):
        raise misuse(layer, hook, f"must return a dict, not {type(result).__name__}")
    return value if result is None else result


class _Hooks(Stage[Json, Json]):
    """A user's stream transformer as a stage."""

    def __init__(self, layer: Middleware, transformer: Any) -> None:
        self._layer, self._transformer = layer, transformer
        if not callable(getattr(transformer, "feed", None)):
            found = type(transformer).__name__
            problem = f"must return an object with feed(chunk) and finish(), not {found}"
            raise misuse(layer, "transform_stream", problem)

    def feed(self, chunk: Json) -> list[Json]:
        # None is refused here: it could mean "drop the chunk" or "changed in place".
        return self._chunks("feed", self._transformer.feed(chunk))

    def finish(self) -> list[Json]:
        return self._last_chunks("finish")

    def fail(self, error: Exception) -> list[Json]:
        self.error = error
        return self._last_chunks("fail", error)

    def _last_chunks(self, method: str, *arguments: object) -> list[Json]:
        hook = getattr(self._transformer, method, None)
        return self._chunks(method, (hook and hook(*arguments)) or [])

    def _chunks(self, method: str, result: object) -> list[Json]:
        is_many = isinstance(result, Iterable) and not isinstance(result, dict)
        chunks: list[Any] = list(result) if is_many else [result]  # type: ignore[call-overload]
        for chunk in chunks:
            if not isinstance(chunk, dict):
                problem = f"{method}() must give a list of dicts, but gave {type(chunk).__name__}"
                raise misuse(self._layer, "transform_stream", problem)
        return chunks
