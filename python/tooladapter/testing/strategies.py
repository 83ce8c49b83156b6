"""Hypothesis strategies for what models write, to fuzz a service that reads it.

Needs the extra `testing`. `replies` gives well-formed replies with their right reading,
`marker_soup` gives broken ones, and `splits` cuts either into the deltas of a stream.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from .._errors import InvalidRequestError
from .._extras import require
from .._json import Json
from ._markers import MARKERS
from ._writers import WRITERS, Call

if TYPE_CHECKING:
    from hypothesis import reject
    from hypothesis import strategies as st
else:
    reject = require("hypothesis", extra="testing").reject
    st = require("hypothesis.strategies", extra="testing")

__all__ = ["FORMATS", "Sample", "arguments", "marker_soup", "prose", "replies", "splits", "tools"]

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
    tools: list[Json]
    """The chat tools that were offered."""
    calls: list[Call]
    """The name and the arguments of each call."""
    content: str | None
    reasoning: str | None
    format: str
    """Which of `FORMATS` the calls are written in."""


def marker_soup(*, max_size: int = 20) -> st.SearchStrategy[str]:
    """Up to `max_size` markers of all formats, brackets and characters, in no sensible order.

    Where a marker names a tool it is `f`, and where it names a parameter, `k`.
    """
    piece = st.sampled_from(MARKERS) | st.text(max_size=3)
    return st.lists(piece, max_size=max_size).map("".join)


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


def arguments(tool: Json) -> st.SearchStrategy[Json]:
    """Awkward arguments for a chat or Responses tool: markers, edge whitespace, big integers.

    They obey `type`, `enum`, `const`, `properties`, `required`, `items`, `anyOf`, `oneOf` and local
    `$ref`. Other keywords, such as `minimum` and `pattern`, are not read.
    """
    return _arguments(tool, lambda key, value: True)


def replies(
    tools: Sequence[Json] | None = None, *, formats: Sequence[str] = FORMATS
) -> st.SearchStrategy[Sample]:
    """Replies with one to three calls in one of `formats`, perhaps after thinking and a preface.

    Without `tools`, each sample has tools of its own. A value that a format cannot express, such as
    its own closing tags in a raw string, is not drawn.
    """
    if not formats or not set(formats) <= set(FORMATS):
        raise InvalidRequestError("formats", f"must be a list of some of {', '.join(FORMATS)}")
    if tools is not None and not tools:
        raise InvalidRequestError("tools", "must not be empty")
    return _reply(tools, tuple(formats))


@st.composite
def _tool(draw: st.DrawFn) -> Json:
    keys = draw(st.lists(st.sampled_from(_KEYS), max_size=4, unique=True))
    properties = {key: deepcopy(draw(st.sampled_from(_SCHEMAS))) for key in keys}
    required = [key for key in properties if draw(st.booleans())]
    parameters = {"type": "object", "properties": properties, "required": required}
    name = draw(st.sampled_from(_TOOL_NAMES))
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


@st.composite
def _reply(draw: st.DrawFn, given: Sequence[Json] | None, formats: Sequence[str]) -> Sample:
    offered = draw(tools()) if given is None else list(given)
    format = draw(st.sampled_from(formats))
    writer = WRITERS[format]
    calls: list[Call] = []
    for tool in draw(st.lists(st.sampled_from(offered), min_size=1, max_size=3)):
        call = _function(tool)["name"], draw(_arguments(tool, writer.syntax.can_write))
        # A repeat would be read or dropped according to `dedupe_calls`.
        if calls[-1:] != [call]:
            calls.append(call)
    content, reasoning = draw(st.none() | prose()), draw(st.none() | prose())
    text = writer.write(calls, content, reasoning)
    return Sample(text, offered, calls, content, reasoning, format)


def _function(tool: Json) -> Json:
    function: Json = tool.get("function", tool)
    return function


def _arguments(tool: Json, can_write: Callable[[str, Any], bool]) -> st.SearchStrategy[Json]:
    schema = _function(tool).get("parameters") or {}
    # Pydantic gives a model that refers to itself as one `$ref`.
    top = _resolve(schema["$ref"], schema) if "$ref" in schema else schema
    return _object(top, schema, can_write)


@st.composite
def _object(
    draw: st.DrawFn,
    schema: Json,
    root: Json,
    can_write: Callable[[str, Any], bool] = lambda key, value: True,
) -> Json:
    members = {}
    for key, member in schema.get("properties", {}).items():
        is_required = key in schema.get("required", ())
        if is_required or draw(st.booleans()):
            value = draw(_value(member, root))
            if can_write(key, value):
                members[key] = value
            elif is_required:
                reject()
    return members


def _value(schema: Json | bool, root: Json) -> st.SearchStrategy[Any]:
    if isinstance(schema, bool):
        return _ANY
    match schema:
        case {"$ref": str(pointer)}:
            # Deferred, since a schema may refer to itself.
            return st.deferred(lambda: _value(_resolve(pointer, root), root))
        case {"const": value}:
            return st.just(value)
        case {"enum": values}:
            return st.sampled_from(values)
        case {"anyOf": options} | {"oneOf": options}:
            return st.one_of([_value(option, root) for option in options])
        case {"type": list(names)}:
            return st.one_of([_value({**schema, "type": name}, root) for name in names])
        case {"properties": _} if schema.get("type", "object") == "object":
            return _object(schema, root)
        case {"type": "object"}:
            return st.dictionaries(_STRINGS, _ANY, max_size=3)
        case {"type": "array"}:
            return st.lists(_value(schema.get("items", True), root), max_size=3)
        case {"type": name} if name in _SCALARS:
            return _SCALARS[name]
    return _ANY


def _resolve(pointer: str, root: Json) -> Json:
    if not pointer.startswith("#"):
        raise InvalidRequestError("tools", f"{pointer} is not a local $ref")
    for step in pointer.split("/")[1:]:
        root = root[step.replace("~1", "/").replace("~0", "~")]
    return root


_STRINGS = marker_soup(max_size=6)
_INTEGERS = st.integers() | st.integers(-(10**40), 10**40)
_SCALARS: dict[str, st.SearchStrategy[Any]] = {
    "string": _STRINGS,
    "integer": _INTEGERS,
    "number": _INTEGERS | st.floats(allow_nan=False, allow_infinity=False),
    "boolean": st.booleans(),
    "null": st.none(),
}
_ANY = st.recursive(
    st.one_of(*_SCALARS.values()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_STRINGS, inner, max_size=3),
    max_leaves=4,
)
