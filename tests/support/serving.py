"""Runs the proxy on loopback, in a thread or as the command."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import uvicorn

from tooladapter.server import create_app
from tooladapter.testing import ScriptedEndpoint

PATIENCE = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def closed_port():
    """It is bound, so nothing else can take it, but it does not listen."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextmanager
def served(app):
    """Yields the origin."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(PATIENCE)
            assert not thread.is_alive(), "a request is still open"


@contextmanager
def proxied(script, **options):
    """Yields the proxy's base URL and the scripted endpoint behind it."""
    with (
        ScriptedEndpoint(script, refuse_tools=options.get("adapt_tools", True)) as endpoint,
        served(create_app(endpoint.base_url, **options)) as origin,
    ):
        yield f"{origin}/v1", endpoint


@contextmanager
def serve_command(*flags, env=None):
    """Yields the base URL and the process of `tooladapter serve`."""
    command = [sys.executable, "-m", "tooladapter", "serve", "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            banner = process.stderr.readline()
            assert banner.startswith("Serving "), banner + process.stderr.read()
            yield banner.split()[1], process
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()
