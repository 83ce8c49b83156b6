"""Watches calls, and changes nothing."""

import logging
from collections.abc import Callable, Generator
from time import perf_counter
from typing import Any

from .._json import Json
from .._observer import LOGGER
from ._base import IgnoresResponse, Kind, Middleware, Sleep, StreamTransformer
from ._checks import copied, require_function, require_kind
from ._failures import describe


class Logging(IgnoresResponse, Middleware):
    """Reports each call to hooks, or with no hooks to the `tooladapter` logger.

    `on_call(model, request)` runs first. `on_event(model, event)` gets each chunk of a stream, or
    the whole response. `on_error(model, error)` gets what the call raises. A hook gets a copy, and
    one that raises is logged and does not fail the call.
    """

    def __init__(
        self,
        on_call: Callable[[str, Json], object] | None = None,
        on_event: Callable[[str, Json], object] | None = None,
        on_error: Callable[[str, Exception], object] | None = None,
        *,
        kind: Kind = "language",
    ) -> None:
        hooks = {"on_call": on_call, "on_event": on_event, "on_error": on_error}
        for name, hook in hooks.items():
            require_function(hook, name)
        require_kind(kind, "kind")
        self.kind = kind
        self._hooks: dict[str, Any] = {k: hook for k, hook in hooks.items() if hook is not None}

    def wrap_call(self, request: Json) -> Generator[Json | Sleep, Any, Json]:
        started = perf_counter()
        self._tell("on_call", request, request)
        self._log(logging.INFO, "call_start", request, "started")
        try:
            response: Json = yield request
        except Exception as error:
            self._tell("on_error", request, error)
            self._log(logging.ERROR, "call_error", request, f"failed with {describe(error)}")
            raise
        except GeneratorExit:
            self._log(logging.INFO, "call_closed", request, "was closed before its end")
            raise
        self._log(logging.INFO, "call_end", request, f"took {perf_counter() - started:.3f} s")
        return response

    def transform_response(self, response: Json, request: Json) -> Json:
        self._tell("on_event", request, response)
        return response

    def transform_stream(self, request: Json) -> StreamTransformer | None:
        if "on_event" not in self._hooks:
            return None
        return _Tap(lambda chunk: self._tell("on_event", request, chunk))

    def _tell(self, name: str, request: Json, subject: object) -> None:
        if name in self._hooks:
            try:
                given = copied(subject) if isinstance(subject, dict) else subject
                self._hooks[name](request.get("model") or "", given)
            except Exception:
                LOGGER.exception("the %s hook of Logging raised", name)

    def _log(self, level: int, event: str, request: Json, outcome: str) -> None:
        if not self._hooks:
            model = request.get("model")
            extra = {"event": event, "model": model}
            LOGGER.log(level, "%s call to %r %s", self.kind, model, outcome, extra=extra)


class _Tap:
    def __init__(self, watch: Callable[[Json], None]) -> None:
        self._watch = watch

    def feed(self, chunk: Json) -> list[Json]:
        self._watch(chunk)
        return [chunk]

    def finish(self) -> list[Json]:
        return []
