"""A user's tool in any shape, and arguments that both its schema and its pydantic model accept."""

import json
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

from pydantic import BaseModel, ValidationError

from .._core import Toolset, list_tools
from .._errors import InvalidRequestError
from .._json import Json
from ._hypothesis import reject, st
from ._schema import Schema
from ._syntaxes import Cdata, Syntax, Tags
from ._values import MOST_REDRAWS, NoValue, Values, member_schema

ToolDefinition: TypeAlias = Mapping[str, object] | BaseModel | type[BaseModel]
"""A tool of any API as a dict or an SDK's object, or a pydantic model class of its arguments."""

_LOOKS_LIKE_NO_STRING = re.compile(
    r"""\s*(?:[\[{("'].*|[-+]?[\d_.]*(?:e[-+]?\d+)?|true|false|null|none)\s*""", re.I | re.DOTALL
)
_OFFSET = re.compile(r"[-+]\d\d:\d\d$")


class Tool:
    def __init__(
        self, function: Json, model: type[BaseModel] | None, is_strict: bool, field: str
    ) -> None:
        self.name: str = function["name"]
        self.function, self._model, self._is_strict = function, model, is_strict
        parameters = {"type": "object"} | (function.get("parameters") or {})
        self.schema = Schema(parameters, f"{field}.parameters")
        self._values = Values(self.schema)
        self._shapes = []
        failure = NoValue(self.schema.field)
        for part in self.schema.plain_parts(self.schema.root):
            # A tool that lists no parameters takes none, though its schema allows any.
            shape: Json = {"properties": {}} | part
            try:
                self._shapes.append((shape, self._values.of(shape, self.schema.field)))
            except NoValue as error:
                failure = error
        if not self._shapes:
            raise InvalidRequestError(failure.field, "allows no value")

    def draw_arguments(self, draw: st.DrawFn, syntax: Syntax) -> Json:
        """Valid arguments that `syntax` can write.

        Only the members at fault are drawn again, or a model with many validators would never pass.
        """
        shape, objects = (
            draw(st.sampled_from(self._shapes)) if self._shapes[1:] else self._shapes[0]
        )
        arguments: Json = draw(objects)
        for _ in range(MOST_REDRAWS):
            faulty = [k for k, v in arguments.items() if not self._can_write(syntax, shape, k, v)]
            adjusted = self._with_naive_times(arguments)
            faulty = faulty or self.refused_by_model(adjusted)
            if not faulty and self.schema.allows(self.schema.root, arguments):
                return adjusted
            if not faulty or not arguments.keys() >= set(faulty):
                arguments = draw(objects)
                continue
            for key in faulty:
                if key in shape.get("required", ()):
                    member = member_schema(shape, key)
                    arguments[key] = draw(self._values.of(member, self.schema.field))
                else:
                    del arguments[key]
        return reject()

    @cached_property
    def as_strict(self) -> Toolset:
        return Toolset([self.function | {"strict": True}])

    @property
    def has_model(self) -> bool:
        return self._model is not None

    def refused_by_model(self, arguments: Json) -> list[str]:
        """The members that the pydantic model refuses, with "" for a fault of the whole."""
        places = (each["loc"] or ("",) for each in self._model_errors(arguments))
        return sorted({str(place[0]) for place in places})

    def _model_errors(self, arguments: Json) -> Sequence[Mapping[str, Any]]:
        try:
            if self._model:
                self._model.model_validate_json(json.dumps(arguments))
        except ValidationError as error:
            return error.errors()
        return []

    def _with_naive_times(self, arguments: Json) -> Json:
        """Drops each offset that the model forbids, which its schema cannot say.

        A strict tool's times keep theirs, since its check requires one.
        """
        if self._is_strict or not self._model:
            return arguments
        adjusted = deepcopy(arguments)
        for error in self._model_errors(arguments):
            if error["type"] == "timezone_naive":
                adjusted = _without_offset(adjusted, error["loc"])
        return adjusted

    def _can_write(self, syntax: Syntax, shape: Json, key: str, value: Any) -> bool:
        if not syntax.can_write(key, value):
            return False
        if not isinstance(syntax, Tags):
            return True
        # The markers name a parameter `k`, whose tag is no longer data if the tool has one.
        if "k" in shape["properties"] and re.search(r'[<>="]k[<>"]', str(value)):
            return False
        # Between tags nothing is quoted, so only the schema can tell 5 from "5".
        types = {part.get("type") for part in self.schema.plain_parts(member_schema(shape, key))}
        if types == {"string"} or not types & {"string", None}:
            return True
        if isinstance(value, str):
            return not _LOOKS_LIKE_NO_STRING.fullmatch(value)
        return value is None and "null" in types and not isinstance(syntax, Cdata)


def _without_offset(value: Any, place: Sequence[Any]) -> Any:
    """`place` is pydantic's path to a time, which also names the branches of unions on the way."""
    if isinstance(value, str):
        return _OFFSET.sub("", value)
    if not isinstance(value, list | dict):
        return value
    keys = range(len(value)) if isinstance(value, list) else value
    for at, step in enumerate(place):
        if step in keys:
            value[step] = _without_offset(value[step], place[at + 1 :])
            break
    return value


def read_tool(definition: object, field: str) -> Tool:
    """`field` is what errors call the definition."""
    try:
        function = list_tools(Toolset([definition]), True, ())
    except InvalidRequestError as error:
        raise InvalidRequestError(error.field.replace("tools[0]", field), error.problem) from None
    if not function:
        raise InvalidRequestError(field, "is a hosted tool, which has no arguments to generate")
    inner = definition.get("function", definition) if isinstance(definition, Mapping) else {}
    # `openai.pydantic_function_tool` keeps the class with its dict.
    model = getattr(inner, "model", definition)
    is_model = isinstance(model, type) and issubclass(model, BaseModel)
    is_strict = isinstance(inner, Mapping) and bool(inner.get("strict"))
    return _tool(function, model if is_model else None, is_strict, field)


@lru_cache(maxsize=256)
def _tool(function: str, model: type[BaseModel] | None, is_strict: bool, field: str) -> Tool:
    return Tool(json.loads(function), model, is_strict, field)
