"""One chat call through the adapter, asked again while its reply has a fault and tries remain."""

from .._chat.decode import decode_completion, error_in
from .._chat.encode import encode_completion
from .._chat.errors import ReportedError, describe
from .._errors import ReplyError
from .._events import Failure, Update, UpdateStream, ending_of, failure
from .._io.runtime import Blocking, Reply, Runtime, Send
from .._json import Json
from .._observer import Stopwatch
from .._plan import Plan
from .._prompt.correction import describe_problem, with_correction
from .._prompt.request import upstream_request
from .._reply.attempts import Attempts
from .._reply.choice import Fault


class ReaskLoop:
    """Sends the tries. `Attempts` reads them, and decides whether another is needed."""

    def __init__(self, plan: Plan, watch: Stopwatch | None, send: Send, runtime: Runtime) -> None:
        self._plan, self._send, self._runtime = plan, send, runtime
        self._request = upstream_request(plan, watch)
        self._is_closed = False

    async def reply(self) -> Reply:
        """The completion, or else this object as the stream of updates."""
        first = await self._ask()
        self._attempts = Attempts(self._plan, streaming=not isinstance(first, dict))
        if isinstance(first, dict):
            return await self._whole(first)
        self._stream = self._runtime.stream(first, step=self._attempts)
        return self

    async def _ask(self) -> Reply:
        self._watch = self._plan.observer.stopwatch()
        return await self._send(self._request)

    async def _reask(self, fault: Fault) -> UpdateStream:
        """The updates of the next try. If it cannot be had, they hold its failure."""
        attempts = self._attempts
        attempts.begin_retry()
        self._plan.observer.reask(attempts.reasks, fault.reason, fault.message, self._watch)
        told = fault.message if fault.is_nudge else describe_problem(self._plan, fault.message)
        self._request = with_correction(self._plan, self._request, fault.text, told)
        if self._request.get("n"):
            self._request["n"] = len(attempts.choices_to_reask)
        try:
            reply = await self._ask()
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

    async def __anext__(self) -> list[Update]:
        if self._attempts.fault and not self._is_closed:
            source = await self._reask(self._attempts.fault)
            self._stream = self._runtime.stream(source, step=self._attempts)
            if self._is_closed:
                await self._stream.aclose()
        updates: list[Update] = await self._stream.__anext__()
        if self._attempts.fault:
            return updates[:-1]
        ending = ending_of(updates)
        if isinstance(ending, Failure) and isinstance(ending.error, ReplyError):
            # Middleware sees every error inside a stream as an `UpstreamError`.
            reported = ReportedError(describe(ending.error))
            reported.__cause__ = ending.error
            updates[-1] = failure(reported)
        return updates

    async def aclose(self) -> None:
        self._is_closed = True
        await self._stream.aclose()
