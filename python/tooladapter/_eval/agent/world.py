"""The interpreter of a world's data: it offers the tools, and runs calls on the tables."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from enum import Enum, auto
from functools import cache
from typing import Any, Literal, NamedTuple

from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from ..._json import Json
from .data import Parameter, Tool, WorldData

State = dict[tuple[str, ...], object]
"""Every value in a world, under the path of keys that leads to it."""

_JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
_EXPRESSION = re.compile(r"\{\{(.*?)\}\}")
_DOT_BETWEEN_KEYS = re.compile(r"\.(?![^{]*\}\})")
_SCALAR_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}


class Status(Enum):
    DONE = auto()
    MALFORMED = auto()
    """The call breaks its tool's schema, or a pattern."""
    UNKNOWN_KEY = auto()
    REFUSED = auto()
    DENIED = auto()


class Outcome(NamedTuple):
    status: Status
    text: str
    """The result that the model gets."""


class _ToolError(Exception):
    def __init__(self, status: Status, message: str) -> None:
        self.status, self.message = status, message


def tools_of(data: WorldData) -> list[Json]:
    """The world's tools, as a chat request offers them."""
    return [
        {
            "type": "function",
            "function": {
                "name": name,
                "description": tool.description,
                "parameters": _object_schema(data, tool.parameters),
            },
        }
        for name, tool in data.tools.items()
    ]


class World:
    """One copy of a world's tables."""

    def __init__(self, data: WorldData) -> None:
        self._data = data
        self._tables: Json = _fill(data.tables, {})

    @property
    def state(self) -> State:
        return dict(leaves(self._tables))

    def run(self, name: str, arguments: Json | None) -> Outcome:
        """A bad call gets an error, as from an agent framework, and changes nothing."""
        try:
            if name not in self._data.tools:
                raise _ToolError(Status.MALFORMED, f"There is no tool named {name}.")
            tool = self._data.tools[name]
            status, result = Status.DONE, self._apply(tool, self._checked(tool, arguments))
        except _ToolError as error:
            status, result = error.status, _fill(self._data.error, {"message": error.message})
        text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        return Outcome(status, text)

    def _checked(self, tool: Tool, arguments: Json | None) -> Json:
        try:
            valid = _model(self._data, tool.parameters).model_validate(arguments)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise _ToolError(Status.MALFORMED, f"Invalid arguments. {'; '.join(faults)}") from None
        return self._resolved_object(tool.parameters, valid.model_dump())

    def _resolved_object(self, keys: Sequence[str], values: Json) -> Json:
        parameters = _parameters(self._data, keys)
        return {name: self._resolved(each, values[name]) for name, each in parameters.items()}

    def _resolved(self, parameter: Parameter, value: Any) -> Any:
        """The value, with each key of a table written as that table has it."""
        if not isinstance(value, list):
            return value if value == parameter.default else self._resolved_scalar(parameter, value)
        if parameter.item_parameters:
            return [self._resolved_object(parameter.item_parameters, item) for item in value]
        return [self._resolved_scalar(parameter, item) for item in value]

    def _resolved_scalar(self, parameter: Parameter, value: Any) -> Any:
        scope = self._tables | {"value": value}
        if parameter.pattern and not re.fullmatch(parameter.pattern, value):
            raise _ToolError(Status.MALFORMED, _fill(parameter.error, scope))
        if parameter.key_of is None:
            # So that a result shows 75, and not 75.0.
            return int(value) if isinstance(value, float) and value.is_integer() else value
        keys = {key.casefold(): key for key in self._tables[parameter.key_of]}
        given = str(value).casefold()
        if given in keys:
            return keys[given]
        for folded, key in keys.items():
            is_part = folded.startswith(f"{given}-") or folded.endswith((f"-{given}", f"/{given}"))
            if is_part and parameter.near_error:
                message = _fill(parameter.near_error, scope | {"near": key})
                raise _ToolError(Status.UNKNOWN_KEY, message)
        raise _ToolError(Status.UNKNOWN_KEY, _fill(parameter.error, scope))

    def _apply(self, tool: Tool, arguments: Json) -> Any:
        scope = self._tables | arguments
        for status, rules in ((Status.REFUSED, tool.refuses), (Status.DENIED, tool.denies)):
            for condition, message in rules.items():
                if _compiled(condition)(scope):
                    raise _ToolError(status, _fill(message, scope))
        for path, template in tool.sets.items():
            parent, key = self._locate(path, scope)
            parent[key] = _fill(template, scope)
        for path, template in tool.appends.items():
            parent, key = self._locate(path, scope)
            parent[key].append(_fill(template, scope))
        if tool.for_each is None:
            result = _fill(tool.returns, scope)
        else:
            rows = self._tables[tool.for_each].items()
            scopes = (scope | {"key": key, "row": row} for key, row in rows)
            result = [_fill(tool.returns, each) for each in scopes if _compiled(tool.where)(each)]
        if tool.deletes:
            parent, key = self._locate(tool.deletes, scope)
            del parent[key]
        return result

    def _locate(self, path: str, scope: Json) -> tuple[Json, str]:
        """The object that holds the value at a path, and the value's key in it."""
        *steps, last = (_fill(key, scope) for key in _DOT_BETWEEN_KEYS.split(path))
        parent = self._tables
        for step in steps:
            parent = parent[step]
        return parent, last


def leaves(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    """Every scalar in a JSON value, with the keys that lead to it."""
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        yield path, value
        return
    for key, inner in value.items():
        yield from leaves(inner, (*path, str(key)))


def _fill(template: Any, scope: Json) -> Any:
    """A template's value. What an expression gives is not filled again, so arguments stay data."""
    if isinstance(template, dict):
        return {key: _fill(inner, scope) for key, inner in template.items()}
    if isinstance(template, list):
        return [_fill(inner, scope) for inner in template]
    if not isinstance(template, str):
        return template
    first = _EXPRESSION.match(template)
    if first and first[0] == template:
        return deepcopy(_compiled(first[1])(scope))
    return _EXPRESSION.sub(lambda found: str(_compiled(found[1])(scope)), template)


@cache
def _compiled(expression: str) -> Callable[[Json], Any]:
    return _JINJA.compile_expression(expression, undefined_to_none=False)


def _parameters(data: WorldData, keys: Sequence[str]) -> dict[str, Parameter]:
    return {data.parameters[key].name or key: data.parameters[key] for key in keys}


def _object_schema(data: WorldData, keys: Sequence[str]) -> Json:
    properties, required = {}, []
    for name, parameter in _parameters(data, keys).items():
        schema: Json = {"type": parameter.type}
        if parameter.default is None:
            required.append(name)
        else:
            schema["default"] = parameter.default
        schema["description"] = parameter.description
        if parameter.enum:
            schema["enum"] = parameter.enum
        if parameter.type == "array":
            inner = parameter.item_parameters
            schema["items"] = _object_schema(data, inner) if inner else {"type": "string"}
        properties[name] = schema
    return {"type": "object", "properties": properties, "required": required}


def _model(data: WorldData, keys: Sequence[str]) -> type[BaseModel]:
    """Checks arguments as a framework would, so `"2"` will do for an integer."""
    fields: Json = {}
    for name, parameter in _parameters(data, keys).items():
        kind: Any = _SCALAR_TYPES.get(parameter.type, list[str])
        if parameter.enum:
            kind = Literal[tuple(parameter.enum)]
        elif parameter.item_parameters:
            kind = list[_model(data, parameter.item_parameters)]  # type: ignore[misc]
        fields[name] = (kind, ... if parameter.default is None else parameter.default)
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
