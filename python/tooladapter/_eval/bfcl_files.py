"""Reads BFCL's data files, which hold a JSON object on each line."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from .._errors import ToolAdapterError
from .._json import Json

REMAINDERS_OF_SPLIT = {"all": (0, 1), "even": (0,), "odd": (1,)}

# The checker wants a string where the type is `any`.
_JSON_SCHEMA_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}


class Row(BaseModel):
    """An item, or its answer."""

    id: str = Field(pattern=r"_[0-9]+$")

    def is_in(self, split: str) -> bool:
        return int(self.id.rpartition("_")[2]) % 2 in REMAINDERS_OF_SPLIT[split]


class Function(BaseModel):
    name: str
    description: str = ""
    parameters: Json


_RowT = TypeVar("_RowT", bound=BaseModel)


def read_rows(path: Path, row_type: type[_RowT]) -> list[_RowT]:
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        raise ToolAdapterError(
            f"cannot read {path}: {error.strerror}. The data folder must be laid out as BFCL v4's."
        ) from error
    rows = []
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                rows.append(row_type.model_validate_json(line))
        except ValidationError as error:
            fault = error.errors()[0]
            field = ".".join(map(str, fault["loc"])) or "the line"
            raise ToolAdapterError(
                f"{path}, line {number}, is not in BFCL's format: {field}: {fault['msg']}"
            ) from error
    return rows


def as_tool(function: Json) -> Json:
    """A function in BFCL's notation, as a chat request offers it."""
    parameters = _to_json_schema(function["parameters"])
    return {"type": "function", "function": {**function, "parameters": parameters}}


def _to_json_schema(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    converted = {key: value for key, value in schema.items() if key != "optional"}
    if isinstance(declared := schema.get("type"), str):
        converted["type"] = _JSON_SCHEMA_TYPES.get(declared, declared)
    if "items" in schema:
        converted["items"] = _to_json_schema(schema["items"])
    if isinstance(properties := schema.get("properties"), dict):
        converted["properties"] = {key: _to_json_schema(value) for key, value in properties.items()}
    return converted
