"""Lets code that does I/O be written once, as coroutines, for sync and async callers.

For a sync caller every read and sleep blocks. The coroutines then never suspend, and `run_now` runs
them with no event loop.
"""

import time
import types
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine, Generator, Iterable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from .._events import Decoder, Encoder, Pipeline, Step, Update, UpdateStream
from .._json import Json
from .streams import AsyncStream, running_loop

Out = TypeVar("Out")

Reply = Json | UpdateStream
"""A whole response, or the updates of one if the request asked for a stream."""

Send = Callable[[Json], Awaitable[Reply]]
"""Makes a call. Each layer of the flow takes one of these and gives another."""


class Runtime:
    def __init__(self, *, is_async: bool) -> None:
        self.is_async = is_async

    def stream(
        self,
        source: AsyncIterable[Any],
        *,
        decoder: Decoder | None = None,
        step: Step | None = None,
        encoder: Encoder[Any] | None = None,
    ) -> AsyncStream[Any]:
        """`source` through the given stages. Without a decoder or encoder, that end has updates."""
        pipeline = Pipeline(decoder or Decoder(), step or Step(), encoder or Encoder())
        # One stream with all the stages costs less for each chunk than one inside another.
        if isinstance(source, AsyncStream) and not decoder and source.extend(*pipeline[1:]):
            return source
        return AsyncStream(source, pipeline, timed=self.is_async)

    def watched(
        self,
        source: UpdateStream,
        watcher: Callable[[list[Update]], None],
        on_close: Callable[[], None] | None = None,
    ) -> AsyncStream[Any]:
        """`source`, whose updates `watcher` is shown. Stages can still be added to it."""
        stream = self.stream(source)
        stream.watchers += (watcher,)
        stream.on_close = on_close or stream.on_close
        return stream

    async def sleep(self, seconds: float) -> None:
        if not self.is_async:
            time.sleep(seconds)
        elif running_loop():
            import asyncio

            await asyncio.sleep(seconds)
        else:
            import anyio  # Under trio, which only an HTTP client that brings anyio can be using.

            await anyio.sleep(seconds)


SYNC, ASYNC = Runtime(is_async=False), Runtime(is_async=True)


def run_now(coroutine: Coroutine[Any, Any, Out]) -> Out:
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: Out = stop.value
        return result
    coroutine.close()
    raise RuntimeError("a synchronous call tried to wait on an event loop")


class Blocking(Generic[Out]):
    """An iterable as an async one whose reads block."""

    def __init__(self, items: Iterable[Out], close: Callable[[], object] | None = None) -> None:
        self._iterator = iter(items)
        self._close = close or getattr(items, "close", None)

    def __aiter__(self) -> "Blocking[Out]":
        return self

    async def __anext__(self) -> Out:
        try:
            return next(self._iterator)
        except StopIteration:
            raise StopAsyncIteration from None

    async def aclose(self) -> None:
        # A generator that another thread is inside refuses, and that thread closes it later.
        with suppress(ValueError):
            if self._close is not None:
                self._close()


@types.coroutine
def items_of(stream: AsyncStream[Any] | UpdateStream) -> Generator[Any, None, None]:
    """The items of a stream whose reads block. No read suspends, so nothing else is yielded.

    `run_now` would do, but it raises an exception to carry out each item.
    """
    with suppress(StopAsyncIteration):
        while True:
            yield (yield from stream.__anext__())  # type: ignore[misc]


class Unblocked(Generic[Out]):
    """A stream whose reads block, as a plain iterator again."""

    def __init__(self, stream: "AsyncStream[Out] | UpdateStream") -> None:
        self._stream, self._items = stream, iter(items_of(stream))

    def __iter__(self) -> "Unblocked[Out]":
        return self

    def __next__(self) -> Out:
        item: Out = next(self._items)
        return item

    def close(self) -> None:
        run_now(self._stream.aclose())

    def __enter__(self) -> "Unblocked[Out]":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
