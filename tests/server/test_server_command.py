"""`tooladapter serve`, as a real process."""

import json
import os
import select
import signal
import socket
import threading
from contextlib import ExitStack
from itertools import repeat
from urllib.parse import urlsplit

import psutil
import pytest
from serving import PATIENCE, is_listening, serve_command, wait_until
from test_server import (
    CHAT,
    HELLO,
    PLAIN,
    RESPONSES,
    STREAM,
    STREAMS,
    client_of,
    last_error,
    markup,
    metric,
)

from tooladapter._cli import main
from tooladapter.testing import Reply, ScriptedEndpoint

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")

OPEN = "tooladapter_http_open_requests"


def paused_until(event):
    def body():
        yield HELLO
        event.wait(PATIENCE)
        yield HELLO.replace(b"Hello", b" again") + b"data: [DONE]\n\n"

    return lambda request: Reply(body=body()) if request.get("stream") else markup()


def test_flags_override_the_environment():
    with ScriptedEndpoint([markup(n=1) + markup(n=2)]) as endpoint:
        given = {"UPSTREAM": endpoint.base_url, "POLICY": "stop_on_first", "MAX_BODY_BYTES": "9"}
        env = os.environ | {f"TOOLADAPTER_{name}": value for name, value in given.items()}
        with (
            serve_command("--max-body-bytes", "999", env=env) as (url, _),
            client_of(url) as client,
        ):
            assert url.startswith("http://127.0.0.1:")
            assert len(client.post("/responses", json=RESPONSES).json()["output"]) == 1
            assert client.post("/responses", content=b" " * 1000).status_code == 413


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_refuses_new_connections_and_lets_open_streams_finish(workers):
    resume = threading.Event()
    with (
        ScriptedEndpoint(paused_until(resume)) as endpoint,
        serve_command("--upstream", endpoint.base_url, "--workers", workers) as (url, process),
        client_of(url) as client,
        client.stream("POST", "/responses", json=RESPONSES | STREAM) as response,
    ):
        process.send_signal(signal.SIGTERM)
        wait_until(lambda: not is_listening(client.base_url.port))
        resume.set()
        assert b'"text":"Hello again"' in response.read()
        assert b"response.completed" in response.content
        assert process.wait(PATIENCE) == 0


def open_streams(stack, url):
    """One stream of each kind, each of which has begun."""
    client = stack.enter_context(client_of(url))
    return [stack.enter_context(client.stream("POST", path, json=body)) for path, body in STREAMS]


def last_errors(responses):
    return {last_error(response) for response in responses if response.read()}


@pytest.mark.parametrize("workers", ["1", "2"])
def test_streams_that_outlast_the_drain_end_with_an_error(workers):
    resume = threading.Event()
    with ExitStack() as stack:
        endpoint = stack.enter_context(ScriptedEndpoint(paused_until(resume)))
        flags = ("--upstream", endpoint.base_url, "--drain-timeout", "0.1", "--workers", workers)
        url, process = stack.enter_context(serve_command(*flags))
        stack.callback(resume.set)
        responses = open_streams(stack, url)
        process.send_signal(signal.SIGTERM)
        assert last_errors(responses) == {"The proxy is shutting down."}
        assert process.wait(PATIENCE / 2) == 0
        assert "Traceback" not in process.stderr.read()


HALF_HEADERS = b"POST /v1/responses HTTP/1.1\r\nhost: localh"
HALF_BODY = HALF_HEADERS + b"ost\r\ncontent-length: 9999\r\n\r\n{"


def half_sent(url, data):
    caller = socket.create_connection(("127.0.0.1", urlsplit(url).port), PATIENCE / 2)
    caller.sendall(data)
    return caller


def test_a_half_sent_request_times_out():
    with serve_command("--upstream", "http://localhost", "--request-timeout", "0.3") as (url, _):
        with half_sent(url, HALF_HEADERS) as caller:
            assert caller.recv(99) == b""
        with half_sent(url, b"GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n") as caller:
            while not caller.recv(999).endswith(b"}"):
                pass
            caller.sendall(HALF_HEADERS)
            assert caller.recv(99) == b""
        with half_sent(url, HALF_BODY) as caller:
            assert caller.makefile("rb").read().startswith(b"HTTP/1.1 408")
        with half_sent(url, HALF_BODY) as caller:
            while not select.select([caller], [], [], 0.05)[0]:
                caller.sendall(b" ")  # A trickle does not keep it open.
            assert caller.recv(12) == b"HTTP/1.1 408"


def test_a_caller_who_stops_reading_is_dropped():
    body = json.dumps(PLAIN | STREAM).encode()
    with (
        ScriptedEndpoint([Reply(body=repeat(HELLO.replace(b"Hello", b"x" * 99_999)))]) as endpoint,
        serve_command("--upstream", endpoint.base_url, "--timeout", "1") as (url, _),
        half_sent(url, b"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\n") as caller,
        client_of(url) as client,
    ):
        caller.sendall(b"content-length: %d\r\n\r\n%b" % (len(body), body))
        wait_until(lambda: metric(client, "tooladapter_http_requests_total") == 1)


def test_a_half_sent_request_does_not_hold_off_sigterm():
    with (
        serve_command("--upstream", "http://localhost", "--request-timeout", "none") as (url, p),
        half_sent(url, HALF_HEADERS),
        half_sent(url, HALF_BODY),
        client_of(url) as client,
    ):
        wait_until(lambda: metric(client, OPEN) == 1)
        p.send_signal(signal.SIGTERM)
        assert p.wait(PATIENCE / 2) == 0


def test_workers_end_when_their_parent_is_killed(tmp_path):
    resume = threading.Event()
    with ExitStack() as stack:
        endpoint = stack.enter_context(ScriptedEndpoint(paused_until(resume)))
        flags = ("--upstream", endpoint.base_url, "--workers", "2")
        env = os.environ | {"TMPDIR": str(tmp_path)}
        url, process = stack.enter_context(serve_command(*flags, env=env))
        stack.callback(resume.set)
        responses = open_streams(stack, url)
        children = psutil.Process(process.pid).children()
        process.kill()
        assert last_errors(responses) == {"The proxy is shutting down."}
        wait_until(lambda: all(map(has_ended, children)))
        assert not is_listening(urlsplit(url).port)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_metrics_add_up_over_workers_and_outlive_them():
    resume = threading.Event()
    with ExitStack() as stack:
        endpoint = stack.enter_context(ScriptedEndpoint(paused_until(resume)))
        flags = ("--upstream", endpoint.base_url, "--workers", "2")
        url, process = stack.enter_context(serve_command(*flags))
        stack.callback(resume.set)

        def worker_of(client):
            """The one that holds this client's connection, which it keeps."""
            connection = client.get("/models").extensions["network_stream"]
            address = connection.get_extra_info("client_addr")
            children = psutil.Process(process.pid).children()
            return next(c for c in children if address in (s.raddr for s in c.net_connections()))

        first, second = (stack.enter_context(client_of(url)) for _ in range(2))
        doomed = worker_of(first)
        doomed.suspend()
        stack.callback(lambda: doomed.is_running() and doomed.kill())
        assert worker_of(second) != doomed
        doomed.resume()

        for client in (first, second, second):
            client.post("/chat/completions", json=CHAT)
        assert [metric(client, "tooladapter_calls_total") for client in (first, second)] == [3, 3]

        stack.enter_context(first.stream("POST", "/chat/completions", json=CHAT | STREAM))
        wait_until(lambda: metric(second, OPEN) == 1)
        doomed.kill()
        wait_until(lambda: metric(second, OPEN) == 0)
        assert metric(second, "tooladapter_calls_total") == 3


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([], "--upstream"),
        (["--upstream", "localhost:8080"], "upstream: must be a URL"),
        (["--upstream", "http://localhost", "--workers", "0"], "--workers"),
        (["--upstream", "http://localhost", "--port", "http"], "--port"),
        (["--upstream", "http://localhost", "--timeout", "0"], "timeout: must be a positive"),
        (["--upstream", "http://localhost", "--policy", "x"], "policy: expected allow_mixed"),
        (["--upstream", "http://localhost"], "cannot listen on 127.0.0.1"),
    ],
)
def test_a_mistake_is_explained(flags, said, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        try:
            status = main(["serve", "--port", str(taken.getsockname()[1]), *flags])
        except SystemExit as exit:
            status = exit.code
    assert status in (1, 2)
    assert said in capsys.readouterr().err
