"""Runs a list of middleware round a call. The first in the list is outermost.

Each layer works on its own copy of the request, though neighbouring built-ins share one. It answers
in the form that its caller asked for, a stream or a whole response, whichever form it got from the
inside.
"""

import inspect
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from .._chat.collect import collect
from .._chat.decode import replay
from .._chat.errors import ReportedError
from .._errors import InvalidRequestError
from .._events import Update, failure
from .._io.runtime import Blocking, Reply, Runtime, Send
from .._json import Json
from ._base import Kind, Middleware, overrides
from ._call import WrappedCall
from ._checks import copied, misuse, require, require_kind
from ._streams import step_of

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
    """Within the chain, an error body with status 200 is an exception like any other."""

    async def innermost(request: Json) -> Reply:
        reply = await inner(request)
        if isinstance(reply, dict) and reply.get("error"):
            raise ReportedError(reply)
        return reply

    send: Send = innermost
    for position, layer in reversed(list(enumerate(layers))):
        shares_request = position > 0 and _is_built_in(layer) and _is_built_in(layers[position - 1])
        send = partial(_through, layer, send, runtime, not shares_request)

    async def outermost(request: Json) -> Reply:
        try:
            return await send(request)
        except ReportedError as error:
            return Blocking([[failure(error)]]) if request.get("stream") else error.report

    return outermost


def _is_built_in(layer: Middleware) -> bool:
    """Whether all its hooks are this package's, none of which changes a request in place."""
    modules = (getattr(getattr(layer, hook), "__module__", None) or "" for hook in _HOOKS)
    return all(module.startswith(f"{__package__}.") for module in modules)


async def _through(
    layer: Middleware, send: Send, runtime: Runtime, needs_copy: bool, request: Json
) -> Reply:
    wants_stream, options = request.get("stream"), request.get("stream_options")
    with_usage = isinstance(options, dict) and bool(options.get("include_usage"))
    is_live = wants_stream and not layer.holds_stream

    def streamed(response: Json) -> list[Update]:
        return replay(copied(response), with_usage=with_usage)

    request = _edited(layer, "transform_request", copied(request) if needs_copy else request)
    if not is_live:
        send = partial(_whole, send, layer.kind)
    if overrides(layer, "wrap_call"):
        reply = await WrappedCall(layer, send, runtime, streamed).reply(request)
    else:
        reply = await send(request)

    if isinstance(reply, dict):
        if not is_live and overrides(layer, "transform_response"):
            reply = copied(_edited(layer, "transform_response", reply, request))
        if not wants_stream:
            return reply
        reply = Blocking([streamed(reply)])
    if not (is_live and overrides(layer, "transform_stream")):
        return reply
    try:
        transformer = layer.transform_stream(request)
        if transformer is None:
            return reply
        return runtime.stream(reply, step=step_of(layer, transformer))
    except BaseException:
        await reply.aclose()
        raise


async def _whole(send: Send, kind: Kind, request: Json) -> Json:
    reply = await send(request)
    return reply if isinstance(reply, dict) else await collect(reply, kind)


def _edited(layer: Middleware, hook: str, value: Json, *more: Json) -> Json:
    """A hook that returns nothing has made its changes in place."""
    result = getattr(layer, hook)(value, *more)
    if not isinstance(result, dict | None):
        raise misuse(layer, hook, f"must return a dict, not {type(result).__name__}")
    return value if result is None else result
