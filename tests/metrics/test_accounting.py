"""A service can tell what each call cost, and whose it was."""

import logging

import openai
import prometheus_client
import pytest
from chatting import LISBON, OSLO, ask, completion, markup, user
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from servers import Server, has_system, refusal
from wrapping import create, either_client, either_way, wrapped

from tooladapter import Adapter
from tooladapter.metrics import OpenTelemetryCallback, PrometheusCallback, UpstreamRequest
from tooladapter.middleware import Retry
from tooladapter.testing import ScriptedEndpoint

UNKNOWN = markup("get_wether", city="Secretville")
REQUEST = ask(user("A secret question"), extra_headers={"X-Request-Id": "job-7"})


def requests_in(events):
    return [(e.reason, e.outcome) for e in events if isinstance(e, UpstreamRequest)]


@either_client
@either_way
def test_every_request_has_an_event_and_every_record_the_callers_names(kind, stream, caplog):
    caplog.set_level(logging.DEBUG, "tooladapter")
    error, events = refusal(400, "System role not supported"), []
    server = Server([UNKNOWN, LISBON], lambda it: has_system(it) and error, drops=("tools",))
    with server.running() as endpoint:
        create(wrapped(endpoint, kind, mode="auto", on_metric=events.append), REQUEST, stream)
    checks = [("check", "ok")] * 2
    assert requests_in(events) == [*checks, ("first", "error"), ("refusal", "ok"), ("reask", "ok")]
    assert len(endpoint.requests) == 5
    records = [record for record in caplog.records if record.name == "tooladapter"]
    assert {(one.request_id, one.model) for one in [*events, *records]} == {("job-7", "m")}
    assert "secret" not in f"{events} {[vars(record) for record in records]}".lower()


@either_way
def test_the_tokens_of_each_try_add_up_to_the_usage(stream):
    registry, events = prometheus_client.CollectorRegistry(), []
    count = PrometheusCallback(registry)
    fields = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
    with ScriptedEndpoint([UNKNOWN, LISBON]) as endpoint:
        client = wrapped(endpoint, on_metric=lambda event: (events.append(event), count(event)))
        reply = client.chat.completions.create(**ask(**fields))
        usage = (list(reply)[-1] if stream else reply).usage
    first, reask = (event for event in events if isinstance(event, UpstreamRequest))
    assert first.request_id == reask.request_id
    assert first.prompt_tokens + reask.prompt_tokens == usage.prompt_tokens
    labels = {"reason": "reask", "kind": "completion"}
    counted = registry.get_sample_value("tooladapter_upstream_tokens_total", labels)
    assert counted == usage.completion_tokens - first.completion_tokens


def test_a_retry_and_a_stream_that_is_stopped_early_are_reported():
    events = []
    with ScriptedEndpoint([refusal(503, "Busy"), LISBON + OSLO]) as endpoint:
        options = {"middleware": [Retry(initial_delay=0)], "policy": "stop_on_first"}
        create(wrapped(endpoint, on_metric=events.append, **options), ask(), True)
    assert requests_in(events) == [("first", "error"), ("retry", "closed")]


def test_a_function_takes_the_id_as_the_sdk_does():
    events = []
    Adapter(on_metric=events.append).wrap_callable(lambda _: completion(LISBON))(REQUEST)
    assert {event.request_id for event in events} == {"job-7"}


def test_each_request_has_a_span_under_the_callers():
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("service")
    with ScriptedEndpoint(["No.", refusal(429, "Secret")]) as endpoint:
        client = wrapped(endpoint, on_metric=OpenTelemetryCallback(tracer=tracer))
        with tracer.start_as_current_span("job"), pytest.raises(openai.RateLimitError):
            create(client, REQUEST | {"tool_choice": "required"})
    first, reask, job = exporter.get_finished_spans()
    assert first.parent.span_id == reask.parent.span_id == job.context.span_id
    assert first.attributes["gen_ai.usage.output_tokens"] == 2
    assert dict(reask.attributes) == {
        "gen_ai.request.model": "m",
        "http.response.status_code": 429,
        "tooladapter.request_id": "job-7",
        "tooladapter.reason": "reask",
        "tooladapter.outcome": "error",
    }
