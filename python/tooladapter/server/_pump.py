"""Writes a stream out, with the beats that its stage asks for.

A stream that is only iterated must time every read, which takes a timer and two task switches for
each token. The proxy can write at any moment, so one task that sleeps beside the stream will do.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from .._streams import AsyncStream


async def pump(
    stream: AsyncStream[bytes], write: Callable[[bytes], Awaitable[None]]
) -> Exception | None:
    """Returns what the stream raised, if anything, and raises what `write` raises."""
    stage = stream.hand_over_timing()
    # The lock is fair, so pieces go out in the order made even when a slow caller holds them up.
    in_turn = asyncio.Lock()

    async def beat() -> None:
        with suppress(OSError):  # The caller has left, which the relay hears of too.
            while not stage.is_done and (seconds := stage.patience()) is not None:
                if seconds > 0:
                    await asyncio.sleep(seconds)
                else:
                    piece = b"".join(stage.tick())
                    async with in_turn:
                        await write(piece)

    beating = asyncio.ensure_future(beat())
    try:
        while True:
            try:
                piece = await anext(stream)
            except Exception as error:
                return None if isinstance(error, StopAsyncIteration) else error
            async with in_turn:
                await write(piece)
    finally:
        beating.cancel()
