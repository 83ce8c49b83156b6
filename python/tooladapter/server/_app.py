"""The proxy's routes."""

import math
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from .._adapter import Adapter
from .._chat.door import FrontDoor
from .._chat.errors import http_error
from .._errors import InvalidRequestError
from .._io.runtime import ASYNC
from .._transport.doors import DOORS
from .._transport.exchange import Exchange
from .._transport.flow import Flow
from .._transport.http import Answer, for_new_body, overlaid
from ._headers import for_upstream
from ._metrics import Metrics
from ._relay import Handler, Relay
from ._upstream import Upstream, UpstreamSender

if TYPE_CHECKING:
    from ..middleware import Middleware

# Most image requests are uploads, which the proxy does not take.
_POSTS = {path: door for door in DOORS if door.kind != "image" for path in door.paths}
_NO_ROUTE = (
    "There is no such route. The proxy stores nothing, and serves "
    f"POST /v1{', /v1'.join(_POSTS)}, and GET /v1/models, /health and /metrics."
)
# The flow accepts nothing but JSON, and curl calls any body a form unless it is told.
_AS_JSON = [(b"content-type", b"application/json")]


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
    flow = Flow(adapter, middleware, adapt_tools=adapt_tools, is_remote=True)

    def relayed(
        method: str, path: str, name: str, handler: Handler, door: type[FrontDoor] = FrontDoor
    ) -> routing.Route:
        app = metrics.measured(name, Relay(handler, door, max_body_bytes))
        return routing.Route(f"/v1{path}", app, methods=[method])

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        await endpoint.aclose()

    routes = [
        *(
            relayed("POST", path, door.name, partial(_post, endpoint, flow, path), door)
            for path, door in _POSTS.items()
        ),
        relayed("GET", "/models", "models", partial(_models, endpoint)),
        relayed("GET", "/models/{model:path}", "models", partial(_models, endpoint)),
        routing.Route("/health", _health),
        routing.Route("/metrics", metrics.scrape),
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _no_route}, lifespan=lifespan)
    app.router.redirect_slashes = False
    return app


async def _post(upstream: Upstream, flow: Flow, path: str, request: Request, body: bytes) -> Answer:
    door = _POSTS[path]
    query = door.upstream_query(request.scope["query_string"])
    url = upstream.url(door.upstream_path or path, query)
    headers = door.upstream_headers(for_upstream(request.headers.raw))
    sender = UpstreamSender(upstream, url, overlaid(headers, _AS_JSON))
    return await Exchange(flow, door, sender, ASYNC).answer(body)


async def _models(upstream: Upstream, request: Request, body: bytes) -> Answer:
    model = request.path_params.get("model", "")
    if ".." in model.split("/"):  # It would lead to some other route of upstream's.
        raise http_error(404, _NO_ROUTE)
    path = f"/models/{quote(model, safe='/:@')}" if model else "/models"
    url = upstream.url(path, request.scope["query_string"])
    incoming = await upstream.send("GET", url, for_upstream(request.headers.raw), b"")
    return Answer(incoming.status, for_new_body(incoming.headers), await incoming.read())


async def _health(request: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _no_route(request: Request, error: Any) -> Response:
    body = http_error(error.status_code, _NO_ROUTE).body
    return Response(body, error.status_code, error.headers, media_type="application/json")
