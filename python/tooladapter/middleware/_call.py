"""Drives one `wrap_call` generator.

The generator runs until it returns, or until a call of its opens a stream. The stream then flows to
the caller, and the generator is resumed with its outcome. Until the stream's first output it can
still be replaced, so the updates that only introduce it are held back.
"""

from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any

from .._chat.collect import new_collector
from .._chat.decode import ChunkDecoder
from .._events import (
    Comment,
    Failure,
    Update,
    UpdateStream,
    ending_of,
    failure,
    is_output,
)
from .._io.runtime import Reply, Runtime, Send
from .._json import Json, dicts
from ._base import IgnoresResponse, Middleware, Sleep
from ._checks import copied, misuse

# No server needs this many chunks to introduce a stream, and none can make us hold more.
_MOST_HELD = 1024
_TOO_LATE = "after its stream had reached the caller; set holds_stream = True to allow that"


class WrappedCall:
    def __init__(
        self,
        layer: Middleware,
        send: Send,
        runtime: Runtime,
        replay: Callable[[Json], list[Update]],
    ) -> None:
        """`replay` streams a response that takes the place of a failed stream."""
        self._layer, self._send, self._runtime, self._replay = layer, send, runtime, replay
        self._source: UpdateStream | None = None
        self._held: list[Update] = []
        self._ending: Update | None = None
        self._response: Json | None = None
        self._has_output = self._is_closed = False

    async def reply(self, request: Json) -> Reply:
        """The hook's response, or else this object as the stream of updates."""
        steps: object = self._layer.wrap_call(request)
        if not isinstance(steps, Generator):
            return self._answer(steps)
        self._steps: Generator[object, Any, object] = steps
        try:
            answer = await self._resume(None)
        except BaseException:
            await self.aclose()
            raise
        return self if answer is None else answer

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
        self._source, self._collector = reply, new_collector(self._layer.kind)
        if self._is_closed:
            await reply.aclose()
        return None

    def _answer(self, returned: object) -> Json:
        """`returned` is a response, a list of its chunks, or None for the inner call's."""
        # A copy, since the hook may keep its own: a cache does.
        answer = copied(self._response if returned is None else returned)
        if answer and dicts(answer) == answer:
            collector, decoder = new_collector(self._layer.kind), ChunkDecoder()
            for chunk in answer:
                collector.add(decoder.feed(chunk))
            return collector.response()
        if not isinstance(answer, dict):
            problem = f"must return a response as a dict, not {type(answer).__name__}"
            raise misuse(self._layer, "wrap_call", problem)
        return answer

    def __aiter__(self) -> "WrappedCall":
        return self

    async def __anext__(self) -> list[Update]:
        if self._source is None or self._is_closed:
            raise StopAsyncIteration
        if self._ending is not None:
            await self._source.aclose()
            ending, self._ending, self._source = self._ending, None, None
            return await self._conclude(ending)
        try:
            updates = await self._source.__anext__()
        except StopAsyncIteration:
            raise
        except Exception as error:
            updates = [failure(error)]
        if ending_of(updates):
            # The generator is resumed only once the layers outside have had all that came before.
            *updates, self._ending = updates
        if not isinstance(self._layer, IgnoresResponse):
            self._collector.add(updates)
        return updates if self._has_output else self._hold(updates)

    def _hold(self, updates: list[Update]) -> list[Update]:
        """The updates that may go on, while the stream can still be replaced."""
        if any(map(self._is_output, updates)) or len(self._held) > _MOST_HELD:
            self._has_output, held, self._held = True, self._held, []
            return held + updates
        self._held += [update for update in updates if not _is_comment(update)]
        return list(filter(_is_comment, updates))

    def _is_output(self, update: Update) -> bool:
        if self._layer.kind != "language":
            return not _is_comment(update)
        return any(map(is_output, update.events))

    async def _conclude(self, update: Update) -> list[Update]:
        """Resumes the generator with the stream's outcome, and gives the stream's last updates."""
        held, self._held = self._held, []
        if isinstance(ending := ending_of([update]), Failure):
            try:
                answer = await self._resume(ending.error)
            except Exception as error:
                return [update if error is ending.error else failure(error)]
            return [] if answer is None else self._replay(answer)
        self._has_output, self._response = True, self._collector.response()
        answer = await self._resume(self._response)
        if answer and answer.get("choices") != self._collector.response().get("choices"):
            raise misuse(self._layer, "wrap_call", f"changed the response {_TOO_LATE}")
        return [*held, update]

    async def aclose(self) -> None:
        self._is_closed = True
        try:
            if self._source is not None:
                await self._source.aclose()
        finally:
            # A generator that another thread is inside refuses. It is not resumed again.
            with suppress(ValueError):
                self._steps.close()


def _is_comment(update: Update) -> bool:
    return Comment in map(type, update.events)
