"""The proxy's routes."""

from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Scope

from .._chat.door import FrontDoor
from .._chat.errors import http_error, refusal
from .._errors import InvalidRequestError, UpstreamError
from .._http.credentials import checked_key, keys_in
from .._http.doors import DOORS
from .._http.exchange import Exchange
from .._http.messages import Answer, overlaid
from .._http.request import read_request
from .._io.runtime import ASYNC
from .._signatures import AppOptions, takes
from ._access import KeyCheck, OriginCheck, checked_origins
from ._body import BodyLimits
from ._metrics import Metrics
from ._models import get_model, list_models, ready
from ._relay import Handler, OpenRequests, Relay
from ._routing import Router, check_seconds
from ._upstream import UpstreamSender
from ._writer import AnswerWriter

if TYPE_CHECKING:
    from ..middleware import Middleware

# Most image requests are uploads, which the proxy does not take.
_POSTS = {path: door for door in DOORS if door.kind != "image" for path in door.paths}
_NO_ROUTE = (
    "There is no such route. The proxy stores nothing, and serves "
    f"POST /v1{', /v1'.join(_POSTS)}, and GET /v1/models, /health, /ready and /metrics."
)
# The flow accepts nothing but JSON, and curl calls any body a form unless it is told.
_AS_JSON = [(b"content-type", b"application/json")]


@takes(AppOptions)
def create_app(
    upstream: str | None = None,
    *,
    models: Mapping[str, Mapping[str, Any]] | None = None,
    api_key: str | None = None,
    allow_origins: Collection[str] = (),
    middleware: "Iterable[Middleware]" = (),
    adapt_tools: bool = True,
    timeout: float | None = 600.0,
    request_timeout: float | None = 30.0,
    max_body_bytes: int = 64 << 20,
    **options: Any,
) -> Starlette:
    """Builds the proxy that `tooladapter serve` runs, as a Starlette app.

    `upstream` is the endpoint's base URL, such as `http://localhost:8080/v1`.

    `models` maps glob patterns of model names to settings of their own, and the first match wins.
    Those are `upstream`, `model` (the name to send it), `api_key` (the key to send it),
    `extra_body`, `timeout` and whatever `wrap` takes. The arguments here are their defaults, apart
    from `api_key`.

    `api_key` is a key that callers must send. Web pages that are not on this machine are refused,
    unless `allow_origins` names them.

    `timeout` is how many seconds upstream may be silent, before its reply or within it, and
    `request_timeout` how long a request's body may stall; `None` waits for ever. A request body
    over `max_body_bytes` gets a 413. The rest is as for `wrap`.

    The app can be mounted in another, and needs asyncio but no lifespan events.
    """
    check_seconds("request_timeout", request_timeout)
    if type(max_body_bytes) is not int or max_body_bytes <= 0:
        raise InvalidRequestError("max_body_bytes", "must be a positive int")
    metrics, requests = Metrics(), OpenRequests()
    limits = BodyLimits(max_body_bytes, request_timeout)
    # Every table reads the list, which an iterator would not allow.
    layers = list(middleware) if isinstance(middleware, Iterable) else middleware
    given = {"upstream": upstream, "timeout": timeout, "adapt_tools": adapt_tools}
    key = None if api_key is None else checked_key(api_key, "api_key")
    router = Router(given | {"middleware": layers}, options, models or {}, metrics, key)

    def relayed(
        method: str, path: str, name: str, handler: Handler, door: type[FrontDoor] = FrontDoor
    ) -> routing.Route:
        app = metrics.measured(name, Relay(handler, door, limits, requests))
        return routing.Route(f"/v1{path}", app, methods=[method])

    def refused(error: UpstreamError, scope: Scope) -> ASGIApp:
        door = _door_of(scope)
        return metrics.measured("refused", lambda _, __, send: AnswerWriter(send, door).fail(error))

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        await requests.wait_for_farewells()
        for target in router.targets:
            await target.upstream.aclose()

    probes = [routing.Route("/health", _health), routing.Route("/ready", partial(ready, router))]
    routes = [
        *(
            relayed("POST", path, door.name, partial(_post, router, path), door)
            for path, door in _POSTS.items()
        ),
        relayed("GET", "/models", "models", partial(list_models, router)),
        relayed("GET", "/models/{model:path}", "models", partial(get_model, router)),
        routing.Route("/metrics", metrics.scrape),
        *probes,
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _no_route}, lifespan=lifespan)
    app.router.redirect_slashes = False
    app.state.router, app.state.requests = router, requests
    if key is not None:
        app.add_middleware(KeyCheck, key=key, refusal=refused, public=probes)
    # This is outermost, since a browser sends no key when it asks whether a page may call.
    app.add_middleware(OriginCheck, allowed=checked_origins(allow_origins), refusal=refused)
    return app


def _door_of(scope: Scope) -> type[FrontDoor]:
    return next((door for path, door in _POSTS.items() if scope["path"].endswith(path)), FrontDoor)


async def _post(router: Router, path: str, request: Request, content: bytes) -> Answer:
    try:
        body = read_request(content)
    except InvalidRequestError as error:
        raise refusal(error) from None
    door, target = _POSTS[path], router.find(body.get("model"))
    upstream = target.upstream
    query = door.upstream_query(request.scope["query_string"])
    headers = upstream.headers(door.upstream_headers(request.headers.raw))
    secrets = upstream.secrets.with_sent(
        keys_in(request.headers.raw, request.scope["query_string"])
    )
    route, headers = door.upstream_path or path, overlaid(headers, _AS_JSON)
    sender = UpstreamSender(upstream, route, query, headers, secrets)
    return await Exchange(target.flow, door, sender, ASYNC).answer(content, body)


async def _health(request: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _no_route(request: Request, error: Any) -> Response:
    body = _door_of(request.scope).encode_error(http_error(error.status_code, _NO_ROUTE)).body
    return Response(body, error.status_code, error.headers, media_type="application/json")
