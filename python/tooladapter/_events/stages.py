"""The three kinds of stage in a pipeline. None of them does I/O.

Each base class passes updates on unchanged, so a pipeline names only the stages that it needs.
"""

import math
from collections.abc import Awaitable, Callable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from .types import Failure, Update, ending_of

Out = TypeVar("Out")


class Decoder:
    """Turns a source's items into updates."""

    def feed(self, item: Any, /) -> list[Update]:
        updates: list[Update] = item
        return updates

    def finish(self) -> list[Update]:
        """The last updates, once the source has no more items."""
        return []


class Step:
    """Turns updates into other updates. It may end the reply early."""

    def feed(self, updates: list[Update], /) -> list[Update]:
        return updates

    def seconds_until_tick(self) -> float | None:
        """How long upstream may be silent before `feed([])` has something to do.

        None means that it never will, and a stage that gives None once always does.
        """
        return None


class Encoder(Generic[Out]):
    """Turns updates into what the caller is given."""

    is_done = False
    """The reply has ended, so its source can be closed."""
    error: Exception | None = None
    """A failure that has no encoding. It is raised once the output before it is delivered."""

    def start(self) -> list[Out]:
        """What can be sent before upstream has said anything."""
        return []

    def feed(self, updates: list[Update], /) -> list[Out]:
        if updates and updates[-1].choice is None:
            self.is_done = ending_of(updates) is not None
        return [updates]  # type: ignore[list-item]

    def seconds_until_tick(self) -> float | None:
        """As `Step.seconds_until_tick`."""
        return None


class FrameEncoder(Encoder[bytes]):
    """An encoder of SSE frames that keeps a quiet stream from being taken for a dead one.

    After `interval` seconds with nothing to send, it sends a keep-alive frame. With no `clock`, it
    never does.
    """

    most_quiet_updates = math.inf
    """This many updates with nothing to send also call for a keep-alive frame."""

    def __init__(self, clock: Callable[[], float] | None, interval: float = 1.0) -> None:
        self._clock, self._interval = clock, interval
        self._last_sent = clock() if clock else 0.0
        self._quiet_updates = 0

    def encode(self, updates: list[Update], /) -> list[bytes]:
        raise NotImplementedError

    def keep_alive(self) -> list[bytes]:
        raise NotImplementedError

    def feed(self, updates: list[Update], /) -> list[bytes]:
        frames, clock = self.encode(updates), self._clock
        if clock is None:
            return frames
        now = clock()
        if not frames:
            self._quiet_updates += len(updates)
            is_long = self._quiet_updates >= self.most_quiet_updates
            if self.is_done or not (is_long or now - self._last_sent >= self._interval):
                return frames
            frames = self.keep_alive()
        self._last_sent, self._quiet_updates = now, 0
        return frames

    def seconds_until_tick(self) -> float | None:
        return self._last_sent + self._interval - self._clock() if self._clock else None


class Pipeline(NamedTuple):
    decoder: Decoder
    step: Step
    encoder: Encoder[Any]


def untouched() -> Pipeline:
    """The pipeline that passes on a source's items, and its exception, without reading them."""
    return Pipeline(_Wrapper(), Step(), _Unwrapper())


class _Wrapper(Decoder):
    def feed(self, item: Any, /) -> list[Update]:
        return [Update(None, [], item, is_unchanged=True)]


class _Unwrapper(Encoder[Any]):
    def feed(self, updates: list[Update], /) -> list[Any]:
        if isinstance(ending := ending_of(updates), Failure):
            self.error = ending.error
        return [update.chunk for update in updates if update.is_unchanged]


class UpdateStream(Protocol):
    """A streamed reply on its way between two layers."""

    def __aiter__(self) -> "UpdateStream": ...
    def __anext__(self) -> Awaitable[list[Update]]: ...
    async def aclose(self) -> None: ...
