"""Keeps a quiet stream from being taken for a dead one, by proxies or by the client."""

from collections.abc import Callable

from .._streams import Stage

COMMENT = b": keep-alive\n\n"
_SECONDS = 1.0
# Lines that come in and bring nothing out count as well, so this does not rest on the clock alone.
_LINES = 128


class KeepAlive(Stage[bytes, bytes]):
    """Adds a beat wherever `stage` has been quiet for a while."""

    def __init__(
        self,
        stage: Stage[bytes, bytes],
        clock: Callable[[], float],
        beat: Callable[[], list[bytes]] = lambda: [COMMENT],
    ) -> None:
        self._stage, self._clock, self._beat = stage, clock, beat
        self._quiet_since: float | None = None
        self._quiet_lines = 0

    def feed(self, data: bytes) -> list[bytes]:
        out = self._stage.feed(data)
        if out and not self._stage.is_done:
            self._quiet_since = None
            return out
        return self._after(out, bytes(data).count(b"\n"))

    def finish(self) -> list[bytes]:
        return self._mirror(self._stage.finish())

    def fail(self, error: Exception) -> list[bytes]:
        return self._mirror(self._stage.fail(error))

    def patience(self) -> float | None:
        own, inner = self._quiet_start() + _SECONDS - self._clock(), self._stage.patience()
        return own if inner is None else min(own, inner)

    def tick(self) -> list[bytes]:
        return self._after(self._stage.tick(), 0)

    def _quiet_start(self) -> float:
        if self._quiet_since is None:
            self._quiet_since, self._quiet_lines = self._clock(), 0
        return self._quiet_since

    def _mirror(self, out: list[bytes]) -> list[bytes]:
        self.is_done, self.error = self._stage.is_done, self._stage.error
        return out

    def _after(self, out: list[bytes], lines: int) -> list[bytes]:
        if not out and not self._stage.is_done:
            since = self._quiet_start()
            self._quiet_lines += lines
            if self._clock() - since < _SECONDS and self._quiet_lines < _LINES:
                return out
            out = self._beat()
        self._quiet_since = None
        return self._mirror(out)
