"""`tooladapter serve`, as a real process."""

import os
import signal
import socket
import threading
from contextlib import ExitStack

import psutil
import pytest
from serving import PATIENCE, is_listening, serve_command, wait_until
from test_server import CHAT, HELLO, RESPONSES, STREAM, client_of, markup, metric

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


def test_draining_can_be_bounded():
    resume = threading.Event()
    with (
        ScriptedEndpoint(paused_until(resume)) as endpoint,
        serve_command("--upstream", endpoint.base_url, "--drain-timeout", "0.1") as (url, process),
        client_of(url) as client,
        client.stream("POST", "/responses", json=RESPONSES | STREAM),
    ):
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE / 2) == 0
        resume.set()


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
        (["--upstream", "http://localhost", "--policy", "x"], "policy: must be"),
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
