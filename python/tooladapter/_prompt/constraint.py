"""A `response_format` that allows nothing but calls, for servers that enforce one."""

from .._core import Toolset, portable_definitions
from .._json import Json, loads
from .._plan import Plan


def calls_format(plan: Plan, tools: Toolset) -> Json:
    definitions: Json = {}
    alternatives: list[Json] = []
    for name in filter(plan.allows, tools.names):
        key = f"tool{len(alternatives)}"
        definitions |= loads(portable_definitions(tools, name, key))
        call = {"name": {"type": "string", "const": name}, "arguments": {"$ref": f"#/$defs/{key}"}}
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
