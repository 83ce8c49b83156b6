"""Whatever comes in, the result is a right answer or one of our own errors."""

import copy
import json
from contextlib import suppress

import openai
import pytest
from chatting import (
    IN_LISBON,
    IN_OSLO,
    LISBON,
    OSLO,
    POLICIES,
    USAGE_CHUNK,
    answer_of,
    ask,
    called,
    calling,
    chunk,
    chunks,
    completion,
    decoded,
    event,
    gathered,
    result,
    sse,
    user,
    whole,
)
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from wrapping import HTTP, create, either_way, wrapped

import tooladapter
from tooladapter import Adapter, ToolAdapterError
from tooladapter.testing import Reply, ScriptedEndpoint

NATIVE = called(("n", *IN_OSLO))["tool_calls"]
PARTS = [{"type": "text", "text": "a"}, {"type": "image_url", "image_url": {"url": "x"}}]
REQUEST = ask(
    {"role": "system", "content": PARTS[:1]},
    user(PARTS) | {"name": "ann"},
    user() | {"name": "bob"},
    called(("a", *IN_LISBON)),
    result("a", PARTS),
    {"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}},
    {"role": "function", "name": "f", "content": "a"},
    {"role": "assistant", "content": PARTS[:1]},
    tool_choice={"type": "function", "function": {"name": "get_weather"}},
    parallel_tool_calls=True,
    response_format={
        "type": "json_schema",
        "json_schema": {"schema": {"a": 1}, "description": "d"},
    },
    n=1,
)
RESPONSE = completion(f"<think>Hm</think>Hi {LISBON}", tool_calls=NATIVE, reasoning_content="Hm")
STREAM = [
    chunk(PARTS[:1], role="assistant", reasoning_content="Hm"),
    chunk(LISBON[:30], tool_calls=[{"index": 0, **NATIVE[0]}]),
    *chunks([LISBON[30:]])[1:],
    USAGE_CHUNK,
]
ADAPTERS = [
    Adapter(),
    Adapter(protocol="xml", policy="stop_on_first", constrain_calls=True, system_role=False),
    Adapter(protocol="tagged", policy="collect_then_stop", collect_window=0, strict_format=True),
    Adapter(policy="drain_all", dedupe_paragraphs=True, on_metric=repr, tool_style="schema"),
]
WRONG = [
    None,
    True,
    -1,
    2**70,
    1.5,
    "",
    "\ud800\0",
    "text",
    "tool",
    [],
    [None],
    [{}],
    {},
    {"a": []},
]
MISSING = object()


def paths(value):
    yield ()
    members = enumerate(value) if isinstance(value, list) else ()
    for key, inner in value.items() if isinstance(value, dict) else members:
        yield from ((key, *path) for path in paths(inner))


def replaced(value, path, new):
    if not path:
        return None if new is MISSING else new
    value = copy.copy(value)
    if new is MISSING and len(path) == 1:
        del value[path[0]]
    else:
        value[path[0]] = replaced(value[path[0]], path[1:], new)
    return value


@st.composite
def damaged(draw, value):
    for _ in range(draw(st.integers(0, 3))):
        path = draw(st.sampled_from(list(paths(value))))
        value = replaced(value, path, draw(st.sampled_from([MISSING, *WRONG, *WRONG[-5:]])))
    return value


def attempt(adapter, request=REQUEST, response=None, stream=()):
    for step in (
        lambda: adapter.transform_request(request),
        lambda: adapter.transform_response(response, request),
        lambda: list(adapter.transform_stream(stream, request)),
    ):
        with suppress(ToolAdapterError):
            step()


@pytest.fixture(scope="module")
def monsters():
    """Values that are nested a million deep, hold themselves, or are not JSON at all."""
    deep, loop = [], {}
    for _ in range(1_000_000):
        deep = [deep]
    loop["delta"] = loop["items"] = loop
    return [deep, {"delta": deep}, loop, object(), b"a", {1: 2}]


def test_one_wrong_value_anywhere(monsters):
    for at, wrong in enumerate([MISSING, *WRONG, *monsters]):
        for adapter in (ADAPTERS[0], ADAPTERS[at % 3 + 1]):
            for path in paths(REQUEST):
                attempt(adapter, replaced(REQUEST, path, wrong), RESPONSE)
            for path in paths(RESPONSE):
                attempt(adapter, None, response=replaced(RESPONSE, path, wrong))
            for path in paths(STREAM):
                attempt(adapter, None, stream=replaced(STREAM, path, wrong))


@given(st.sampled_from(ADAPTERS), damaged(REQUEST), damaged(RESPONSE), damaged(STREAM))
def test_damaged_requests_replies_and_streams(adapter, request, response, stream):
    before = json.dumps([request, response, stream])
    attempt(adapter, request, response, stream)
    assert json.dumps([request, response, stream]) == before


@given(
    st.sampled_from(ADAPTERS), damaged(RESPONSE), st.lists(st.sampled_from(STREAM).flatmap(damaged))
)
def test_damaged_sdk_objects_in_any_order(adapter, response, stream):
    def built(kind, data):
        return kind.construct(**data) if isinstance(data, dict) else data

    objects = [built(ChatCompletionChunk, item) for item in stream]
    attempt(adapter, ask(), built(ChatCompletion, response), objects)


events = st.sampled_from(STREAM).flatmap(damaged).map(event) | st.sampled_from(
    [b"data: [DONE]\n\n", b": a\n\n", b"data:", b"\r", b"\xff", b'data: {"error": 1}\n\n']
)


@given(st.sampled_from(ADAPTERS), st.lists(events))
def test_damaged_sse(adapter, pieces):
    with suppress(ToolAdapterError):
        assert b"".join(adapter.transform_sse(pieces, ask())).endswith((b"\n", b"\r"))


@given(
    st.sampled_from(ADAPTERS), damaged(REQUEST), damaged(RESPONSE), st.lists(events), st.booleans()
)
def test_a_wrapped_client_always_gets_a_response(adapter, request, response, pieces, as_json):
    def endpoint(sent):
        if as_json:
            return HTTP.Response(
                200, content=json.dumps(response), headers={"content-type": "json"}
            )
        return HTTP.Response(200, content=b"".join(pieces))

    options = {name: getattr(adapter, name) for name in ("protocol", "policy", "strict_format")}
    client = tooladapter.wrap_http_client(
        HTTP.Client(transport=HTTP.MockTransport(endpoint)), **options
    )
    for stream in (False, True):
        body = json.dumps(request | {"stream": stream} if isinstance(request, dict) else request)
        reply = client.post("http://localhost/v1/chat/completions", content=body)
        assert reply.status_code in (200, 400, 422, 502)


@pytest.mark.parametrize("opener", ["[", '{"a":'])
def test_a_million_deep_nesting_in_text(opener):
    deep = opener * 1_000_000
    text = f'<tool_call>{{"name": "get_time", "arguments": {{"zone": {deep}'
    assert whole(text).content == text
    assert whole(deep, ask(response_format={"type": "json_object"})).content == deep
    upstream = Adapter().transform_request(ask(user(), called(("a", "get_time", deep))))
    assert len(upstream["messages"][2]["content"]) > len(deep)


@pytest.mark.parametrize("depth", [300, 1400, 1_000_000])
def test_an_event_that_is_nested_too_deeply_is_an_error(depth):
    deep = event(chunk(LISBON) | {"x": "\ud800X"}).replace(
        b'X"', b'", "y": %s' % (b"[" * depth + b"]" * depth)
    )
    (only,) = decoded(Adapter().transform_sse([deep], ask()))
    assert only["error"]


ODD = "a\ud800b\0c\udfff\u2028"
ODD_CALL = ODD + LISBON.replace("Lisbon", "\ud800\\u0000")
ODD_ANSWER = calling(("get_weather", {"city": "\ud800\0"}), content=ODD)


@pytest.mark.parametrize("protocol", ["hermes", "xml"])
def test_lone_surrogates_and_nul_in_a_request(protocol):
    tools = [{"name": "f", "description": ODD}]
    request = ask(user(ODD), called(("a", "f", {"x": ODD})), result("a", ODD), tools=tools)
    system, question, _, answer = Adapter(protocol=protocol).transform_request(request)["messages"]
    listed = json.loads(system["content"].partition("<tools>")[2].partition("</tools>")[0])
    assert listed["description"] == ODD
    assert (question["content"], answer["content"].count(ODD)) == (ODD, 1)


def test_lone_surrogates_and_nul_in_a_reply():
    adapter = Adapter(dedupe_paragraphs=True, on_metric=repr)
    response = ChatCompletion.construct(**completion(ODD_CALL))
    assert answer_of(adapter.transform_response(response, ask())) == ODD_ANSWER
    assert gathered(adapter.transform_stream(chunks(ODD_CALL), ask())) == ODD_ANSWER
    assert gathered(decoded(adapter.transform_sse(sse(chunks(ODD_CALL)), ask()))) == ODD_ANSWER


@either_way
def test_lone_surrogates_through_a_wrapped_client(stream):
    with ScriptedEndpoint([ODD, ODD_CALL]) as endpoint:
        assert create(wrapped(endpoint), ask(tool_choice="required"), stream) == ODD_ANSWER


SHORT = [
    {"choices": item["choices"]}
    for item in chunks([LISBON[:45], LISBON[45:] + OSLO[:55], OSLO[55:]])
]


@pytest.mark.parametrize("policy", POLICIES)
def test_sse_cut_at_every_byte_gives_an_error_or_the_right_answer(policy):
    data, adapter = b"".join(sse(SHORT)), Adapter(policy=policy)
    right = whole(LISBON + OSLO, policy=policy)
    for cut in range(len(data) + 1):
        out = decoded(adapter.transform_sse([data[:cut]], ask()))
        answer = gathered(out)
        if "error" in out[-1]:
            assert answer == right._replace(calls=right.calls[: len(answer.calls)], reason=None)
        else:
            assert answer == right


@either_way
def test_a_connection_cut_at_every_byte_gives_an_error_or_the_right_answer(stream):
    text = '[get_weather(city="Lisbon")]'
    deltas = [{"choices": [{"delta": {"content": piece}}]} for piece in (text[:22], text[22:])]
    body = (
        b"".join(sse(deltas))
        if stream
        else json.dumps({"choices": completion(text)["choices"]}).encode()
    )
    script = (Reply(body=[body], cut_after=cut) for cut in range(len(body)))
    with ScriptedEndpoint(script) as endpoint, wrapped(endpoint) as client:
        for _ in body:
            out = []
            with pytest.raises((openai.APIError, HTTP.TransportError)):
                out.extend(client.chat.completions.create(**ask(), stream=stream))
            assert gathered(out).calls in ([], [IN_LISBON])
            assert gathered(out).reason is None
