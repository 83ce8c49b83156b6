"""Closing, cancelling or abandoning a stream closes its source."""

import asyncio
import contextvars
import gc
import threading

import anyio
import pytest
from chatting import LISBON, Source, Stalling, ask, chunks, completion, drained, run, sse
from openai.types.chat import ChatCompletion

from tooladapter import Adapter, InvalidRequestError

OPENING = chunks(["It", " is"])[:-1]
TIMED = Adapter(policy="collect_then_stop", collect_window=600)


@pytest.fixture(params=["chunks", "timed", "sse", "no tools"])
def kind(request):
    """Some items, and a function that transforms a source of them."""
    if request.param == "sse":
        return sse(OPENING)[:-1], lambda source: Adapter().transform_sse(source, ask())
    adapter = TIMED if request.param == "timed" else Adapter()
    asked = ask(tools=None) if request.param == "no tools" else ask()
    return OPENING, lambda source: adapter.transform_stream(source, asked)


@pytest.mark.parametrize("reads", [0, 1])
def test_leaving_the_context_or_dropping_the_stream(kind, reads):
    items, transform = kind
    with transform(source := Source(items)) as stream:
        assert [next(stream) for _ in range(reads)] == items[:reads]
    assert source.is_closed
    assert list(stream) == []

    stream = transform(source := Source(items))
    assert [next(stream) for _ in range(reads)] == items[:reads]
    del stream
    gc.collect(0)
    assert source.is_closed


def test_close_from_another_thread_while_a_generator_is_being_read(kind):
    items, transform = kind
    inside, resume, cleaned, out = threading.Event(), threading.Event(), threading.Event(), []

    def source():
        try:
            inside.set()
            resume.wait(60)
            yield from items
        finally:
            cleaned.set()

    stream = transform(source())
    reader = threading.Thread(target=out.extend, args=[stream])
    reader.start()
    assert inside.wait(60)
    stream.close()
    resume.set()
    reader.join(60)
    assert cleaned.is_set()
    assert out == []


@pytest.mark.parametrize("reads", [0, 1])
def test_leaving_the_async_context_or_dropping_the_stream(kind, reads):
    items, transform = kind

    async def main():
        async with transform(source := Stalling(items)) as stream:
            assert [await anext(stream) for _ in range(reads)] == items[:reads]
        assert source.closed.is_set()
        assert await drained(stream) == []

        stream = transform(source := Stalling(items))
        assert [await anext(stream) for _ in range(reads)] == items[:reads]
        del stream
        await source.closed.wait()

    run(main())


def test_closing_an_async_stream_from_its_own_task_or_another_thread(kind):
    items, transform = kind

    async def main():
        for close in (lambda it: it.close(), lambda it: asyncio.to_thread(it.close)):
            stream = transform(source := Stalling(items))
            await anext(stream)
            await close(stream)
            await source.closed.wait()
            assert await drained(stream) == []

    run(main())


def test_cancelling_the_reader(kind):
    items, transform = kind

    async def main():
        before = asyncio.all_tasks()
        reader = asyncio.create_task(drained(transform(source := Stalling(items))))
        await source.stalled.wait()
        reader.cancel()
        with pytest.raises(asyncio.CancelledError):
            await reader
        assert source.closed.is_set()
        assert asyncio.all_tasks() == before

    run(main())


def test_cancelling_an_anyio_scope(kind):
    items, transform = kind

    async def main():
        async with anyio.create_task_group() as group:
            group.start_soon(drained, transform(source := Stalling(items)))
            await source.stalled.wait()
            group.cancel_scope.cancel()
        await source.closed.wait()

    run(main())


@pytest.mark.parametrize("reads", [1, None])
def test_a_generator_is_read_and_closed_in_one_task(kind, reads):
    (items, transform), variable, tasks = kind, contextvars.ContextVar("span"), []

    async def source():
        token = variable.set(1)
        try:
            with anyio.CancelScope():
                for item in items:
                    tasks.append(asyncio.current_task())
                    yield item
        finally:
            variable.reset(token)
            tasks.append(asyncio.current_task())

    async def main():
        async with transform(source()) as stream:
            await (anext(stream) if reads else drained(stream))

    run(main())
    assert tasks == [tasks[0]] * ((reads or len(items)) + 1)


def test_an_async_sources_exception_reaches_the_caller(kind):
    items, transform = kind

    async def source():
        yield items[0]
        raise ConnectionError("lost")

    with pytest.raises(ConnectionError, match="lost"):
        run(drained(transform(source())))


@pytest.mark.parametrize("whole", [completion(LISBON), ChatCompletion(**completion(LISBON)), None])
def test_a_whole_reply_is_not_a_stream(whole):
    with pytest.raises(InvalidRequestError, match="chunks"):
        Adapter().transform_stream(whole, ask())
