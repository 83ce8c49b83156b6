"""A simulated world: some data, and the tools that read and change it."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, ClassVar, TypeVar, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from ..._json import Json

Value = TypeVar("Value")

State = dict[tuple[str, ...], object]
"""Every value in a world, under the path of keys that leads to it."""


class ToolError(Exception):
    """A tool's refusal. The model gets the message as the result of its call."""


class World:
    """A subclass keeps its data in attributes, and each of its public methods is a tool.

    A method's docstring describes the tool, and `Annotated[type, "..."]` describes a parameter.
    """

    system: ClassVar[str | None] = None
    """The system message of an agent that works here. Many real agents have none."""


def look_up(table: Mapping[str, Value], key: str, problem: str) -> Value:
    """`table[key]`, or a `ToolError` that states the problem."""
    if key not in table:
        raise ToolError(problem)
    return table[key]


def tools_of(world: type[World]) -> list[Json]:
    """The world's tools, as a chat request offers them."""
    tools = []
    for name, method in _methods(world).items():
        schema = _parameters(method).model_json_schema()
        parameters = {
            "type": "object",
            "properties": {key: _without_title(each) for key, each in schema["properties"].items()},
            "required": schema.get("required", []),
        }
        function = {"name": name, "description": inspect.getdoc(method), "parameters": parameters}
        tools.append({"type": "function", "function": function})
    return tools


def run_tool(world: World, name: str, arguments: Json | None) -> str:
    """The text of a call's result. A bad call gets an error, as from an agent framework."""
    try:
        method = look_up(_methods(type(world)), name, f"There is no tool named {name}.")
        result = method(world, **dict(_parameters(method).model_validate(arguments)))
    except ToolError as error:
        result = {"error": str(error)}
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        result = {"error": f"Invalid arguments. {'; '.join(faults)}"}
    return result if isinstance(result, str) else json.dumps(result)


def state_of(world: World) -> State:
    return dict(_leaves((), vars(world)))


def _leaves(path: tuple[str, ...], value: object) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        yield path, value
        return
    for key, inner in value.items():
        yield from _leaves((*path, str(key)), inner)


def _methods(world: type[World]) -> dict[str, Callable[..., object]]:
    members = vars(world).items()
    return {name: member for name, member in members if callable(member) and name[0] != "_"}


@cache
def _parameters(method: Callable[..., object]) -> type[BaseModel]:
    hints = get_type_hints(method, include_extras=True)
    fields: dict[str, Any] = {}
    for parameter in list(inspect.signature(method).parameters.values())[1:]:
        kind, description = get_args(hints[parameter.name])
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[parameter.name] = (kind, Field(default, description=description))
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)


def _without_title(schema: Json) -> Json:
    kept = {key: value for key, value in schema.items() if key not in ("title", "type")}
    return {"type": schema["type"], **kept}
