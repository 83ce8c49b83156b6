"""A `response_format` that allows nothing but calls, for servers that enforce one."""

from typing import Any

from .._core import Toolset
from .._json import Json, loads
from .._plan import Plan


def calls_format(plan: Plan, tools: Toolset) -> Json:
    definitions: Json = {}
    alternatives = []
    for line in tools._describe(True, ()).split("\n"):
        tool = loads(line)
        if not plan.allows(tool["name"]):
            continue
        key = f"tool{len(definitions)}"
        parameters = tool.get("parameters", {"type": "object"})
        definitions[key] = _moved(parameters, f"#/$defs/{key}")
        call = {"name": {"const": tool["name"]}, "arguments": {"$ref": f"#/$defs/{key}"}}
        alternatives.append(_exactly(call))
    calls = {"type": "array", "items": {"anyOf": alternatives}, "minItems": 1}
    if plan.is_single_call:
        calls["maxItems"] = 1
    schema = {**_exactly({"tool_calls": calls}), "$defs": definitions}
    return {"type": "json_schema", "json_schema": {"name": "tool_calls", "schema": schema}}


def _exactly(properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _moved(schema: Any, root: str) -> Any:
    """`schema` with its local references starting from `root`."""
    if isinstance(schema, list):
        return [_moved(item, root) for item in schema]
    if not isinstance(schema, dict):
        return schema
    moved = {key: _moved(value, root) for key, value in schema.items()}
    if isinstance(reference := moved.get("$ref"), str) and reference[:2] in ("#", "#/"):
        moved["$ref"] = root + reference[1:]
    return moved
