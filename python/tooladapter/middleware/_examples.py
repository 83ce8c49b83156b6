"""Shows a tool's example inputs to a model whose API has no field for them."""

import inspect
from collections.abc import Callable
from typing import Any

from .._errors import InvalidRequestError
from .._json import Json, dumps
from ._base import Middleware
from ._checks import misuse, require, require_function

_KEY = "input_examples"


class AddToolInputExamples(Middleware):
    """Adds each tool's `input_examples` to its description, under `prefix`, one a line.

    An example is the arguments themselves, or `{"input": arguments}`.
    `format(example)` or `format(example, index)` writes a line in place of JSON. `keep` leaves
    `input_examples` on the tool as well. Hosted tools are left alone.
    """

    def __init__(
        self,
        prefix: str = "Input Examples:",
        format: Callable[..., str] | None = None,
        keep: bool = False,
    ) -> None:
        require(isinstance(prefix, str), "prefix", "a string")
        require_function(format, "format")
        require(isinstance(keep, bool), "keep", "True or False")
        self._prefix, self._format, self._keeps = prefix, format, keep
        self._wants_index = format is not None and _needs_two_arguments(format)

    def transform_request(self, request: Json) -> Json:
        return request | {
            key: [self._tool(tool, f"{key}[{at}]") for at, tool in enumerate(request[key])]
            for key in ("tools", "functions")
            if isinstance(request.get(key), list)
        }

    def _tool(self, tool: Any, field: str) -> Any:
        kind = tool.get("type", "function") if isinstance(tool, dict) else None
        if kind not in ("function", "custom"):
            return tool
        tool = tool.copy()
        definition = tool
        if isinstance(tool.get(kind), dict):
            definition = tool[kind] = tool[kind].copy()
        # The examples may stand in the definition, or beside it.
        examples = definition.get(_KEY) or tool.get(_KEY) or []
        if not isinstance(examples, list):
            raise InvalidRequestError(f"{field}.{_KEY}", "must be a list")
        if not self._keeps:
            tool.pop(_KEY, None)
            definition.pop(_KEY, None)
        if examples:
            lines = [self._line(example, at, definition) for at, example in enumerate(examples)]
            section = "\n".join([self._prefix, *lines] if self._prefix else lines)
            own = definition.get("description")
            definition["description"] = f"{own}\n\n{section}" if own else section
        return tool

    def _line(self, example: object, index: int, definition: Json) -> str:
        if self._format is None:
            return dumps(_input_of(example, definition))
        line: object = self._format(example, index) if self._wants_index else self._format(example)
        if not isinstance(line, str):
            raise misuse(self, "format", f"must return a string, not {type(line).__name__}")
        return line


def _input_of(example: object, definition: Json) -> object:
    """Some SDKs write an example as `{"input": {...}}`, but `input` may be a real parameter."""
    if not isinstance(example, dict) or list(example) != ["input"]:
        return example
    schema = definition.get("parameters") or definition.get("input_schema")
    is_parameter = isinstance(schema, dict) and "input" in (schema.get("properties") or ())
    return example["input"] if isinstance(example["input"], dict) and not is_parameter else example


def _needs_two_arguments(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return True
    except ValueError:
        pass  # A builtin such as `str` has no signature.
    return False
