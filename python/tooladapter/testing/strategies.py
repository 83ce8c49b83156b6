"""Hypothesis strategies for what models write, to fuzz a service that reads it.

Needs the extra `testing`. `replies` gives well-formed replies with their right reading,
`invalid_calls` gives calls with one defect, `marker_soup` gives broken replies, and `splits` cuts a
reply into the deltas of a stream.
"""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from .._core import parse
from .._errors import InvalidRequestError
from .._json import Json
from ._defects import Defect, defects
from ._hypothesis import reject, st
from ._strings import soup
from ._syntaxes import Syntax
from ._tool import Tool, ToolDefinition, read_tool
from ._writers import WRITERS, Call

__all__ = [
    "FORMATS",
    "InvalidCall",
    "Sample",
    "arguments",
    "invalid_calls",
    "marker_soup",
    "prose",
    "replies",
    "splits",
    "tools",
]

FORMATS = tuple(WRITERS)
"""The names of the formats that `replies` writes."""

_TOOL_NAMES = ("get_weather", "search", "run", "read-file", "db.query", "Lookup2")
# Some keys are also keys of the envelope round a call, or keywords of a schema.
_KEYS = ("city", "path", "text", "n", "maxItems", "name", "id", "input", "arguments", "description")
_SCHEMAS: tuple[Json, ...] = (
    # Most faults are in strings.
    *[{"type": "string"}] * 6,
    {"type": "integer"},
    {"type": "number"},
    {"type": "boolean"},
    {"type": ["integer", "null"]},
    {"type": "string", "enum": ["low", "true", "10"]},
    {"type": "array", "items": {"type": "string"}},
    {"type": "array"},
    {"type": "object"},
)


@dataclass(frozen=True)
class Sample:
    """A model's reply, and how it must be read when `tools` are offered."""

    text: str
    """What the model wrote."""
    tools: list[Any]
    """The tools that were offered. Any that was not given as a dict is a chat tool here."""
    calls: list[Call]
    """The name and the arguments of each call."""
    content: str | None
    reasoning: str | None
    format: str
    """Which of `FORMATS` the calls are written in."""


@dataclass(frozen=True)
class InvalidCall:
    """A call that would be valid but for one defect."""

    text: str
    """A reply that makes the call."""
    name: str
    arguments: Json
    path: tuple[str | int, ...]
    """The keys and indexes that lead to the value that is wrong, missing or unexpected."""
    keyword: str
    """The keyword of JSON Schema that it breaks, such as `required` or `maximum`."""


def marker_soup(*, max_size: int = 20) -> st.SearchStrategy[str]:
    """Up to `max_size` markers of all formats, brackets and characters, in no sensible order.

    Where a marker names a tool it is `f`, and where it names a parameter, `k`.
    """
    return soup(max_size)


@cache
def prose() -> st.SearchStrategy[str]:
    """Words in any script, with no markup and no whitespace at either end."""
    word = st.text(st.characters(categories=("L", "N", "So")), min_size=1, max_size=6)
    gap = st.sampled_from((" ", ", ", ". ", "\n", "\n\n"))
    return st.builds(str.join, gap, st.lists(word, min_size=1, max_size=4))


def splits(text: str) -> st.SearchStrategy[list[str]]:
    """Deltas that join to `text`: single characters, or pieces cut anywhere, some of them empty."""
    cuts = st.lists(st.integers(0, len(text)), max_size=30).map(sorted)
    pieces = cuts.map(lambda at: [text[a:b] for a, b in pairwise([0, *at, len(text)])])
    return pieces | st.builds(list, st.just(text))


@cache
def tools() -> st.SearchStrategy[list[Json]]:
    """One to three chat tools, with parameters of every JSON type."""
    return st.lists(_tool(), min_size=1, max_size=3, unique_by=lambda t: t["function"]["name"])


def arguments(tool: ToolDefinition) -> st.SearchStrategy[Json]:
    """Valid but awkward arguments: markers, edge whitespace, big integers.

    They pass the check of a strict tool, and the validators of the tool's pydantic model if it has
    one. The exception is a `NaiveDatetime`: a strict tool allows none, and any other is given one.
    """
    return _arguments(read_tool(tool, "tool"))


def invalid_calls(tool: ToolDefinition) -> st.SearchStrategy[InvalidCall]:
    """Calls whose arguments break one keyword of the schema, at one place and at any depth.

    They fail the check of a strict tool, and the tool's pydantic model if it has one.
    """
    read = read_tool(tool, "tool")
    parts = read.schema.plain_parts(read.schema.root)
    if not any(
        part.get("properties") or part.get("required") or "additionalProperties" in part
        for part in parts
    ):
        raise InvalidRequestError("tool.parameters", "allows any arguments, so none are invalid")
    return _invalid_call(read)


def replies(
    tools: Iterable[ToolDefinition] | None = None, *, formats: Sequence[str] = FORMATS
) -> st.SearchStrategy[Sample]:
    """Replies with one to three calls in one of `formats`, perhaps after thinking and a preface.

    Without `tools`, each sample has tools of its own. A value that a format cannot express, such as
    its own closing tags in a raw string, is not drawn.
    """
    if not formats or not set(formats) <= set(FORMATS):
        raise InvalidRequestError("formats", f"must be a list of some of {', '.join(FORMATS)}")
    if tools is None:
        return _reply(None, tuple(formats))
    is_list = isinstance(tools, Iterable) and not isinstance(tools, Mapping | str)
    if not (is_list and (given := list(tools))):
        raise InvalidRequestError("tools", "must be a list of one or more tools")
    read = [read_tool(tool, f"tools[{index}]") for index, tool in enumerate(given)]
    return _reply(list(zip(given, read, strict=True)), tuple(formats))


@st.composite
def _tool(draw: st.DrawFn) -> Json:
    keys = draw(st.lists(st.sampled_from(_KEYS), max_size=4, unique=True))
    properties = {key: deepcopy(draw(st.sampled_from(_SCHEMAS))) for key in keys}
    required = [key for key in properties if draw(st.booleans())]
    parameters = {"type": "object", "properties": properties, "required": required}
    name = draw(st.sampled_from(_TOOL_NAMES))
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


@st.composite
def _arguments(draw: st.DrawFn, tool: Tool) -> Json:
    return tool.draw_arguments(draw, Syntax())


@st.composite
def _invalid_call(draw: st.DrawFn, tool: Tool) -> InvalidCall:
    valid, schema = tool.draw_arguments(draw, Syntax()), tool.schema

    def write(broken: Json) -> str:
        return WRITERS["hermes"].write([(tool.name, broken)], None, None)

    def is_sound(defect: Defect) -> bool:
        if not defect.is_the_only_one(schema):
            return False
        # Another branch of a union may allow it, a model convert it, or the parser repair it.
        broken = defect.applied_to(valid)
        is_refused = not tool.has_model or bool(tool.refused_by_model(broken))
        return is_refused and not parse(write(broken), tool.as_strict).tool_calls

    candidates = list(defects(schema, schema.root, valid))
    # The keyword is drawn first, or nearly every defect would be one of `type` or `required`.
    for keyword in draw(st.permutations(sorted({each.keyword for each in candidates}))):
        alike = [each for each in candidates if each.keyword == keyword]
        start = draw(st.integers(0, len(alike) - 1))
        if defect := next(filter(is_sound, alike[start:] + alike[:start]), None):
            broken = defect.applied_to(valid)
            path = defect.path + defect.member
            return InvalidCall(write(broken), tool.name, broken, path, keyword)
    return reject()


@st.composite
def _reply(
    draw: st.DrawFn, given: Sequence[tuple[object, Tool]] | None, formats: Sequence[str]
) -> Sample:
    """`given` has each tool's definition, and what was read from it."""
    given = given or [(tool, read_tool(tool, "tools")) for tool in draw(tools())]
    format = draw(st.sampled_from(formats))
    writer = WRITERS[format]
    calls: list[Call] = []
    for index in draw(st.lists(st.integers(0, len(given) - 1), min_size=1, max_size=3)):
        _, tool = given[index]
        call = tool.name, tool.draw_arguments(draw, writer.syntax)
        # A repeat would be read or dropped according to `dedupe_calls`.
        if calls[-1:] != [call]:
            calls.append(call)
    content, reasoning = draw(st.none() | prose()), draw(st.none() | prose())
    offered = [
        each
        if isinstance(each, dict)
        else {"type": "function", "function": deepcopy(tool.function)}
        for each, tool in given
    ]
    return Sample(
        writer.write(calls, content, reasoning), offered, calls, content, reasoning, format
    )
