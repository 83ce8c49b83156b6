"""One caller's request: read within limits, answered, and given up if the caller leaves."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from .._chat.door import FrontDoor
from .._chat.errors import http_error
from .._errors import UpstreamError
from .._http.messages import Answer
from ._body import BodyLimits, read_body
from ._writer import AnswerWriter, explained

Handler = Callable[[Request, bytes], Awaitable[Answer]]
"""Answers a request, given its body."""

# How long a caller has to take the error that says that the proxy is stopping.
_FAREWELL_SECONDS = 1.0


class OpenRequests:
    """The tasks of the requests in progress."""

    def __init__(self) -> None:
        self.tasks: set[asyncio.Task[object]] = set()

    def cancel(self) -> None:
        for task in self.tasks:
            task.cancel()

    async def wait_for_farewells(self) -> None:
        """A server cancels what is left when it stops, but does not wait for it to end."""
        if self.tasks:
            await asyncio.wait(self.tasks, timeout=2 * _FAREWELL_SECONDS)


class Relay:
    """The ASGI app for one route."""

    def __init__(
        self, handler: Handler, door: type[FrontDoor], limits: BodyLimits, requests: OpenRequests
    ) -> None:
        """`door` gives the shape of the route's errors."""
        self._handler, self._door, self._limits, self._requests = handler, door, limits, requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        writer, task = AnswerWriter(send, self._door), asyncio.current_task()
        assert task is not None
        self._requests.tasks.add(task)
        try:
            await self._serve(Request(scope, receive), writer)
        except asyncio.CancelledError:
            error = http_error(503, "The proxy is shutting down.", "shutting_down")
            with suppress(OSError, asyncio.TimeoutError):
                await asyncio.wait_for(writer.fail(error), _FAREWELL_SECONDS)
            raise
        finally:
            self._requests.tasks.discard(task)

    async def _serve(self, request: Request, writer: AnswerWriter) -> None:
        with suppress(ClientDisconnect):
            try:
                body = await read_body(request, self._limits)
            except UpstreamError as error:
                await writer.fail(error)
            else:
                responding = self._respond(request, body, writer)
                del body  # It may be large, and a stream may last long.
                await _unless_disconnected(responding, request.receive)

    async def _respond(self, request: Request, body: bytes, writer: AnswerWriter) -> None:
        try:
            answer = await self._handler(request, body)
        except Exception as error:
            await writer.fail(explained(error))
        else:
            del body
            await writer.write(answer)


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
