"""`Adapter` and `wrap`, beside the work that a service does anyway."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from typing import Any

import httpx2
import openai
import orjson
import toolcall_gateway
from results import Cost, Faster, Row, table
from timing import microseconds
from workloads import WRITERS, Json, deltas, prose, small_calls, tools, words

import tooladapter
from tooladapter.testing import Reply, ScriptedEndpoint

_ADAPTER = tooladapter.Adapter()
_QUESTION = [{"role": "user", "content": "What is the weather in Lisbon?"}]
_ENVELOPE = {"id": "chatcmpl-9f2c41d07be3", "created": 1767225600, "model": "some-model"}
_CALL_TEXT = WRITERS["Hermes"](small_calls(1))
_FUNCTION = {"name": "get_weather", "arguments": '{"city": "Lisbon 0", "unit": "celsius"}'}
_CALL = {"id": "call_1", "type": "function", "function": _FUNCTION}


def rows() -> Iterator[Row]:
    yield from _requests()
    yield from _histories()
    yield _response()
    yield from _streams()
    yield from _wrapped()


def adapting_table(rows: list[Row]) -> str:
    return table(["Work", "µs", "Result", "Target"], rows)


def _request(tool_count: int = 5, messages: list[Any] = _QUESTION) -> Json:
    return {"model": "some-model", "messages": messages, "tools": tools(tool_count)}


def _requests() -> Iterator[Row]:
    for count in (5, 20, 50):
        request = _request(count)
        prompt = _ADAPTER.transform_request(request)["messages"][0]["content"]
        assert all(tool["function"]["name"] in prompt for tool in request["tools"])
        ours, peer, floor = microseconds(
            {
                "ours": partial(_ADAPTER.transform_request, request),
                "peer": partial(toolcall_gateway.build_prompt, _QUESTION, tools=request["tools"]),
                "floor": partial(orjson.dumps, request["tools"]),
            }
        ).values()
        faster = Faster("toolcall-gateway", peer / ours, 3)
        result = f"faster by {faster}; {Cost(ours / floor)} `orjson.dumps(tools)`"
        yield [f"`transform_request`, {count} tools", ours, result, "3× faster"]


def _histories() -> Iterator[Row]:
    def history(turns: int) -> Json:
        messages: list[Any] = []
        for n in range(turns // 4):
            messages += [
                *_QUESTION,
                {"role": "assistant", "content": None, "tool_calls": [_CALL | {"id": f"c{n}"}]},
                {"role": "tool", "tool_call_id": f"c{n}", "content": '{"celsius": 19}'},
                {"role": "assistant", "content": prose(200)},
            ]
        return _request(messages=messages)

    short, long = history(200), history(2000)
    assert len(_ADAPTER.transform_request(short)["messages"]) == 200
    ours, tenfold, floor = microseconds(
        {
            "ours": partial(_ADAPTER.transform_request, short),
            "tenfold": partial(_ADAPTER.transform_request, long),
            "floor": partial(orjson.dumps, short),
        }
    ).values()
    result = (
        f"{Cost(ours / floor)} `orjson.dumps(request)`; 2,000 turns cost {Cost(tenfold / ours, 12)}"
    )
    yield ["`transform_request`, 200 turns", ours, result, "linear"]


def _completion(message: Json, reason: str = "stop") -> Json:
    choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": reason}
    usage = {"prompt_tokens": 200, "completion_tokens": 30, "total_tokens": 230}
    return _ENVELOPE | {"object": "chat.completion", "choices": [choice], "usage": usage}


def _response() -> Row:
    completion = _completion({"content": prose(200)})
    works = {
        str(count): partial(_ADAPTER.transform_response, completion, _request(count))
        for count in (1, 50)
    }
    assert all(work() == completion for work in works.values())
    one, fifty = microseconds(works).values()
    result = Cost(fifty / one, 1.2, "× the cost with one tool")
    return ["`transform_response`, prose, 50 tools", fifty, result, "1.2×"]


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


@contextmanager
def _served(body: Json | list[bytes], over_loopback: bool) -> Iterator[openai.OpenAI]:
    if not over_loopback:
        yield _client(body)
        return
    with ScriptedEndpoint(lambda _: Reply(body=body), refuse_tools=False) as endpoint:
        yield openai.OpenAI(base_url=endpoint.base_url, api_key="-")


def _drain(items: Iterable[object]) -> None:
    deque(items, 0)


def _streams() -> Iterator[Row]:
    yield from _stream_rows("a word", words(prose(4096)), 5)
    # A delta's trailing space is held, in case a call follows, so a third of these change.
    yield from _stream_rows("4 characters", deltas(prose(4096)), None)


def _stream_rows(split: str, pieces: list[str], target: float | None) -> Iterator[Row]:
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
    share = Cost(100 * objects / sdk, target, "% of the SDK's own time")
    yield [f"`transform_stream`, an SDK chunk of {split}", objects, share, "5%" if target else ""]
    ratio = Cost(sse / floor, 1, "× `orjson.loads` and `dumps`")
    yield [f"`transform_sse`, an event of {split}", sse, ratio, "1×"]


def _text_of(chunks: Iterable[Any]) -> str:
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


def _wrapped() -> Iterator[Row]:
    """The bare SDK gets the same answer from an endpoint that has native tools."""
    opening = {"index": 0} | _CALL | {"function": _FUNCTION | {"arguments": ""}}
    parts = [{"index": 0, "function": {"arguments": d}} for d in deltas(_FUNCTION["arguments"])]
    native = [{"tool_calls": [part]} for part in [opening, *parts]]
    answer = prose(1024)
    cases: dict[str, tuple[Any, Any]] = {
        "unary, prose": (_completion({"content": answer}),) * 2,
        "unary, a call": (
            _completion({"content": _CALL_TEXT}),
            _completion({"content": None, "tool_calls": [_CALL]}, "tool_calls"),
        ),
        "streamed, 1 KB of prose": (_events(_texts(answer)),) * 2,
        "streamed, a call": (_events(_texts(_CALL_TEXT)), _events(native, "tool_calls")),
    }
    for over_loopback, (work, (written, expected)) in product((False, True), cases.items()):
        request = _request() | {"stream": isinstance(written, list)}
        with _served(written, over_loopback) as inner, _served(expected, over_loopback) as client:
            clients = {"ours": tooladapter.wrap(inner), "bare": client}
            works = {name: partial(_ask, client, request) for name, client in clients.items()}
            assert works["ours"]() == works["bare"]()
            ours, bare = microseconds(works).values()
        where = "over loopback" if over_loopback else "in memory"
        overhead = Cost(100 * (ours / bare - 1), 10, "% over the bare SDK")
        yield [f"`wrap`, {work}, {where}", ours, overhead, "10%"]


def _ask(client: openai.OpenAI, request: Json) -> str:
    reply = client.chat.completions.create(**request)
    parts = [c.choices[0].delta for c in reply] if request["stream"] else [reply.choices[0].message]
    return "".join(
        part.tool_calls[0].function.arguments if part.tool_calls else part.content or ""
        for part in parts
    )
