"""Puts a chat request's messages into the shape that one template wants.

Only what the template would refuse, drop or garble is changed. So messages that transformers
renders well are rendered as they were given.
"""

import json
from collections.abc import Callable, Iterator
from hashlib import sha256
from itertools import product
from typing import Any, Literal, NamedTuple

from .._errors import InvalidRequestError
from .._json import Json, dicts, loads
from .._shapes import is_text, text_part
from .probes import ANSWER, NAMES, PROBES, QUESTION, THOUGHT, VALUES

_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_SHORT_ID_LENGTH = 9


class Shape(NamedTuple):
    arguments: Literal["object", "text", "either"] = "object"
    no_content: Literal["", "either"] | None = "either"
    """The `content` of a message that has only calls."""
    needs_reasoning: bool = False
    """Every assistant's message must have the field, if only an empty one."""
    reasoning_field: str = ""
    """The field from which the template reads a past thought, if any."""
    takes_parts: bool = True
    """Content may be a list of parts."""
    takes_functions: bool = False
    """It reads its tools, as JSON text, from the variable `functions`."""


def find_shape(render: Callable[[Json, Shape], str]) -> Shape:
    """`render` gives a probe's text in a shape, or "" if the template refuses that."""
    shape = Shape()
    if NAMES[0] not in render(PROBES["question"], shape):
        other = Shape(takes_functions=True)
        shape = other if NAMES[0] in render(PROBES["question"], other) else shape
    shape = _for_calls(render, shape)
    for field in _REASONING_FIELDS:
        other = shape._replace(reasoning_field=field)
        if any(THOUGHT in render(PROBES[probe], other) for probe in ("finished_answer", "thought")):
            shape = other
            break
    as_parts = [
        message | {"content": [text_part(message["content"])]}
        for message in PROBES["chat"]["messages"]
    ]
    text = render(PROBES["chat"] | {"messages": as_parts}, shape)
    is_garbled = f"'{QUESTION}'" in text or f"'{ANSWER}'" in text or f'"{QUESTION}"' in text
    return shape._replace(takes_parts=QUESTION in text and ANSWER in text and not is_garbled)


def _for_calls(render: Callable[[Json, Shape], str], shape: Shape) -> Shape:
    def call(shape: Shape) -> str:
        return render(PROBES["call"], shape)

    for candidate in _candidates(shape):
        text = call(candidate)
        if VALUES[1] not in text:
            continue
        if candidate.no_content == "":
            with_null = call(candidate._replace(no_content=None))
            if VALUES[1] in with_null and with_null.count("None") == text.count("None"):
                candidate = candidate._replace(no_content="either")
        # It prints what it is given, and only text comes out as JSON.
        is_repr = f": '{VALUES[1]}'}}" in text
        if is_repr and f': "{VALUES[1]}"}}' in call(candidate._replace(arguments="text")):
            candidate = candidate._replace(arguments="either")
        return candidate
    return shape._replace(no_content="")


def _candidates(shape: Shape) -> Iterator[Shape]:
    choices: Any = product((False, True), ("object", "text"), ("", None))
    for needs_reasoning, arguments, no_content in choices:
        yield shape._replace(
            arguments=arguments, no_content=no_content, needs_reasoning=needs_reasoning
        )


def in_shape(message: Json, shape: Shape) -> Json:
    message, content = message.copy(), message.get("content")
    if isinstance(content, list) and not shape.takes_parts:
        if len(content) != len(parts := [part for part in dicts(content) if is_text(part)]):
            raise InvalidRequestError("messages", "holds a part that this template cannot show")
        content = message["content"] = "\n".join(str(part.get("text")) for part in parts)
    if calls := dicts(message.get("tool_calls")):
        message["tool_calls"] = [_call_in_shape(call, shape) for call in calls]
        if not content and shape.no_content != "either":
            message["content"] = shape.no_content
    else:
        # Templates ask whether the field is there, and SDKs leave it null.
        message.pop("tool_calls", None)
        message["content"] = "" if content is None else content
    if message.get("role") == "assistant":
        thought = next(filter(None, map(message.get, _REASONING_FIELDS)), "")
        if shape.reasoning_field and thought:
            message[shape.reasoning_field] = thought
        elif shape.needs_reasoning and not thought:
            message[shape.reasoning_field or _REASONING_FIELDS[0]] = ""
    return message


def _call_in_shape(call: Json, shape: Shape) -> Json:
    function = call.get("function")
    if not isinstance(function, dict) or shape.arguments == "either":
        return call
    arguments = function.get("arguments")
    if shape.arguments == "object" and isinstance(arguments, str):
        try:
            arguments = loads(arguments)
        except ValueError:
            return call
    elif shape.arguments == "text" and not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return call | {"function": function | {"arguments": arguments}}


def for_strict_template(messages: list[Json]) -> list[Json]:
    """Mends what some templates refuse: long ids, and results with no name."""
    mended = []
    names: Json = {}
    for message in map(dict.copy, messages):
        if calls := dicts(message.get("tool_calls")):
            message["tool_calls"] = [call | {"id": short_id(call.get("id"))} for call in calls]
            names |= {
                call["id"]: call.get("function", {}).get("name") for call in message["tool_calls"]
            }
        if message.get("role") == "tool":
            message["tool_call_id"] = short_id(message.get("tool_call_id"))
            message.setdefault("name", names.get(message["tool_call_id"], ""))
        mended.append(message)
    return mended


def short_id(call_id: object) -> str:
    """The same id always gives the same short one, so the prompt's prefix does not change."""
    text = str(call_id)
    if len(text) == _SHORT_ID_LENGTH and text.isascii() and text.isalnum():
        return text
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:_SHORT_ID_LENGTH]
