"""One turn of a coding agent: its request in each API, and the model's streamed reply.

The request has 40 tools of about 1 KB, and past calls that each have a result of 2 KB. The reply
is 300 chunks: 250 of prose, and 50 of one call.
"""

import json

import orjson
from workloads import WRITERS, Json, words

LENGTHS = (10, 100, 1000)
"""How many past calls a request has."""
PATHS = {"chat": "chat/completions", "responses": "responses", "messages": "messages"}
RESULT_MARK = b"# part "
"""Each past result has this once, so a prompt that lost one can be told."""
ARGUMENTS = {
    "path": "src/report.py",
    "query": "callers of total, in tests and elsewhere",
    "limit": 9,
}

_TOOL_COUNT, _PROSE_CHUNKS, _CALL_CHUNKS = 40, 250, 50
_DONE = b"data: [DONE]\n\n"
_SYSTEM = "You are a careful coding agent. " * 30
_CODE = (
    "def total(rows):\n"
    '    """Adds up each "amount"."""\n'
    '    return sum(r["amount"] for r in rows if r["n"] < 9)\n'
)
_SENTENCE = (
    "I have read the file, and `total()` skips rows whose count is too high, "
    "so I will look at its callers next. "
)
PROSE = "".join(words(_SENTENCE * 20)[:_PROSE_CHUNKS])
CALL_TEXT = "\n" + WRITERS["Hermes"]([("operation_3", ARGUMENTS)])


def _function(number: int) -> Json:
    def field(kind: str, meaning: str, **more: object) -> Json:
        description = f"{meaning}, as operation {number} understands it."
        return {"type": kind, "description": description, **more}

    properties = {
        "path": field("string", "The file or folder to work on"),
        "query": field("string", "The text or pattern to look for"),
        "limit": field("integer", "The most results to give", minimum=1),
        "mode": field("string", "How to match", enum=["exact", "regex", "fuzzy"]),
        "globs": field("array", "Names to leave out", items={"type": "string"}),
        "options": field("object", "Rare settings", properties={"hidden": {"type": "boolean"}}),
    }
    advice = "Prefer it to a shell command, and give paths from the root. "
    return {
        "name": f"operation_{number}",
        "description": f"Runs operation {number} on the workspace. {advice * 2}",
        "parameters": {"type": "object", "properties": properties, "required": ["path"]},
    }


def _step(api: str, number: int) -> list[Json]:
    """A past call and its result. Every fourth result is not ASCII."""
    id, name = f"call_{number:024}", f"operation_{number % _TOOL_COUNT}"
    arguments = ARGUMENTS | {"limit": number + 1}
    function = {"name": name, "arguments": json.dumps(arguments)}
    result = f"{RESULT_MARK.decode()}{number} {'ok' if number % 4 else '✓'}\n{_CODE * 22}"[:2048]
    if api == "responses":
        return [
            {"type": "function_call", "call_id": id, **function},
            {"type": "function_call_output", "call_id": id, "output": result},
        ]
    if api == "messages":
        use = {"type": "tool_use", "id": id, "name": name, "input": arguments}
        answer = {"type": "tool_result", "tool_use_id": id, "content": result}
        return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]
    call = {"id": id, "type": "function", "function": function}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": id, "content": result},
    ]


def request_body(api: str, length: int) -> bytes:
    history: list[Json] = []
    for number in range(length):
        if number % 5 == 0:
            history.append({"role": "user", "content": f"Now look at part {number} and fix it."})
        history += _step(api, number)
    functions = list(map(_function, range(_TOOL_COUNT)))
    if api == "responses":
        tools = [{"type": "function", **function} for function in functions]
        fields: Json = {"instructions": _SYSTEM, "input": history}
    elif api == "messages":
        tools = [{"input_schema": function.pop("parameters"), **function} for function in functions]
        fields = {"system": _SYSTEM, "messages": history, "max_tokens": 4096}
    else:
        tools = [{"type": "function", "function": function} for function in functions]
        fields = {"messages": [{"role": "system", "content": _SYSTEM}, *history]}
    return orjson.dumps({"model": "m", "stream": True, "tools": tools, **fields})


def _split(text: str, count: int) -> list[str]:
    return [text[len(text) * n // count : len(text) * (n + 1) // count] for n in range(count)]


def reply_events(
    *, prose: str = PROSE, call: str = CALL_TEXT, is_native: bool = False, is_raw: bool = False
) -> list[bytes]:
    """The reply as SSE. A native one has the call in `tool_calls`, and a raw one is not a chat."""
    deltas: list[Json] = [{"content": word} for word in words(prose)]
    deltas[0]["role"] = "assistant"
    if is_native:
        function = {"name": "operation_3", "arguments": ""}
        entries = [{"id": "call_1", "type": "function", "function": function}]
        pieces = _split(json.dumps(ARGUMENTS), _CALL_CHUNKS - 1)
        entries += [{"function": {"arguments": piece}} for piece in pieces]
        deltas += [{"tool_calls": [{"index": 0, **entry}]} for entry in entries]
    elif call:
        deltas += [{"content": piece} for piece in _split(call, _CALL_CHUNKS)]
    event = _raw_event if is_raw else _event
    return [*map(event, deltas), event({}, "tool_calls" if is_native else "stop") + _DONE]


def _event(delta: Json, finish_reason: str | None = None) -> bytes:
    return _frame("chat.completion.chunk", {"delta": delta}, finish_reason)


def _raw_event(delta: Json, finish_reason: str | None = None) -> bytes:
    return _frame("text_completion", {"text": delta.get("content", "")}, finish_reason)


def _frame(kind: str, fields: Json, finish_reason: str | None) -> bytes:
    choice = {"index": 0, **fields, "logprobs": None, "finish_reason": finish_reason}
    envelope = {"id": "chatcmpl-1", "object": kind, "created": 1, "model": "m"}
    return b"data: %b\n\n" % orjson.dumps(envelope | {"choices": [choice]})
