"""Gathers what happens in each try of one call, and writes it as a line."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime, timezone

from .._chat.collect import Collector
from .._chat.errors import describe
from .._core import Notice
from .._errors import ToolAdapterError, UpstreamError
from .._events import Call, Failure, TooLargeError, Update, ending_of, is_output
from .._json import Json, dicts
from .._observer import LOGGER, Listener, Observer
from .._settings import SettingsTable
from .._shapes import split_content
from .file import Sink, sink_for
from .notices import NoticeList
from .redact import Redactor

FORMAT_VERSION = 1
"""It changes when a field is removed or changes its meaning, and not when one is added."""

_LONGEST_ERROR = 4000


class Try:
    """One request to upstream, and its reply."""

    def __init__(self, request: Json | None) -> None:
        self.request = request
        self.upstream_request_id: str | None = None
        self.calls: dict[int, Sequence[Call]] = {}
        self.reask: Json | None = None
        self.error: BaseException | None = None
        self.is_complete = False
        """The whole of upstream's reply is recorded."""
        self.time = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        self._started = time.perf_counter()
        self._first_output_ms: float | None = None
        self._collector = Collector()
        self._is_too_large = False

    def hear(self, updates: list[Update]) -> None:
        """Takes upstream's updates, before anything has changed them."""
        events = (event for update in updates for event in update.events)
        if self._first_output_ms is None and any(map(is_output, events)):
            self._first_output_ms = self._elapsed_ms()
        try:
            if not self._is_too_large:
                self._collector.add(updates)
        except TooLargeError:
            self._is_too_large = True
        if (ending := ending_of(updates)) is not None:
            self.error = ending.error if isinstance(ending, Failure) else None
            self.is_complete = self.error is None and not self._is_too_large

    def outcome(self) -> Json:
        response = self._collector.response()
        return {
            "choices": [self._choice(entry) for entry in response["choices"]],
            "complete": self.is_complete,
            "usage": response.get("usage"),
            "reask": self.reask,
            "timing": {"first_output_ms": self._first_output_ms, "total_ms": self._elapsed_ms()},
        }

    def _choice(self, entry: Json) -> Json:
        message = entry["message"]
        native = dicts(message.get("tool_calls")) + dicts([message.get("function_call")])
        return {
            "index": entry["index"],
            "reasoning": message.get("reasoning_content") or message.get("reasoning") or "",
            "text": split_content(message.get("content"))[0] or message.get("refusal") or "",
            "native_calls": native,
            "finish_reason": entry["finish_reason"],
            "calls": [
                {"id": call.id, "name": call.name, "arguments": call.arguments}
                for call in self.calls.get(entry["index"], ())
            ],
        }

    def _elapsed_ms(self) -> float:
        return round((time.perf_counter() - self._started) * 1000, 3)


class CallTrace(Listener):
    """A try's line is written when the next try begins or the call ends, since only then is it
    known what became of its reply."""

    def __init__(self, sink: Sink, request_id: str) -> None:
        self.request_id = request_id
        self.redactor = Redactor()
        self.latest: Try | None = None
        """The try whose line is still to be written."""
        self._sink, self._notices, self._count = sink, NoticeList(), 0

    def begin_try(self, request: Json | None) -> Try:
        """`request` is what upstream is sent, if that is known."""
        self.end()
        self._count += 1
        self.latest = Try(request and self.redactor.request(request))
        return self.latest

    def on_notice(self, notice: Notice) -> None:
        self._notices.on_notice(notice)

    def on_calls(self, choice: int, calls: Sequence[Call]) -> None:
        if self.latest is not None:
            self.latest.calls[choice] = calls

    def on_reask(self, reason: str, message: str) -> None:
        if self.latest is not None:
            self.latest.reask = {"reason": reason, "message": message}

    def end(self, error: BaseException | None = None) -> None:
        """Writes the last try's line. `error` is what the call failed with."""
        latest, self.latest = self.latest, None
        if latest is None:
            return
        notices, self._notices = self._notices.take(), NoticeList()
        try:
            self._sink(self._line(latest, notices, latest.error or error))
        except Exception as failure:  # A full disk must not cost the caller a reply.
            reason = getattr(failure, "strerror", None) or type(failure).__name__
            LOGGER.error("a line of the trace could not be written: %s", reason)

    def _line(self, latest: Try, notices: list[Json], error: BaseException | None) -> Json:
        return {
            "version": FORMAT_VERSION,
            "request_id": self.request_id,
            "try": self._count,
            "time": latest.time,
            "upstream_request_id": self.redactor.conversation(latest.upstream_request_id),
            "request": latest.request,
            **self.redactor.conversation(latest.outcome() | {"notices": notices}),
            "error": self._described(error) if isinstance(error, Exception) else None,
        }

    def _described(self, error: Exception) -> Json:
        status = getattr(error, "status_code", None)
        if status in (401, 403):  # The message may quote part of the key, which cannot be found.
            message = "the endpoint refused the key"
        elif isinstance(error, UpstreamError):
            message = error.body.decode(errors="replace") or str(describe(error))
        elif isinstance(error, ToolAdapterError):
            message = str(error)
        else:  # Another library's message may hold the URL or the headers.
            message = type(error).__name__
        message = self.redactor.secrets.hide_in_report(message)[:_LONGEST_ERROR]
        return {"status": status if isinstance(status, int) else None, "message": message}


def observer_factory(table: SettingsTable) -> Callable[[], Observer]:
    """Gives what makes each call's observer, with a trace if the options ask for one."""
    if table.options.trace is None:
        return table.new_observer
    sink = sink_for(table.options.trace)

    def new_observer() -> Observer:
        observer = table.new_observer()
        observer.listeners = (CallTrace(sink, observer.request_id),)
        return observer

    return new_observer


def trace_of(observer: Observer) -> CallTrace | None:
    """The trace of the observer's call, if that is traced."""
    for listener in observer.listeners:
        if isinstance(listener, CallTrace):
            return listener
    return None
