"""The proxy's Prometheus series: the adapter's, and those of its HTTP requests."""

import os
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import prometheus_client as prometheus
from prometheus_client import multiprocess
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..metrics import MetricEvent, PrometheusCallback

SHARED_DIRECTORY = "PROMETHEUS_MULTIPROC_DIR"
"""The variable that names where worker processes keep their counts, for any of them to add up."""

_BUCKETS = (0.01, 0.05, 0.25, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0)
_CALLER_LEFT = 499  # As nginx logs it.


class Metrics:
    def __init__(self) -> None:
        self._registry = prometheus.CollectorRegistry()
        self._record = PrometheusCallback(self._registry)
        common: dict[str, Any] = {"namespace": "tooladapter_http", "registry": self._registry}
        self._requests = prometheus.Counter(
            "requests", "Requests ended", ("route", "status"), **common
        )
        self._open = prometheus.Gauge(
            "open_requests", "Requests in progress", multiprocess_mode="livesum", **common
        )
        self._duration = prometheus.Histogram(
            "duration_seconds", "Time to a reply's end", ("route",), buckets=_BUCKETS, **common
        )

    def on_metric(self, also: Callable[[Any], object] | None) -> Callable[[MetricEvent], None]:
        def record(event: MetricEvent) -> None:
            self._record(event)
            if also is not None:
                also(event)

        return record

    def measured(self, route: str, app: ASGIApp) -> ASGIApp:
        return _App(partial(self._measure, route, app))

    async def _measure(
        self, route: str, app: ASGIApp, scope: Scope, receive: Receive, send: Send
    ) -> None:
        started, status = time.perf_counter(), _CALLER_LEFT

        def noting_status(message: Message) -> Any:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        self._open.inc()
        try:
            await app(scope, receive, noting_status)
        finally:
            self._requests.labels(route, status).inc()
            self._duration.labels(route).observe(time.perf_counter() - started)
            self._open.dec()

    def scrape(self, request: Request) -> Response:
        registry = self._registry
        if directory := os.environ.get(SHARED_DIRECTORY):
            _forget_dead_workers(directory)
            registry = prometheus.CollectorRegistry()
            multiprocess.MultiProcessCollector(registry, directory)  # type: ignore[no-untyped-call]
        text = prometheus.generate_latest(registry)
        return Response(text, media_type=prometheus.CONTENT_TYPE_LATEST)


class _App:
    """Starlette routes to an object as an ASGI app, but to a function as a request's handler."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        return self._app(scope, receive, send)


def _forget_dead_workers(directory: str) -> None:
    """A worker that was killed would otherwise have its requests open for ever."""
    for file in Path(directory).glob("gauge_livesum_*.db") if os.name == "posix" else ():
        try:
            os.kill(int(file.stem.rpartition("_")[2]), 0)
        except ProcessLookupError:
            file.unlink(missing_ok=True)
        except (PermissionError, ValueError):
            pass  # Another user's process, or a worker that is not named by its pid.
