"""The places where a trace watches a call: next to upstream, and next to the caller."""

from .._chat.decode import decode_completion
from .._events import Failure, Step, Update, UpdateStream, ending_of
from .._io.runtime import Reply, Runtime, Send
from .._json import Json
from .call import CallTrace


def traced_tries(trace: CallTrace, send: Send, runtime: Runtime) -> Send:
    """`send`, which asks upstream, with each use of it recorded as a try."""

    async def recorded(request: Json) -> Reply:
        this_try = trace.begin_try(request)
        try:
            reply = await send(request)
        except Exception as error:
            this_try.error = error
            raise
        if not isinstance(reply, dict):
            return runtime.watched(reply, this_try.hear)
        this_try.hear(decode_completion(reply))
        return reply

    return recorded


def traced_call(trace: CallTrace, send: Send) -> Send:
    """`send`, which makes the whole call, with the last line written however the call ends."""

    async def recorded(request: Json) -> Reply:
        try:
            reply = await send(request)
        except BaseException as error:
            trace.end(error)
            raise
        if not isinstance(reply, dict):
            return _TracedStream(trace, reply)
        trace.end()
        return reply

    return recorded


class _TracedStream:
    def __init__(self, trace: CallTrace, stream: UpdateStream) -> None:
        self._trace, self._stream = trace, stream

    def __aiter__(self) -> "_TracedStream":
        return self

    async def __anext__(self) -> list[Update]:
        try:
            updates = await self._stream.__anext__()
        except StopAsyncIteration:
            raise
        except Exception as error:
            self._trace.end(error)
            raise
        _end_if_ended(self._trace, updates)
        return updates

    async def aclose(self) -> None:
        self._trace.end()
        await self._stream.aclose()


class TracedStep(Step):
    """The step that reads a reply which the caller fetched, recorded as a try with no request."""

    def __init__(self, trace: CallTrace, reader: Step) -> None:
        self._trace, self._reader, self._try = trace, reader, trace.begin_try(None)

    def feed(self, updates: list[Update], /) -> list[Update]:
        self._try.hear(updates)
        updates = self._reader.feed(updates)
        _end_if_ended(self._trace, updates)
        return updates

    def seconds_until_tick(self) -> float | None:
        return self._reader.seconds_until_tick()

    def __del__(self) -> None:
        self._trace.end()  # A step is not told that its stream was closed early.


def _end_if_ended(trace: CallTrace, updates: list[Update]) -> None:
    if (ending := ending_of(updates)) is not None:
        trace.end(ending.error if isinstance(ending, Failure) else None)
