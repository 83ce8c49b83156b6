"""One chat call through the adapter, asked again while its reply has a fault and tries remain."""

from collections.abc import Awaitable

from .._chat.decode import decode_completion, error_in
from .._chat.encode import encode_completion
from .._chat.errors import ReportedError, describe
from .._errors import ReplyError
from .._events import Encoder, Failure, Update, UpdateStream, ending_of, failure
from .._io.runtime import Blocking, Reply, Runtime, Send
from .._json import Json
from .._observer import Stopwatch
from .._plan import Plan
from .._prompt.correction import describe_problem, with_correction
from .._prompt.request import upstream_request, upstream_request_again
from .._reply.attempts import Attempts
from .._reply.fault import Fault


class ReaskLoop:
    """Sends the tries. `Attempts` reads them, and decides whether another is needed.

    A prompt is as large as its request, and few are ever needed again. So none is kept: a re-ask
    writes it afresh, and the request itself is let go once no re-ask is possible.
    """

    def __init__(self, plan: Plan, send: Send, runtime: Runtime) -> None:
        self._plan, self._send, self._runtime = plan, send, runtime
        self._corrections: list[tuple[str, str]] = []
        """For each earlier try, what the model wrote and what it was told."""
        self._is_closed = False

    async def reply(self, watch: Stopwatch | None) -> Reply:
        """The completion, or else this object as the stream of updates."""
        first = await self._ask(upstream_request(self._plan, watch))
        self._attempts = Attempts(self._plan, streaming=not isinstance(first, dict))
        if isinstance(first, dict):
            return await self._whole(first)
        self._read(first)
        return self

    def _ask(self, request: Json) -> Awaitable[Reply]:
        self._watch = self._plan.observer.stopwatch()
        return self._send(request)

    async def _reask(self, fault: Fault) -> UpdateStream:
        """The updates of the next try. If it cannot be had, they hold its failure."""
        plan, attempts = self._plan, self._attempts
        attempts.begin_retry()
        plan.observer.reask(attempts.reasks, fault.reason, fault.message, self._watch)
        told = fault.message if fault.is_nudge else describe_problem(plan, fault.message)
        self._corrections.append((fault.text, told))
        request = upstream_request_again(plan)
        for correction in self._corrections:
            request = with_correction(plan, request, *correction)
        if request.get("n"):
            request["n"] = len(attempts.choices_to_reask)
        try:
            reply = await self._ask(request)
        except Exception as error:
            return Blocking([[failure(error)]])
        return Blocking([decode_completion(reply)]) if isinstance(reply, dict) else reply

    async def _whole(self, first: Json) -> Json:
        updates = self._attempts.feed(decode_completion(first))
        while fault := self._attempts.fault:
            updates += self._attempts.feed(await anext(await self._reask(fault)))
        # An error body in place of the first completion goes to the caller as it came.
        ending = ending_of(updates)
        if isinstance(ending, Failure) and not error_in(first):
            raise ending.error
        return encode_completion(first, updates)

    def __aiter__(self) -> "ReaskLoop":
        return self

    def __anext__(self) -> Awaitable[list[Update]]:
        if self._attempts.fault and not self._is_closed:
            return self._first_of_retry(self._attempts.fault)
        if self._attempts.is_settled and self._plan.request["messages"]:
            self._plan = self._plan.without_messages()
        return self._stream.__anext__()

    async def _first_of_retry(self, fault: Fault) -> list[Update]:
        self._read(await self._reask(fault))
        if self._is_closed:
            await self._stream.aclose()
        return await self._stream.__anext__()

    def _read(self, source: UpdateStream) -> None:
        attempts = self._attempts
        self._stream: UpdateStream
        self._stream = self._runtime.stream(source, step=attempts, encoder=_TryEncoder(attempts))

    async def aclose(self) -> None:
        self._is_closed = True
        await self._stream.aclose()


class _TryEncoder(Encoder[list[Update]]):
    """Passes on the updates of one try, and its end only if that is the reply's."""

    def __init__(self, attempts: Attempts) -> None:
        self._attempts = attempts

    def feed(self, updates: list[Update], /) -> list[list[Update]]:
        if not updates or updates[-1].choice is not None or not (ending := ending_of(updates)):
            return [updates]
        self.is_done = True
        if self._attempts.fault:
            return [updates[:-1]]
        if isinstance(ending, Failure) and isinstance(ending.error, ReplyError):
            # Middleware sees every error inside a stream as an `UpstreamError`.
            reported = ReportedError(describe(ending.error))
            reported.__cause__ = ending.error
            updates[-1] = failure(reported)
        return [updates]
