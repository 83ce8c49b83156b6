"""The events that `on_metric` is given, and ready callbacks for Prometheus and OpenTelemetry."""

from ._callbacks import OpenTelemetryCallback, PrometheusCallback
from ._events import (
    CallDetection,
    MetricEvent,
    NoticeEvent,
    Reask,
    ToolTransformation,
    UpstreamRequest,
)

__all__ = [
    "CallDetection",
    "MetricEvent",
    "NoticeEvent",
    "OpenTelemetryCallback",
    "PrometheusCallback",
    "Reask",
    "ToolTransformation",
    "UpstreamRequest",
]
