"""Both ends of a load test: an endpoint that paces tokens, and callers that time their arrival.

They share a process, and so a clock. Replies are read only after the run, to keep its load small.
"""

import asyncio
import json
import random
import re
import time
from dataclasses import dataclass, field

from aiohttp import ClientSession, ClientTimeout, TCPConnector, web
from workloads import Json

TOOL = {
    "name": "report",
    "description": "Say which stream this is.",
    "parameters": {
        "type": "object",
        "properties": {"stream": {"type": "integer"}, "text": {"type": "string"}},
    },
}
APIS = ("chat", "responses", "messages")
TOKEN = re.compile(r"s\d+t\d+")
_LARGE_BYTES = 1 << 20


@dataclass
class Stream:
    """Every token names its stream and its place, so that one lost or crossed cannot hide."""

    number: int
    length: int
    is_in_call: bool
    """The tokens are an argument of the call, and not text before it."""
    sent: list[float] = field(default_factory=list)
    received: list[tuple[float, bytes]] = field(default_factory=list)

    @property
    def tokens(self) -> list[str]:
        return [f"s{self.number}t{place}" for place in range(self.length)]

    @property
    def arguments(self) -> Json:
        return {"stream": self.number} | ({"text": self.words} if self.is_in_call else {})

    @property
    def words(self) -> str:
        return "".join(f" {token}" for token in self.tokens)

    @property
    def markup(self) -> str:
        call = json.dumps({"name": TOOL["name"], "arguments": self.arguments})
        return f"<tool_call>{call}</tool_call>"

    @property
    def around_tokens(self) -> tuple[str, str]:
        """What the model writes before the tokens, and after them."""
        before, _, after = self.markup.rpartition(self.words)
        return before, after

    def delays(self, path: str) -> list[float] | None:
        """Each token's seconds on the way; None unless the whole reply came, and nothing else."""
        text, arguments, arrivals, rest, last = "", "", [], b"", b""
        for now, data in self.received:
            *events, rest = (rest + data).split(b"\n\n")
            for last in events:
                if (body := last.partition(b"data: ")[2]).startswith(b"{"):
                    more_text, more_arguments = _read(json.loads(body))
                    text, arguments = text + more_text, arguments + more_arguments
                    arrivals += [now] * len(TOKEN.findall(more_text + more_arguments))
        prose = "" if self.is_in_call else self.words
        if path == "direct":
            is_whole = text == prose + self.markup
        else:
            is_whole = (text.split(), arguments) == (prose.split(), json.dumps(self.arguments))
        is_ended = last.startswith(
            b"event: message_stop" if path == "messages" else b"data: [DONE]"
        )
        if not (is_whole and is_ended):
            return None
        return [arrived - sent for arrived, sent in zip(arrivals, self.sent, strict=True)]


def _read(event: Json) -> tuple[str, str]:
    """The text and the piece of a call's arguments in an event of any API."""
    if choices := event.get("choices"):
        delta = choices[0]["delta"]
        pieces = (call["function"]["arguments"] for call in delta.get("tool_calls", ()))
        return delta.get("content") or "", "".join(pieces)
    if event.get("type") == "content_block_delta":
        return event["delta"].get("text", ""), event["delta"].get("partial_json", "")
    if event.get("type") == "response.function_call_arguments.delta":
        return "", event["delta"]
    return event["delta"] if event.get("type") == "response.output_text.delta" else "", ""


def _chunk(delta: Json, finish_reason: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
    head = {"id": "chatcmpl-load", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    return f"data: {json.dumps(head | {'choices': [choice]}, separators=(',', ':'))}\n\n".encode()


class Rig:
    def __init__(self, tokens_per_second: float, *, in_calls: bool = False) -> None:
        self._interval, self._in_calls = 1 / tokens_per_second, in_calls

    async def __aenter__(self) -> "Rig":
        app = web.Application(client_max_size=64 << 20)
        app.router.add_post("/v1/chat/completions", self._reply)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096).start()
        self.base_url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._runner.cleanup()

    async def run(self, base_url: str, path: str, count: int, length: int) -> list[Stream]:
        """`count` streams of `length` tokens and a call, by `path`: "direct", or one of `APIS`."""
        self._streams = [Stream(number, length, self._in_calls) for number in range(count)]
        self._unopened, self._all_open = count, asyncio.Event()
        timeout = ClientTimeout(total=60 + 10 * length * self._interval)
        async with ClientSession(connector=TCPConnector(limit=0), timeout=timeout) as session:
            calls = (self._call(session, base_url, path, stream) for stream in self._streams)
            await asyncio.gather(*calls, return_exceptions=True)  # These count as lost.
        return self._streams

    async def send_large(self, url: str, body: bytes, a_second: float) -> None:
        """Sends `body` again and again, until it is cancelled."""
        async with ClientSession(headers={"content-type": "application/json"}) as session:
            while True:
                due = time.perf_counter() + 1 / a_second
                async with session.post(url, data=body) as response:
                    assert b"Done." in await response.read()
                await asyncio.sleep(due - time.perf_counter())

    async def _call(self, session: ClientSession, base_url: str, path: str, stream: Stream) -> None:
        messages = [{"role": "user", "content": "Go"}]
        if path == "responses":
            route, body = "responses", {"input": "Go", "tools": [{"type": "function", **TOOL}]}
        elif path == "messages":
            tools = [{"name": TOOL["name"], "input_schema": TOOL["parameters"]}]
            route, body = "messages", {"messages": messages, "tools": tools, "max_tokens": 4096}
        else:
            tools = [{"type": "function", "function": TOOL}]
            route, body = "chat/completions", {"messages": messages, "tools": tools}
        body |= {"model": "m", "stream": True, "seed": stream.number}
        async with session.post(f"{base_url}/{route}", json=body) as response:
            while data := await response.content.readany():
                stream.received.append((time.perf_counter(), data))

    async def _reply(self, request: web.Request) -> web.StreamResponse:
        body = await request.read()
        if len(body) > _LARGE_BYTES:  # Parsing it here would hold up the streams that are timed.
            reply = _chunk({"content": "Done."}, "stop") + b"data: [DONE]\n\n"
            return web.Response(body=reply, content_type="text/event-stream")
        stream = self._streams[json.loads(body)["seed"]]
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        before, after = stream.around_tokens
        await response.write(
            _chunk({"role": "assistant"} | ({"content": before} if before else {}))
        )
        self._unopened -= 1
        if not self._unopened:
            self._all_open.set()
        await self._all_open.wait()

        template = _chunk({"content": " %s"})
        # Streams keep their own phase, as requests that began at different times do.
        due = time.perf_counter() + 0.5 + random.Random(stream.number).random() * self._interval
        for token in stream.tokens:
            await asyncio.sleep(due - time.perf_counter())
            due += self._interval
            stream.sent.append(time.perf_counter())
            await response.write(template % token.encode())
        await asyncio.sleep(0.5)  # Closing a stream is kept out of the others' token times.
        ending = _chunk({"content": after}) + _chunk({}, "stop") + b"data: [DONE]\n\n"
        await response.write(ending)
        return response
