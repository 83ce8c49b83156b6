"""Who may call the proxy: which web pages, and with which key. It holds for every route."""

import hmac
import ipaddress
import re
from collections.abc import Callable, Collection
from urllib.parse import unquote_to_bytes

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Match, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from .._chat.errors import http_error
from .._errors import InvalidRequestError, UpstreamError
from .._http.credentials import key_in

_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*)://(\[[0-9a-f:.]+\]|[a-z0-9_.-]+)(?::(\d+))?/?", re.ASCII)
_DEFAULT_PORTS = {("http", "80"), ("https", "443")}

Refusal = Callable[[UpstreamError, Scope], ASGIApp]
"""Gives the app that answers a request with an error."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower().rpartition(".")[2] == "localhost"


def checked_origins(origins: Collection[str]) -> frozenset[str]:
    """The origins as a browser writes them."""
    if isinstance(origins, str) or not isinstance(origins, Collection):
        raise InvalidRequestError("allow_origins", "must be a list of origins")
    return frozenset(map(_checked_origin, origins))


def _checked_origin(origin: object) -> str:
    if origin in ("*", "null"):
        return str(origin)
    if not (isinstance(origin, str) and (parts := _ORIGIN.fullmatch(origin.lower()))):
        problem = f"must be like https://app.example:8443, with no path or pattern, not {origin!r}"
        raise InvalidRequestError("allow_origins", problem)
    scheme, host, port = parts.groups()
    has_port = port and (scheme, port) not in _DEFAULT_PORTS
    return f"{scheme}://{host}:{port}" if has_port else f"{scheme}://{host}"


class OriginCheck:
    """Refuses requests that other sites' pages make from a browser on this machine or network.

    A page can post plain text anywhere without asking first, but it cannot leave out its `Origin`.
    Other schemes than the web's belong to installed programs, such as editors and extensions.
    """

    def __init__(self, app: ASGIApp, allowed: Collection[str], refusal: Refusal) -> None:
        self._app, self._allowed, self._refusal = app, allowed, refusal
        everything = ["*"]
        self._with_cors = CORSMiddleware(
            app,
            allow_origins=list(allowed),
            allow_methods=["GET", "POST"],
            allow_headers=everything,
            expose_headers=everything,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        origin = Headers(scope=scope).get("origin") if scope["type"] == "http" else None
        if origin is not None and (origin in self._allowed or "*" in self._allowed):
            await self._with_cors(scope, receive, send)
        elif origin is not None and _is_foreign_page(origin.lower()):
            message = "Web pages of this origin may not call the proxy. See --allow-origin."
            error = http_error(403, message, "origin_not_allowed")
            await self._refusal(error, scope)(scope, receive, send)
        else:
            await self._app(scope, receive, send)


def _is_foreign_page(origin: str) -> bool:
    if not origin.startswith(("http:", "https:")):
        return origin == "null"  # Any site can get this one, by way of a sandboxed frame.
    parts = _ORIGIN.fullmatch(origin)
    return not (parts and is_loopback(parts[2]))


class KeyCheck:
    """Demands the proxy's own key, and removes it so that no upstream sees it."""

    def __init__(self, app: ASGIApp, key: str, refusal: Refusal, public: Collection[Route]) -> None:
        self._app, self._key, self._refusal, self._public = app, key.encode(), refusal, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or self._is_public(scope):
            await self._app(scope, receive, send)
            return
        if any(self._holds_key(*header) for header in scope["headers"]):
            await self._app(self._without_key(scope), receive, send)
            return
        message = "The proxy's key is missing or wrong. Send it as a bearer token or as x-api-key."
        error = http_error(401, message, "invalid_api_key")
        error.headers = {**error.headers, "www-authenticate": "Bearer"}
        await self._refusal(error, scope)(scope, receive, send)

    def _without_key(self, scope: Scope) -> Scope:
        """Some clients repeat their key in the query, or in a header of their own."""
        headers = [header for header in scope["headers"] if self._key not in header[1].split()]
        parameters = scope["query_string"].split(b"&")
        kept = (one for one in parameters if unquote_to_bytes(one.partition(b"=")[2]) != self._key)
        return {**scope, "headers": headers, "query_string": b"&".join(kept)}

    def _is_public(self, scope: Scope) -> bool:
        return any(route.matches(scope)[0] is Match.FULL for route in self._public)

    def _holds_key(self, name: bytes, value: bytes) -> bool:
        return hmac.compare_digest(key_in(name, value), self._key)
