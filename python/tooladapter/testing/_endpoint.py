"""A real HTTP server on loopback that plays a model without tools."""

import re
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .._chat.wire import DONE, frame
from .._json import Json, dump_bytes, loads
from .._plan import TOOL_FIELDS
from .._shapes import error_body

# About what a tokenizer makes of text: a space goes with the word after it.
_TOKEN = re.compile(r" ?\w{1,4}|.", re.DOTALL)


@dataclass(frozen=True)
class Reply:
    """One scripted answer. A plain string in a script stands for `Reply(text)`."""

    text: str = ""
    """What the model writes."""
    finish_reason: str = "stop"
    """Give "length" for a truncated reply."""
    deltas: Sequence[str] | None = None
    """How a stream splits the text, if not into token-sized pieces."""
    delay: float = 0
    """Seconds to wait before each piece of the body."""
    status: int = 200
    """The HTTP status."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """More headers for the response."""
    body: Json | Iterable[bytes] | None = None
    """A JSON body, or the pieces of an SSE one, to send instead of `text`."""
    cut_after: int | None = None
    """Drop the connection after this many bytes of the body."""


Script = Iterable[str | Reply] | Callable[[Json], str | Reply]


class ScriptedEndpoint:
    """A real HTTP server on localhost that answers chat completions with the replies you give it.

        with ScriptedEndpoint(["Hello."]) as endpoint:
            client = OpenAI(base_url=endpoint.base_url, api_key="unused")

    `script` is a list of replies to use in order, or a function from a request's body to a reply.

    Like an endpoint without tools, it answers 400 to a request with tools or tool messages, unless
    `refuse_tools` is false, and 404 to `/responses`.
    """

    def __init__(self, script: Script, *, refuse_tools: bool = True) -> None:
        self.requests: list[Json] = []
        """The body of each POST so far."""
        self.headers: list[Mapping[str, str]] = []
        """The headers of each, in lower case."""
        self.paths: list[str] = []
        """The path of each."""
        self.disconnected = threading.Event()
        """Set when a client leaves before the end of a reply."""
        self._script = script if callable(script) else _in_order(script)
        self._refuses_tools = refuse_tools
        self._lock = threading.Lock()
        self._server = _Server(self)
        self.base_url = f"http://127.0.0.1:{self._server.server_port}/v1"
        """What to give the client."""

    def __enter__(self) -> "ScriptedEndpoint":
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _reply(self, path: str, headers: Mapping[str, str], request: Json) -> Reply:
        with self._lock:
            self.requests.append(request)
            self.headers.append(headers)
            self.paths.append(path)
        if path.partition("?")[0].endswith("/responses"):
            return _error(404, "There is no such route.")
        if self._refuses_tools and _has_tools(request):
            return _error(400, "This model does not support tools.")
        reply = self._script(request)
        return Reply(reply) if isinstance(reply, str) else reply


def _in_order(replies: Iterable[str | Reply]) -> Callable[[Json], str | Reply]:
    remaining = iter([replies] if isinstance(replies, (str, Reply)) else replies)
    return lambda _: next(remaining, _error(400, "The script has no more replies."))


def _error(status: int, message: str) -> Reply:
    return Reply(status=status, body=error_body(message, "invalid_request_error"))


def _has_tools(request: Json) -> bool:
    return any(name in request for name in TOOL_FIELDS) or any(
        message.get("role") in ("tool", "function") or "tool_calls" in message
        for message in request.get("messages", ())
    )


def _body(reply: Reply, request: Json) -> Json | Iterable[bytes]:
    if reply.body is not None:
        return reply.body
    deltas = _TOKEN.findall(reply.text) if reply.deltas is None else reply.deltas
    envelope = {"id": "chatcmpl-scripted", "created": 0, "model": request.get("model", "scripted")}
    counts = {"prompt_tokens": len(dump_bytes(request)) // 4, "completion_tokens": len(deltas)}
    usage = counts | {"total_tokens": sum(counts.values())}
    indexes = range(request.get("n") or 1)
    if not request.get("stream"):
        message = {"role": "assistant", "content": "".join(deltas)}
        choices = [
            {"index": i, "message": message, "finish_reason": reply.finish_reason} for i in indexes
        ]
        return envelope | {"object": "chat.completion", "choices": choices, "usage": usage}

    def events() -> Iterator[bytes]:
        chunk = envelope | {"object": "chat.completion.chunk"}
        texts: list[Json] = [{"content": delta} for delta in deltas]
        for delta in [{"role": "assistant", "content": None}, *texts, {}]:
            for index in indexes:
                reason = None if delta else reply.finish_reason
                yield frame(
                    chunk | {"choices": [{"index": index, "delta": delta, "finish_reason": reason}]}
                )
        if (request.get("stream_options") or {}).get("include_usage"):
            yield frame(chunk | {"choices": [], "usage": usage})
        yield DONE

    return events()


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, endpoint: ScriptedEndpoint) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.endpoint = endpoint


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        model = {"id": "scripted", "object": "model", "created": 0, "owned_by": "tooladapter"}
        found = Reply(body={"object": "list", "data": [model]})
        is_list = self.path.partition("?")[0].endswith("/models")
        self._send(found if is_list else _error(404, "There is no such route."), {})

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = loads(content) if "json" in self.headers.get("content-type", "json") else {}
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._send(self.server.endpoint._reply(self.path, headers, request), request)

    def _send(self, reply: Reply, request: Json) -> None:
        body = _body(reply, request)
        headers = {
            "content-type": "application/json" if isinstance(body, dict) else "text/event-stream",
            "transfer-encoding": "chunked",
            "x-request-id": f"req_{len(self.server.endpoint.requests)}",
        }
        headers |= {name.lower(): value for name, value in reply.headers.items()}
        try:
            self.send_response(reply.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self._write(reply, [dump_bytes(body)] if isinstance(body, dict) else body)
        except ConnectionError:
            self.server.endpoint.disconnected.set()
            self.close_connection = True

    def _write(self, reply: Reply, pieces: Iterable[bytes]) -> None:
        room = reply.cut_after
        for piece in pieces:
            if reply.delay:
                time.sleep(reply.delay)
            if sent := piece[:room]:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(sent), sent))
            if room is not None and (room := room - len(sent)) == 0:
                self.connection.shutdown(socket.SHUT_RDWR)
                self.close_connection = True
                return
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *arguments: Any) -> None:
        """Tests have no use for an access log."""
