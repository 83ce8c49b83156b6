"""The proxy's routes."""

import math
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx
from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from .._adapter import Adapter
from .._errors import InvalidRequestError
from .._runtime import ASYNC
from .._transport.errors import failure
from .._transport.exchange import Exchange
from .._transport.flow import Flow, Route
from ._headers import for_upstream
from ._metrics import Metrics
from ._relay import Answer, Relay
from ._upstream import Upstream

if TYPE_CHECKING:
    from ..middleware import Middleware

_POSTS: dict[str, Route] = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/embeddings": "embedding",
}
_NO_ROUTE = (
    "There is no such route. The proxy stores nothing, and serves POST /v1/chat/completions, "
    "/v1/responses and /v1/embeddings, and GET /v1/models, /health and /metrics."
)


def create_app(
    upstream: str,
    *,
    middleware: "Iterable[Middleware]" = (),
    adapt_tools: bool = True,
    timeout: float | None = 600.0,
    max_body_bytes: int = 64 << 20,
    **options: Any,
) -> Starlette:
    """An OpenAI-compatible server in front of `upstream`, a base URL as the SDK takes one.

    `timeout` is how many seconds upstream may be silent, before its reply or within it; `None`
    waits for ever. A request body over `max_body_bytes` gets a 413. The rest is as for `wrap`.
    The app can be mounted in another, and needs asyncio but no lifespan events.
    """
    if timeout is not None and not (type(timeout) in (int, float) and 0 < timeout < math.inf):
        raise InvalidRequestError("timeout", "must be a positive number of seconds, or None")
    if type(max_body_bytes) is not int or max_body_bytes <= 0:
        raise InvalidRequestError("max_body_bytes", "must be a positive int")
    endpoint, metrics, adapter = Upstream(upstream, timeout), Metrics(), Adapter(**options)
    adapter = replace(adapter, on_metric=metrics.on_metric(adapter.on_metric))
    flow = Flow(adapter, middleware, adapt_tools=adapt_tools, keeps_alive=True)

    def relayed(method: str, path: str, name: str, answer: Answer) -> routing.Route:
        app = metrics.measured(name, Relay(answer, max_body_bytes))
        return routing.Route(f"/v1{path}", app, methods=[method])

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        await endpoint.aclose()

    routes = [
        *(
            relayed("POST", path, route, partial(_post, endpoint, flow, path))
            for path, route in _POSTS.items()
        ),
        relayed("GET", "/models", "models", partial(_models, endpoint)),
        relayed("GET", "/models/{model:path}", "models", partial(_models, endpoint)),
        routing.Route("/health", _health),
        routing.Route("/metrics", metrics.scrape),
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _no_route}, lifespan=lifespan)
    app.router.redirect_slashes = False
    return app


async def _post(
    upstream: Upstream, flow: Flow, path: str, request: Request, body: bytes
) -> httpx.Response:
    outgoing = _outgoing(upstream, "POST", path, request, body)
    # The flow accepts nothing else, and curl calls any body a form unless it is told.
    outgoing.headers["content-type"] = "application/json"
    exchange = Exchange(flow, httpx, upstream, ASYNC, outgoing, {})
    response: httpx.Response = await exchange.response(_POSTS[path], stream=True)
    return response


async def _models(upstream: Upstream, request: Request, body: bytes) -> httpx.Response:
    model = request.path_params.get("model", "")
    if ".." in model.split("/"):  # It would lead to some other route of upstream's.
        raise failure(404, _NO_ROUTE)
    path = f"/models/{quote(model, safe='/:@')}" if model else "/models"
    response = await upstream.send(_outgoing(upstream, "GET", path, request, b""))
    try:
        await response.aread()
    finally:
        await response.aclose()
    return response


def _outgoing(
    upstream: Upstream, method: str, path: str, request: Request, body: bytes
) -> httpx.Request:
    url = upstream.url(path, request.scope["query_string"])
    return httpx.Request(method, url, headers=for_upstream(request.headers.raw), content=body)


async def _health(request: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _no_route(request: Request, error: Any) -> Response:
    body = failure(error.status_code, _NO_ROUTE).body
    return Response(body, error.status_code, error.headers, media_type="application/json")
