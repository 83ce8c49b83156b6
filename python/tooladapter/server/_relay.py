"""One caller's request: read within a limit, answered, and given up if the caller leaves."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from .._chat.door import FrontDoor
from .._chat.errors import DESCRIBED, http_error
from .._errors import UpstreamError
from .._events import Failure, Update, ending_of, failure
from .._transport.http import Answer, StreamedBody, error_answer, overlaid
from ._headers import for_caller

Handler = Callable[[Request, bytes], Awaitable[Answer]]
"""Answers a request, given its body."""

# The second tells nginx not to buffer.
_STREAM_HEADERS = [(b"cache-control", b"no-cache"), (b"x-accel-buffering", b"no")]
# The adapter's `clock` may stand still, which must not make a busy loop.
_SHORTEST_SLEEP = 0.01

_logger = logging.getLogger("tooladapter.server")


class Relay:
    """The ASGI app for one route."""

    def __init__(self, handler: Handler, door: type[FrontDoor], max_body_bytes: int) -> None:
        """`door` gives the shape of the route's errors."""
        self._handler, self._door, self._max_body_bytes = handler, door, max_body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with suppress(ClientDisconnect):
            try:
                body = await self._read(request)
            except UpstreamError as error:
                await _send_answer(error_answer(self._door.encode_error(error)), send)
            else:
                await _unless_disconnected(self._respond(request, body, send), receive)

    async def _read(self, request: Request) -> bytes:
        if request.headers.get("content-encoding", "identity").lower() != "identity":
            raise http_error(415, "The request body must not be compressed.")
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
            raise http_error(413, message, "request_too_large")

    async def _respond(self, request: Request, body: bytes, send: Send) -> None:
        try:
            answer = await self._handler(request, body)
        except Exception as error:
            answer = error_answer(self._door.encode_error(_explained(error)))
        await _send_answer(answer, send)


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


async def _send_answer(answer: Answer, send: Send) -> None:
    status, headers, body = answer.status, for_caller(answer.headers), answer.body
    start = {"type": "http.response.start", "status": status}
    if isinstance(body, bytes):
        await send(start | {"headers": [*headers, (b"content-length", b"%d" % len(body))]})
        await send({"type": "http.response.body", "body": body})
        return
    try:
        await send(start | {"headers": overlaid(headers, _STREAM_HEADERS)})
        await _pump(body, send)
    finally:
        await body.updates.aclose()
    await send({"type": "http.response.body", "body": b""})


async def _pump(body: StreamedBody, send: Send) -> None:
    """Writes a stream out, with the keep-alive frames that its encoder asks for.

    A stream that is only iterated must time every read, which takes a timer and two task switches
    for each token. The proxy can write at any moment, so one task that sleeps beside it will do.
    """
    encoder = body.encoder
    # The lock is fair, so frames go out in the order made even when a slow caller holds them up.
    in_turn = asyncio.Lock()

    async def write(frames: list[bytes]) -> None:
        if frames:
            message = {"type": "http.response.body", "body": b"".join(frames), "more_body": True}
            async with in_turn:
                await send(message)

    async def keep_time() -> None:
        with suppress(OSError):  # The caller has left, which the relay hears of too.
            while (seconds := encoder.seconds_until_tick()) is not None:
                await asyncio.sleep(max(seconds, _SHORTEST_SLEEP))
                await write(encoder.feed([]))

    await write(encoder.start())
    timer = asyncio.ensure_future(keep_time())
    try:
        while not encoder.is_done:
            await write(encoder.feed(await _next_updates(body)))
    finally:
        timer.cancel()


async def _next_updates(body: StreamedBody) -> list[Update]:
    """It is too late for a status, so every failure becomes one that an error event can report."""
    try:
        updates = await body.updates.__anext__()
    except Exception as error:
        updates = [failure(error)]
    ending = ending_of(updates)
    if isinstance(ending, Failure) and not isinstance(ending.error, DESCRIBED):
        updates[-1] = failure(_explained(ending.error))
    return updates


def _explained(error: Exception) -> UpstreamError:
    if isinstance(error, UpstreamError):
        return error
    _logger.error("a request failed", exc_info=error)
    return http_error(500, f"The proxy failed with {type(error).__name__}.")
