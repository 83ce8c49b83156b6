"""Drives a pipeline from an iterator or an async iterator."""

from collections import deque
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .._errors import InvalidRequestError
from .._events import Encoder, Pipeline, Step, Update, failure

if TYPE_CHECKING:
    import asyncio

    from .tasks import TaskReader

Out = TypeVar("Out")


class _Driver(Generic[Out]):
    def __init__(self, source: object, iterator: Any, pipeline: Pipeline) -> None:
        self._source, self._iterator = source, iterator
        self._decoder, self._step, self._encoder = pipeline
        self._ready: deque[Out] = deque(self._encoder.start())
        self._is_over = False
        """Nothing more will be read from the source."""
        self._is_closed = False
        """The caller wants nothing more."""

    def _last_updates(self, error: Exception) -> list[Update]:
        """The updates for what the source or the decoder raised, which may be only the end."""
        self._is_over = True
        if self._is_closed:
            return []
        is_end = isinstance(error, (StopIteration, StopAsyncIteration))
        return self._decoder.finish() if is_end else [failure(error)]

    def _outcome(self, end: type[Exception]) -> Exception:
        error, self._encoder.error = self._encoder.error, None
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

    def __init__(self, source: Iterable[Any], pipeline: Pipeline) -> None:
        super().__init__(source, iter(source), pipeline)

    def __iter__(self) -> "Stream[Out]":
        return self

    def __next__(self) -> Out:
        encoder, ready = self._encoder, self._ready
        while not ready:
            if self._is_over:
                raise self._outcome(StopIteration)
            try:
                try:
                    updates = self._decoder.feed(next(self._iterator))
                except Exception as error:
                    updates = self._last_updates(error)
                out: list[Out] = encoder.feed(self._step.feed(updates))
            except BaseException:
                self.close()
                raise
            if encoder.is_done or self._is_over:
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
    """The background reader, which is started by the first read if a stage needs a timeout."""
    watchers: tuple[Callable[[list[Update]], None], ...] = ()
    """Each is shown the decoded updates, before any step has changed them."""
    on_close: Callable[[], None] | None = None

    def __init__(self, source: AsyncIterable[Any], pipeline: Pipeline, timed: bool = True) -> None:
        """`timed=False` is for a source whose reads block, and which has no event loop."""
        super().__init__(source, aiter(source), pipeline)
        self._is_timed = timed
        self._has_ticks = timed and self._seconds_until_tick() is not None
        self._loop = running_loop() if timed else None

    def extend(self, step: Step, encoder: Encoder[Any]) -> bool:
        """Adds stages to an unread stream that only decodes. The result is whether it was one."""
        if type(self._step) is not Step or type(self._encoder) is not Encoder:
            return False
        self._step, self._encoder = step, encoder
        self._ready.extend(encoder.start())
        self._has_ticks = self._is_timed and self._seconds_until_tick() is not None
        return True

    def __aiter__(self) -> "AsyncStream[Out]":
        return self

    async def __anext__(self) -> Out:
        encoder, ready = self._encoder, self._ready
        while not ready:
            if self._is_over:
                raise self._outcome(StopAsyncIteration)
            try:
                reader = self._has_ticks and (self._reader or self._start_reader())
                if reader and not await reader.arrives_within(self._seconds_until_tick()):
                    updates = []
                else:
                    try:
                        item = reader.take() if reader else await self._iterator.__anext__()
                        updates = self._decoder.feed(item)
                    except Exception as error:
                        updates = self._last_updates(error)
                for watcher in self.watchers:
                    watcher(updates)
                out: list[Out] = encoder.feed(self._step.feed(updates))
            except BaseException:
                await self.aclose()
                raise
            if encoder.is_done or self._is_over:
                self._is_over = True
                await self._close_source()
            elif len(out) == 1:
                return out[0]
            if not self._is_closed:
                ready.extend(out)
        return ready.popleft()

    def _seconds_until_tick(self) -> float | None:
        first, second = self._step.seconds_until_tick(), self._encoder.seconds_until_tick()
        return second if first is None else first if second is None else min(first, second)

    def _start_reader(self) -> "TaskReader | None":
        self._loop = running_loop()
        if self._loop is not None:
            from .tasks import TaskReader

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
        if self.on_close is not None:
            self.on_close()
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
        from .tasks import spawn

        spawn(self.aclose())


class EitherStream(Generic[Out]):
    """A stream over a source that is both kinds of iterable. Its first use decides which it is."""

    def __init__(self, source: Any, pipeline: Pipeline) -> None:
        self._source, self._pipeline = source, pipeline
        self._stream: Any = None

    def _as(self, kind: type[Any]) -> Any:
        self._stream = self._stream or kind(self._source, self._pipeline)
        if not isinstance(self._stream, kind):
            raise TypeError("a stream cannot be used both synchronously and asynchronously")
        return self._stream

    def __iter__(self) -> Any:
        return self._as(Stream)

    def __next__(self) -> Any:
        return next(self._as(Stream))

    def __enter__(self) -> Any:
        return self._as(Stream)

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __aiter__(self) -> Any:
        return self._as(AsyncStream)

    def __anext__(self) -> Any:
        return anext(self._as(AsyncStream))

    async def __aenter__(self) -> Any:
        return self._as(AsyncStream)

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def close(self) -> Any:
        """As `Stream.close` or `AsyncStream.close`. An unused stream is closed as a sync one."""
        return (self._stream or self._as(Stream)).close()

    async def aclose(self) -> None:
        """Stop the stream."""
        await self._as(AsyncStream).aclose()


async def _close_each(closers: list[Callable[[], object]]) -> None:
    for close in closers:
        # An async generator that another task is inside refuses, like a generator.
        with suppress(RuntimeError):
            if isinstance(closing := close(), Awaitable):
                await closing


def running_loop() -> "asyncio.AbstractEventLoop | None":
    import asyncio  # Slow to import, and of no use to most callers.

    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def drive(source: Any, pipeline: Pipeline, field: str) -> Stream[Any] | AsyncStream[Any]:
    """A stream of the same kind as a caller's `source`, which `field` names in an error."""
    # A pydantic model iterates over its fields, so it is no source of chunks.
    is_one_piece = isinstance(source, (str, bytes, dict)) or hasattr(type(source), "model_dump")
    is_sync = isinstance(source, Iterable) and not is_one_piece
    if isinstance(source, AsyncIterable):
        kind: Any = EitherStream if is_sync else AsyncStream
        stream: AsyncStream[Any] = kind(source, pipeline)
        return stream
    if not is_sync:
        raise InvalidRequestError(field, "must be an iterable or an async iterable of pieces")
    return Stream(source, pipeline)
