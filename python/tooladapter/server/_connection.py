"""Closes connections whose caller has stalled, which uvicorn alone would keep for ever."""

import asyncio
from typing import Any

from uvicorn.protocols.http.auto import AutoHTTPProtocol

# How long a request that is still arriving may delay a shutdown.
_LAST_CALL_SECONDS = 2.0


class Connection(AutoHTTPProtocol):  # type: ignore[misc,valid-type]
    """Times the wait for a request's headers. The app times the body, since it can answer."""

    _timer: asyncio.TimerHandle | None = None
    _write_timer: asyncio.TimerHandle | None = None
    _is_unused = True

    def __init__(
        self, request_timeout: float | None, write_timeout: float | None, **arguments: Any
    ) -> None:
        """`write_timeout` is how long a caller may leave its answer unread."""
        super().__init__(**arguments)
        self._request_timeout, self._write_timeout = request_timeout, write_timeout

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._close_after(self.config.timeout_keep_alive)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle is not None and not self.cycle.response_complete:
            self._close_after(None)
        elif self._is_unused or self._timer is None:
            # These bytes begin a request's headers, or are of a body that has been refused.
            self._close_after(self._request_timeout)
        self._is_unused = False

    def connection_lost(self, error: Exception | None) -> None:
        self._close_after(None)
        self._stop_write_timer()
        super().connection_lost(error)

    def pause_writing(self) -> None:
        super().pause_writing()
        if self._write_timeout is not None:
            self._write_timer = self.loop.call_later(self._write_timeout, self.transport.abort)

    def resume_writing(self) -> None:
        self._stop_write_timer()
        super().resume_writing()

    def _stop_write_timer(self) -> None:
        if self._write_timer is not None:
            self._write_timer.cancel()

    def shutdown(self) -> None:
        super().shutdown()
        self.loop.call_later(_LAST_CALL_SECONDS, self._close_if_still_arriving)

    def _close_if_still_arriving(self) -> None:
        if self.cycle is not None and self.cycle.more_body and not self.cycle.response_started:
            self.transport.close()

    def _close_after(self, seconds: float | None) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = (
            None if seconds is None else self.loop.call_later(seconds, self.transport.close)
        )
