"""Builds chat requests and replies, and reads a reply by each of the adapter's ways in."""

import asyncio
import json
from typing import NamedTuple

from openai.types.chat import ChatCompletion, ChatCompletionChunk
from reading import tool

from tooladapter import Adapter

WEATHER = tool("get_weather", required=["city"], city="string")
TIME = tool("get_time", zone="string")
TOOLS = [WEATHER, TIME]
STRICT = [{**WEATHER, "function": {**WEATHER["function"], "strict": True}}, TIME]
POLICIES = ["allow_mixed", "stop_on_first", "collect_then_stop", "drain_all"]
USAGE = {"prompt_tokens": 5, "completion_tokens": 7, "total_tokens": 12}
DONE = b"data: [DONE]\n\n"
_ENVELOPE = {"id": "chatcmpl-1", "created": 1, "model": "m"}


def envelope(name, /, **arguments):
    return json.dumps({"name": name, "arguments": arguments})


def markup(name, /, **arguments):
    return f"<tool_call>\n{envelope(name, **arguments)}\n</tool_call>"


LISBON, OSLO = markup("get_weather", city="Lisbon"), markup("get_weather", city="Oslo")
IN_LISBON, IN_OSLO = ("get_weather", {"city": "Lisbon"}), ("get_weather", {"city": "Oslo"})
# Pieces of replies that bear on whether a call is meant: drafts, thoughts, quotations, inventions.
DOUBTS = [
    *(f"I could {OSLO} No.", "</think>", "\n</think>\n", " Now Oslo. <think>Same tool.</think>"),
    *('It says "', '" to me.', f"‘{OSLO}’", "the users' files", "\n> So\n", "Like this:\n\n"),
    *("\n\nNot run.", "\n```xml\n", "x```\n", "Shall I?\nUser: yes\n", "</user><assistant>"),
]


def user(content="Hello"):
    return {"role": "user", "content": content}


def called(*calls, content=None):
    """An assistant message. Each call is an id, a name, and arguments as a dict or as text."""
    entries = [
        {
            "id": id,
            "type": "function",
            "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
        }
        for id, name, a in calls
    ]
    return {"role": "assistant", "content": content, "tool_calls": entries}


def result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def ask(*messages, **fields):
    return {"model": "m", "messages": list(messages) or [user()], "tools": TOOLS, **fields}


def under(policy, early_detection):
    """The options of a policy, with `early_detection` where it applies."""
    holds_text = policy in ("stop_on_first", "collect_then_stop")
    return {"policy": policy, "early_detection": early_detection if holds_text else 0}


def sent(request, **options):
    """The messages that the model is given."""
    return Adapter(**options).transform_request(request)["messages"]


def completion(*texts, reason="stop", **message):
    choices = [
        {
            "index": index,
            "message": {"role": "assistant", "content": text, **message},
            "finish_reason": reason,
        }
        for index, text in enumerate(texts)
    ]
    return {**_ENVELOPE, "object": "chat.completion", "choices": choices, "usage": USAGE}


def chunk(content=None, *, reason=None, index=0, **delta):
    delta = delta if content is None else {**delta, "content": content}
    choice = {"index": index, "delta": delta, "finish_reason": reason}
    return {**_ENVELOPE, "object": "chat.completion.chunk", "choices": [choice]}


USAGE_CHUNK = {**chunk(), "choices": [], "usage": USAGE}


def chunks(pieces, reason="stop", index=0):
    """A string is streamed a character at a time."""
    texts = [chunk(piece, index=index) for piece in pieces]
    return [chunk("", role="assistant", index=index), *texts, chunk(reason=reason, index=index)]


def event(data):
    return f"data: {json.dumps(data)}\n\n".encode()


def sse(stream):
    return [*map(event, stream), DONE]


def decoded(pieces):
    """The chunks in some SSE."""
    lines = b"".join(pieces).splitlines()
    data = [line[5:].strip() for line in lines if line.startswith(b"data:")]
    return [json.loads(item) for item in data if item != b"[DONE]"]


class Answer(NamedTuple):
    content: str | None = None
    calls: list = []  # noqa: RUF012
    reason: str | None = "stop"
    reasoning: str | None = None


def calling(*calls, content=None, reasoning=None):
    return Answer(content, list(calls), "tool_calls", reasoning)


def _plain(value):
    return value if isinstance(value, dict) else value.to_dict(warnings=False)


def _call_of(entry):
    if entry.get("type") == "custom":
        return entry["custom"]["name"], entry["custom"]["input"]
    return entry["function"]["name"], json.loads(entry["function"]["arguments"])


def answer_of(response, index=0):
    choice = _plain(response)["choices"][index]
    message = choice["message"]
    calls = list(map(_call_of, message.get("tool_calls") or ()))
    reasoning = message.get("reasoning_content")
    return Answer(message.get("content") or None, calls, choice["finish_reason"], reasoning)


def gathered(stream, index=0):
    """A choice put together, having checked that it has the shape that clients rely on."""
    entries = [
        entry
        for item in map(_plain, stream)
        for entry in item.get("choices", ())
        if entry["index"] == index
    ]
    deltas = [entry["delta"] for entry in entries]
    assert [at for at, delta in enumerate(deltas) if delta.get("role")] == [0][: len(deltas)]
    assert not any(entry["finish_reason"] for entry in entries[:-1])
    reason = entries[-1]["finish_reason"] if entries else None
    assert not (reason and any(deltas[-1].values())), "the finish reason has a chunk of its own"
    calls = [call for delta in deltas for call in delta.get("tool_calls") or ()]
    assert [call["index"] for call in calls] == list(range(len(calls)))
    assert len({call["id"] for call in calls}) == len(calls)
    content, reasoning = (
        "".join(delta.get(key) or "" for delta in deltas) or None
        for key in ("content", "reasoning_content")
    )
    return Answer(content, list(map(_call_of, calls)), reason, reasoning)


def whole(text, request=None, reason="stop", **options):
    adapter = Adapter(**options)
    return answer_of(adapter.transform_response(completion(text, reason=reason), request or ask()))


def streamed(pieces, request=None, reason="stop", **options):
    return gathered(Adapter(**options).transform_stream(chunks(pieces, reason), request or ask()))


def ways(adapter, request, pieces, reason="stop"):
    """Functions that each read one reply by another way in."""
    response, stream = completion("".join(pieces), reason=reason), chunks(pieces, reason)
    objects = [ChatCompletionChunk(**item) for item in stream]
    return [
        lambda: answer_of(adapter.transform_response(response, request)),
        lambda: answer_of(adapter.transform_response(ChatCompletion(**response), request)),
        lambda: gathered(adapter.transform_stream(stream, request)),
        lambda: gathered(adapter.transform_stream(objects, request)),
        lambda: gathered(decoded(adapter.transform_sse(sse(stream), request))),
    ]


def every_way(text, request=None, reason="stop", **options):
    """The answer, having checked that every way in gives it."""
    first, *others = (way() for way in ways(Adapter(**options), request or ask(), text, reason))
    assert others == [first] * len(others)
    return first


class Notices(list):
    """An `on_metric` that keeps the notices."""

    def __call__(self, event):
        if type(event).__name__ == "NoticeEvent":
            self.append(event)

    @property
    def kinds(self):
        return [notice.kind for notice in self]


class Source:
    """An iterator that tells how far it was read. It raises an item that is an exception."""

    def __init__(self, items):
        self._items, self.taken, self.is_closed = iter(items), 0, False

    def __iter__(self):
        return self

    def __next__(self):
        item = next(self._items)
        self.taken += 1
        if isinstance(item, Exception):
            raise item
        return item

    def close(self):
        self.is_closed = True


class Stalling:
    """An async iterator that gives its items and then never another."""

    def __init__(self, items):
        self._items = list(items)[::-1]
        self.stalled, self.closed = asyncio.Event(), asyncio.Event()

    def __aiter__(self):
        return self

    async def __anext__(self):
        if not self._items:
            self.stalled.set()
            await asyncio.Event().wait()
        return self._items.pop()

    async def aclose(self):
        self.closed.set()


async def flowing(items):
    for item in items:
        await asyncio.sleep(0)
        yield item


async def drained(stream):
    return [item async for item in stream]


def run(coroutine):
    """A hang is a failure."""
    return asyncio.run(asyncio.wait_for(coroutine, 60))
