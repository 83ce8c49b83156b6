"""BFCL's items: reading its files, and drawing a seeded sample."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from .._errors import ToolAdapterError
from .._json import Json

IRRELEVANCE = "irrelevance"
FILE_OF_KIND = {
    "simple": "BFCL_v4_simple_python.json",
    "multiple": "BFCL_v4_multiple.json",
    "parallel": "BFCL_v4_parallel.json",
    IRRELEVANCE: "BFCL_v4_irrelevance.json",
}
REMAINDERS_OF_SPLIT = {"all": (0, 1), "even": (0,), "odd": (1,)}

# The checker wants a string where the type is `any`.
_JSON_SCHEMA_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}


@dataclass(frozen=True)
class Item:
    """One request and its right answer. `functions` and `expected` are in BFCL's own notation."""

    id: str
    kind: str
    messages: list[Json]
    functions: list[Json]
    expected: list[Json]

    @property
    def needs_call(self) -> bool:
        return self.kind != IRRELEVANCE

    @property
    def tools(self) -> list[Json]:
        """The functions as a chat request offers them."""
        return [
            {
                "type": "function",
                "function": {**function, "parameters": _to_json_schema(function["parameters"])},
            }
            for function in self.functions
        ]


def draw_sample(
    folder: Path,
    *,
    kinds: Sequence[str],
    count: int,
    seed: int,
    split: str,
    excluded: Collection[str],
) -> list[Item]:
    """Up to `count` items, the kinds in turn. A larger count extends a smaller one's sample."""
    shuffled_kinds = []
    for kind in dict.fromkeys(kinds):
        items = _read_items(folder, kind, split)
        random.Random(f"{seed} {kind}").shuffle(items)
        shuffled_kinds.append([item for item in items if item.id not in excluded])
    in_turn = [item for item in chain(*zip_longest(*shuffled_kinds)) if item is not None]
    if not in_turn:
        raise ToolAdapterError("no items are left after --kinds, --split and --exclude")
    return in_turn[:count]


class _Row(BaseModel):
    id: str = Field(pattern=r"_[0-9]+$")

    @property
    def number(self) -> int:
        return int(self.id.rpartition("_")[2])


class _Function(BaseModel):
    name: str
    description: str = ""
    parameters: Json


class _Question(_Row):
    question: list[list[Json]] = Field(min_length=1, max_length=1)
    function: list[_Function] = Field(min_length=1)


class _Answer(_Row):
    ground_truth: list[Json]


_RowT = TypeVar("_RowT", bound=_Row)


def _read_items(folder: Path, kind: str, split: str) -> list[Item]:
    questions = _read_rows(folder / FILE_OF_KIND[kind], _Question)
    answers: dict[str, list[Json]] = {}
    if kind != IRRELEVANCE:
        path = folder / "possible_answer" / FILE_OF_KIND[kind]
        answers = {row.id: row.ground_truth for row in _read_rows(path, _Answer)}
        for row in questions:
            if not answers.get(row.id):
                raise ToolAdapterError(f"{path} has no answer for {row.id}")
    return [
        _to_item(row, kind, answers.get(row.id, []))
        for row in questions
        if row.number % 2 in REMAINDERS_OF_SPLIT[split]
    ]


def _read_rows(path: Path, row_type: type[_RowT]) -> list[_RowT]:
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


def _to_item(row: _Question, kind: str, answer: list[Json]) -> Item:
    return Item(
        id=row.id,
        kind=kind,
        messages=row.question[0],
        functions=[
            {**function.model_dump(), "name": _without_dots(function.name)}
            for function in row.function
        ],
        expected=[
            {_without_dots(name): values for name, values in call.items()} for call in answer
        ],
    )


def _without_dots(name: str) -> str:
    """OpenAI's API refuses a dot in a name, so BFCL too sends an underscore in its place."""
    return name.replace(".", "_")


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
