"""Requests for the Messages API, and a strict reader of its streams."""

import json

from anthropic.types import ErrorResponse, Message, RawMessageStreamEvent
from pydantic import TypeAdapter

EVENT = TypeAdapter(RawMessageStreamEvent)
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "get_weather", "description": "The weather now.", "input_schema": SCHEMA}
# For each type of block, the type of its deltas and their key.
DELTAS = {
    "text": ("text_delta", "text"),
    "thinking": ("thinking_delta", "thinking"),
    "tool_use": ("input_json_delta", "partial_json"),
}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def tool_use(id, city="Lisbon", **fields):
    return {"type": "tool_use", "id": id, "name": "get_weather", "input": {"city": city}, **fields}


def result(id, content, **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **fields}


def asking(*messages, **fields):
    messages = list(messages) or [{"role": "user", "content": "Weather?"}]
    return {"model": "m", "max_tokens": 100, "messages": messages, "tools": [WEATHER], **fields}


def read_events(stream):
    """The events of a stream, each checked against the SDK's types."""
    *frames, rest = stream.split("\n\n")
    assert rest == ""
    events = []
    for frame in frames:
        name, data = frame.split("\n")
        event = json.loads(data.removeprefix("data: "))
        assert name == f"event: {event['type']}"
        if event["type"] == "error":
            ErrorResponse.model_validate(event, strict=True)
        elif event != {"type": "ping"}:
            EVENT.validate_python(event, strict=True)
        events.append(event)
    return events


def message_of(events):
    """The message or the error that events add up to, having checked their order."""
    first, *events = (event for event in events if event["type"] != "ping")
    assert (first["type"], first["message"]["content"]) == ("message_start", [])
    blocks = []
    while events[0]["type"] == "content_block_start":
        own = [event for event in events if event.get("index") == len(blocks)]
        assert events[: len(own)] == own
        events = events[len(own) :]
        blocks.append(_block_of(own))
    if events[0]["type"] == "error":
        (error,) = events
        return error
    ending, last = events
    assert (ending["type"], last["type"]) == ("message_delta", "message_stop")
    message = first["message"] | ending["delta"] | {"content": blocks, "usage": ending["usage"]}
    Message.model_validate(message, strict=True)
    return message


def _block_of(events):
    start, *deltas, stop = events
    assert stop["type"] == "content_block_stop"
    block, deltas = dict(start["content_block"]), [event["delta"] for event in deltas]
    if block["type"] == "thinking":
        block["signature"] = deltas.pop()["signature"]
    kind, key = DELTAS[block["type"]]
    assert {delta["type"] for delta in deltas} == {kind}
    assert not block["input" if block["type"] == "tool_use" else key]
    joined = "".join(delta[key] for delta in deltas)
    assert joined
    return block | ({"input": json.loads(joined)} if block["type"] == "tool_use" else {key: joined})
