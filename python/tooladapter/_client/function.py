"""Runs the flow round a plain function, for a model that is not reached over HTTP."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from .._call.flow import CallContext, Flow
from .._chat.decode import require_completion
from .._chat.encode import ChunkEncoder
from .._endpoint.raw.driver import HEADER_FIELDS
from .._endpoint.raw.reply import AsChat
from .._endpoint.raw.routes import Routes
from .._errors import InvalidRequestError, ReplyError
from .._events import Decoder, Failure, Update, ending_of, failure
from .._io.deadline import Deadline
from .._io.runtime import Reply
from .._json import Json, as_dict
from ..middleware._callable import (
    CopyDecoder,
    as_function,
    as_send,
    call_function,
    runtime_of,
    shaped,
)


def adapt_function(function: Callable[..., Any], flow: Flow) -> Callable[..., Any]:
    runtime, takes_prompts = runtime_of(function), flow.options.mode == "template"
    takes_fields = _takes_fields(function, "prompt" if takes_prompts else "messages")
    by_request = (lambda request: function(**request)) if takes_fields else function
    as_chat = as_send(by_request, runtime, "language")
    if takes_prompts and flow.options.chat_template is None:
        problem = "is needed with mode='template', since a function cannot be asked for its own"
        raise InvalidRequestError("chat_template", problem)

    async def as_prompt(routes: Routes, request: Json) -> Reply:
        raw = routes.write_raw and await routes.write_raw(request)
        assert raw, "with no chat route, every request goes raw or is refused"
        body = raw.body | {key: request[key] for key in HEADER_FIELDS if key in request}
        reply = await call_function(by_request, runtime, partial(_RawDecoder, raw.reply), body)
        return raw.reply.whole(reply) if isinstance(reply, dict) else reply

    async def upstream(routes: Routes | None, request: Json) -> Reply:
        send = shaped(partial(as_prompt, routes), runtime, "language") if routes else as_chat
        reply = await send(request)
        if isinstance(reply, dict):
            require_completion(reply, "function", "must return")
        return reply

    async def adapted(request: object = None, /, **fields: object) -> Reply:
        routes = _OnlyPrompts() if takes_prompts else None
        call = CallContext(runtime, flow.new_observer(), Deadline(), routes=routes)
        send = flow.around("language", partial(upstream, routes), call)
        return await send(fields if request is None else as_dict(request, "request") | fields)

    return as_function(adapted, runtime, _RaisingEncoder)


def _takes_fields(function: Callable[..., Any], main_field: str) -> bool:
    """Whether the request's fields are its keyword arguments, as with `litellm.completion`."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # Some built-in functions have no signature.
        return False
    kinds = {parameter.kind for parameter in parameters.values()}
    return main_field in parameters or (
        inspect.Parameter.VAR_KEYWORD in kinds
        and kinds.isdisjoint(
            (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
        )
    )


class _OnlyPrompts(Routes):
    has_chat = False


class _RawDecoder(Decoder):
    def __init__(self, reply: AsChat) -> None:
        self._reply, self._chat = reply, CopyDecoder()

    def feed(self, chunk: object, /) -> list[Update]:
        chunks = self._reply.chunks(as_dict(chunk, "chunk"))
        return [update for updates in map(self._chat.feed, chunks) for update in updates]

    def finish(self) -> list[Update]:
        return self._chat.finish()


class _RaisingEncoder(ChunkEncoder):
    """Raises the model's mistakes, as a whole reply does. Only HTTP needs them as error events."""

    def feed(self, updates: list[Update], /) -> list[Any]:
        ending = ending_of(updates)
        if isinstance(ending, Failure) and isinstance(ending.error.__cause__, ReplyError):
            updates = [*updates[:-1], failure(ending.error.__cause__)]
        return super().feed(updates)
