"""A proxy in a process of its own, whose caller and endpoint are both played by this one.

Plain sockets let each chunk be sent only once the proxy has gone back to sleep. It then wakes once
for each, as it does in front of a real model. This needs Linux.
"""

import os
import re
import secrets
import select
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from threading import Thread

from turn_workload import RESULT_MARK

RELAY = [str(Path(__file__).with_name("relay.py"))]
LITELLM = [str(Path(__file__).with_name("litellm_proxy.py"))]
PROXY = ["-m", "tooladapter", "serve", "--port", "0", "--upstream"]

# LiteLLM does not start without a key of its own.
_KEY = f"sk-{secrets.token_hex(32)}"
_PATIENCE_SECONDS = 120
_CHUNKS_A_STRETCH = 30
_STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
)
_NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
_LAST_CHUNK = b"0\r\n\r\n"


class Server:
    def __init__(self, stack: ExitStack, command: list[str], python: str = sys.executable) -> None:
        """`command` is what follows `python`, and lacks the endpoint's URL."""
        self._stack = stack
        self._endpoint = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        url = f"http://127.0.0.1:{self._endpoint.getsockname()[1]}/v1"
        environment = os.environ | {"LITELLM_MASTER_KEY": _KEY}
        process = subprocess.Popen([python, *command, url], stderr=subprocess.PIPE, env=environment)
        stack.enter_context(process)
        stack.callback(process.kill)
        self._pid = process.pid
        self._port = int(re.findall(rb":(\d+)/v1", process.stderr.readline())[0])
        # A pipe that nobody reads would fill, and stop the server.
        Thread(target=process.stderr.read, daemon=True).start()
        self._stat = os.open(f"/proc/{self._pid}/stat", os.O_RDONLY)
        stack.callback(os.close, self._stat)
        self._caller: socket.socket | None = None
        self._upstream: socket.socket | None = None

    def turn(self, path: str, body: bytes, events: list[bytes], expected: bytes) -> list[float]:
        """The CPU seconds of the request, and then of each stretch of the reply.

        A short stretch is likelier than a whole reply to go undisturbed by the rest of the machine.
        """
        marks = [self._cpu_when_idle()]
        caller, upstream = self._ask(path, body)
        for number, event in enumerate(events):
            now = self._cpu_when_idle()
            if number % _CHUNKS_A_STRETCH == 0:
                marks.append(now)
            head = b"" if number else _STREAM_HEAD
            upstream.sendall(head + _chunked(event) + _LAST_CHUNK * (event is events[-1]))
        answer = _received(caller, b"\r\n" + _LAST_CHUNK)
        assert answer.startswith(b"HTTP/1.1 200") and expected in answer, answer[-300:]
        return [later - earlier for earlier, later in pairwise([*marks, self._cpu_when_idle()])]

    def leave_open(self, path: str, body: bytes, first_event: bytes) -> None:
        """Starts a stream on new connections, and never ends it."""
        self._caller = self._upstream = None
        caller, upstream = self._ask(path, body)
        upstream.sendall(_STREAM_HEAD + _chunked(first_event))
        assert caller.recv(1 << 20).startswith(b"HTTP/1.1 200")
        self._caller = self._upstream = None

    def resident_bytes(self) -> int:
        self._cpu_when_idle()
        status = Path(f"/proc/{self._pid}/status").read_text()
        return 1024 * int(re.findall(r"VmRSS:\s*(\d+)", status)[0])

    def _ask(self, path: str, body: bytes) -> tuple[socket.socket, socket.socket]:
        """Sends a request, and takes the proxy's. The result is the two connections."""
        self._caller = self._caller or self._own(
            socket.create_connection(("127.0.0.1", self._port))
        )
        head = f"POST /v1/{path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
        head += f"Authorization: Bearer {_KEY}\r\n"
        self._caller.sendall(f"{head}Content-Type: application/json\r\n\r\n".encode() + body)
        sent = bytearray()
        while b"\r\n\r\n" not in sent:
            sockets = [self._endpoint, *filter(None, [self._upstream])]
            if self._endpoint in select.select(sockets, [], [], _PATIENCE_SECONDS)[0]:
                self._upstream = self._own(self._endpoint.accept()[0])
            elif piece := self._upstream.recv(1 << 22):
                sent += piece
                if sent.startswith(b"GET"):  # Template mode asks what kind of server this is.
                    self._upstream.sendall(_NOT_FOUND)
                    sent.clear()
            else:
                self._upstream = None  # The proxy has closed an idle connection.
        length = int(re.findall(rb"(?i)content-length: (\d+)", sent[:4096])[0])
        length += sent.index(b"\r\n\r\n") + 4
        while len(sent) < length:
            sent += self._upstream.recv(1 << 22) or sys.exit("the proxy hung up")
        assert sent.count(RESULT_MARK) == body.count(RESULT_MARK)
        return self._caller, self._upstream

    def _own(self, connection: socket.socket) -> socket.socket:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(_PATIENCE_SECONDS)
        return self._stack.enter_context(connection)

    def _cpu_when_idle(self) -> float:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (state := os.pread(self._stat, 200, 0).rpartition(b") ")[2][:1]) != b"S":
            assert state != b"Z", "the proxy has exited"
            assert time.monotonic() < deadline, "the proxy never went idle"
            time.sleep(5e-5)
        # This is the id that `clock_getcpuclockid` gives for a process. Python does not offer that.
        return time.clock_gettime(~self._pid << 3 | 2)


def _chunked(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


def _received(connection: socket.socket, ending: bytes) -> bytearray:
    data = bytearray()
    while not data.endswith(ending):
        data += connection.recv(1 << 22) or sys.exit("the proxy hung up")
    return data
