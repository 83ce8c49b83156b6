"""A body's values pass through the adapter exactly, and a stream lets go of its request."""

import gc
import json
import math
import tracemalloc

import pytest
from chatting import LISBON, ask, called, chunk, chunks, completion, result, sse, user
from hypothesis import given
from hypothesis import strategies as st
from wrapping import HTTP

import tooladapter

# Long runs with escapes among them cross the blocks in which strings are read and written.
texts = st.lists(
    st.sampled_from([*'"\\/\n\r\t\b\x00\x1f\x7fué東😀', "\\u", "plain text ", "x" * 15, "\0" * 40]),
    max_size=60,
).map("".join)
finite = st.floats(allow_nan=False, allow_infinity=False)
scalars = st.none() | st.booleans() | st.integers() | finite | texts
values = st.recursive(
    scalars | st.sampled_from([10**30, "\ud800", "a\udfffb"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=12,
)


def client_of(upstream, **options):
    inner = HTTP.Client(transport=HTTP.MockTransport(upstream), base_url="http://localhost")
    return tooladapter.wrap_http_client(inner, **options)


@pytest.fixture(scope="module")
def echoed():
    """Posts a body, and gives the answer of an endpoint that sends back its field `extra`."""

    def upstream(sent):
        body = completion(LISBON) | {"extra": json.loads(sent.content)["extra"]}
        return HTTP.Response(200, content=json.dumps(body))

    with client_of(upstream) as client:
        yield lambda body: client.post("/v1/chat/completions", content=body)


@given(value=values, is_ascii=st.booleans(), indent=st.sampled_from([None, 1]))
def test_any_value_comes_through_unchanged(echoed, value, is_ascii, indent):
    body = json.dumps(
        ask(user("padding " * 300), extra=value), ensure_ascii=is_ascii, indent=indent
    )
    answer = echoed(body.encode(errors="backslashreplace"))
    assert repr(answer.json()["extra"]) == repr(value)


@pytest.mark.parametrize(
    "broken",
    [
        *(b"[1,]", b'{"a":1,}', b"[1 2]", b"01", b"1.", b"-", b"tru", b'{"a"}', b"{1:2}", b"1}"),
        *(b'"\\x"', b'"\\u12"', b'"a\nb"', b'"\xff"', b'"open', b"[" * 300 + b"]" * 300),
        *(b'"' + b"\\n" * 40 + end + b"y" * 40 + b'"' for end in (b"\\q", b"\t", b"\xc3")),
    ],
)
def test_what_is_not_json_is_refused(echoed, broken):
    answer = echoed(json.dumps(ask(extra="X")).encode().replace(b'"X"', broken))
    assert (answer.status_code, answer.json()["error"]["param"]) == (400, "body")


@pytest.mark.parametrize(
    ("opening", "options", "copies"),
    [
        (["Well"], {}, 1),
        (["Well"], {"max_reasks": 0}, 0),
        ([LISBON, "Done"], {"starts_in_reasoning": False}, 0),
    ],
)
def test_a_stream_holds_its_request_once_and_only_while_it_can_be_asked_again(
    opening, options, copies
):
    size, held = 2_000_000, []

    def body():
        yield from sse(chunks([*opening, " and", " so"]))[:-2]
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
        yield from sse([chunk(reason="stop")])

    history = [user(), called(("a", "get_time", {})), result("a", "x" * size)]
    content = json.dumps(ask(*history, stream=True)).encode()
    with client_of(lambda _: HTTP.Response(200, content=body()), **options) as client:
        tracemalloc.start()
        try:
            client.post("/v1/chat/completions", content=content)
        finally:
            tracemalloc.stop()
    # httpx itself keeps the body that was sent upstream.
    assert round(held[0] / size) == 1 + copies


def with_extra(text):
    return json.dumps(ask(extra="X")).encode().replace(b'"X"', text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (b"NaN", "NaN is not a number in JSON"),
        (b'["\\ud800", -Infinity]', "-Infinity is not a number in JSON"),
        (b"[" * 205 + b"]" * 205, "nested over 200 levels"),
        (b"[" * 5000 + b"]" * 5000, "nested over 200 levels"),
    ],
    ids=["nan", "infinity", "deep", "deeper"],
)
def test_a_body_that_is_refused_is_told_why(echoed, text, said):
    assert said in echoed(with_extra(text)).json()["error"]["message"]


def test_a_number_that_no_float_holds_goes_upstream_as_json():
    sent = []

    def upstream(request):
        sent.append(json.loads(request.content, parse_constant=pytest.fail))
        return HTTP.Response(200, json=completion("Hi"))

    with client_of(upstream) as client:
        client.post("/v1/chat/completions", content=with_extra(b'[-1e400, 1E+999, "NaN"]'))
    assert sent[0]["extra"] == [-math.inf, math.inf, "NaN"]


@pytest.mark.parametrize(
    ("item", "encoding"),
    [*((item, "utf-8") for item in (b"{}", b"[]", b'{"a":0}', b"1.5", b'"ab"')), (b"{}", "utf-16")],
)
def test_a_body_of_tiny_values_is_refused_before_they_are_built(echoed, item, encoding):
    text = with_extra(b'["\\"", %b0]' % ((item + b",") * 600_000))
    body = text.decode().encode(encoding)
    tracemalloc.start()
    try:
        answer, peak = echoed(body), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "the limit for a body of" in answer.json()["error"]["message"]
    assert peak < 4 * len(body)


def test_a_long_conversation_with_code_and_an_image_is_within_the_limits(echoed):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 5_000_000}}
    history = [{"role": "user", "content": [image]}]
    for turn in map(str, range(1000)):
        history += [called((turn, "get_time", {})), result(turn, '{"a":[{},{},"\\\\"]},' * 200)]
    assert echoed(json.dumps(ask(*history, extra=1))).json()["extra"] == 1
