"""Reads a request's body, within limits on its size and on the time that it takes."""

import asyncio
import io
import time
from typing import NamedTuple

from starlette.requests import Request

from .._chat.errors import http_error

# Each time that this many bytes arrive, the caller regains a second.
_LEAST_BYTES_A_SECOND = 1024


class BodyLimits(NamedTuple):
    max_bytes: int
    timeout: float | None
    """The seconds for which a body may stall, or fall behind the least rate."""


async def read_body(request: Request, limits: BodyLimits) -> bytes:
    """Raises `UpstreamError` with the answer to a body that is refused."""
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise http_error(415, "The request body must not be compressed.")
    declared = request.headers.get("content-length", "")
    _check_size(int(declared) if declared.isdecimal() else 0, limits)
    body, pieces, seconds_left = io.BytesIO(), request.stream(), limits.timeout
    while True:
        started = time.monotonic()
        try:
            piece = await asyncio.wait_for(anext(pieces, b""), seconds_left)
        except asyncio.TimeoutError:
            message = "The request body did not arrive in time."
            raise http_error(408, message, "request_timeout") from None
        if not piece:
            return body.getvalue()
        _check_size(body.tell() + len(piece), limits)
        body.write(piece)
        if seconds_left is not None and limits.timeout is not None:
            seconds_left += len(piece) / _LEAST_BYTES_A_SECOND - (time.monotonic() - started)
            seconds_left = min(seconds_left, limits.timeout)


def _check_size(size: int, limits: BodyLimits) -> None:
    if size > limits.max_bytes:
        message = f"The request body is over the limit of {limits.max_bytes} bytes."
        raise http_error(413, message, "request_too_large")
