"""Hooks the flow into an OpenAI or Anthropic client, by way of its HTTP client.

The SDK has no hook of its own. Patching `create` would miss `.parse`, `.stream`, raw responses and
`with_options`, and a new transport would lose the caller's proxy settings. So the HTTP client is
replaced by one of the same type that hands everything on to the caller's own.
"""

import re
import sys
from functools import cache, partial
from typing import Any, TypeVar

from .._call.flow import Flow
from .._chat.door import FrontDoor
from .._errors import InvalidRequestError
from .._http.doors import DOORS
from .._io.runtime import ASYNC, SYNC, run_now
from .._settings.options import OPTIONS, in_use
from .call import ClientCall
from .shortcut import add_shortcuts

Client = TypeVar("Client")

# These move each request to a route of their cloud's own before it is sent.
_UNKNOWN_ROUTES = re.compile(r"(Async)?Anthropic(Bedrock|Vertex)")


def adapt_client(client: Client, flow: Flow) -> Client:
    sdk: Any = client
    # The SDK takes an HTTP client, but has no public way to give back the one that it holds.
    if not (hasattr(sdk, "copy") and _http_base(getattr(sdk, "_client", None))):
        raise InvalidRequestError(
            "client", f"must be an OpenAI or Anthropic client, not {type(client).__name__}"
        )
    if _UNKNOWN_ROUTES.fullmatch(type(client).__name__) or not _has_known_api(sdk):
        problem = f"{type(client).__name__} has no route that can be adapted; try wrap_callable"
        raise InvalidRequestError("client", problem)
    adapted: Client = _copy(sdk, flow, http_client=sdk._client)
    return adapted


def _copy(sdk: Any, flow: Flow, *, http_client: Any = None, **options: Any) -> Any:
    """The SDK's `copy`, which keeps the adapter even if it is given another HTTP client."""
    if http_client is not None and getattr(http_client, "_flow", None) is not flow:
        http_client = adapt_http_client(http_client, flow, sdk)
    copied = type(sdk).copy(sdk, http_client=http_client, **options)
    copied.copy = copied.with_options = partial(_copy, copied, flow)
    add_shortcuts(copied)
    return copied


def _has_known_api(sdk: object) -> bool:
    return any(hasattr(sdk, resource) for resource in ("chat", "responses", "messages"))


def adapt_http_client(client: Client, flow: Flow, sdk: object = None) -> Client:
    base = _http_base(client)
    if base is None:
        problem = f"must be an httpx or httpx2 client, not {type(client).__name__}"
        raise InvalidRequestError("http_client", problem)
    # An outer adapter hides the tools from an inner one, whose own options would then be lost.
    inner = client.options_in_use() if isinstance(client, _Adapted) else set()
    if flow.context.adapts_tools and (lost := inner - _tool_options(flow)):
        problem = f"is already wrapped with {min(lost)[0]}; give all the options to one wrap"
        raise InvalidRequestError("client", problem)
    adapted: Client = _adapted_type(base)(client, flow, sdk)
    return adapted


def _tool_options(flow: Flow) -> set[tuple[str, str]]:
    names = (n for n in in_use(flow.options) if OPTIONS[n].adapts_tools or n == "blocked_tools")
    return {(name, repr(getattr(flow.options, name))) for name in names}


def _http_base(client: object) -> type | None:
    for name in ("httpx", "httpx2"):
        http = sys.modules.get(name)
        for base in (http.Client, http.AsyncClient) if http else ():
            if isinstance(client, base):
                return base  # type: ignore[no-any-return]
    return None


@cache
def _adapted_type(base: type) -> type:
    is_async = base.__name__ == "AsyncClient"
    members = {"_http": sys.modules[base.__module__.partition(".")[0]]}
    return type(f"Adapted{base.__name__}", (_Async if is_async else _Sync, base), members)


class _Adapted:
    """It has no state of its own, so the base class's methods work on the inner client's."""

    _http: Any
    _inner: Any
    _flow: Flow
    _sdk: object

    def __init__(self, inner: object, flow: Flow, sdk: object) -> None:
        vars(self).update(_inner=inner, _flow=flow, _sdk=sdk)

    def __getattr__(self, name: str) -> Any:
        if name == "_inner":
            raise AttributeError(name)
        return getattr(self._inner, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._inner, name, value)

    def options_in_use(self) -> set[tuple[str, str]]:
        """Those of this layer, and of any inside it, that act on a request's tools."""
        inner = self._inner.options_in_use() if isinstance(self._inner, _Adapted) else set()
        return inner | _tool_options(self._flow)

    def build_request(self, *arguments: Any, **options: Any) -> Any:
        return self._inner.build_request(*arguments, **options)

    def _door(self, request: Any) -> type[FrontDoor] | None:
        """The API that `request` speaks, or None if it is to pass untouched."""
        is_upload = request.headers.get("content-type", "").startswith("multipart/")
        if request.method != "POST" or is_upload:
            return None
        path, flow = request.url.path, self._flow
        return next((door for door in DOORS if door.serves(path) and flow.handles(door.kind)), None)


class _Sync(_Adapted):
    def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        if (door := self._door(request)) is None:
            return self._inner.send(request, stream=stream, **options)
        request.read()
        call = ClientCall(self._http, self._inner, SYNC, request, options, self._sdk)
        return run_now(call.response(self._flow, door, stream=stream))

    def close(self) -> None:
        self._inner.close()

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Async(_Adapted):
    async def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        if (door := self._door(request)) is None:
            return await self._inner.send(request, stream=stream, **options)
        await request.aread()
        call = ClientCall(self._http, self._inner, ASYNC, request, options, self._sdk)
        return await call.response(self._flow, door, stream=stream)

    async def aclose(self) -> None:
        await self._inner.aclose()

    async def __aenter__(self) -> Any:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()
