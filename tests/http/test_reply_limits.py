"""What an upstream can cost, through the proxy and through a wrapped client."""

import gzip
import json
import logging
import tracemalloc
from contextlib import contextmanager
from functools import cache

import httpx
import pytest
from chatting import run
from test_server import CHAT, HELLO, PLAIN, RESPONSES, STREAM, last_error, markup, proxy

import tooladapter
from tooladapter.middleware import SimulateStreaming
from tooladapter.responses import ResponsesStreamAdapter
from tooladapter.testing import Reply, ScriptedEndpoint

MIB = 1 << 20
GZIP = {"content-type": "application/json", "content-encoding": "gzip"}
DONE = b"data: [DONE]\n\n"


@pytest.fixture(params=["proxy", "sync", "async"])
def connect(request):
    """Gives a context of a function that posts by way of the proxy or a wrapped HTTP client."""

    @contextmanager
    def connected(reply, **options):
        if request.param == "proxy":
            with proxy(lambda _: reply(), **options) as (client, _):
                yield lambda path, body: client.post(path, json=body)
            return

        def post(path, body):
            kind = httpx.Client if request.param == "sync" else httpx.AsyncClient
            inner = kind(base_url=endpoint.base_url, verify=False, timeout=60)
            client = tooladapter.wrap_http_client(inner, **options)
            if request.param == "async":
                return run(posted(client, path, body))
            with client:
                return client.post(path, json=body)

        with ScriptedEndpoint(lambda _: reply()) as endpoint:
            yield post

    async def posted(client, path, body):
        async with client:
            return await client.post(path, json=body)

    return connected


@contextmanager
def memory_under(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * MIB
    finally:
        tracemalloc.stop()


@cache
def bomb():
    """100 MiB of JSON in about 100 KB."""
    return gzip.compress(b'{"padding": "' + b" " * (100 * MIB) + b'"}')


def event(**delta):
    return b"data: %b\n\n" % json.dumps({"choices": [{"index": 0, "delta": delta}]}).encode()


def test_a_body_has_a_limit_after_decompression(connect):
    bomb()
    with connect(lambda: Reply(body=[bomb()], headers=GZIP), max_reply_bytes=MIB) as post:
        for path, body in [("/chat/completions", PLAIN), ("/responses", RESPONSES | STREAM)]:
            with memory_under(10):
                response = post(path, body)
            assert response.status_code == 502
            assert response.json()["error"]["code"] == "upstream_too_large"
            assert response.headers["x-should-retry"] == "false"


def test_an_error_has_a_limit_and_keeps_its_status(connect):
    bomb()
    headers = GZIP | {"retry-after": "7"}
    with connect(lambda: Reply(status=429, body=[bomb()], headers=headers)) as post:
        with memory_under(10):
            response = post("/chat/completions", CHAT)
        assert (response.status_code, response.headers["retry-after"]) == (429, "7")
        assert response.json()["error"]["code"] == "upstream_too_large"


def test_a_body_that_is_compressed_twice_is_bounded_too(connect):
    twice = Reply(body=[gzip.compress(bomb())], headers=GZIP | {"content-encoding": "gzip, gzip"})
    with connect(lambda: twice, max_reply_bytes=MIB) as post, memory_under(10):
        assert post("/chat/completions", CHAT).status_code == 502


def test_a_body_at_the_limit_is_read(connect):
    body = json.dumps({"choices": [{"message": {"content": markup()}}]}).ljust(5000).encode()
    with connect(
        lambda: Reply(body=[gzip.compress(body)], headers=GZIP), max_reply_bytes=5000
    ) as p:
        assert p("/responses", RESPONSES).json()["output"][0]["name"] == "weather"


def test_json_that_parsing_would_enlarge_is_refused():
    dense = b'{"choices": [], "padding": [' + b"{}," * 1_100_000 + b"{}]}"
    quoted = json.dumps({"choices": [], "a": "\\", "padding": '"[{' * 1_100_000}).encode()
    wide = b'data: {"choices": [' + b"{}," * 50_000 + b"{}]}\n\n"
    whole = [Reply(body=[gzip.compress(body)], headers=GZIP) for body in (dense, quoted)]
    streams = [Reply(body=[b"data: %b\n\n" % dense]), Reply(body=[wide])]
    with proxy(whole + streams) as (client, _), memory_under(60):
        assert [client.post("/chat/completions", json=CHAT).status_code for _ in whole] == [
            502,
            200,
        ]
        for _ in streams:
            assert "upstream_too_large" in client.post("/chat/completions", json=CHAT | STREAM).text


def test_a_whole_reply_has_as_many_choices_read_as_a_stream():
    reply = {"choices": [{"message": {"content": markup()}}] * 5000}
    choices = tooladapter.Adapter().transform_response(reply, CHAT)["choices"]
    assert (len(choices), sum("tool_calls" in one["message"] for one in choices)) == (5000, 1024)


def endless(*events):
    def body():
        for _ in range(200):
            yield from events
        yield DONE

    return lambda: Reply(body=body())


def test_what_a_stream_must_keep_has_a_limit(connect):
    text = endless(event(content="word " * 100_000))
    with connect(text) as post:
        response = post("/responses", {"model": "m", "input": "Hi"} | STREAM)
        assert "over the 16 MiB" in last_error(response)
        assert len(response.content) < 6 * 16 * MIB
    with connect(text, middleware=[SimulateStreaming()]) as post:
        assert "over the 16 MiB" in post("/chat/completions", PLAIN | STREAM).text


def test_a_native_call_without_end_has_a_limit():
    call = {"index": 0, "function": {"name": "weather", "arguments": "x" * 500_000}}
    with proxy([endless(event(tool_calls=[call]))()]) as (client, _):
        assert "over the 64 MiB" in last_error(client.post("/chat/completions", json=CHAT | STREAM))


@pytest.mark.parametrize(
    "choices",
    [
        [{"delta": {"content": "a"}}, {"delta": {"reasoning": "a"}}],
        [{"delta": {"content": " " * 10_000}}],
        [{"delta": {}, "logprobs": {"content": [{"token": "a" * 10_000, "logprob": 0}]}}],
    ],
    ids=["many items", "held space", "logprobs"],
)
def test_everything_that_a_response_keeps_is_counted(choices):
    adapter = ResponsesStreamAdapter(model="m")
    for _ in range(20_000):
        frames = [frame for choice in choices for frame in adapter.feed({"choices": [choice]})]
        if adapter.finished:
            break
    assert "response.failed" in frames[-2]


def test_a_chat_stream_keeps_nothing_and_so_has_no_limit():
    with (
        proxy([endless(event(content="word " * 20_000))()], max_reply_bytes=MIB) as (client, _),
        memory_under(10),
        client.stream("POST", "/chat/completions", json=CHAT | STREAM) as response,
    ):
        assert sum(piece.count(b"w") for piece in response.iter_bytes()) == 200 * 20_000


def test_an_event_without_end_is_upstreams_fault(caplog):
    with proxy([endless(b"x" * 500_000)()]) as (client, _):
        assert "64 MiB" in last_error(client.post("/chat/completions", json=PLAIN | STREAM))
    assert "Traceback" not in caplog.text


@pytest.mark.parametrize("cut", [9, len(HELLO) - 4])
def test_a_stream_that_ends_inside_an_event_ends_with_an_error(connect, cut):
    with connect(lambda: Reply(body=[HELLO, HELLO[:cut]])) as post:
        for path, body in [("/chat/completions", PLAIN), ("/chat/completions", CHAT)]:
            response = post(path, body | STREAM)
            events = [line for line in response.text.split("\n\n") if line.startswith("data:")]
            first, *_, last = (json.loads(line.removeprefix("data:")) for line in events)
            assert ("choices" in first, last["error"]["type"]) == (True, "server_error")
        assert "ended before" in last_error(post("/responses", RESPONSES | STREAM))


@pytest.mark.parametrize("status", [204, 304, 600, 999])
def test_an_odd_status_is_a_502(connect, status):
    with connect(lambda: Reply(status=status, body=[])) as post:
        for body in (PLAIN, CHAT | STREAM):
            response = post("/chat/completions", body)
            assert response.status_code == 502
            assert response.json()["error"]["code"] in ("upstream_malformed", "upstream_broken")


def test_one_reply_cannot_fill_the_log(connect, caplog):
    text = "".join(markup("other", n=n) + markup(n=n) for n in range(300))
    events = []
    caplog.set_level(logging.DEBUG, "tooladapter")
    with connect(lambda: Reply(deltas=[text]), on_metric=events.append) as post:
        for body in (CHAT, CHAT | STREAM):
            caplog.clear()
            post("/chat/completions", body)
            ours = [record for record in caplog.records if record.name == "tooladapter"]
            assert len(ours) < 30
            assert {one.kind for one in ours if one.event == "log_limit"} == {"rejected", "limit"}
    assert sum(getattr(one, "kind", "") == "rejected" for one in events) == 600
