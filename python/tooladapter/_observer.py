"""Reports one call to the log and to `on_metric`. With no one listening, nothing is timed."""

import logging
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from time import perf_counter_ns
from typing import TYPE_CHECKING, Any

from ._core import Notice
from ._terminal import printable

if TYPE_CHECKING:
    from ._events import Call

LOGGER = logging.getLogger("tooladapter")
SILENT_LOGGER = logging.Logger("tooladapter.silent", logging.CRITICAL + 1)

_LOSSLESS = ("repaired", "invalid_arguments", "escaped")
# A reply can give a notice for every few bytes, and must not be able to fill the log.
_MOST_RECORDS_OF_A_KIND = 10
_LONGEST_MODEL_NAME = 200
_USABLE_ID = re.compile(r"[\w.:=/+-]{1,128}", re.ASCII)


class Stopwatch:
    """Times an operation and its steps, in nanoseconds."""

    def __init__(self) -> None:
        self._start = self._last = perf_counter_ns()
        self.steps: dict[str, int] = {}

    def lap(self, step: str) -> None:
        now = perf_counter_ns()
        self.steps[step] = now - self._last
        self._last = now

    def elapsed(self) -> int:
        return perf_counter_ns() - self._start


class Listener:
    """Hears what happens in one call, message text included."""

    def on_notice(self, notice: Notice) -> None:
        """Something was changed, dropped or refused."""

    def on_calls(self, choice: int, calls: "Sequence[Call]") -> None:
        """A choice has been read to its end, and these are the calls that were accepted."""

    def on_reask(self, reason: str, message: str) -> None:
        """The last try is to be asked for again."""


class Observer:
    """Each call has its own, which limits how much that call can log."""

    listeners: tuple[Listener, ...] = ()
    model: str | None = None
    next_reason: str | None = None
    """Why the next request to upstream is made, if it is not the caller's own."""

    def __init__(
        self,
        logger: "logging.Logger | logging.LoggerAdapter[Any]",
        on_metric: Callable[[Any], object] | None = None,
    ) -> None:
        self._logger = logger
        self._on_metric = on_metric
        self._logged: dict[str, int] = {}

    @cached_property
    def request_id(self) -> str:
        """The caller's id for the call, or else one that is made when first needed."""
        return f"req_{os.urandom(12).hex()}"

    def identify(self, model: object, request_id: object = None) -> None:
        """Takes the caller's names for the call. An id that is not a plain word is not used."""
        if self.model is None and isinstance(model, str):
            self.model = printable(model[:_LONGEST_MODEL_NAME])
        if isinstance(request_id, str) and _USABLE_ID.fullmatch(request_id):
            self.request_id = request_id

    def stopwatch(self) -> Stopwatch | None:
        if self._on_metric is not None or self._logger.isEnabledFor(logging.DEBUG):
            return Stopwatch()
        return None

    @property
    def is_listening(self) -> bool:
        has_callback = self._on_metric is not None or bool(self.listeners)
        return has_callback or self._logger.isEnabledFor(logging.INFO)

    def transformation(self, names: Sequence[str], length: int, watch: Stopwatch | None) -> None:
        fields = {"tool_count": len(names), "tool_names": tuple(names), "prompt_length": length}
        self._log(logging.INFO, "tool_transformation", fields, "described %d tools", len(names))
        self._measure("ToolTransformation", fields, watch)

    def detection(
        self,
        choice: int,
        calls: "Sequence[Call]",
        length: int,
        candidates: int,
        streaming: bool,
        watch: Stopwatch | None,
    ) -> None:
        for listener in self.listeners:
            listener.on_calls(choice, calls)
        names = [call.name for call in calls]
        fields = {
            "call_count": len(names),
            "call_names": tuple(names),
            "content_length": length,
            "candidates": candidates,
            "streaming": streaming,
        }
        self._log(logging.INFO, "call_detection", fields, "found %d calls", len(names))
        self._measure("CallDetection", fields, watch)

    def notice(self, notice: Notice, watch: Stopwatch | None = None) -> None:
        for listener in self.listeners:
            listener.on_notice(notice)
        level = logging.INFO if notice.kind in _LOSSLESS else logging.WARNING
        logged = {"kind": notice.kind, "raw_length": len(notice.raw)}
        self._log(level, "notice", logged, "%s: %s", notice.kind, notice.message)
        if self._on_metric is not None:
            fields = {"kind": notice.kind, "message": notice.message, "raw": notice.raw}
            self._emit("NoticeEvent", fields, watch.elapsed() if watch else 0, {})

    def reask(self, attempt: int, reason: str, message: str, watch: Stopwatch | None) -> None:
        for listener in self.listeners:
            listener.on_reask(reason, message)
        fields = {"attempt": attempt, "reason": reason}
        self._log(logging.INFO, "reask", fields, "asking again: %s", message)
        self._measure("Reask", {**fields, "message": message}, watch)

    def upstream_request(self, fields: Mapping[str, object], watch: Stopwatch | None) -> None:
        reason, outcome = fields["reason"], fields["outcome"]
        self._log(
            logging.INFO, "upstream_request", fields, "asked upstream (%s): %s", reason, outcome
        )
        self._measure("UpstreamRequest", fields, watch)

    def _log(
        self, level: int, event: str, fields: Mapping[str, object], message: str, *values: object
    ) -> None:
        logger: Any = self._logger
        if not logger.isEnabledFor(level):
            return
        kind = str(fields.get("kind", event))
        count = self._count(kind)
        if count > _MOST_RECORDS_OF_A_KIND + 1:
            return
        if count > _MOST_RECORDS_OF_A_KIND:
            event, fields = "log_limit", {"kind": kind}
            message, values = "%s: this call has more of these, which are not logged", (kind,)
        extra = {"event": event, **fields}
        # A `LoggerAdapter` would put its own fields in place of these.
        while isinstance(logger, logging.LoggerAdapter):
            message, added = logger.process(message, {})
            extra, logger = {**(added.get("extra") or {}), **extra}, logger.logger
        # A message can hold a name that a model or a caller chose, and must stay one line.
        values = tuple(printable(value) if isinstance(value, str) else value for value in values)
        logger.log(level, message, *values, extra=self._names() | extra)

    def _names(self) -> dict[str, Any]:
        return {"request_id": self.request_id, "model": self.model}

    def _count(self, kind: str) -> int:
        self._logged[kind] = self._logged.get(kind, 0) + 1
        return self._logged[kind]

    def _measure(self, event: str, fields: Mapping[str, object], watch: Stopwatch | None) -> None:
        if watch is not None:
            duration = watch.elapsed()
            timed = {"operation": event, "duration_ns": duration, "timings": watch.steps}
            self._log(logging.DEBUG, "timing", timed, "%s took %d ns", event, duration)
            self._emit(event, fields, duration, watch.steps)

    def _emit(
        self, event: str, fields: Mapping[str, object], duration: int, steps: Mapping[str, int]
    ) -> None:
        if self._on_metric is None:
            return
        from . import metrics  # Importing pydantic is most of what importing this package costs.

        try:
            built = getattr(metrics, event)
            call = self._names()
            self._on_metric(
                built.model_construct(**fields, **call, duration_ns=duration, timings={**steps})
            )
        except Exception:
            if self._count("on_metric") <= _MOST_RECORDS_OF_A_KIND:
                self._logger.exception("on_metric raised on a %s", event)
