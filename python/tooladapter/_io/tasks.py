"""The asyncio tasks that streams need. This loads when first used: asyncio is slow to import."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any

# A loop holds its tasks only weakly.
_RUNNING: set["asyncio.Task[None]"] = set()


def spawn(work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
    task = asyncio.create_task(work)
    _RUNNING.add(task)
    task.add_done_callback(_RUNNING.discard)
    return task


class TaskReader:
    """Reads a source in a task of its own, so that a wait can time out while the read goes on.

    One task makes every read and closes the source. A generator's timeouts, cancel scopes and
    context variables all depend on that.
    """

    _is_reading = False
    _end: BaseException | None = None

    def __init__(self, source: AsyncIterator[Any], close: Callable[[], Awaitable[None]]) -> None:
        self._items: deque[Any] = deque()
        self._wanted, self._arrived = asyncio.Event(), asyncio.Event()
        self._task = spawn(self._run(source, close))

    async def _run(self, source: AsyncIterator[Any], close: Callable[[], Awaitable[None]]) -> None:
        try:
            while await self._wanted.wait() and self._end is None:
                self._is_reading = True
                self._items.append(await source.__anext__())
                self._is_reading = False
                self._wanted.clear()
                self._arrived.set()
                if self._end is not None:
                    break
        except (Exception, asyncio.CancelledError) as error:
            self._end = self._end or error
        finally:
            self._is_reading = False
            self._arrived.set()
            await close()

    async def arrives_within(self, seconds: float | None) -> bool:
        """Whether `take` now has an item, or the source's end, to give."""
        if not self._items and self._end is None:
            self._wanted.set()
            self._arrived.clear()
            loop = self._task.get_loop()
            timer = None if seconds is None else loop.call_later(seconds, self._arrived.set)
            try:
                await self._arrived.wait()
            finally:
                if timer is not None:
                    timer.cancel()
        return bool(self._items) or self._end is not None

    def take(self) -> Any:
        if self._end is not None and not self._items:
            raise self._end
        return self._items.popleft()

    async def aclose(self) -> None:
        self._end = StopAsyncIteration()
        self._wanted.set()
        if self._is_reading:
            self._is_reading = False
            self._task.cancel()
        if not self._task.done():
            # The source is closed even if the caller's own scope has been cancelled.
            await asyncio.shield(self._task)
