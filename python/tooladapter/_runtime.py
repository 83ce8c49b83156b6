"""Lets code that does I/O be written once, as coroutines, for sync and async callers.

For a sync caller every read and sleep blocks. The coroutines then never suspend, and `run_now` runs
them with no event loop.
"""

import time
from collections.abc import AsyncIterable, Callable, Coroutine, Iterable
from typing import Any, Generic, TypeVar

from ._streams import AsyncStream, Stage, running_loop

In = TypeVar("In")
Out = TypeVar("Out")


class Runtime:
    def __init__(self, *, is_async: bool) -> None:
        self.is_async = is_async

    def stream(self, source: AsyncIterable[In], stage: Stage[In, Out]) -> AsyncStream[Out]:
        return AsyncStream(source, stage, timed=self.is_async)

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
        if self._close is not None:
            self._close()


class Unblocked(Generic[Out]):
    """A stream whose reads block, as a plain iterator again."""

    def __init__(self, stream: AsyncStream[Out]) -> None:
        self._stream = stream

    def __iter__(self) -> "Unblocked[Out]":
        return self

    def __next__(self) -> Out:
        try:
            return run_now(self._stream.__anext__())
        except StopAsyncIteration:
            raise StopIteration from None

    def close(self) -> None:
        run_now(self._stream.aclose())
