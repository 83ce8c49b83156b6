"""Reports each request to upstream, with its reason and its tokens, so a call can be costed."""

from typing import Any

from .._chat.decode import error_in
from .._chat.errors import ReportedError
from .._chat.refusals import status_of
from .._events import PROSE, Failure, Update, Usage, ending_of
from .._io.runtime import Reply, Runtime, Send
from .._json import Json
from .._observer import Observer


def metered(send: Send, observer: Observer, runtime: Runtime) -> Send:
    """`send`, which asks upstream, with an event for each use of it."""
    own_reason = "first"

    async def measured(request: Json) -> Reply:
        nonlocal own_reason
        reason, observer.next_reason = observer.next_reason, None
        if reason is None:
            reason, own_reason = own_reason, "retry"
        meter = RequestMeter(observer, reason)
        try:
            reply = await send(request)
        except BaseException as error:
            meter.end(error)
            raise
        if not isinstance(reply, dict):
            return runtime.watched(reply, meter.hear, meter.close)
        meter.usage, report = reply.get("usage"), error_in(reply)
        meter.end(ReportedError(report) if report else None)
        return reply

    return measured


class RequestMeter:
    """Times one request, and reports it once."""

    def __init__(self, observer: Observer, reason: str) -> None:
        self._observer, self._reason, self._watch = observer, reason, observer.stopwatch()
        self.usage: object = None
        self._has_ended = False

    def hear(self, updates: list[Update]) -> None:
        for update in updates:
            if update.has_only(PROSE):
                continue
            if isinstance(last := update.events[-1], Usage):
                self.usage = last.counts
            elif ending := ending_of([update]):
                self.end(ending.error if isinstance(ending, Failure) else None)

    def end(self, error: BaseException | None = None) -> None:
        """An exception that is no error, such as a cancellation, only closes the request."""
        if isinstance(error, Exception):
            self._report("error", status_of(error))
        else:
            self._report("ok" if error is None else "closed", None)

    def close(self) -> None:
        self._report("closed", None)

    def _report(self, outcome: str, status: int | None) -> None:
        if self._has_ended:
            return
        self._has_ended = True
        fields = {
            "reason": self._reason,
            "outcome": outcome,
            "error_status": status,
            "prompt_tokens": _count(self.usage, "prompt_tokens"),
            "completion_tokens": _count(self.usage, "completion_tokens"),
            "cached_tokens": _count(self.usage, "prompt_tokens_details", "cached_tokens"),
        }
        self._observer.upstream_request(fields, self._watch)


def _count(value: Any, *path: str) -> int | None:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if type(value) is int and 0 <= value < 1 << 53 else None
