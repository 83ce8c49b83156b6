"""One set of series, for two libraries.

Labels come from fixed lists. A tool's name is never one, since callers and models choose those.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .._extras import require
from ._events import CallDetection, MetricEvent, NoticeEvent, Reask, ToolTransformation


class _Series(NamedTuple):
    name: str
    description: str
    labels: tuple[str, ...] = ()


_REQUESTS = _Series("requests", "Requests rewritten")
_REPLIES = _Series("replies", "Choices read", ("streaming",))
_CALLS = _Series("calls", "Tool calls delivered", ("streaming",))
_NOTICES = _Series("notices", "Notices", ("kind",))
_REASKS = _Series("reasks", "Corrective re-asks", ("reason",))
_COUNTERS = (_REQUESTS, _REPLIES, _CALLS, _NOTICES, _REASKS)
_DURATION = _Series("duration", "Time to rewrite a request or read a reply", ("operation",))
# Rewriting takes microseconds, and a stream may last minutes.
_BUCKETS = (1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0)


def _samples(event: MetricEvent) -> Iterator[tuple[_Series, float, dict[str, str]]]:
    seconds = event.duration_ns / 1e9
    if isinstance(event, ToolTransformation):
        yield _REQUESTS, 1, {}
        yield _DURATION, seconds, {"operation": "request"}
    elif isinstance(event, CallDetection):
        labels = {"streaming": str(event.streaming).lower()}
        yield _REPLIES, 1, labels
        yield _CALLS, event.call_count, labels
        yield _DURATION, seconds, {"operation": "stream" if event.streaming else "response"}
    elif isinstance(event, NoticeEvent):
        yield _NOTICES, 1, {"kind": event.kind}
    elif isinstance(event, Reask):
        yield _REASKS, 1, {"reason": event.reason}


class PrometheusCallback:
    """Counts events as Prometheus series: `wrap(client, on_metric=PrometheusCallback())`.

    It uses `registry`, or else the default one. A registry can have only one of these, so share it
    among your adapters. It needs the extra `prometheus`.
    """

    def __init__(self, registry: Any = None) -> None:
        prometheus = require("prometheus_client", extra="prometheus")
        common = {"namespace": "tooladapter", "registry": registry or prometheus.REGISTRY}
        self._metrics = {series: prometheus.Counter(*series, **common) for series in _COUNTERS}
        self._metrics[_DURATION] = prometheus.Histogram(
            *_DURATION, unit="seconds", buckets=_BUCKETS, **common
        )

    def __call__(self, event: MetricEvent) -> None:
        for series, value, labels in _samples(event):
            metric = self._metrics[series].labels(**labels) if labels else self._metrics[series]
            (metric.observe if series is _DURATION else metric.inc)(value)


class OpenTelemetryCallback:
    """Records events as OpenTelemetry metrics: `wrap(client, on_metric=OpenTelemetryCallback())`.

    It uses `meter`, or else a meter of the global provider. It needs the extra `otel`.
    """

    def __init__(self, meter: Any = None) -> None:
        meter = meter or require("opentelemetry.metrics", extra="otel").get_meter("tooladapter")
        self._record = {
            series: meter.create_counter(f"tooladapter.{series.name}", "1", series.description).add
            for series in _COUNTERS
        }
        self._record[_DURATION] = meter.create_histogram(
            f"tooladapter.{_DURATION.name}",
            "s",
            _DURATION.description,
            explicit_bucket_boundaries_advisory=_BUCKETS,
        ).record

    def __call__(self, event: MetricEvent) -> None:
        for series, value, labels in _samples(event):
            self._record[series](value, labels)
