"""One chat call through the adapter, asked again while its reply has a fault and tries remain."""

from collections.abc import AsyncIterable, Awaitable, Callable

from .._chat.choice import Fault
from .._chat.chunks import ChunkRewriter
from .._chat.reply import add_usage
from .._chat.sse import SseStage
from .._chat.whole import rewrite_completion
from .._errors import UpstreamError
from .._json import Json
from .._observer import Stopwatch
from .._plan import Plan
from .._prompt.correction import with_correction
from .._prompt.request import upstream_request
from .._runtime import Runtime
from .._sse import frame
from .errors import describe

Reply = Json | AsyncIterable[bytes]
"""A JSON body, or SSE if the request asked for a stream."""

Send = Callable[[Json], Awaitable[Reply]]


class Asking:
    def __init__(self, plan: Plan, watch: Stopwatch | None, send: Send, runtime: Runtime) -> None:
        self._plan, self._send, self._runtime = plan, send, runtime
        self._request = upstream_request(plan, watch)
        self._reasks = 0
        self._usage: Json | None = None

    async def reply(self) -> Reply:
        while isinstance(reply := await self._ask(), dict):
            completion, fault = rewrite_completion(self._plan, reply)
            if self._usage:
                completion = completion | {"usage": add_usage(reply.get("usage"), self._usage)}
            if fault and self._may_reask:
                self._correct(fault, completion.get("usage"))
            elif fault and (error := fault.error):
                raise error
            else:
                return completion
        self._read(reply)
        return self

    @property
    def _may_reask(self) -> bool:
        return self._reasks < self._plan.options.max_reasks

    def _ask(self) -> Awaitable[Reply]:
        self._watch = self._plan.settings.observer.stopwatch()
        return self._send(self._request)

    def _correct(self, fault: Fault, usage: Json | None) -> None:
        self._reasks += 1
        self._usage = usage or self._usage
        self._plan.settings.observer.reask(self._reasks, fault.reason, fault.message, self._watch)
        self._request = with_correction(self._plan, self._request, fault.text, fault.message)

    def _read(self, source: AsyncIterable[bytes]) -> None:
        self._attempt = _Attempt(ChunkRewriter(self._plan, self._usage), self._may_reask)
        self._stream = self._runtime.stream(source, self._attempt)

    def __aiter__(self) -> "Asking":
        return self

    def __anext__(self) -> Awaitable[bytes]:
        return self._stream.__anext__() if self._attempt.is_direct else self._first()

    async def _first(self) -> bytes:
        """The first output, from whichever try is the last."""
        while True:
            try:
                return await self._stream.__anext__()
            except StopAsyncIteration:
                fault, self._attempt.set_aside = self._attempt.set_aside, None
                if fault is None:
                    raise
            self._correct(fault, self._attempt.rewriter.usage)
            try:
                reply = await self._ask()
            except UpstreamError as error:
                return frame(describe(error))
            assert not isinstance(reply, dict), "a request for a stream is answered with one"
            self._read(reply)

    async def aclose(self) -> None:
        self._attempt.set_aside = None
        await self._stream.aclose()


class _Attempt(SseStage):
    """Holds a stream back for as long as it might still be set aside."""

    set_aside: Fault | None = None

    def __init__(self, rewriter: ChunkRewriter, may_reask: bool) -> None:
        super().__init__(rewriter)
        self._may_reask = may_reask
        self._held: list[bytes] | None = [] if may_reask or rewriter.plan.requires_call else None
        self._held_bytes = 0
        self.is_direct = self._held is None

    def _release(self, frames: list[bytes]) -> list[bytes]:
        rewriter = self.rewriter
        if self._held is not None:
            self._held += frames
            self._held_bytes += sum(map(len, frames))
            ended_well = self.is_done and self.error is None and not rewriter.has_failed
            if ended_well and (fault := rewriter.fault):
                if self._may_reask:
                    self.set_aside = fault
                    return []
                if fault.error:
                    self._held.clear()
            elif not (self.is_done or self._is_settled()):
                return []
            frames, self._held = self._held, None
            self.is_direct = True
        if error := rewriter.error:
            self.is_done = True
            return [*frames, frame(describe(error))]
        return frames

    def _is_settled(self) -> bool:
        rewriter = self.rewriter
        choices = rewriter.choices.values()
        if self._held_bytes > rewriter.plan.settings.most_held:
            return True
        if any(choice.reader.is_suspect for choice in choices):
            return False
        if rewriter.plan.requires_call:
            called = sum(choice.has_spoken and choice.reader.has_calls for choice in choices)
            return called >= rewriter.expected_choices
        return any(choice.has_spoken for choice in choices)
