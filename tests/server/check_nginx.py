"""examples/nginx.conf, in front of two instances. This needs `nginx` on the path."""

import re
import socket
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path

import httpx
from serving import PATIENCE, is_listening, serve_command, wait_until
from test_server import RESPONSES, STREAM, client_of, metric
from test_server_command import OPEN, paused_until

from tooladapter.testing import ScriptedEndpoint

EXAMPLE = Path(__file__).parents[2] / "examples" / "nginx.conf"
TEMP_PATHS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def start_nginx(stack, directory, urls):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    ports = {"8700": port, "8787": httpx.URL(urls[0]).port, "8788": httpx.URL(urls[1]).port}
    site = re.sub(r"\b87\d\d\b", lambda found: str(ports[found[0]]), EXAMPLE.read_text("utf-8"))
    paths = "".join(f"{name}_temp_path {name};" for name in TEMP_PATHS)
    main = "daemon off; master_process off; pid nginx.pid; events {}"
    config = directory / "nginx.conf"
    config.write_text(f"{main} http {{ access_log off; {paths} {site} }}", "utf-8")
    nginx = subprocess.Popen(["nginx", "-e", "stderr", "-p", directory, "-c", config])
    stack.enter_context(nginx)
    stack.callback(nginx.terminate)
    wait_until(lambda: is_listening(port))
    return f"http://127.0.0.1:{port}/v1"


def test_streams_are_shared_out_and_survive_the_loss_of_an_instance(tmp_path):
    resume = threading.Event()
    with ExitStack() as stack:
        endpoint = stack.enter_context(ScriptedEndpoint(paused_until(resume)))
        instances = [
            stack.enter_context(serve_command("--upstream", endpoint.base_url)) for _ in "ab"
        ]
        urls, processes = zip(*instances, strict=True)
        stack.callback(resume.set)
        client = stack.enter_context(client_of(start_nginx(stack, tmp_path, urls)))

        streams = []
        for _ in range(20):
            opening = client.stream("POST", "/responses", json=RESPONSES | STREAM)
            streams.append(lines := stack.enter_context(opening).iter_lines())
            assert any("Hello" in line for line in lines)  # Unbuffered: upstream is still paused.
        for url in urls:
            assert metric(stack.enter_context(client_of(url)), OPEN) == 10

        processes[0].terminate()
        wait_until(lambda: not is_listening(httpx.URL(urls[0]).port))
        for _ in range(4):
            large = RESPONSES | {"input": "x" * (2 << 20)}  # Over nginx's default limit.
            assert client.post("/responses", json=large).json()["output"][0]["name"] == "weather"

        resume.set()
        assert all("event: response.completed" in list(lines) for lines in streams)
        assert processes[0].wait(PATIENCE) == 0
