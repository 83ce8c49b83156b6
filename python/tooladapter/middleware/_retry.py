"""Tries a failed call again."""

import math
import random
import sys
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from datetime import timezone
from email.utils import parsedate_to_datetime
from typing import Any

from .._chat.refusals import is_lasting, status_of
from .._errors import UpstreamError
from .._json import Json
from .._observer import LOGGER
from ._base import IgnoresResponse, Kind, Middleware, Sleep
from ._checks import require, require_function, require_kind
from ._failures import describe, headers_of


class Retry(IgnoresResponse, Middleware):
    """Repeats a failed request up to `max_retries` times, unless its output has reached the caller.

    It retries connection errors, timeouts and the statuses 408, 429 and 5xx, or else whatever
    `should_retry(error)` accepts. The wait starts at `initial_delay` seconds and doubles up to
    `max_delay`, with up to a quarter taken off at random. A `Retry-After` header sets the wait
    instead, and one that asks for more than `max_delay` ends the retries. By default an answer
    with `x-should-retry: false` is not retried, nor is a refusal of tools or roles.

    The SDK does not retry a status that this has given up on. It does retry a lost connection,
    unless it has `max_retries=0`.
    """

    def __init__(
        self,
        max_retries: int = 3,
        should_retry: Callable[[Exception], bool] | None = None,
        *,
        initial_delay: float = 0.5,
        max_delay: float = 60,
        kind: Kind = "language",
    ) -> None:
        require(type(max_retries) is int and max_retries >= 0, "max_retries", "0 or a larger int")
        require_function(should_retry, "should_retry")
        for option, seconds in (("initial_delay", initial_delay), ("max_delay", max_delay)):
            is_valid = isinstance(seconds, (int, float)) and 0 <= seconds < math.inf
            require(is_valid, option, "a number of seconds, 0 or more")
        require_kind(kind, "kind")
        self.kind = kind
        self._max_retries, self._should_retry = max_retries, should_retry or _is_transient
        self._initial_delay, self._max_delay = initial_delay, max_delay

    def wrap_call(self, request: Json) -> Generator[Json | Sleep, Any, Json]:
        backoff = min(self._initial_delay, self._max_delay)
        for _ in range(self._max_retries):
            try:
                return (yield from super().wrap_call(request))
            except Exception as error:
                asked = _retry_after(headers_of(error))
                if not self._should_retry(error) or (asked or 0) > self._max_delay:
                    raise
                yield Sleep(backoff * random.uniform(0.75, 1) if asked is None else asked)
                LOGGER.info("retrying after %s", describe(error), extra={"event": "retry"})
            backoff = min(backoff * 2, self._max_delay)
        try:
            return (yield from super().wrap_call(request))
        except UpstreamError as error:
            if self._max_retries and self._should_retry(error):
                # The SDK's own retries would multiply these.
                error.headers = headers_of(error) | {"x-should-retry": "false"}
            raise


def _is_transient(error: Exception) -> bool:
    if (status := status_of(error)) is None:
        return isinstance(error, _connection_errors())
    is_forbidden = headers_of(error).get("x-should-retry") == "false" or is_lasting(error)
    return not is_forbidden and (status in (408, 429) or status >= 500)


def _connection_errors() -> tuple[type, ...]:
    """A library that has not been imported cannot have raised."""
    in_httpx = ("NetworkError", "TimeoutException", "RemoteProtocolError", "ProxyError")
    names = {"httpx": in_httpx, "httpx2": in_httpx, "openai": ("APIConnectionError",)}
    loaded = [getattr(sys.modules[m], name) for m in names if m in sys.modules for name in names[m]]
    return ConnectionError, TimeoutError, *loaded


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        date = parsedate_to_datetime(headers["retry-after"])
        return max(date.replace(tzinfo=date.tzinfo or timezone.utc).timestamp() - time.time(), 0)
    return None
