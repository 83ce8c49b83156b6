"""One call of an httpx client, from its request to its response."""

import math
import time
from collections.abc import AsyncIterator, Iterator
from datetime import timedelta
from functools import cache
from typing import Any
from urllib.parse import quote

from .._call.flow import Flow
from .._chat.door import FrontDoor
from .._http.credentials import keys_in, keys_in_url
from .._http.exchange import Exchange
from .._http.messages import Body, Headers, Incoming, Outgoing, target_of
from .._io.runtime import Blocking, Runtime, items_of, run_now
from .._io.streams import AsyncStream
from .._json import Json
from .._secrets import Secrets
from .decompress import decompressed
from .signing import sign_again


class ClientCall:
    """It is also the call's `Sender`. `http` is the module that `client` is from."""

    def __init__(
        self, http: Any, client: Any, runtime: Runtime, request: Any, send_options: Json, sdk: Any
    ) -> None:
        """`sdk` is the OpenAI client that made the request, if it is known."""
        self._sdk = sdk
        self._http, self._client, self._runtime = http, client, runtime
        self._request, self._send_options = request, send_options
        self.headers: Headers = request.headers.raw
        self._timeouts: Json = request.extensions.get("timeout") or {}
        self.timeout: float | None = self._timeouts.get("read")
        self.secrets = Secrets(sent=_keys_of(self.headers, request.url))
        self._extensions: dict[int, Json] = {}
        """For each status, what the transport said of the last reply that had it."""

    async def response(self, flow: Flow, door: type[FrontDoor], *, stream: bool) -> Any:
        self._door, started = door, time.perf_counter()
        exchange = Exchange(flow, door, self, self._runtime, self._base_url())
        status, headers, body = await exchange.answer(self._request.content)
        if isinstance(body, bytes):
            content = {"content": body}
        else:
            frames = self._runtime.stream(body.updates, encoder=body.encoder)
            content = {"stream": _stream_type(self._http, self._runtime)(frames)}
        extensions = self._extensions.get(status)
        response = self._http.Response(
            status, headers=headers, request=self._request, extensions=extensions, **content
        )
        response.elapsed = timedelta(seconds=time.perf_counter() - started)
        if not stream:
            await response.aread() if self._runtime.is_async else response.read()
        return response

    async def send(self, outgoing: Outgoing) -> Incoming:
        if outgoing.seconds_left <= 0:
            raise self._http.ReadTimeout("The call's timeout has passed.", request=self._request)
        timeouts = self._timeouts.copy()
        if outgoing.seconds_left < math.inf:
            for phase, seconds in timeouts.items():
                timeouts[phase] = min(seconds or math.inf, outgoing.seconds_left)
        request = self._built(outgoing, timeouts)
        if request is not self._request:
            await sign_again(self._request, request, self._sdk)
        # httpx would take a key in any header but `Authorization` along to another host.
        options = self._send_options | ({"follow_redirects": False} if outgoing.path else {})
        sending = self._client.send(request, stream=True, **options)
        response = await sending if self._runtime.is_async else sending
        if outgoing.is_streamed:
            timeouts.update(self._timeouts)  # The transport reads them again for the body.
        self._extensions[response.status_code] = response.extensions
        return Incoming(response.status_code, response.headers, self._body_of(response))

    def _built(self, outgoing: Outgoing, timeouts: Json) -> Any:
        original = self._request
        if outgoing.content is original.content:
            return original
        return self._http.Request(
            outgoing.method,
            self._url(outgoing),
            headers=outgoing.headers(self._door.upstream_headers(self.headers)),
            content=outgoing.content,
            extensions=original.extensions | {"timeout": timeouts},
        )

    def _base_url(self) -> str:
        url = self._request.url
        return f"{url.host}:{url.port}{self._base_path(url.path)}"

    def _base_path(self, path: str) -> str:
        ends = (end for end in self._door.paths if path.endswith(end))
        return path.removesuffix(next(ends, ""))

    def _url(self, outgoing: Outgoing) -> Any:
        url, door = self._request.url, self._door
        if door.upstream_path is None and outgoing.path is None:
            return url
        base = door.upstream_base(self._base_path(url.raw_path.decode("ascii").partition("?")[0]))
        query = door.upstream_query(url.query)
        # Azure has a chat route for each deployment, and one route for each other API.
        if base.endswith("/openai") and "api-version" in url.params:
            base += f"/deployments/{quote(str(outgoing.model), safe='')}"
        path, own = target_of(outgoing.path or str(door.upstream_path).lstrip("/"), base)
        query = b"&".join(filter(None, (own, query)))
        return url.copy_with(raw_path=path.encode() + (query and b"?" + query))

    def _body_of(self, response: Any) -> Body:
        pieces = decompressed(self._http, response, is_async=self._runtime.is_async)
        if self._runtime.is_async:
            return _AsyncBody(response, pieces)
        return Blocking(pieces, response.close)


def _keys_of(headers: Headers, url: object) -> Iterator[str]:
    """They are looked for only when a text has to be searched for them."""
    yield from keys_in(headers, b"")
    yield from keys_in_url(str(url))


class _AsyncBody:
    def __init__(self, response: Any, pieces: AsyncIterator[bytes]) -> None:
        self._response, self._pieces = response, pieces

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._pieces

    async def aclose(self) -> None:
        await self._response.aclose()


@cache
def _stream_type(http: Any, runtime: Runtime) -> type:
    """A response's body must be of a class from the client's own module."""

    class ByteStream(http.AsyncByteStream if runtime.is_async else http.SyncByteStream):  # type: ignore[misc]
        def __init__(self, frames: AsyncStream[bytes]) -> None:
            self._frames = frames

        def __aiter__(self) -> Any:
            return self._frames

        def __iter__(self) -> Any:
            return items_of(self._frames)

        async def aclose(self) -> None:
            await self._frames.aclose()

        def close(self) -> None:
            run_now(self._frames.aclose())

    return ByteStream
