"""BFCL's single requests, and a seeded sample of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from .._errors import ToolAdapterError
from .._json import Json
from .bfcl_files import Function, Row, as_tool, read_rows
from .sampling import draw

IRRELEVANCE = "irrelevance"
FILE_OF_KIND = {
    "simple": "BFCL_v4_simple_python.json",
    "multiple": "BFCL_v4_multiple.json",
    "parallel": "BFCL_v4_parallel.json",
    IRRELEVANCE: "BFCL_v4_irrelevance.json",
}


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
        return [as_tool(function) for function in self.functions]


def draw_sample(
    folder: Path,
    *,
    kinds: Sequence[str],
    count: int,
    seed: int,
    split: str,
    excluded: Collection[str],
) -> list[Item]:
    return draw({kind: _read_items(folder, kind, split) for kind in kinds}, count, seed, excluded)


class _Question(Row):
    question: list[list[Json]] = Field(min_length=1, max_length=1)
    function: list[Function] = Field(min_length=1)


class _Answer(Row):
    ground_truth: list[Json]


def _read_items(folder: Path, kind: str, split: str) -> list[Item]:
    questions = read_rows(folder / FILE_OF_KIND[kind], _Question)
    answers: dict[str, list[Json]] = {}
    if kind != IRRELEVANCE:
        path = folder / "possible_answer" / FILE_OF_KIND[kind]
        answers = {row.id: row.ground_truth for row in read_rows(path, _Answer)}
        for row in questions:
            if not answers.get(row.id):
                raise ToolAdapterError(f"{path} has no answer for {row.id}")
    return [_to_item(row, kind, answers.get(row.id, [])) for row in questions if row.is_in(split)]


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
