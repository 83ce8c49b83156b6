"""The caller's timeout, shared among all the requests and waits of one call."""

import math
import time


class Deadline:
    """The time at which a caller who is sent nothing gives up."""

    def __init__(self, timeout: float | None = None) -> None:
        self._timeout = math.inf if timeout is None else timeout
        self._end = math.inf

    def restart(self) -> None:
        self._end = time.monotonic() + self._timeout

    def seconds_left(self) -> float:
        return self._end - time.monotonic()
