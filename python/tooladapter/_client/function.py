"""Runs the flow round a plain function, for a model that is not reached over HTTP."""

import inspect
from collections.abc import Callable
from typing import Any

from .._call.flow import CallContext, Flow
from .._chat.decode import require_completion
from .._chat.encode import ChunkEncoder
from .._errors import ReplyError
from .._events import Failure, Update, ending_of, failure
from .._io.deadline import Deadline
from .._io.runtime import Reply
from .._json import Json, as_dict
from ..middleware._callable import as_function, as_send, runtime_of


def adapt_function(function: Callable[..., Any], flow: Flow) -> Callable[..., Any]:
    runtime = runtime_of(function)
    by_request = (lambda request: function(**request)) if _takes_fields(function) else function
    call_function = as_send(by_request, runtime, "language")

    async def upstream(request: Json) -> Reply:
        reply = await call_function(request)
        if isinstance(reply, dict):
            require_completion(reply, "function", "must return")
        return reply

    async def adapted(request: object = None, /, **fields: object) -> Reply:
        call = CallContext(runtime, flow.new_observer(), Deadline())
        send = flow.around("language", upstream, call)
        return await send(fields if request is None else as_dict(request, "request") | fields)

    return as_function(adapted, runtime, _RaisingEncoder)


def _takes_fields(function: Callable[..., Any]) -> bool:
    """Whether the request's fields are its keyword arguments, as with `litellm.completion`."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # Some built-in functions have no signature.
        return False
    kinds = {parameter.kind for parameter in parameters.values()}
    return "messages" in parameters or (
        inspect.Parameter.VAR_KEYWORD in kinds
        and kinds.isdisjoint(
            (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
        )
    )


class _RaisingEncoder(ChunkEncoder):
    """Raises the model's mistakes, as a whole reply does. Only HTTP needs them as error events."""

    def feed(self, updates: list[Update], /) -> list[Any]:
        ending = ending_of(updates)
        if isinstance(ending, Failure) and isinstance(ending.error.__cause__, ReplyError):
            updates = [*updates[:-1], failure(ending.error.__cause__)]
        return super().feed(updates)
