"""`Adapter` and `wrap`, beside the work that a service does anyway."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import httpx2
import openai
import orjson
from results import Cost, Row, table
from timing import microseconds
from workloads import WRITERS, Json, deltas, prose, small_calls, tools, words

import tooladapter

_ADAPTER = tooladapter.Adapter()
_QUESTION = [{"role": "user", "content": "What is the weather in Lisbon?"}]
_ENVELOPE = {"id": "chatcmpl-9f2c41d07be3", "created": 1767225600, "model": "some-model"}
_CALL_TEXT = WRITERS["Hermes"](small_calls(1))
_FUNCTION = {"name": "get_weather", "arguments": '{"city": "Lisbon 0", "unit": "celsius"}'}
_CALL = {"id": "call_1", "type": "function", "function": _FUNCTION}


def rows() -> Iterator[Row]:
    yield from _wrapped()
    yield from _streams()


def adapting_table(rows: list[Row]) -> str:
    return table(["Work", "µs", "CPU"], rows)


def _request(tool_count: int = 5) -> Json:
    return {"model": "some-model", "messages": _QUESTION, "tools": tools(tool_count)}


def _completion(message: Json, reason: str = "stop") -> Json:
    choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": reason}
    usage = {"prompt_tokens": 200, "completion_tokens": 30, "total_tokens": 230}
    return _ENVELOPE | {"object": "chat.completion", "choices": [choice], "usage": usage}


def _events(pieces: Iterable[Json], reason: str = "stop") -> list[bytes]:
    def event(delta: Json, reason: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
        chunk = _ENVELOPE | {"object": "chat.completion.chunk", "choices": [choice]}
        return b"data: " + orjson.dumps(chunk) + b"\n\n"

    opening = event({"role": "assistant", "content": ""})
    return [opening, *map(event, pieces), event({}, reason), b"data: [DONE]\n\n"]


def _texts(text: str) -> list[Json]:
    return [{"content": delta} for delta in deltas(text)]


def _client(body: Json | list[bytes]) -> openai.OpenAI:
    is_stream = isinstance(body, list)
    pieces = body if isinstance(body, list) else [orjson.dumps(body)]
    headers = {"content-type": "text/event-stream" if is_stream else "application/json"}
    transport = httpx2.MockTransport(
        lambda _: httpx2.Response(200, headers=headers, content=iter(pieces))
    )
    http_client = httpx2.Client(transport=transport)
    return openai.OpenAI(base_url="http://localhost/v1", api_key="-", http_client=http_client)


def _drain(items: Iterable[object]) -> None:
    deque(items, 0)


def _streams() -> Iterator[Row]:
    pieces = words(prose(4096))
    request, events = _request() | {"stream": True}, _events({"content": p} for p in pieces)
    create = partial(_client(events).chat.completions.create, **request)
    chunks, payloads = list(create()), [event[6:] for event in events[:-1]]
    rewritten = _client(list(_ADAPTER.transform_sse(events, request)))
    assert _text_of(rewritten.chat.completions.create(**request)) == "".join(pieces)
    assert _text_of(_ADAPTER.transform_stream(chunks, request)) == "".join(pieces)

    def round_trip() -> None:
        for payload in payloads:
            orjson.dumps(orjson.loads(payload))

    times = microseconds(
        {
            "objects": lambda: _drain(_ADAPTER.transform_stream(chunks, request)),
            "sdk": lambda: _drain(create()),
            "sse": lambda: _drain(_ADAPTER.transform_sse(events, request)),
            "orjson": round_trip,
        }
    )
    objects, sdk, sse, floor = (time / len(chunks) for time in times.values())
    share = Cost(100 * objects / sdk, "% of the SDK's")
    yield ["`transform_stream`, a chunk", objects, share]
    ratio = Cost(sse / floor, "× `orjson`")
    yield ["`transform_sse`, a chunk", sse, ratio]


def _text_of(chunks: Iterable[Any]) -> str:
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


def _wrapped() -> Iterator[Row]:
    """The bare SDK gets the same answer from an endpoint that has native tools."""
    opening = {"index": 0} | _CALL | {"function": _FUNCTION | {"arguments": ""}}
    parts = [{"index": 0, "function": {"arguments": d}} for d in deltas(_FUNCTION["arguments"])]
    native = [{"tool_calls": [part]} for part in [opening, *parts]]
    cases: dict[str, tuple[Any, Any]] = {
        "a call": (
            _completion({"content": _CALL_TEXT}),
            _completion({"content": None, "tool_calls": [_CALL]}, "tool_calls"),
        ),
        "a streamed call": (_events(_texts(_CALL_TEXT)), _events(native, "tool_calls")),
    }
    for work, (written, expected) in cases.items():
        request = _request() | {"stream": isinstance(written, list)}
        clients = {"ours": tooladapter.wrap(_client(written)), "bare": _client(expected)}
        works = {name: partial(_ask, client, request) for name, client in clients.items()}
        assert works["ours"]() == works["bare"]()
        ours, bare = microseconds(works).values()
        yield [f"`wrap`, {work}", ours, Cost(ours / bare, "× the bare SDK")]


def _ask(client: openai.OpenAI, request: Json) -> str:
    reply = client.chat.completions.create(**request)
    parts = [c.choices[0].delta for c in reply] if request["stream"] else [reply.choices[0].message]
    return "".join(
        part.tool_calls[0].function.arguments if part.tool_calls else part.content or ""
        for part in parts
    )
