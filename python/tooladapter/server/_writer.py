"""Writes the answer to one request, whole or streamed, and any error that cuts it short."""

import asyncio
import logging
from collections.abc import Awaitable
from contextlib import suppress
from http import HTTPStatus

from starlette.types import Send

from .._chat.door import FrontDoor
from .._chat.errors import DESCRIBED, http_error
from .._errors import UpstreamError
from .._events import Failure, FrameEncoder, Update, ending_of, failure
from .._http.messages import Answer, Headers, StreamedBody, error_answer, overlaid
from ._headers import for_caller

# The second tells nginx not to buffer.
_STREAM_HEADERS = [(b"cache-control", b"no-cache"), (b"x-accel-buffering", b"no")]
# The adapter's `clock` may stand still, which must not make a busy loop.
_SHORTEST_SLEEP = 0.01
_SLOW_CALLER_SLEEP = 1.0
_MOST_JOINED_BYTES = 1 << 20

_logger = logging.getLogger("tooladapter.server")


class AnswerWriter:
    def __init__(self, send: Send, door: type[FrontDoor]) -> None:
        """`door` gives the shape of errors."""
        self._send, self._door = send, door
        self._has_begun = False
        self._encoder: FrameEncoder | None = None
        # Frames must go out in the order made, even if a slow caller holds them up. So no
        # keep-alive frame is made during a write, and a write waits for one that is being sent.
        self._is_writing = False
        self._keeping_alive: asyncio.Event | None = None

    async def write(self, answer: Answer) -> None:
        status, headers, body = answer.status, for_caller(answer.headers), answer.body
        if isinstance(body, bytes):
            if status == HTTPStatus.REQUEST_TIMEOUT:
                headers.append((b"connection", b"close"))
            await self._begin(status, [*headers, (b"content-length", b"%d" % len(body))])
            await self._end(body)
            return
        try:
            await self._begin(status, overlaid(headers, _STREAM_HEADERS))
            self._encoder = body.encoder
            await self._pump(body)
        finally:
            await body.updates.aclose()
        await self._end(b"")

    async def fail(self, error: UpstreamError) -> None:
        """Answers with `error`, or ends the open stream with it."""
        if not self._has_begun:
            await self.write(error_answer(self._door.encode_error(error)))
        elif self._encoder is not None and not self._encoder.is_done:
            for frame in self._encoder.feed([failure(error)]):
                await self._send_piece(frame)
            await self._end(b"")

    async def _begin(self, status: int, headers: Headers) -> None:
        await self._send({"type": "http.response.start", "status": status, "headers": headers})
        self._has_begun = True

    def _send_piece(self, body: bytes) -> Awaitable[None]:
        return self._send({"type": "http.response.body", "body": body, "more_body": True})

    async def _end(self, body: bytes) -> None:
        await self._send({"type": "http.response.body", "body": body})

    async def _pump(self, body: StreamedBody) -> None:
        """Writes a stream out, with the keep-alive frames that its encoder asks for.

        A stream that is only iterated must time every read, which takes a timer and two task
        switches for each token. The proxy can write at any moment, so one task that sleeps beside
        it will do.
        """
        encoder, frames = body.encoder, body.encoder.start()
        timer = asyncio.ensure_future(self._keep_alive(encoder))
        try:
            while True:
                self._is_writing = True
                if self._keeping_alive:
                    await self._keeping_alive.wait()
                for frame in frames if len(frames) < 2 else _joined(frames):
                    await self._send_piece(frame)
                self._is_writing = False
                if encoder.is_done:
                    return
                try:
                    updates = await body.updates.__anext__()
                except Exception as error:
                    updates = [failure(error)]
                if updates and updates[-1].choice is None:
                    _explain_failure(updates)
                frames = encoder.feed(updates)
        finally:
            timer.cancel()

    async def _keep_alive(self, encoder: FrameEncoder) -> None:
        with suppress(OSError):  # The caller has left, which the relay hears of too.
            while (seconds := encoder.seconds_until_tick()) is not None:
                await asyncio.sleep(max(seconds, _SHORTEST_SLEEP))
                if self._is_writing:
                    await asyncio.sleep(_SLOW_CALLER_SLEEP)
                elif frames := encoder.feed([]):
                    self._keeping_alive = sent = asyncio.Event()
                    try:
                        await self._send_piece(b"".join(frames))
                    finally:
                        self._keeping_alive = None
                        sent.set()


def _joined(frames: list[bytes]) -> list[bytes]:
    """Frames are joined to save writes, but large ones are not worth the copies."""
    return [b"".join(frames)] if sum(map(len, frames)) <= _MOST_JOINED_BYTES else frames


def _explain_failure(updates: list[Update]) -> None:
    """It is too late for a status, so every failure becomes one that an error event can report."""
    ending = ending_of(updates)
    if isinstance(ending, Failure) and not isinstance(ending.error, DESCRIBED):
        updates[-1] = failure(explained(ending.error))


def explained(error: Exception) -> UpstreamError:
    """The answer to give for an exception. One that was not foreseen is logged."""
    if isinstance(error, UpstreamError):
        return error
    _logger.error("a request failed", exc_info=error)
    return http_error(500, f"The proxy failed with {type(error).__name__}.")
