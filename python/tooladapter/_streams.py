"""Drives a stage, which does no I/O, from an iterator or an async iterator."""

import inspect
from collections import deque
from collections.abc import AsyncIterable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._errors import InvalidRequestError

if TYPE_CHECKING:
    import asyncio

    from ._tasks import TaskReader

In = TypeVar("In")
Out = TypeVar("Out")


class Stage(Generic[In, Out]):
    """Turns a stream's items into others. The base class passes them on."""

    is_done = False
    """The stream is over, and its source can be closed."""
    error: Exception | None = None
    """To be raised once what came before it has been delivered."""

    def feed(self, item: In, /) -> list[Out]:
        return [item]  # type: ignore[list-item]

    def finish(self) -> list[Out]:
        """The source has ended."""
        return []

    def fail(self, error: Exception) -> list[Out]:
        """The source has raised."""
        self.error = error
        return []

    def patience(self) -> float | None:
        """How many seconds of silence call for a `tick`. Only an async stream can keep time."""
        return None

    def tick(self) -> list[Out]:
        return []


class _Driver(Generic[Out]):
    def __init__(self, source: object, iterator: Any, stage: Stage[Any, Out]) -> None:
        self._source, self._iterator, self._stage = source, iterator, stage
        self._ready: deque[Out] = deque()
        self._is_over = False
        self._is_closed = False

    def _end(self, error: Exception | None) -> list[Out]:
        self._is_over = True
        if self._is_closed:
            return []
        out = self._stage.finish() if error is None else self._stage.fail(error)
        self._stage.is_done = True
        return out

    def _outcome(self, end: type[Exception]) -> Exception:
        error, self._stage.error = self._stage.error, None
        return end() if error is None or self._is_closed else error

    def _abandon(self) -> None:
        self._is_over = self._is_closed = True
        self._ready.clear()

    def _closers(self, *names: str) -> list[Callable[[], object]]:
        """The source's first, since that is what can interrupt a read."""
        both = [self._source] if self._iterator is self._source else [self._source, self._iterator]
        methods = ([getattr(it, name) for name in names if hasattr(it, name)] for it in both)
        return [found[0] for found in methods if found]


class Stream(_Driver[Out]):
    """An iterator and a context manager. Closing it closes its source."""

    def __init__(self, source: Iterable[In], stage: Stage[In, Out]) -> None:
        super().__init__(source, iter(source), stage)

    def __iter__(self) -> "Stream[Out]":
        return self

    def __next__(self) -> Out:
        stage, ready = self._stage, self._ready
        while not ready:
            if self._is_over:
                raise self._outcome(StopIteration)
            try:
                try:
                    item = next(self._iterator)
                except Exception as error:
                    out = self._end(None if isinstance(error, StopIteration) else error)
                else:
                    out = stage.feed(item)
            except BaseException:
                self.close()
                raise
            if stage.is_done or self._is_over:
                self._is_over = True
                self._close_source()
            elif len(out) == 1:
                return out[0]
            if not self._is_closed:
                ready.extend(out)
        return ready.popleft()

    def close(self) -> None:
        """Stop the stream. This is safe from another thread."""
        self._abandon()
        self._close_source()

    def _close_source(self) -> None:
        for close in self._closers("close"):
            # A generator that another thread is inside refuses, and that thread closes it later.
            with suppress(ValueError):
                close()

    def __enter__(self) -> "Stream[Out]":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        if not getattr(self, "_is_over", True):
            self.close()


class AsyncStream(_Driver[Out]):
    """An async iterator and context manager. Closing or cancelling it closes its source."""

    _reader: "TaskReader | None" = None
    """Does the reading from the first time that the stage will not wait for ever."""

    def __init__(
        self, source: AsyncIterable[In], stage: Stage[In, Out], timed: bool = True
    ) -> None:
        """`timed=False` is for a source whose reads block, and which has no event loop."""
        super().__init__(source, aiter(source), stage)
        self._is_timed = timed
        self._loop = running_loop() if timed else None

    def __aiter__(self) -> "AsyncStream[Out]":
        return self

    async def __anext__(self) -> Out:
        stage, ready = self._stage, self._ready
        while not ready:
            if self._is_over:
                raise self._outcome(StopAsyncIteration)
            try:
                patience = stage.patience() if self._is_timed else None
                reader = self._reader or (None if patience is None else self._start_reader())
                if reader and not await reader.arrives_within(patience):
                    out = stage.tick()
                else:
                    try:
                        item = reader.take() if reader else await self._iterator.__anext__()
                    except Exception as error:
                        out = self._end(None if isinstance(error, StopAsyncIteration) else error)
                    else:
                        out = stage.feed(item)
            except BaseException:
                await self.aclose()
                raise
            if stage.is_done or self._is_over:
                self._is_over = True
                await self._close_source()
            elif len(out) == 1:
                return out[0]
            if not self._is_closed:
                ready.extend(out)
        return ready.popleft()

    def hand_over_timing(self) -> Stage[Any, Out]:
        """Stop keeping time. Whoever takes the stage calls its `tick`, until it is done."""
        self._is_timed = False
        return self._stage

    def _start_reader(self) -> "TaskReader | None":
        self._loop = running_loop()
        if self._loop is not None:
            from ._tasks import TaskReader

            close = partial(_close_each, self._closers("aclose", "close"))
            self._reader = TaskReader(self._iterator, close)
        return self._reader

    async def aclose(self) -> None:
        """Stop the stream."""
        self._abandon()
        await self._close_source()

    def close(self) -> Any:
        """As `aclose`. From another thread it takes effect with nothing to await."""
        loop = self._loop
        if loop is None or not loop.is_running() or running_loop() is loop:
            return self.aclose()
        loop.call_soon_threadsafe(self._close_later)
        return None

    async def _close_source(self) -> None:
        if self._reader is not None:
            await self._reader.aclose()
        else:
            await _close_each(self._closers("aclose", "close"))

    async def __aenter__(self) -> "AsyncStream[Out]":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def __del__(self) -> None:
        if getattr(self, "_is_over", True):
            return
        if not self._is_timed:
            with suppress(StopIteration):
                self.aclose().send(None)
        elif self._loop is not None and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._close_later)

    def _close_later(self) -> None:
        from ._tasks import spawn

        spawn(self.aclose())


async def _close_each(closers: list[Callable[[], object]]) -> None:
    for close in closers:
        # An async generator that another task is inside refuses, like a generator.
        with suppress(RuntimeError):
            if inspect.isawaitable(closing := close()):
                await closing


def running_loop() -> "asyncio.AbstractEventLoop | None":
    import asyncio  # Slow to import, and of no use to most callers.

    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def drive(source: object, stage: Stage[Any, Out], field: str) -> Stream[Out] | AsyncStream[Out]:
    if isinstance(source, AsyncIterable):
        return AsyncStream(source, stage)
    is_one_piece = isinstance(source, (str, bytes, dict)) or hasattr(source, "model_dump")
    if is_one_piece or not isinstance(source, Iterable):
        raise InvalidRequestError(field, "must be an iterable or an async iterable of pieces")
    return Stream(source, stage)
