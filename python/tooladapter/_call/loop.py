"""Sends the tries of one chat call, for as long as `Tries` asks for another."""

from collections.abc import Awaitable

from .._chat.decode import decode_completion, error_in
from .._chat.encode import encode_completion
from .._events import Failure, Update, UpdateStream, ending_of, failure
from .._io.deadline import Deadline
from .._io.runtime import Blocking, Reply, Runtime, Send
from .._json import Json
from .tries import Tries


class Loop:
    """One call, and for a streamed call also its stream of updates.

    It is a class because a stream can be closed from another thread, which a running generator
    refuses.
    """

    def __init__(self, tries: Tries, send: Send, runtime: Runtime, deadline: Deadline) -> None:
        self._tries, self._send, self._runtime, self._deadline = tries, send, runtime, deadline
        self._stream: UpdateStream
        self._is_closed = False

    async def reply(self) -> Reply:
        """The completion, or this object once a stream has opened. Until then errors are raised."""
        updates: list[Update] = []
        completions: list[Json] = []
        while self._tries.has_next:
            reply = await self._send_next()
            if isinstance(reply, Exception):
                completions.append({})
                updates += self._tries.feed([failure(reply)])
            elif isinstance(reply, dict):
                completions.append(reply)
                updates += self._tries.feed(decode_completion(reply))
            else:
                self._stream = self._runtime.stream(reply, step=self._tries)
                return self
        return self._completion(completions, updates)

    async def _send_next(self) -> Reply | Exception:
        try:
            return await self._send(self._tries.begin_next())
        except Exception as error:
            return error

    def _completion(self, completions: list[Json], updates: list[Update]) -> Json:
        """`completions` has what each try brought, which is empty if it raised."""
        first, delivered = (completions[at] for at in self._tries.first_and_delivered)
        if isinstance(ending := ending_of(updates), Failure):
            if first is delivered and error_in(first):
                return first  # An error in place of the completion goes to the caller as it came.
            raise ending.error
        if not self._tries.reads_reply:
            return first
        if delivered is not first:
            first = first | delivered | {"choices": first["choices"]}
        return encode_completion(first, updates)

    def __aiter__(self) -> "Loop":
        return self

    def __anext__(self) -> Awaitable[list[Update]]:
        if self._tries.has_next and not self._is_closed:
            return self._open_next()
        return self._stream.__anext__()

    async def _open_next(self) -> list[Update]:
        await self._stream.aclose()
        # A timeout bounds a stream's silences, and not its length.
        if self._tries.has_reached_caller:
            self._deadline.restart()
        reply = await self._send_next()
        assert not isinstance(reply, dict), "every sender answers a streamed request with a stream"
        source = Blocking([[failure(reply)]]) if isinstance(reply, Exception) else reply
        self._stream = self._runtime.stream(source, step=self._tries)
        if self._is_closed:
            await self._stream.aclose()
        updates: list[Update] = await self._stream.__anext__()
        return updates

    async def aclose(self) -> None:
        self._is_closed = True
        await self._stream.aclose()
