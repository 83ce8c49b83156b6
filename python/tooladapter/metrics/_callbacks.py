"""One set of series, for two libraries.

Labels come from fixed lists. No name of a tool or a model is one, since callers choose those.
"""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._extras import require
from ._events import (
    CallDetection,
    MetricEvent,
    NoticeEvent,
    Reask,
    ToolTransformation,
    UpstreamRequest,
)


class _Series(NamedTuple):
    name: str
    description: str
    labels: tuple[str, ...] = ()


_REQUESTS = _Series("requests", "Requests rewritten")
_REPLIES = _Series("replies", "Choices read", ("streaming",))
_CALLS = _Series("calls", "Tool calls delivered", ("streaming",))
_NOTICES = _Series("notices", "Notices", ("kind",))
_REASKS = _Series("reasks", "Corrective re-asks", ("reason",))
_UPSTREAM = _Series("upstream_requests", "Requests to the endpoint", ("reason", "outcome"))
_TOKENS = _Series("upstream_tokens", "Tokens that the endpoint counted", ("reason", "kind"))
_COUNTERS = (_REQUESTS, _REPLIES, _CALLS, _NOTICES, _REASKS, _UPSTREAM, _TOKENS)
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
    elif isinstance(event, UpstreamRequest):
        yield _UPSTREAM, 1, {"reason": event.reason, "outcome": event.outcome}
        for kind in ("prompt", "completion", "cached"):
            if count := getattr(event, f"{kind}_tokens"):
                yield _TOKENS, count, {"reason": event.reason, "kind": kind}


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
    """Records events with OpenTelemetry: `wrap(client, on_metric=OpenTelemetryCallback())`.

    It keeps metrics, and makes a span for each request to the endpoint, under the current span. It
    uses `meter` and `tracer`, or else those of the global providers. It needs the extra `otel`.
    """

    def __init__(self, meter: Any = None, tracer: Any = None) -> None:
        self._api = require("opentelemetry.trace", extra="otel")
        self._tracer = tracer or self._api.get_tracer("tooladapter")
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
        if isinstance(event, UpstreamRequest):
            self._add_span(event)

    def _add_span(self, event: UpstreamRequest) -> None:
        attributes = {
            "gen_ai.request.model": event.model,
            "gen_ai.usage.input_tokens": event.prompt_tokens,
            "gen_ai.usage.output_tokens": event.completion_tokens,
            "http.response.status_code": event.error_status,
            "tooladapter.request_id": event.request_id,
            "tooladapter.reason": event.reason,
            "tooladapter.outcome": event.outcome,
        }
        now = time.time_ns()
        span = self._tracer.start_span(
            "tooladapter.upstream_request",
            kind=self._api.SpanKind.CLIENT,
            attributes={name: value for name, value in attributes.items() if value is not None},
            start_time=now - event.duration_ns,
        )
        if event.outcome == "error":
            span.set_status(self._api.StatusCode.ERROR)
        span.end(now)
