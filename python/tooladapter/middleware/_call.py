"""Drives one `wrap_call` generator.

The generator runs until it returns, or until a call of its opens a stream. The stream then flows to
the caller, and the generator is resumed with its outcome. Until the stream's first output it can
still be replaced, so the chunks that only introduce it are held back.
"""

from collections import deque
from collections.abc import Awaitable, Callable, Generator
from contextlib import suppress
from typing import Any

from .._json import Json, dicts
from .._runtime import Runtime
from .._streams import AsyncStream, Stage
from ._base import Middleware, Sleep, misuse
from ._collect import collector
from ._values import copied

Reply = Json | AsyncStream[Json]
Send = Callable[[Json], Awaitable[Reply]]

# No server needs this many chunks to introduce a stream, and none can make us hold more.
_MOST_HELD = 1024
_TOO_LATE = "after its stream had reached the caller; set holds_stream = True to allow that"


class WrappedCall:
    def __init__(
        self, layer: Middleware, send: Send, runtime: Runtime, split: Callable[[Json], list[Json]]
    ) -> None:
        """`split` makes chunks of a response that takes the place of a failed stream."""
        self._layer, self._send, self._runtime, self._split = layer, send, runtime, split
        self._source: AsyncStream[Json] | None = None
        self._chunks: deque[Json] = deque()
        self._response: Json | None = None
        self._has_output = self._is_closed = False

    async def reply(self, request: Json) -> Reply:
        steps: object = self._layer.wrap_call(request)
        if not isinstance(steps, Generator):
            return self._answer(steps)
        self._steps: Generator[object, Any, object] = steps
        try:
            answer = await self._resume(None)
        except BaseException:
            await self.aclose()
            raise
        return self._runtime.stream(self, Stage()) if answer is None else answer

    async def _resume(self, outcome: Json | Exception | None) -> Json | None:
        """The generator's answer, or None if it now waits on a stream."""
        while not self._is_closed:
            try:
                if isinstance(outcome, Exception):
                    step = self._steps.throw(outcome)
                else:
                    step = self._steps.send(outcome)
            except StopIteration as stop:
                if isinstance(outcome, Exception) and (self._has_output or stop.value is None):
                    raise outcome from outcome.__cause__
                return self._answer(stop.value)
            if self._has_output and isinstance(outcome, Exception):
                raise outcome
            if isinstance(step, Sleep):
                outcome = None
                await self._runtime.sleep(max(step.seconds, 0))
            elif (outcome := await self._call(step)) is None:
                break
        return None

    async def _call(self, request: object) -> Json | Exception | None:
        if not isinstance(request, dict):
            problem = f"must yield a request or a Sleep, not {type(request).__name__}"
            raise misuse(self._layer, "wrap_call", problem)
        if self._has_output:
            raise misuse(self._layer, "wrap_call", f"made another call {_TOO_LATE}")
        self._response = None
        try:
            reply = await self._send(request)
        except Exception as error:
            return error
        if isinstance(reply, dict):
            self._response = reply
            return reply
        self._source, self._collector = reply, collector(self._layer.kind)
        if self._is_closed:
            await reply.aclose()
        return None

    def _answer(self, returned: object) -> Json:
        """`returned` is a response, a list of its chunks, or None for the inner call's."""
        # A copy, since the hook may keep its own: a cache does.
        answer = copied(self._response if returned is None else returned)
        if answer and dicts(answer) == answer:
            recorded = collector(self._layer.kind)
            for chunk in answer:
                recorded.add(chunk)
            return recorded.response()
        if not isinstance(answer, dict):
            problem = f"must return a response as a dict, not {type(answer).__name__}"
            raise misuse(self._layer, "wrap_call", problem)
        return answer

    def __aiter__(self) -> "WrappedCall":
        return self

    async def __anext__(self) -> Json:
        while not (self._has_output and self._chunks):
            if self._source is None or self._is_closed:
                raise StopAsyncIteration
            try:
                chunk = await self._source.__anext__()
            except StopAsyncIteration:
                await self._end()
            except Exception as error:
                await self._replace(error)
            else:
                if self._layer._reads_response:
                    self._collector.add(chunk)
                self._chunks.append(chunk)
                if not self._has_output:
                    self._has_output = _is_output(chunk) or len(self._chunks) > _MOST_HELD
        return self._chunks.popleft()

    async def _end(self) -> None:
        self._source, self._has_output = None, True
        self._response = self._collector.response()
        answer = await self._resume(self._response)
        if answer and answer.get("choices") != self._collector.response().get("choices"):
            raise misuse(self._layer, "wrap_call", f"changed the response {_TOO_LATE}")

    async def _replace(self, error: Exception) -> None:
        self._source = None
        self._chunks.clear()
        if (answer := await self._resume(error)) is not None:
            self._chunks += self._split(answer)
            self._has_output = True

    async def aclose(self) -> None:
        self._is_closed = True
        try:
            if self._source is not None:
                await self._source.aclose()
        finally:
            # A generator that another thread is inside refuses. It is not resumed again.
            with suppress(ValueError):
                self._steps.close()


def _is_output(chunk: Json) -> bool:
    return "choices" not in chunk or any(
        entry.get("finish_reason")
        or any(value for key, value in (entry.get("delta") or {}).items() if key != "role")
        for entry in dicts(chunk["choices"])
    )
