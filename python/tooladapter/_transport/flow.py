"""The one flow that serves sync and async clients and the proxy.

From the outside in: the Responses bridge, middleware, the adapter, middleware that wants the
model's own text, and the endpoint. A layer that has nothing to do is not there.
"""

from collections.abc import AsyncIterable, Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from .._chat.keepalive import KeepAlive
from .._errors import InvalidRequestError
from .._json import Json
from .._plan import make_plan
from .._prompt.request import upstream_request
from .._runtime import Runtime
from .._settings import Options, SettingsTable
from .._streams import AsyncStream, Stage
from ..responses import ResponsesStreamAdapter, from_chat_completion, to_chat_request
from ..responses._settings import null_settings
from .errors import failure
from .reask import Asking, Reply, Send
from .stages import Decode, Encode, ToResponses, WholeEvents

if TYPE_CHECKING:
    from ..middleware import Middleware

Route = Literal["chat", "responses", "embedding", "image"]

_ROUTES: dict[str, Route] = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/embeddings": "embedding",
    "/images/generations": "image",
    "/images/edits": "image",
}


class Flow:
    def __init__(
        self,
        options: Options,
        middleware: "Iterable[Middleware]" = (),
        *,
        adapt_tools: bool = True,
        keeps_alive: bool = False,
    ) -> None:
        """`keeps_alive` is for a caller at the far end of a connection."""
        if not isinstance(adapt_tools, bool):
            raise InvalidRequestError("adapt_tools", "must be True or False")
        self._options, self._adapts_tools, self._keeps_alive = options, adapt_tools, keeps_alive
        self._table = SettingsTable(options)
        self._layers: dict[str, list[Middleware]] = {}
        if middleware:
            from ..middleware._chain import checked

            for one in checked(middleware):
                is_inner = one.kind == "language" and one.on_raw_text
                self._layers.setdefault("raw" if is_inner else one.kind, []).append(one)

    @property
    def has_middleware(self) -> bool:
        return bool(self._layers)

    def route(self, path: str) -> Route | None:
        """None for a path that passes untouched."""
        for ending, route in _ROUTES.items():
            if path.endswith(ending):
                return route if route in ("chat", "responses") or route in self._layers else None
        return None

    async def answer(self, route: Route, request: Json, send: Send, runtime: Runtime) -> Reply:
        """`send` posts a body to the route's endpoint, which for Responses is the chat one."""
        if route in ("embedding", "image"):
            return await self._around(route, send, runtime)(request)
        chat = self._around("raw", send, runtime)
        if self._adapts_tools:
            needs_beats = route == "responses" and not runtime.is_async
            driver = _Beating(self._options.clock) if needs_beats else runtime
            chat = partial(self._adapted, chat, driver)
        chat = self._around("language", chat, runtime)
        if route == "responses":
            return await self._bridged(chat, runtime, request)
        reply = await chat(request)
        if self._keeps_alive and not isinstance(reply, dict):
            return runtime.stream(reply, KeepAlive(WholeEvents(), self._options.clock))
        return reply

    async def _adapted(self, send: Send, runtime: Runtime, request: Json) -> Reply:
        watch = self._table.observer.stopwatch()
        plan = make_plan(self._table, request)
        if plan.is_active:
            return await Asking(plan, watch, send, runtime).reply()
        upstream = upstream_request(plan)
        return await send(request if len(upstream) == len(request) else upstream)

    async def _bridged(self, chat: Send, runtime: Runtime, request: Json) -> Reply:
        on_notice = self._table.observer.notice
        chat_request = to_chat_request(request, on_notice=on_notice)
        if self.has_middleware:  # A caller's null wins over a middleware's default.
            chat_request = null_settings(request) | chat_request
        reply = await chat(chat_request)
        if not isinstance(reply, dict):
            clock = self._options.clock
            adapter = ResponsesStreamAdapter(request=request, on_notice=on_notice, clock=clock)
            stage = ToResponses(adapter)
            return runtime.stream(reply, KeepAlive(stage, clock, stage.beat))
        response = from_chat_completion(reply, request, on_notice=on_notice)
        if response["status"] == "failed":
            raise failure(502, **response["error"])
        return response

    def _around(self, layer: str, send: Send, runtime: Runtime) -> Send:
        """Middleware sees chunks, and the layers on either side of it speak SSE."""
        if layer not in self._layers:
            return send
        from ..middleware._chain import around

        async def inner(request: Json) -> Json | AsyncStream[Json]:
            reply = await send(request)
            stage = Decode(is_chat=layer in ("raw", "language"))
            return reply if isinstance(reply, dict) else runtime.stream(reply, stage)

        async def outer(request: Json) -> Reply:
            reply = await around(self._layers[layer], inner, runtime)(request)
            return reply if isinstance(reply, dict) else runtime.stream(reply, Encode())

        return outer


class _Beating(Runtime):
    """A sync caller has no timer, so the bridge can act during a held call only on a comment."""

    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__(is_async=False)
        self._clock = clock

    def stream(self, source: AsyncIterable[Any], stage: Stage[Any, Any]) -> AsyncStream[Any]:
        return super().stream(source, KeepAlive(stage, self._clock))
