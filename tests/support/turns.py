"""Plays one model turn in any upstream dialect, and reads it back through every way in."""

import json
from typing import NamedTuple

from chatting import USAGE_CHUNK, Answer, chunk, completion, decoded, sse
from messaging import message_of, read_events
from openai.types.chat import ChatCompletionChunk
from test_responses_reply import read
from wrapping import HTTP

import tooladapter
from tooladapter import Adapter, OutputFormatError, ToolChoiceError
from tooladapter.middleware import ExtractReasoning, Middleware, Retry, SimulateStreaming

FAILED = "failed"


def _fragments(label):
    """A dialect in which `label(call, fragment)` gives each fragment's index and id."""

    def fragments(calls, size):
        for position, (name, arguments) in enumerate(calls):
            pieces = [{"name": name, "arguments": ""}]
            pieces += [{"arguments": piece} for piece in split(arguments, size)]
            for number, function in enumerate(pieces):
                yield label(position, number) | {"function": function}

    return fragments


def _usual(call, fragment):
    return {"index": call} | ({} if fragment else {"id": f"c{call}", "type": "function"})


def _in_one_piece(calls, size):
    for position, (name, arguments) in enumerate(calls):
        yield _usual(position, 0) | {"function": {"name": name, "arguments": arguments}}


def _split_names(calls, size):
    for entry in _fragments(_usual)(calls, size):
        if name := entry["function"].get("name"):
            yield entry | {"function": {"name": name[:3]}}
            entry = {"index": entry["index"], "function": {"name": name[3:]}}
        yield entry


def _repeated_names(calls, size):
    for entry in _fragments(_usual)(calls, size):
        yield entry | {"function": entry["function"] | {"name": calls[entry["index"]][0]}}


def _interleaved(calls, size):
    entries = list(_fragments(_usual)(calls, size))
    return sorted(entries, key=lambda entry: "id" not in entry)


DIALECTS = {
    "usual": _fragments(_usual),
    "one piece": _in_one_piece,
    "split names": _split_names,
    "repeated names": _repeated_names,
    "interleaved": _interleaved,
    "all at index 0": _fragments(lambda call, fragment: _usual(call, fragment) | {"index": 0}),
    "a new id each time": _fragments(lambda c, fragment: {"index": c, "id": f"c{c}_{fragment}"}),
    "index 0, new ids": _fragments(lambda c, fragment: {"index": 0, "id": f"c{c}_{fragment}"}),
    "no index": _fragments(lambda call, fragment: {} if fragment else {"id": f"c{call}"}),
    "no index or id": _fragments(lambda call, fragment: {}),
}


def split(text, size):
    return [text[at : at + size] for at in range(0, len(text), size)]


class Turn(NamedTuple):
    """What upstream sends. Each native call is a name and the text of its arguments."""

    text: str = ""
    native_calls: tuple = ()
    reasoning: str = ""
    reason: str = "stop"
    size: int = 3
    dialect: str = "usual"
    reasoning_field: str = "reasoning_content"

    def completion(self):
        calls = [
            {k: v for k, v in entry.items() if k != "index"}
            for entry in _in_one_piece(self.native_calls, 0)
        ]
        message = {self.reasoning_field: self.reasoning or None, "tool_calls": calls or None}
        return completion(self.text or None, reason=self.reason, **message)

    def chunks(self):
        fragments = DIALECTS[self.dialect](self.native_calls, self.size)
        return [
            chunk("", role="assistant"),
            *(chunk(**{self.reasoning_field: p}) for p in split(self.reasoning, self.size)),
            *map(chunk, split(self.text, self.size)),
            *(chunk(tool_calls=[fragment]) for fragment in fragments),
            chunk(reason=self.reason),
            USAGE_CHUNK,
        ]


def _answer(messages, reason):
    """The deltas of one choice, or its message, put together as the SDK does it."""
    calls = {}
    for message in messages:
        for position, entry in enumerate(message.get("tool_calls") or ()):
            call = calls.setdefault(entry.get("index", position), ["", ""])
            call[0] += entry["function"].get("name") or ""
            call[1] += entry["function"].get("arguments") or ""
    content, first, second = (
        "".join(message.get(key) or "" for message in messages)
        for key in ("content", "reasoning", "reasoning_content")
    )
    calls = [(name, json.loads(arguments)) for name, arguments in calls.values()]
    return Answer(content or None, calls, reason, first + second or None)


def of_completion(body, index=0):
    if "error" in body:
        return FAILED
    choice = body["choices"][index]
    return _answer([choice["message"]], choice["finish_reason"])


def of_chunks(chunks, index=0):
    chunks = [one if isinstance(one, dict) else one.to_dict(warnings=False) for one in chunks]
    if "error" in chunks[-1]:
        return FAILED
    entries = [entry for one in chunks for entry in one["choices"] if entry["index"] == index]
    (reason,) = filter(None, (entry.get("finish_reason") for entry in entries))
    return _answer([entry["delta"] for entry in entries], reason)


def of_response(response):
    if response.get("status", FAILED) == FAILED:
        return FAILED
    items = response["output"]
    content, reasoning = (
        "".join(part["text"] for item in items if item["type"] == kind for part in item["content"])
        for kind in ("message", "reasoning")
    )
    calls = [(i["name"], json.loads(i["arguments"])) for i in items if i["type"] == "function_call"]
    reason = "length" if response["status"] == "incomplete" else "tool_calls" if calls else "stop"
    return Answer(content or None, calls, reason, reasoning or None)


def as_responses_request(request):
    tools = [{"type": "function", "strict": False, **tool["function"]} for tool in request["tools"]]
    same = {key: request[key] for key in ("parallel_tool_calls", "tool_choice") if key in request}
    return {"model": "m", "input": "Hello", "tools": tools, **same}


def of_message(message):
    if message["type"] == "error":
        return FAILED
    blocks = message["content"]
    content, reasoning = (
        "".join(block[kind] for block in blocks if block["type"] == kind)
        for kind in ("text", "thinking")
    )
    calls = [(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"]
    reason = {"end_turn": "stop", "tool_use": "tool_calls", "max_tokens": "length"}
    return Answer(content or None, calls, reason[message["stop_reason"]], reasoning or None)


def as_messages_request(request):
    tools = [
        {"input_schema": tool["function"].get("parameters", {}), **tool["function"]}
        for tool in request["tools"]
    ]
    kind = request.get("tool_choice", "auto")
    choice = {
        "type": "any" if kind == "required" else kind,
        "disable_parallel_tool_use": request.get("parallel_tool_calls") is False,
    }
    asked = {"model": "m", "max_tokens": 100, "messages": [{"role": "user", "content": "Hello"}]}
    return asked | {"tools": tools, "tool_choice": choice}


def over_http(client, request):
    """The answer through each front door, whole and streamed."""
    chat, responses = "/v1/chat/completions", "/v1/responses"
    other = as_responses_request(request)
    frames = client.post(responses, json=other | {"stream": True}).text.split("\n\n")[:-1]
    third = as_messages_request(request)
    events = read_events(client.post("/v1/messages", json=third | {"stream": True}).text)
    return {
        "messages": of_message(client.post("/v1/messages", json=third).json()),
        "messages stream": of_message(message_of(events)),
        "chat": of_completion(client.post(chat, json=request).json()),
        "chat stream": of_chunks(
            decoded([client.post(chat, json=request | {"stream": True}).content])
        ),
        "responses": of_response(client.post(responses, json=other).json()),
        "responses stream": of_response(read([f"{f}\n\n" for f in frames])[-1]["response"]),
    }


def wrapped_client(turn, streams=None, **options):
    """An HTTP client whose upstream plays `turn`. `streams` makes upstream ignore `stream`."""

    def upstream(sent):
        if not (json.loads(sent.content).get("stream") if streams is None else streams):
            return HTTP.Response(200, json=turn.completion())
        return HTTP.Response(200, content=iter(sse(turn.chunks())))

    inner = HTTP.Client(transport=HTTP.MockTransport(upstream), base_url="http://localhost")
    return tooladapter.wrap_http_client(inner, **options)


class Observer(Middleware):
    """Takes every reply through dicts, and changes nothing."""

    def __init__(self, on_raw_text=False, holds_stream=False):
        self.on_raw_text, self.holds_stream = on_raw_text, holds_stream

    def wrap_call(self, request):
        return (yield request)

    def transform_stream(self, request):
        return super().transform_stream(request)


SETUPS = {
    "wrap": {},
    "hooks": {"middleware": [Retry(0), Observer(), Observer(on_raw_text=True)]},
    "built-ins": {"middleware": [SimulateStreaming(), ExtractReasoning("unused")]},
    "held": {"middleware": [Observer(holds_stream=True)]},
    "upstream never streams": {"streams": False},
    "upstream always streams": {"streams": True},
}


def every_answer(turn, request, **options):
    """The turn as each entry point, front door and kind of middleware gives it."""
    adapter, chunks = Adapter(**options), turn.chunks()
    objects = [ChatCompletionChunk.construct(**one) for one in chunks]
    data = split(b"".join(sse(chunks)), turn.size * 50)
    answers = {}
    for name, way in {
        "whole": lambda: of_completion(adapter.transform_response(turn.completion(), request)),
        "dicts": lambda: of_chunks(adapter.transform_stream(chunks, request)),
        "objects": lambda: of_chunks(adapter.transform_stream(objects, request)),
        "sse": lambda: of_chunks(decoded(adapter.transform_sse(data, request))),
    }.items():
        try:
            answers[name] = way()
        except (ToolChoiceError, OutputFormatError):
            answers[name] = FAILED
    for name, setup in SETUPS.items():
        with wrapped_client(turn, **setup, **{"max_reasks": 0} | options) as client:
            answers |= {f"{name}: {k}": v for k, v in over_http(client, request).items()}
    return answers


def the_answer(turn, request, **options):
    """The answer, having checked that every way in gives it."""
    answers = every_answer(turn, request, **options)
    assert answers == dict.fromkeys(answers, answers["whole"])
    return answers["whole"]
