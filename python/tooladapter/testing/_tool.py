"""A user's tool in any shape, and arguments that both its schema and its pydantic model accept."""

import json
import re
from collections.abc import Mapping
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


class Tool:
    def __init__(self, function: Json, model: type[BaseModel] | None, field: str) -> None:
        self.name: str = function["name"]
        self.function, self._model = function, model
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
            faulty = faulty or self.refused_by_model(arguments)
            if not faulty and self.schema.allows(self.schema.root, arguments):
                return arguments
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
        try:
            if self._model:
                self._model.model_validate_json(json.dumps(arguments))
        except ValidationError as error:
            places = (each["loc"] or ("",) for each in error.errors())
            return sorted({str(place[0]) for place in places})
        return []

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


def read_tool(definition: object, field: str) -> Tool:
    """`field` is what errors call the definition."""
    try:
        function = list_tools(Toolset([definition]), True, ())
    except InvalidRequestError as error:
        raise InvalidRequestError(error.field.replace("tools[0]", field), error.problem) from None
    if not function:
        raise InvalidRequestError(field, "is a hosted tool, which has no arguments to generate")
    return _tool(function, _model_of(definition), field)


@lru_cache(maxsize=256)
def _tool(function: str, model: type[BaseModel] | None, field: str) -> Tool:
    return Tool(json.loads(function), model, field)


def _model_of(definition: object) -> type[BaseModel] | None:
    """The class itself, or the one that `openai.pydantic_function_tool` keeps with its dict."""
    inner = definition.get("function", definition) if isinstance(definition, Mapping) else None
    model = getattr(inner, "model", definition)
    return model if isinstance(model, type) and issubclass(model, BaseModel) else None
