"""An endpoint behind the proxy, and a pool of connections to it.

aiohttp carries the requests. httpx's pool looks through every connection as each request starts and
ends, which is quadratic under load.
"""

import asyncio
import logging
import math
import os
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Iterable
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import aiohttp
from yarl import URL

from .._chat.errors import http_error
from .._chat.wire import DONE
from .._errors import InvalidRequestError, UpstreamError
from .._http.credentials import KEY_HEADERS, checked_key, keys_in, only_keys, split_query
from .._http.messages import (
    Answer,
    Body,
    Headers,
    Incoming,
    Outgoing,
    for_new_body,
    target_of,
    without,
)
from .._secrets import Secrets
from ._headers import ReplyHeaders, as_text, for_upstream
from ._keys import BodyWithoutKeys, searched_for

_CONNECT_SECONDS = 10.0
# Model servers commonly drop a connection that is idle for five, and a request could race that.
_IDLE_SECONDS = 4.0
# How long the end of a body may trail its `[DONE]`, for the connection to be kept.
_LINGER_SECONDS = 1.0

_SAFE_IN_A_QUERY = "!$%&'()*+,/:;=?@[\\]^`{|}"
_OF_THE_CALLERS_ACCOUNT = KEY_HEADERS | {b"openai-organization", b"openai-project"}

_logger = logging.getLogger("tooladapter.server")


class Upstream:
    """Whatever goes wrong on the wire is raised as an `UpstreamError`, a 502 or a 504."""

    def __init__(self, base_url: str, timeout: float | None, key: str | None = None) -> None:
        """With a `key` of its own, the endpoint is sent that and never a caller's."""
        self._base = _checked(base_url)
        self._key = None if key is None else checked_key(key, "api_key")
        self.has_key = key is not None
        """It has a key of its own, so it is sent none of a caller's."""
        self.identity = self._base, self._key
        """This is equal for two objects that reach the same endpoint in the same way."""
        self.name = str(self._base.origin()).partition("//")[2]
        """What the log calls it. The rest of its URL may hold a key."""
        self.base_path = self._base.raw_path.rstrip("/")
        # Its bytes are kept as they were given, since they may be signed.
        self._query = urlsplit(base_url).query.encode()
        self.keys = keys_in([], self._query) + ([self._key] if self._key else [])
        """The keys that the proxy holds for this endpoint."""
        self.conceal(self.keys)
        self.timeout = timeout
        self._pools: dict[asyncio.AbstractEventLoop, _Pool] = {}

    def conceal(self, keys: Collection[str]) -> None:
        """Keeps `keys` out of whatever this endpoint answers."""
        self.secrets, self._concealed = Secrets(keys), searched_for(keys)

    def url(self, path: str, query: bytes) -> URL:
        """`path` is already quoted. The base URL's own query comes before the caller's."""
        return self.url_at(self.base_path + path, b"", query)

    def url_at(self, path: str, own_query: bytes, query: bytes) -> URL:
        """As `url`, with a `path` from the root of the same host, and a query of the proxy's."""
        query = split_query(query)[1] if self.has_key else query
        query = b"&".join(filter(None, (self._query, own_query, query)))
        return URL.build(
            scheme=self._base.scheme,
            authority=self.name,
            path=path,
            query_string=quote(query, safe=_SAFE_IN_A_QUERY),
            encoded=True,
        )

    def headers(self, callers: Iterable[tuple[bytes, bytes]]) -> Headers:
        """The headers to send on behalf of a caller."""
        headers = for_upstream(callers)
        if not self.has_key:
            return headers
        own = [(b"authorization", f"Bearer {self._key}".encode())] if self._key else []
        return without(_OF_THE_CALLERS_ACCOUNT, headers) + own

    async def get(self, path: str, query: bytes, callers: Headers, limit: float) -> Answer:
        """The endpoint's answer, if it is a success of at most `limit` bytes."""
        incoming = await self.send("GET", self.url(path, query), self.headers(callers), b"")
        secrets = self.secrets.with_sent(keys_in(callers, query))
        await incoming.raise_for_status(secrets)
        content = await incoming.read(limit)
        if b'"error"' in content:
            content = secrets.hide_in_error(content)
        return Answer(incoming.status, for_new_body(incoming.headers), content)

    async def send(
        self, method: str, url: URL, headers: Headers, content: bytes, seconds: float = math.inf
    ) -> Incoming:
        """`seconds` is what remains of a call's timeout, if earlier requests have used some."""
        session = await self._session()
        sending = session.request(
            method,
            url,
            headers=as_text(headers),
            data=content or None,
            allow_redirects=False,
        )
        try:
            seconds = min(self.timeout or math.inf, seconds)
            response = await asyncio.wait_for(sending, seconds if seconds < math.inf else None)
        except (aiohttp.ClientError, asyncio.TimeoutError) as error:
            raise _as_failure(error) from None
        if 300 <= response.status < 400 and response.status != HTTPStatus.NOT_MODIFIED:
            # With its `Location`, the caller would follow it instead, and go round the proxy.
            response.close()
            message = "The upstream endpoint redirects. Give the proxy its final URL."
            raise http_error(response.status, message, "upstream_redirect")
        body: Body = _Body(response, self.timeout)
        # A key that the request holds is the caller's text, which a call may have to write back.
        if self._concealed and (keys := [key for key in self._concealed if key not in content]):
            body = BodyWithoutKeys(body, keys)
        return Incoming(response.status, self._reply_headers(response), body)

    def _reply_headers(self, response: aiohttp.ClientResponse) -> ReplyHeaders:
        hide, pairs = self.secrets.hide, response.raw_headers
        return ReplyHeaders(
            [(name, hide(value.decode("latin-1")).encode("latin-1")) for name, value in pairs]
        )

    async def aclose(self) -> None:
        """Close the running loop's connections."""
        if pool := self._pools.get(asyncio.get_running_loop()):
            await pool[1].aclose()

    async def _session(self) -> aiohttp.ClientSession:
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            life = self._pool_life(loop)
            self._pools[loop] = await anext(life), life
        return self._pools[loop][0]

    async def _pool_life(self, loop: asyncio.AbstractEventLoop) -> "_Life":
        """A mounted app has no lifespan, but a loop closes its async generators as it ends."""
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(connect=min(_CONNECT_SECONDS, self.timeout or math.inf)),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        try:
            yield session
        finally:
            del self._pools[loop]
            await session.close()


_Life = AsyncGenerator[aiohttp.ClientSession, None]
_Pool = tuple[aiohttp.ClientSession, _Life]


class UpstreamSender(NamedTuple):
    """The `Sender` for one request of a caller's, whose query and headers it passes on."""

    upstream: Upstream
    path: str
    query: bytes
    headers: Headers
    secrets: Secrets

    @property
    def timeout(self) -> float | None:
        return self.upstream.timeout

    async def send(self, outgoing: Outgoing) -> Incoming:
        upstream, headers, query = self.upstream, self.headers, self.query
        if outgoing.is_shared:
            keys, query = only_keys(headers, query)
            headers = [*keys, (b"content-type", b"application/json")]
        if outgoing.path is None:
            url = upstream.url(self.path, query)
        else:
            url = upstream.url_at(*target_of(outgoing.path, upstream.base_path), query)
        return await upstream.send(
            outgoing.method, url, outgoing.headers(headers), outgoing.content, outgoing.seconds_left
        )


class _Body:
    """Reads straight from aiohttp, which has already undone any compression."""

    def __init__(self, response: aiohttp.ClientResponse, timeout: float | None) -> None:
        """`timeout` is how long one read may wait."""
        self._response, self._timeout = response, timeout
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._waiting_since: float | None = None
        self._last = b""

    async def __aiter__(self) -> AsyncIterator[bytes]:
        content, now = self._response.content, self._loop.time
        self._waiting_since = now()
        self._check_silence()
        try:
            while data := await content.readany():
                self._last, self._waiting_since = data, None
                yield data
                self._waiting_since = now()
        except (aiohttp.ClientError, asyncio.TimeoutError) as error:
            # aiohttp raises ahead of what it has already received, which may be the whole reply.
            # Clearing its exception lets that be read.
            content.set_exception(None)  # type: ignore[arg-type]
            if rest := content.read_nowait():
                yield rest
            raise _as_failure(error) from None

    def _check_silence(self) -> None:
        """Fails a read that has waited too long, or else looks again when one could have.

        aiohttp's own timeout sets a new timer for every token, which costs more than reading it.
        """
        if self._timeout is None:
            return
        waited = 0 if self._waiting_since is None else self._loop.time() - self._waiting_since
        if waited < self._timeout:
            self._timer = self._loop.call_later(self._timeout - waited, self._check_silence)
        else:
            self._response.content.set_exception(asyncio.TimeoutError())

    async def aclose(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        response = self._response
        if self._last.endswith(DONE) and not response.closed:
            # aiohttp returns the connection to the pool by itself if the body ends in time.
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, response.close)
        else:
            response.close()


def _as_failure(error: Exception) -> UpstreamError:
    # The text of most of these errors holds the URL, whose query may hold a key.
    if isinstance(error, aiohttp.ClientConnectorError):
        detail = f": {error}"  # It has only the host and the port.
    else:
        detail = (
            f": {os.strerror(error.errno)}" if isinstance(error, OSError) and error.errno else ""
        )
    _logger.warning("upstream failed with %s%s", type(error).__name__, detail)
    if isinstance(error, asyncio.TimeoutError):
        return http_error(504, "The upstream endpoint was silent for too long.", "upstream_timeout")
    if isinstance(error, aiohttp.ClientConnectorError):
        return http_error(502, "The upstream endpoint cannot be reached.", "upstream_unreachable")
    return http_error(502, "The connection to the upstream endpoint broke.", "upstream_broken")


def _checked(base_url: str) -> URL:
    url = URL()
    with suppress(ValueError, TypeError):
        url = URL(base_url)
    if url.scheme not in ("http", "https") or not url.host:
        raise InvalidRequestError("upstream", "must be a URL such as http://localhost:8080/v1")
    if url.user or url.password:
        problem = "must hold no credentials; callers' keys are passed on, or a table can give one"
        raise InvalidRequestError("upstream", problem)
    return url.with_fragment(None)
