"""The proxy as an app: its routes, its errors, and what crosses it."""

import asyncio
import gc
import gzip
import json
import socket
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import openai
import pytest
from canitoolcall.cli import main as canitoolcall
from canitoolcall.probe import BUILTIN_SCENARIOS
from prometheus_client.parser import text_string_to_metric_families
from serving import PATIENCE, closed_port, proxied, serve_command, served, wait_until
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.responses import StreamingResponse
from starlette.routing import Mount, Route

from tooladapter import InvalidRequestError
from tooladapter.middleware import DefaultEmbeddingSettings, DefaultSettings, Middleware, Retry
from tooladapter.server import create_app
from tooladapter.testing import Reply, ScriptedEndpoint

TOOL = {"name": "weather", "parameters": {"type": "object"}}
PLAIN = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
CHAT = PLAIN | {"tools": [{"type": "function", "function": TOOL}]}
RESPONSES = {"model": "m", "input": "Hi", "tools": [{"type": "function", **TOOL}]}
STREAM = {"stream": True}
POSTS = [
    ("/chat/completions", PLAIN),
    ("/chat/completions", CHAT),
    ("/chat/completions", CHAT | STREAM),
    ("/responses", RESPONSES),
    ("/responses", RESPONSES | STREAM),
    ("/embeddings", {"model": "m", "input": "Hi"}),
]
STREAMS = [
    ("/chat/completions", PLAIN | STREAM),
    ("/chat/completions", CHAT | STREAM),
    ("/responses", RESPONSES | STREAM),
]
HELLO = b'data: {"choices": [{"index": 0, "delta": {"content": "Hello"}}]}\n\n'


def markup(name="weather", **arguments):
    call = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
    return f"<tool_call>\n{call}\n</tool_call>"


def client_of(url):
    return httpx.Client(base_url=url, timeout=PATIENCE, verify=False)


@contextmanager
def proxy(script, **options):
    with proxied(script, **options) as (url, endpoint), client_of(url) as client:
        yield client, endpoint


def error_of(response):
    assert response.headers["content-type"] == "application/json"
    error = response.json()["error"]
    assert set(error) == {"message", "type", "param", "code"}
    return response.status_code, error["code"] or error["param"]


def last_error(response):
    """The message of the error that ends a stream of either API."""
    *_, last = (line for line in response.text.splitlines() if line.startswith("data: {"))
    event = json.loads(last.removeprefix("data: "))
    return event.get("response", event)["error"]["message"]


def sample(text, name, **labels):
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def metric(client, name, **labels):
    return sample(client.get(client.base_url.join("/metrics")).text, name, **labels)


# Routes


def test_the_sdk_gets_calls_whole_and_streamed():
    with (
        proxied([markup(city="Tromsø")] * 2) as (url, _),
        openai.OpenAI(base_url=url, api_key="key") as client,
    ):
        whole = client.chat.completions.create(**CHAT)
        with client.chat.completions.stream(**CHAT) as stream:
            streamed = stream.get_final_completion()
        assert [model.id for model in client.models.list()] == ["scripted"]
    for completion in (whole, streamed):
        [choice] = completion.choices
        assert json.loads(choice.message.tool_calls[0].function.arguments) == {"city": "Tromsø"}
        assert choice.finish_reason == "tool_calls"
    assert whole._request_id == "req_1"


def test_what_needs_no_change_crosses_byte_for_byte():
    body = b'{"data": [{"embedding": [1e-07, 0.10]}],  "choices": []}'
    as_json = {"content-type": "application/json"}
    events = [b": hello\r\n\r\n", HELLO[:20], HELLO[20:], b"data:[DONE]\n\n"]
    script = [*[Reply(body=[body], headers=as_json)] * 2, Reply(body=events)]
    with proxy(script) as (client, endpoint):
        assert client.post("/embeddings", json={"input": "Hi"}).content == body
        assert client.post("/chat/completions", json=PLAIN).content == body
        streamed = client.post("/chat/completions", json=PLAIN | STREAM)
    assert streamed.content.replace(b": keep-alive\n\n", b"") == b"".join(events)
    assert streamed.headers["x-accel-buffering"] == "no"
    assert endpoint.requests == [{"input": "Hi"}, PLAIN, PLAIN | STREAM]


def test_a_compressed_reply_is_read():
    body = json.dumps({"choices": [{"index": 0, "message": {"content": markup()}}]}).encode()
    headers = {"content-type": "application/json", "content-encoding": "gzip"}
    with proxy([Reply(body=[gzip.compress(body)], headers=headers)]) as (client, _):
        assert client.post("/responses", json=RESPONSES).json()["output"][0]["name"] == "weather"


def test_other_routes_are_not_relayed():
    with proxy([]) as (client, endpoint):
        for path in ("/files", "/responses/resp_1", "/chat/completions/", "/x/chat/completions"):
            assert error_of(client.post(path, json=CHAT)) == (404, None)
        assert error_of(client.get("/models/%2E%2E/models")) == (404, None)
        assert error_of(client.get("/responses")) == (405, None)
        assert client.get("/models/org/name").headers["x-request-id"]  # Upstream's own 404.
        assert client.get(client.base_url.join("/health")).json() == {"status": "ok"}
    assert endpoint.requests == []


def test_the_path_and_query_of_upstream_are_kept():
    with (
        ScriptedEndpoint(["Hi"]) as endpoint,
        served(create_app(f"{endpoint.base_url}/a%20b/?version=1")) as origin,
        client_of(origin) as client,
    ):
        client.post("/v1/responses?x=%2F", json=RESPONSES)
    assert endpoint.paths == ["/v1/a%20b/chat/completions?version=1&x=%2F"]


# A sidecar, not a relay


def test_headers_are_the_callers_own(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "stored")
    sent = {"authorization": "Bearer mine", "x-title": "t", "cookie": "a=b", "host": "localhost"}
    reply = Reply("Hi", headers={"set-cookie": "c=d", "x-ratelimit-remaining-requests": "7"})
    with proxy(lambda request: reply) as (client, endpoint):
        for path, body in POSTS:
            headers = sent | {"connection": "x-hop", "x-hop": "1"}
            response = client.post(path, json=body, headers=headers)
            assert response.headers["x-ratelimit-remaining-requests"] == "7"
            assert "set-cookie" not in response.headers
            seen = endpoint.headers[-1]
            assert (seen["authorization"], seen["x-title"]) == ("Bearer mine", "t")
            assert seen["host"] in endpoint.base_url
            assert not {"cookie", "x-hop"} & set(seen)
        client.post("/chat/completions", json=CHAT)
    assert not {"authorization", "cookie"} & set(endpoint.headers[-1])


def test_a_redirect_is_followed_by_nobody():
    with ScriptedEndpoint([]) as elsewhere:
        moved = Reply(status=307, headers={"location": f"{elsewhere.base_url}/chat/completions"})
        with proxy(lambda request: moved) as (client, _):
            for path, body in POSTS:
                response = client.post(path, json=body, follow_redirects=True)
                assert error_of(response) == (307, "upstream_redirect")
    assert elsewhere.requests == []


# Errors


def test_upstream_errors_keep_their_status_and_body():
    headers = {"retry-after": "3", "content-type": "text/plain"}
    busy = Reply(status=429, body=[b"Slow  down"], headers=headers)
    with proxy(lambda request: busy) as (client, _):
        for path, body in POSTS:
            response = client.post(path, json=body)
            assert (response.status_code, response.text) == (429, "Slow  down")
            assert headers.items() <= response.headers.items()


def test_bad_bodies():
    with proxy(["Hi"], max_body_bytes=5000) as (client, endpoint):
        for path in ("/chat/completions", "/responses", "/embeddings"):
            for content in (b"", b"{", b"[]", b'{"a": "\xff"}', b"[" * 5000):
                assert error_of(client.post(path, content=content)) == (400, "body")
            for content in (b" " * 5001, iter([b" " * 3000] * 2), b" " * (4 << 20)):
                assert error_of(client.post(path, content=content)) == (413, "request_too_large")
        packed = client.post("/responses", content=b"x", headers={"content-encoding": "zstd"})
        assert error_of(packed) == (415, None)
        nameless = CHAT | {"tools": [{"type": "function", "function": {}}]}
        response = client.post("/chat/completions", json=nameless)
        assert error_of(response) == (400, "tools[0].function.name")
        assert endpoint.requests == []
        # At the limit, and with the content type that curl sends.
        form = {"content-type": "application/x-www-form-urlencoded"}
        client.post("/chat/completions", content=json.dumps(PLAIN).ljust(5000), headers=form)
        assert endpoint.requests == [PLAIN]


def test_a_dead_upstream_is_a_502(caplog):
    with (
        closed_port() as port,
        served(create_app(f"http://127.0.0.1:{port}/v1?key=secret")) as origin,
        client_of(f"{origin}/v1") as client,
    ):
        responses = [client.get("/models"), *(client.post(path, json=body) for path, body in POSTS)]
    assert set(map(error_of, responses)) == {(502, "upstream_unreachable")}
    assert str(port) in caplog.text
    assert "secret" not in caplog.text


def test_a_silent_upstream_is_a_504():
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        served(create_app(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05)) as origin,
        client_of(f"{origin}/v1") as client,
    ):
        unread = {"input": "x" * (16 << 20)}  # More than the sockets hold.
        for path, body in [*POSTS, ("/embeddings", unread)]:
            assert error_of(client.post(path, json=body)) == (504, "upstream_timeout")


def test_a_reply_that_breaks_off():
    with proxy(lambda request: Reply(body=[HELLO] * 2, cut_after=len(HELLO) + 9)) as (client, _):
        assert error_of(client.post("/chat/completions", json=CHAT)) == (502, "upstream_broken")
        for path, body in STREAMS:
            response = client.post(path, json=body)
            assert "Hello" in response.text
            assert "upstream" in last_error(response)


def test_what_arrived_before_a_break_is_not_lost():
    whole = HELLO + b"data: [DONE]\n\n"

    async def ask(app):
        async def slow(scope, receive, send):
            async def send_late(message):
                await asyncio.sleep(0.1)  # Meanwhile the rest arrives, and the connection drops.
                await send(message)

            await app(scope, receive, send_late)

        async with in_process(slow) as client:
            return await client.post("/v1/responses", json=RESPONSES | STREAM)

    with ScriptedEndpoint([Reply(body=[whole], cut_after=len(whole))]) as endpoint:
        assert "response.completed" in asyncio.run(ask(create_app(endpoint.base_url))).text


def test_a_stream_that_falls_silent_ends_in_an_error():
    over = threading.Event()

    def stalling():
        yield HELLO
        over.wait(PATIENCE)

    with (
        proxy(lambda request: Reply(body=stalling()), timeout=1.5) as (client, _),
        ThreadPoolExecutor() as pool,
    ):
        responses = list(pool.map(lambda each: client.post(each[0], json=each[1]), STREAMS))
        over.set()
    assert all("silent" in last_error(response) for response in responses)


def test_a_stream_may_outlast_the_timeout_while_it_is_never_silent_for_that_long():
    def slow():
        for _ in range(10):
            yield HELLO
            time.sleep(0.15)
        yield b"data: [DONE]\n\n"

    path, body = STREAMS[0]
    with proxy(lambda request: Reply(body=slow()), timeout=1) as (client, _):
        assert client.post(path, json=body).content == HELLO * 10 + b"data: [DONE]\n\n"


def test_a_fault_of_our_own_is_a_500_and_is_logged(caplog):
    class Broken(Middleware):
        def transform_request(self, request):
            raise KeyError("private")

    with proxy([], middleware=[Broken()]) as (client, _):
        response = client.post("/chat/completions", json=CHAT)
    assert error_of(response) == (500, None)
    assert "private" not in response.text
    assert "KeyError" in caplog.text


@pytest.mark.parametrize(
    "options",
    [
        {"upstream": "localhost:8080"},
        {"upstream": "http://"},
        {"upstream": "http://localhost:99999"},
        {"upstream": "http://user:key@localhost/v1"},
        {"upstream": None},
        {"timeout": 0},
        {"timeout": "5"},
        {"max_body_bytes": -1},
        {"adapt_tools": "no"},
        {"policy": "other"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InvalidRequestError) as caught:
        create_app(**{"upstream": "http://localhost/v1"} | options)
    assert [caught.value.field] == list(options)


# Connections


@pytest.mark.parametrize("begun", [False, True])
def test_a_disconnect_closes_the_upstream_request(begun):
    """Upstream sends nothing more, so no failed write can give the disconnect away."""
    with (
        socket.create_server(("127.0.0.1", 0)) as upstream,
        served(create_app(f"http://127.0.0.1:{upstream.getsockname()[1]}")) as origin,
        client_of(origin) as client,
    ):
        upstream.settimeout(PATIENCE)
        for path, body in POSTS:
            content = json.dumps(body).encode()
            head = f"POST /v1{path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(content)}"
            with socket.create_connection(("127.0.0.1", client.base_url.port), PATIENCE) as caller:
                caller.sendall(head.encode() + b"\r\n\r\n" + content)
                connection, _ = upstream.accept()
                connection.settimeout(PATIENCE)
                assert connection.recv(1 << 16)
                if begun:
                    connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: 9999\r\n\r\n" + HELLO)
                    assert not body.get("stream") or caller.recv(1 << 16)
            with connection, suppress(ConnectionResetError):
                while connection.recv(1 << 16):
                    pass
        wait_until(lambda: metric(client, "tooladapter_http_open_requests") == 0)


def test_connections_are_kept_even_if_the_body_ends_after_done():
    ports, read, ended = [], threading.Semaphore(0), threading.Semaphore(0)

    async def chat(request):
        async def body():
            yield HELLO + b"data: [DONE]\n\n"
            await asyncio.to_thread(read.acquire)

        ports.append(request.client.port)
        return StreamingResponse(body(), background=BackgroundTask(ended.release))

    upstream = Starlette(routes=[Route("/chat/completions", chat, methods=["POST"])])
    with served(upstream) as url, served(create_app(url)) as origin, client_of(origin) as client:
        for _ in range(5):
            assert "Hello" in client.post("/v1/chat/completions", json=CHAT | STREAM).text
            read.release()
            assert ended.acquire(timeout=PATIENCE)
    assert len(set(ports)) < len(ports)


def test_more_streams_at_once_than_a_default_pool_holds():
    count = 120
    everyone = threading.Barrier(count, timeout=PATIENCE)

    def model(request):
        everyone.wait()
        return markup(n=request["seed"])

    async def ask(client, n):
        response = await client.post("/v1/responses", json=RESPONSES | STREAM | {"seed": n})
        last = json.loads(response.text.split("data: ")[-2])
        return json.loads(last["response"]["output"][0]["arguments"])["n"]

    async def ask_all(app):
        async with in_process(app) as client:
            return await asyncio.gather(*(ask(client, n) for n in range(count)))

    with ScriptedEndpoint(model) as endpoint:
        assert asyncio.run(ask_all(create_app(endpoint.base_url))) == list(range(count))


# In another app


def in_process(app):
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")


def test_mounted_with_no_lifespan_and_a_new_loop_each_time(caplog):
    async def ask(host):
        async with in_process(host) as client:
            return (await client.post("/llm/v1/responses", json=RESPONSES)).json()

    # Earlier tests may have left an event loop unclosed, which `asyncio.run` would make garbage.
    asyncio.set_event_loop(None)
    gc.collect()
    caplog.clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with ScriptedEndpoint([markup()] * 2) as endpoint:
            host = Starlette(routes=[Mount("/llm", create_app(endpoint.base_url))])
            for _ in range(2):
                assert asyncio.run(ask(host))["output"][0]["name"] == "weather"
        del host
        gc.collect()
    assert [str(warning.message) for warning in caught] == []
    assert "Unclosed" not in caplog.text


def test_middleware_and_options_apply():
    middleware = [
        Retry(max_retries=1),
        DefaultSettings(temperature=0.2),
        DefaultEmbeddingSettings(dimensions=8),
    ]
    busy = Reply(status=503, body={}, headers={"retry-after": "0"})
    script = [busy, markup(n=1) + markup(n=2), Reply(body={"data": []})]
    with proxy(script, middleware=middleware, policy="stop_on_first") as (client, endpoint):
        assert len(client.post("/responses", json=RESPONSES).json()["output"]) == 1
        client.post("/embeddings", json={"input": "Hi"})
    assert (endpoint.requests[1]["temperature"], endpoint.requests[2]["dimensions"]) == (0.2, 8)


def test_metrics_are_counted_beside_the_callers_own():
    events = []
    with proxy([markup()] * 2, on_metric=events.append) as (client, _):
        client.post("/chat/completions", json=CHAT)
        client.post("/responses", json=RESPONSES | STREAM)
        client.post("/responses", content=b"{")
        assert metric(client, "tooladapter_calls_total") == 2
        total = "tooladapter_http_requests_total"
        wait_until(lambda: metric(client, total) == 3)
        assert metric(client, total, route="responses", status="400") == 1
    assert sum(getattr(event, "call_count", 0) for event in events) == 2


# An outside judge


def test_canitoolcall_finds_no_failure(tmp_path):
    people = [{"name": "Ana", "email": "ana@example.com"}]
    texts = {
        "single-call": markup("get_weather", city="Paris"),
        "parallel-calls": "\n".join(markup("get_weather", city=c) for c in ("Paris", "Tokyo")),
        "no-call": "42",
        "nested-args": markup("create_event", title="D", attendees=people, location={"city": "B"}),
        "unicode-args": markup("save_note", title="Grüße", body="☕ in 東京 🚀"),
        "empty-args": markup("get_server_time"),
        "forced-tool-choice": markup("get_weather", city="Lisbon"),
        "tool-result-followup": "It is 18 °C and clear.",
        "reasoning-then-call": "<think>0.9 > 0.11</think>" + markup("record_answer", answer="9.9"),
    }
    replies = {each.messages[0]["content"]: texts[each.id] for each in BUILTIN_SCENARIOS}

    def model(request):
        prompt = "".join(message["content"] for message in request["messages"])
        return next(text for question, text in replies.items() if question in prompt)

    path = tmp_path / "report.json"
    with proxied(model) as (url, _):
        assert canitoolcall(["probe", "--base-url", url, "--model", "m", "--json", str(path)]) == 0
    outcomes = json.loads(path.read_text(encoding="utf-8"))["outcomes"]
    assert [(each["status"], each["warnings"]) for each in outcomes] == [("pass", [])] * 27


def test_the_access_log_has_no_query():
    flags = ("--log-level", "info")
    with (
        ScriptedEndpoint([]) as endpoint,
        serve_command(*flags, "--upstream", endpoint.base_url) as (url, process),
    ):
        httpx.get(f"{url.removesuffix('/v1')}/health?key=secret")
        line = next(line for line in process.stderr if "/health" in line)
    assert "secret" not in line
