"""Defaults, examples, simulated streaming, retries and logging."""

import copy
import json
import logging
import time
from email.utils import formatdate

import openai
import pytest
from middleware_calls import (
    CALL,
    EMBEDDING,
    IMAGE,
    MESSAGES,
    WAYS,
    WEATHER,
    calls,
    chunk,
    completion,
    dropped_after,
    every_way,
    failure,
    parts,
    sse,
    streamed,
    text,
    whole,
)

from tooladapter import InvalidRequestError
from tooladapter.middleware import (
    AddToolInputExamples,
    DefaultEmbeddingSettings,
    DefaultImageSettings,
    DefaultSettings,
    ExtractJson,
    ExtractReasoning,
    Logging,
    Retry,
    SimulateStreaming,
    Sleep,
    UpstreamError,
    wrap_callable,
)
from tooladapter.testing import Reply, ScriptedEndpoint

SYNC_WHOLE = WAYS[0]


def sent(middleware, request):
    requests = []
    wrap_callable(lambda given: requests.append(given) or completion("Hi"), middleware)(request)
    return requests[0]


@every_way
def test_defaults_fill_in_and_the_caller_wins(way):
    defaults = DefaultSettings(
        temperature=0.7,
        top_p=0.9,
        seed=7,
        max_tokens=50,
        headers={"X-Team": "default", "X-Region": "eu"},
        provider_options={"template": {"think": False, "lang": "en"}},
    )
    with ScriptedEndpoint(["Hi"]) as endpoint:
        way.chat(
            endpoint,
            [defaults],
            temperature=0,
            top_p=None,
            extra_headers={"x-team": "caller"},
            extra_body={"template": {"think": True}},
        )
    [request], [headers] = endpoint.requests, endpoint.headers
    request.pop("stream", None)
    assert request == {
        "model": "m",
        "messages": MESSAGES,
        "temperature": 0,
        "top_p": None,
        "seed": 7,
        "max_tokens": 50,
        "template": {"think": True, "lang": "en"},
    }
    assert (headers["x-team"], headers["x-region"]) == ("caller", "eu")


def schema_of(name):
    return {"type": "json_schema", "json_schema": {"schema": {"properties": {name: {}}}}}


@pytest.mark.parametrize(
    ("defaults", "given", "added"),
    [
        ({"stop": ["a"]}, {"stop": []}, {}),
        ({"a": {"b": {"c": 1, "d": 1}}}, {"a": {"b": {"c": 0}}}, {"a": {"b": {"c": 0, "d": 1}}}),
        ({"a": {"b": 1}}, {"a": None}, {}),
        ({"max_tokens": 9}, {"max_completion_tokens": 5}, {}),
        ({"max_completion_tokens": 9}, {"max_tokens": None}, {}),
        ({"max_output_tokens": 9}, {}, {"max_tokens": 9}),
        ({"stream_options": {"include_usage": True}}, {}, {}),
        ({"stream_options": {"a": 1}}, {"stream": True}, {"stream_options": {"a": 1}}),
        ({"response_format": schema_of("a")}, {"response_format": {"type": "text"}}, {}),
        ({"response_format": schema_of("a")}, {"response_format": schema_of("b")}, {}),
        ({"extra_body": {"top_k": 3}}, {}, {"top_k": 3}),
        ({"extra_headers": {"A": "1"}}, {}, {"extra_headers": {"A": "1"}}),
        ({"headers": {"A": "1"}}, {"extra_headers": {"a": "2"}}, {}),
    ],
)
def test_how_defaults_merge(defaults, given, added):
    assert sent([DefaultSettings(**defaults)], given) == given | added


def test_defaults_are_never_shared():
    stop = ["a"]
    defaults = DefaultSettings(stop=stop, headers={"a": "1"})
    stop.append("b")
    first = defaults.transform_request({})
    first["stop"].append("c")
    first["default_headers"].clear()
    assert defaults.transform_request({}) == {"stop": ["a"], "default_headers": {"a": "1"}}


def test_outer_defaults_win_over_inner_ones():
    stack = [DefaultSettings(seed=n, headers={name: str(n)}) for n, name in enumerate("aA")]
    assert sent(stack, {}) == {"seed": 0, "extra_headers": {"a": "0"}}


@every_way
def test_defaults_apply_to_responses(way):
    defaults = DefaultSettings(temperature=0.7, top_p=0.9, max_tokens=50, seed=7)
    with ScriptedEndpoint(["Hi"]) as endpoint:
        way.respond(endpoint, [defaults], temperature=None, max_output_tokens=20)
    settings = map(endpoint.requests[0].get, ("temperature", "top_p", "max_tokens", "seed"))
    assert list(settings) == [None, 0.9, 20, 7]


@whole
def test_embedding_and_image_defaults(way):
    stack = [
        DefaultSettings(temperature=0.2),
        DefaultEmbeddingSettings(dimensions=8, headers={"x-kind": "embedding"}),
        DefaultImageSettings(provider_options={"steps": 4, "n": 2}, headers={"x-kind": "image"}),
    ]
    embed = {"model": "m", "input": "a", "encoding_format": "float"}
    with ScriptedEndpoint([Reply(body=EMBEDDING), Reply(body=IMAGE)]) as endpoint:
        way.run(endpoint, stack, lambda client: client.embeddings.create(**embed))
        way.run(endpoint, stack, lambda client: client.images.generate(prompt="a", n=1))
    assert endpoint.requests == [embed | {"dimensions": 8}, {"prompt": "a", "n": 1, "steps": 4}]
    assert [headers["x-kind"] for headers in endpoint.headers] == ["embedding", "image"]


EXAMPLES = [{"city": "São\nPaulo"}, {"input": {"city": "Oslo"}}]
DESCRIBED = 'Today\'s weather.\n\nInput Examples:\n{"city":"São\\nPaulo"}\n{"city":"Oslo"}'


def weather(**fields):
    return WEATHER | {"function": WEATHER["function"] | fields}


@every_way
def test_examples_reach_a_model_with_native_tools(way):
    hosted = {"type": "web_search", "input_examples": [{}]}
    tools = [weather(input_examples=EXAMPLES), WEATHER | {"input_examples": EXAMPLES}, hosted]
    before = copy.deepcopy(tools)
    with ScriptedEndpoint(["Hi"], refuse_tools=False) as endpoint:
        way.chat(endpoint, [AddToolInputExamples()], options={"adapt_tools": False}, tools=tools)
    assert endpoint.requests[0]["tools"] == [weather(description=DESCRIBED)] * 2 + [hosted]
    assert tools == before


@every_way
def test_examples_reach_the_prompt_from_both_apis(way):
    tool, stack = weather(input_examples=EXAMPLES), [AddToolInputExamples()]
    with ScriptedEndpoint(["Hi", "Hi"]) as endpoint:
        way.chat(endpoint, stack, tools=[tool])
        way.respond(endpoint, stack, tools=[{"type": "function"} | tool["function"]])
    assert ["Oslo" in json.dumps(request) for request in endpoint.requests] == [True, True]


@pytest.mark.parametrize(
    ("options", "given", "expected"),
    [
        ({}, {"input_examples": []}, {}),
        ({"prefix": "E:"}, {"input_examples": [{}]}, {"description": "E:\n{}"}),
        ({"prefix": "", "format": str}, {"input_examples": [{}, 1]}, {"description": "{}\n1"}),
        (
            {"prefix": "E:", "format": lambda example, at: f"{at}. {example}", "keep": True},
            {"input_examples": ["a", "b"]},
            {"input_examples": ["a", "b"], "description": "E:\n0. a\n1. b"},
        ),
        (
            {"prefix": "E:"},
            {"parameters": {"properties": {"input": {}}}, "input_examples": [{"input": {}}]},
            {"parameters": {"properties": {"input": {}}}, "description": 'E:\n{"input":{}}'},
        ),
    ],
)
def test_how_examples_are_written(options, given, expected):
    def request(definition):
        return {"tools": [{"type": "custom", "custom": definition}], "functions": [definition]}

    assert sent([AddToolInputExamples(**options)], request(given)) == request(expected)


def test_examples_that_are_no_list_are_a_bad_request():
    with (
        ScriptedEndpoint([]) as endpoint,
        pytest.raises(openai.BadRequestError, match=r"tools\[0\].input_examples: must be a list"),
    ):
        SYNC_WHOLE.chat(endpoint, [AddToolInputExamples()], tools=[weather(input_examples="a")])


def piece(index, arguments, name=None):
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return [{"index": index, "function": function} | ({"id": name} if name else {})]


@streamed
def test_simulated_streaming_gives_one_delta_a_block(way):
    reply = sse(
        chunk(role="assistant", content=""),
        *(chunk(reasoning_content=word) for word in ("Let", " me")),
        *(chunk(content=word) for word in ("One", " moment")),
        chunk(tool_calls=piece(0, '{"a"', "f")),
        chunk(tool_calls=piece(1, "{}", "g")),
        chunk(tool_calls=piece(0, ": 1}")),
        *(chunk(reasoning_content=word) for word in ("Now", " wait")),
        chunk("tool_calls"),
        chunk() | {"choices": [], "usage": {"total_tokens": 9}},
    )
    with ScriptedEndpoint([reply]) as endpoint:
        result = way.chat(endpoint, [SimulateStreaming()])
    assert parts(result) == [
        {"role": "assistant", "reasoning_content": "Let me"},
        {"content": "One moment"},
        {"tool_calls": piece(0, '{"a": 1}', "f")},
        {"tool_calls": piece(1, "{}", "g")},
        {"reasoning_content": "Now wait"},
        {},
    ]
    assert result[-2]["choices"][0]["finish_reason"] == "tool_calls"
    assert result[-1]["usage"] == {"total_tokens": 9}


@streamed
@pytest.mark.parametrize("unary", [False, True])
@pytest.mark.parametrize("usage", [False, True])
def test_simulated_streaming_round_the_adapter(way, unary, usage):
    stack, fields = [SimulateStreaming(unary=unary)], {"stream_options": {"include_usage": usage}}
    with ScriptedEndpoint([f"<think>Let me see.</think>One moment.{CALL}"]) as endpoint:
        result = way.chat(endpoint, stack, tools=[WEATHER], n=2, **fields)
    assert [key in endpoint.requests[0] for key in ("stream", "stream_options")] == [not unary] * 2
    for index in (0, 1):
        reasoning, content, call, _ = parts(result, index)
        assert (reasoning["reasoning_content"], content["content"]) == (
            "Let me see.",
            "One moment.",
        )
        assert call["tool_calls"][0]["function"]["name"] == "get_weather"
    assert bool(result[-1].get("usage")) is usage


@whole
def test_simulated_streaming_leaves_a_whole_reply_alone(way):
    with ScriptedEndpoint(lambda _: "Hi") as endpoint:
        assert way.chat(endpoint, [SimulateStreaming(unary=True)]) == way.chat(endpoint, [])


@streamed
def test_a_broken_stream_gives_its_text_but_no_half_of_a_call(way):
    seen = []
    chunks = [chunk(content="Hi"), chunk(tool_calls=piece(0, "{", "f"))]
    with (
        ScriptedEndpoint([sse(*chunks, {"error": {"message": "Oh"}})]) as endpoint,
        pytest.raises(openai.APIError, match="Oh"),
    ):
        way.chat(endpoint, [SimulateStreaming()], seen)
    assert parts(seen) == [{"role": "assistant", "content": "Hi"}]


@every_way
def test_retry_outlasts_transient_failures(way):
    script = [failure(408), Reply("Hi", cut_after=0), failure(429), failure(503), CALL]
    with ScriptedEndpoint(script) as endpoint:
        result = way.chat(endpoint, [Retry(max_retries=4, initial_delay=0)], tools=[WEATHER])
    assert calls(result) == [("get_weather", {"city": "Lisbon"})]
    assert endpoint.requests == endpoint.requests[:1] * 5


@every_way
@pytest.mark.parametrize(
    ("reply", "options", "attempts"),
    [
        (failure(500), {}, 4),
        (failure(500), {"max_retries": 0}, 1),
        (failure(400), {}, 1),
        (failure(500, x_should_retry="false"), {}, 1),
        (failure(429, retry_after="3600"), {}, 1),
        (failure(409), {"should_retry": lambda error: error.status_code == 409}, 4),
        (failure(500), {"should_retry": lambda error: False}, 1),
    ],
)
def test_retry_gives_up_with_the_last_error(way, reply, options, attempts):
    with ScriptedEndpoint(lambda _: reply) as endpoint, pytest.raises(openai.APIError) as raised:
        way.chat(endpoint, [Retry(initial_delay=0, **options)])
    assert (raised.value.status_code, len(endpoint.requests)) == (reply.status, attempts)


@streamed
@pytest.mark.parametrize("tools", [{}, {"tools": [WEATHER]}], ids=["plain", "tools"])
def test_a_stream_is_retried_until_its_first_output(way, tools):
    opening = chunk(role="assistant", content="")
    script = [dropped_after(opening), sse(opening, {"error": {"code": 503}}), failure(500), "Hi"]
    with ScriptedEndpoint(script) as endpoint:
        result = way.chat(endpoint, [Retry(initial_delay=0)], **tools)
    assert text(result) == "Hi"
    assert sum("role" in delta for delta in parts(result)) == 1


@streamed
def test_a_stream_is_not_retried_after_output(way):
    seen = []
    with (
        ScriptedEndpoint([dropped_after(chunk(content="Hi")), "Again"]) as endpoint,
        pytest.raises(Exception, match=r"(?i)connection"),
    ):
        way.chat(endpoint, [Retry(initial_delay=0)], seen)
    assert (text(seen), len(endpoint.requests)) == ("Hi", 1)


@whole
def test_retry_of_another_kind(way):
    with ScriptedEndpoint([failure(500), Reply(body=IMAGE)]) as endpoint:
        stack = [Retry(kind="image", initial_delay=0)]
        assert way.run(endpoint, stack, lambda client: client.images.generate(prompt="a")) == IMAGE


def test_the_sdks_own_retries_do_not_multiply():
    with (
        ScriptedEndpoint(lambda _: failure(500, retry_after_ms="1")) as endpoint,
        pytest.raises(openai.InternalServerError),
    ):
        SYNC_WHOLE.chat(endpoint, [Retry(max_retries=3)], options={"sdk_retries": 2})
    assert len(endpoint.requests) == 4


def test_retry_understands_the_errors_of_an_sdk_inside_a_callable():
    with ScriptedEndpoint([failure(429), Reply(cut_after=0), "Hi"]) as endpoint:
        client = openai.OpenAI(base_url=endpoint.base_url, api_key="key", max_retries=0)
        stack = [Retry(initial_delay=0), DefaultSettings(model="m", headers={"x-team": "a"})]
        call = wrap_callable(lambda request: client.chat.completions.create(**request), stack)
        assert text(call({"messages": MESSAGES})) == "Hi"
    assert endpoint.headers[-1]["x-team"] == "a"


def waits(retry, headers, count):
    """What `retry` asks to sleep after each of `count` failures."""
    steps, seconds = retry.wrap_call({}), []
    for _ in range(count):
        next(steps)
        seconds.append(steps.throw(UpstreamError(429, headers, b"")).seconds)
    return seconds


def test_backoff_doubles_up_to_a_limit_with_jitter():
    seconds = waits(Retry(max_retries=6, initial_delay=1, max_delay=10), {}, 6)
    shares = [wait / most for wait, most in zip(seconds, [1, 2, 4, 8, 10, 10], strict=True)]
    assert all(0.75 <= share <= 1 for share in shares)
    assert len(set(shares)) > 1


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({"Retry-After": "7"}, 7, 7),
        ({"retry-after": "0"}, 0, 0),
        ({"retry-after": "7", "retry-after-ms": "250"}, 0.25, 0.25),
        ({"retry-after": formatdate(1030, usegmt=True)}, 30, 30),
        ({"retry-after": formatdate(900)}, 0, 0),
        *(({"retry-after": value}, 0.375, 0.5) for value in ("soon", "", "-1", "nan")),
    ],
)
def test_retry_after_sets_the_wait(headers, least, most, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000)
    assert least <= waits(Retry(), headers, 1)[0] <= most


@every_way
def test_logging_hooks_get_the_model_and_copies(way):
    log = []

    def hook(name):
        def note(model, subject):
            log.append((name, model, copy.copy(subject)))
            if isinstance(subject, dict):
                subject.clear()

        return note

    stack = [Logging(on_call=hook("call"), on_event=hook("event"), on_error=hook("error"))]
    with ScriptedEndpoint(["It is sunny.", failure(500)]) as endpoint:
        result = way.chat(endpoint, stack)
        with pytest.raises(openai.InternalServerError):
            way.chat(endpoint, stack)
    *log, (name, model, error) = log
    call, events = ("call", "m", endpoint.requests[0]), result if way.streams else [result]
    assert log == [call, *(("event", "m", event) for event in events), call]
    assert (name, model, error.status_code, text(result)) == ("error", "m", 500, "It is sunny.")


@streamed
def test_logging_sees_an_error_in_mid_stream(way):
    errors = []
    with (
        ScriptedEndpoint([sse(chunk(content="Hi"), {"error": {"message": "Oh"}})]) as endpoint,
        pytest.raises(openai.APIError),
    ):
        way.chat(endpoint, [Logging(on_error=lambda _, error: errors.append(error))])
    assert [json.loads(error.body) for error in errors] == [{"error": {"message": "Oh"}}]


@every_way
def test_with_no_hooks_logging_uses_the_logger_and_quotes_no_text(way, caplog):
    caplog.set_level(logging.INFO, "tooladapter")
    with ScriptedEndpoint(["Secret", failure(500, "Secret")]) as endpoint:
        way.chat(endpoint, [Logging()], model="a\nb")
        with pytest.raises(openai.InternalServerError):
            way.chat(endpoint, [Logging()], model="a\nb")
    records = [r for r in caplog.records if getattr(r, "event", "").startswith("call_")]
    assert [r.event for r in records] == ["call_start", "call_end", "call_start", "call_error"]
    assert records[-1].getMessage() == r"language call to 'a\nb' failed with status 500"
    assert "Secret" not in caplog.text
    assert "Hello" not in caplog.text


def test_a_logging_hook_that_raises_does_not_fail_the_call(caplog):
    assert sent([Logging(on_call=lambda *_: 1 / 0)], {"model": "m"}) == {"model": "m"}
    assert "ZeroDivisionError" in caplog.text


async def async_hook(*_):
    pass


@pytest.mark.parametrize(
    ("make", "option", "value"),
    [
        (DefaultSettings, "headers", {"a": 1}),
        (DefaultImageSettings, "provider_options", [1]),
        (ExtractReasoning, "tag", "<think>"),
        (ExtractReasoning, "tag", ""),
        (ExtractJson, "transform", "strip"),
        (AddToolInputExamples, "prefix", None),
        (SimulateStreaming, "unary", "yes"),
        (Retry, "max_retries", -1),
        (Retry, "max_delay", float("nan")),
        (Retry, "kind", "chat"),
        (Logging, "on_call", async_hook),
        (Sleep, "seconds", "1"),
    ],
)
def test_a_bad_option_is_named(make, option, value):
    with pytest.raises(InvalidRequestError) as raised:
        make(**{option: value})
    assert raised.value.field == option
