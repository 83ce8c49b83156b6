"""The default of a function's `strict`, which is true in Responses wherever the schema allows it.

The adapter does that checking. Upstream is not asked to, since endpoints that know `strict` refuse
most schemas that were not written for it.
"""

from collections.abc import Iterator
from typing import Any

from .._core import Toolset, validate_answer
from .._errors import InvalidRequestError
from .._json import Json
from .._translation.fields import Fields

# The keywords that the validator may have to skip, and JSON that each applies to.
_SAMPLES = {"pattern": '"a"', "patternProperties": '{"a":1}', "multipleOf": "0"}


def add_strict(request: Json, definitions: list[Fields]) -> set[str]:
    """Applies the default to a chat request's tools, and names those that it has made strict."""
    names = set()
    for tool, definition in zip(request.get("tools", ()), definitions, strict=True):
        if definition.data["type"] == "function" and not definition.has("strict"):
            function = tool["function"] | {"strict": True}
            if _can_be_checked(function):
                tool["function"] = function
                names.add(function["name"])
    return names


def remove_strict(request: Json, names: set[str]) -> Json:
    """A request for upstream, without what `add_strict` added."""
    if not (names and request.get("tools")):
        return request
    return request | {"tools": [_as_declared(tool, names) for tool in request["tools"]]}


def _as_declared(tool: Any, names: set[str]) -> object:
    """Middleware may have added tools of any form."""
    function = tool.get("function") if isinstance(tool, dict) else None
    if not (isinstance(function, dict) and function.get("name") in names):
        return tool
    return tool | {"function": {key: function[key] for key in function if key != "strict"}}


def _can_be_checked(function: Json) -> bool:
    """If not, strictness would withhold good calls, since it lets no unchecked one through."""
    try:
        Toolset([function])
    except InvalidRequestError:
        return False
    schema = function["parameters"]
    return not any(_is_skipped(key, value, schema) for key, value in _members_in(schema))


def _members_in(value: object) -> Iterator[tuple[str, object]]:
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), dict):
            yield from value.items()
            pending += value.values()
        elif isinstance(value, list):
            pending += value


def _is_skipped(keyword: str, value: object, schema: Json) -> bool:
    if keyword in ("$ref", "$dynamicRef", "$recursiveRef") and isinstance(value, str):
        return keyword != "$ref" or not _points_into(schema, value)
    if keyword not in _SAMPLES:
        return False
    if keyword == "patternProperties" and isinstance(value, dict):
        value = dict.fromkeys(value, True)
    probe = {"name": "f", "strict": True, "parameters": {"properties": {"a": {keyword: value}}}}
    return validate_answer(Toolset([probe]), "f", f'{{"a":{_SAMPLES[keyword]}}}')[1] is not None


def _points_into(schema: object, reference: str) -> bool:
    start, *keys = reference.split("/")
    for key in keys:
        schema = schema.get(key) if isinstance(schema, dict) else None
    return start == "#" and schema is not None
