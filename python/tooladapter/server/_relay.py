"""One caller's request: read within a limit, answered, and given up if the caller leaves."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import cast

import httpx
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from .._errors import UpstreamError
from .._sse import frame
from .._streams import AsyncStream
from .._transport.errors import describe, failure
from ._headers import for_caller
from ._pump import pump

Answer = Callable[[Request, bytes], Awaitable[httpx.Response]]
"""Takes a request and its body. The response is either read already, or SSE."""

# The second tells nginx not to buffer.
_STREAM_HEADERS = {"cache-control": "no-cache", "x-accel-buffering": "no"}

_logger = logging.getLogger("tooladapter.server")


class Relay:
    """The ASGI app for one route."""

    def __init__(self, answer: Answer, max_body_bytes: int) -> None:
        self._answer, self._max_body_bytes = answer, max_body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with suppress(ClientDisconnect):
            try:
                body = await self._read(request)
            except UpstreamError as error:
                await _send_whole(_as_response(error), send)
            else:
                await _unless_disconnected(self._respond(request, body, send), receive)

    async def _read(self, request: Request) -> bytes:
        if request.headers.get("content-encoding", "identity").lower() != "identity":
            raise failure(415, "The request body must not be compressed.")
        declared = request.headers.get("content-length", "")
        self._check_size(int(declared) if declared.isdecimal() else 0)
        body = bytearray()
        async for piece in request.stream():
            body += piece
            self._check_size(len(body))
        return bytes(body)

    def _check_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            message = f"The request body is over the limit of {self._max_body_bytes} bytes."
            raise failure(413, message, "request_too_large")

    async def _respond(self, request: Request, body: bytes, send: Send) -> None:
        try:
            response = await self._answer(request, body)
        except Exception as error:
            response = _as_response(_explained(error))
        await (_send_whole if response.is_closed else _send_stream)(response, send)


async def _unless_disconnected(work: Awaitable[None], receive: Receive) -> None:
    """A failed write would not do: there is none while upstream is still working on its reply."""

    async def disconnect() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    working, watching = tasks = asyncio.ensure_future(work), asyncio.ensure_future(disconnect())
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        working.cancel()
        watching.cancel()
        await asyncio.wait(tasks)
    if not working.cancelled():
        with suppress(OSError):  # How some servers report a disconnect.
            working.result()


async def _send_whole(response: httpx.Response, send: Send) -> None:
    length = (b"content-length", b"%d" % len(response.content))
    headers = [*for_caller(response.headers.raw), length]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})


async def _send_stream(response: httpx.Response, send: Send) -> None:
    response.headers.update(_STREAM_HEADERS)
    status, headers = response.status_code, for_caller(response.headers.raw)
    stream = cast(AsyncStream[bytes], aiter(cast(httpx.AsyncByteStream, response.stream)))

    def write(piece: bytes) -> Awaitable[None]:
        return send({"type": "http.response.body", "body": piece, "more_body": True})

    async with stream:
        await send({"type": "http.response.start", "status": status, "headers": headers})
        if error := await pump(stream, write):  # It is too late for a status.
            await write(frame(describe(_explained(error))))
    await send({"type": "http.response.body", "body": b""})


def _explained(error: Exception) -> UpstreamError:
    if isinstance(error, UpstreamError):
        return error
    _logger.error("a request failed", exc_info=error)
    return failure(500, f"The proxy failed with {type(error).__name__}.")


def _as_response(error: UpstreamError) -> httpx.Response:
    return httpx.Response(error.status_code, headers=error.headers, content=error.body)
