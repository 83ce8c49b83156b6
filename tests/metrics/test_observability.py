"""Metric events, logs, Prometheus and OpenTelemetry."""

import logging
import subprocess
import sys

import prometheus_client
import pydantic
import pytest
from chatting import (
    IN_LISBON,
    LISBON,
    OSLO,
    STRICT,
    TOOLS,
    ask,
    calling,
    markup,
    sent,
    streamed,
    user,
    whole,
)
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from wrapping import create, wrapped

from tooladapter import Adapter
from tooladapter.metrics import (
    CallDetection,
    NoticeEvent,
    OpenTelemetryCallback,
    PrometheusCallback,
    ToolTransformation,
)
from tooladapter.testing import ScriptedEndpoint


def test_a_transformation():
    events = []
    sent(ask(), on_metric=events.append)
    (event,) = events
    assert type(event) is ToolTransformation
    assert (event.tool_count, event.tool_names) == (2, ("get_weather", "get_time"))
    assert event.prompt_length == len(Adapter().build_tool_prompt(TOOLS))
    assert event.timings.keys() == {"tools", "history"}
    assert 0 < sum(event.timings.values()) <= event.duration_ns
    assert ToolTransformation.model_validate_json(event.model_dump_json()) == event
    with pytest.raises(pydantic.ValidationError, match="frozen"):
        event.tool_count = 0


@pytest.mark.parametrize("read", [whole, streamed])
def test_a_detection_and_its_notices(read):
    events, text = [], LISBON + LISBON + OSLO
    read(text, dedupe_calls=True, on_metric=events.append)
    notice, event = events
    assert (type(notice), notice.kind) == (NoticeEvent, "duplicate")
    assert "Lisbon" in notice.raw
    assert "Lisbon" not in repr(notice)
    assert type(event) is CallDetection
    assert (event.call_count, event.call_names) == (2, ("get_weather",) * 2)
    assert (event.content_length, event.streaming) == (len(text), read is streamed)
    assert event.candidates >= 3
    assert event.timings.keys() == {"scan", "policy"}
    assert 0 < notice.duration_ns <= event.duration_ns


def test_a_stream_that_is_cancelled_early_is_still_measured():
    events = []
    streamed(LISBON + OSLO, policy="stop_on_first", on_metric=events.append)
    assert [event.call_count for event in events if isinstance(event, CallDetection)] == [1]


def test_a_callback_that_raises_is_logged_and_harms_nothing(caplog):
    assert whole(LISBON, on_metric=lambda _: 1 / 0) == calling(IN_LISBON)
    (record,) = caplog.records
    assert (record.levelname, record.exc_info[0]) == ("ERROR", ZeroDivisionError)


def test_with_no_callback_nothing_is_built_or_timed():
    script = f"""
import sys, time
time.perf_counter_ns = None
import tooladapter
adapter, request = tooladapter.Adapter(), {ask()!r}
adapter.transform_request(request)
adapter.transform_response({{"choices": [{{"message": {{"content": {LISBON * 2!r}}}}}]}}, request)
assert not {{"tooladapter.metrics", "pydantic", "openai", "asyncio"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_levels_and_structured_fields(caplog):
    caplog.set_level(logging.DEBUG, "tooladapter")
    sent(ask())
    whole(LISBON.replace('"', "'") + LISBON, dedupe_calls=True)
    seen = [(r.levelname, r.event, getattr(r, "kind", None)) for r in caplog.records]
    assert seen == [
        ("INFO", "tool_transformation", None),
        ("DEBUG", "timing", None),
        ("INFO", "notice", "repaired"),
        ("WARNING", "notice", "duplicate"),
        ("INFO", "call_detection", None),
        ("DEBUG", "timing", None),
    ]
    assert (caplog.records[0].tool_count, caplog.records[-2].call_names) == (2, ("get_weather",))
    assert caplog.records[-1].duration_ns > 0


def test_a_logger_adapter_adds_its_fields_to_ours(caplog):
    whole(
        LISBON * 2,
        dedupe_calls=True,
        logger=logging.LoggerAdapter(logging.getLogger("mine"), {"tenant": 7}),
    )
    (record,) = caplog.records
    assert (record.name, record.tenant, record.kind) == ("mine", 7, "duplicate")


@pytest.mark.parametrize("tools", [TOOLS, STRICT])
def test_logs_hold_no_message_text(caplog, tools):
    caplog.set_level(logging.DEBUG, "tooladapter")
    first = "secret" + markup("get_weather", city=["secret"]) + markup("a\nb", x="secret")
    with ScriptedEndpoint([first, f"secret {LISBON}"]) as endpoint:
        client = wrapped(endpoint, policy="drain_all", reask_invalid=True)
        create(client, ask(user("secret"), tools=tools))
    assert "reask" in [record.event for record in caplog.records]
    assert "secret" not in str([vars(record) for record in caplog.records])
    assert not any("\n" in record.getMessage() for record in caplog.records)


def exercise(callback):
    with ScriptedEndpoint([markup("unknown"), LISBON + OSLO, "Hi"]) as endpoint:
        for stream in (False, True):
            create(wrapped(endpoint, on_metric=callback), ask(), stream)


COUNTS = {
    ("requests",): 2,
    ("replies", "false"): 2,
    ("replies", "true"): 1,
    ("calls", "false"): 2,
    ("calls", "true"): 0,
    ("notices", "rejected"): 1,
    ("reasks", "rejected"): 1,
    ("duration", "request"): 2,
    ("duration", "response"): 2,
    ("duration", "stream"): 1,
}


def test_prometheus():
    registry = prometheus_client.CollectorRegistry()
    exercise(PrometheusCallback(registry))
    samples = [sample for family in registry.collect() for sample in family.samples]
    counts = {
        (sample.name.split("_")[1], *sample.labels.values()): sample.value
        for sample in samples
        if sample.name.endswith(("_total", "_seconds_count"))
    }
    assert {key: count for key, count in counts.items() if "upstream" not in key[0]} == COUNTS


def test_opentelemetry():
    reader = InMemoryMetricReader()
    exercise(OpenTelemetryCallback(MeterProvider(metric_readers=[reader]).get_meter("test")))
    counts = {
        (metric.name.removeprefix("tooladapter."), *point.attributes.values()): (
            point.count if metric.unit == "s" else point.value
        )
        for metric in reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
        for point in metric.data.data_points
    }
    assert {key: count for key, count in counts.items() if "upstream" not in key[0]} == COUNTS


@pytest.mark.parametrize(
    ("callback", "module", "extra"),
    [
        (PrometheusCallback, "prometheus_client", "prometheus"),
        (OpenTelemetryCallback, "opentelemetry.metrics", "otel"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, callback, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"\[{extra}\]"):
        callback()


def test_a_name_cannot_forge_a_log_line(caplog):
    sent(ask(tools=[*TOOLS, {"type": "search\nERROR forged"}]))
    (line,) = caplog.messages
    assert "forged" in line
    assert "\n" not in line
