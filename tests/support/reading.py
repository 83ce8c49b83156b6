"""Reads a reply whole and in pieces, into one form that can be compared."""

import json
from typing import NamedTuple

from tooladapter import Notice, Reasoning, StreamParser, Text, ToolCall, parse


class Reading(NamedTuple):
    content: str | None
    reasoning: str | None
    raw_calls: list[tuple[str, str]]
    notices: list[Notice]

    @property
    def calls(self):
        return [(name, json.loads(arguments)) for name, arguments in self.raw_calls]

    @property
    def kinds(self):
        return [notice.kind for notice in self.notices]


def whole(text, tools, **options):
    turn = parse(text, tools, **options)
    calls = [(call.name, call.arguments) for call in turn.tool_calls]
    return Reading(turn.content, turn.reasoning, calls, turn.notices)


def streamed(pieces, tools, *, truncated=False, **options):
    parser = StreamParser(tools, **options)
    events = [event for piece in pieces for event in parser.feed(piece)]
    events += parser.finish(truncated)
    return Reading(
        "".join(event.text for event in events if isinstance(event, Text)) or None,
        "".join(event.text for event in events if isinstance(event, Reasoning)) or None,
        [(event.name, event.arguments) for event in events if isinstance(event, ToolCall)],
        [event for event in events if isinstance(event, Notice)],
    )


def read(text, tools, **options):
    """The reading of `text`, having checked that every split, and single characters, agree."""
    options.setdefault("starts_in_reasoning", False)
    expected = whole(text, tools, **options)
    assert streamed(text, tools, **options) == expected
    for at in range(len(text) + 1):
        assert streamed([text[:at], text[at:]], tools, **options) == expected, f"split at {at}"
    return expected


def tool(tool_name, /, required=(), **properties):
    """A chat tool. A property is a schema, or just the name of a type."""
    schemas = {k: {"type": v} if isinstance(v, str) else v for k, v in properties.items()}
    parameters = {"type": "object", "properties": schemas, "required": list(required)}
    return {"type": "function", "function": {"name": tool_name, "parameters": parameters}}
