"""Strategies for the values of a JSON Schema.

hypothesis-jsonschema is not used. It reads no `prefixItems`, `uuid` or recursive `$ref`, all of
which pydantic writes, and its strings would hold no call markup.
"""

import json
import math
import re
from contextlib import suppress
from copy import deepcopy
from fractions import Fraction
from typing import Any

from .._errors import InvalidRequestError
from .._json import Json
from ._hypothesis import reject, st
from ._schema import Schema, checked, item_schemas
from ._strings import AWKWARD, strings

MOST_REDRAWS = 12
_MOST_RECURSIONS = 2
_MOST_EXTRA_ITEMS = 3
_KEYWORDS_OF_TYPE = {
    "object": {"properties", "required", "additionalProperties", "patternProperties"},
    "array": {"items", "prefixItems", "minItems", "maxItems"},
    "string": {"pattern", "format", "minLength", "maxLength"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}
# A value is not sure to obey these by the way that it is built.
_CHECKED_KEYWORDS = {
    *("oneOf", "not", "if", "dependentRequired", "dependentSchemas", "contains", "uniqueItems"),
    *("pattern", "format", *_KEYWORDS_OF_TYPE["number"]),
}

_INTEGERS = st.integers() | st.integers(-(10**40), 10**40)
_SCALARS: dict[str, st.SearchStrategy[Any]] = {
    "string": AWKWARD,
    "integer": _INTEGERS,
    "number": _INTEGERS | st.floats(allow_nan=False, allow_infinity=False),
    "boolean": st.booleans(),
    "null": st.none(),
}
_ANY = st.recursive(
    st.one_of(*_SCALARS.values()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(AWKWARD, inner, max_size=3),
    max_leaves=4,
)
# The schema of pydantic's `dict[int, str]` does not say that its keys are numbers.
_KEYS = AWKWARD | st.integers(0, 99).map(str)


class NoValue(Exception):
    """Nothing fits the schema at `field`, or nothing that ends within `_MOST_RECURSIONS`."""

    def __init__(self, field: str) -> None:
        self.field = field


class Values:
    """Builds values by the common keywords. Others, such as `not`, are met by filtering."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._open_pointers: list[str] = []
        self._built: dict[tuple[str, int], st.SearchStrategy[Any]] = {}

    def of(self, part: Json | bool, field: str, recursions: int = 0) -> st.SearchStrategy[Any]:
        """Raises `NoValue` if there is none. `field` is what errors call `part`."""
        part = checked(part, field)
        pointer = part.get("$ref")
        if pointer is None:
            return self._build(part, field, recursions)
        recursions += pointer in self._open_pointers
        if recursions > _MOST_RECURSIONS:
            raise NoValue(field)
        key = json.dumps(part), recursions
        if key not in self._built:
            self._open_pointers.append(pointer)
            try:
                self._built[key] = self._build(part, field, recursions)
            finally:
                self._open_pointers.pop()
        return self._built[key]

    def _build(self, part: Json, field: str, recursions: int) -> st.SearchStrategy[Any]:
        values = self._candidates(part, field, recursions)
        if _CHECKED_KEYWORDS.isdisjoint(part):
            return values
        return _passing(values, self._schema, part)

    def _candidates(self, part: Json, field: str, recursions: int) -> st.SearchStrategy[Any]:
        alternatives = self._schema.alternatives(part, field)
        if alternatives is not None:
            return self._any_of(alternatives, field, recursions)
        if "const" in part or "enum" in part:
            listed = [part["const"]] if "const" in part else part["enum"]
            rest = {key: value for key, value in part.items() if key not in ("const", "enum")}
            fitting = [value for value in listed if self._schema.allows(rest, value)]
            if not fitting:
                raise NoValue(field)
            return st.sampled_from(fitting).map(deepcopy)
        implied = (name for name, keywords in _KEYWORDS_OF_TYPE.items() if keywords & part.keys())
        match part.get("type") or next(implied, None):
            case None:
                return _ANY
            case "object":
                return self._objects(part, field, recursions)
            case "array":
                return self._arrays(part, field, recursions)
            case "string" if part.get("contentMediaType") == "application/json":
                content = part.get("contentSchema", True)
                return self.of(content, f"{field}.contentSchema", recursions).map(json.dumps)
            case "string" if _KEYWORDS_OF_TYPE["string"] & part.keys():
                _sizes(part, "Length", 0, math.inf, field)
                return strings(part, field)
            case "integer" | "number" if _KEYWORDS_OF_TYPE["number"] & part.keys():
                return _numbers(part, field)
            case name:
                return _SCALARS[name]

    def _any_of(self, parts: list[Json], field: str, recursions: int) -> st.SearchStrategy[Any]:
        options, failure = [], NoValue(field)
        for part in parts:
            try:
                options.append(self.of(part, field, recursions))
            except NoValue as error:
                failure = error
        if not options:
            raise failure
        return st.one_of(options)

    def _arrays(self, part: Json, field: str, recursions: int) -> st.SearchStrategy[list[Any]]:
        first, rest = item_schemas(part)
        if "contains" in part and not first:
            first = [{"allOf": [rest, part["contains"]]}] * int(part.get("minContains", 1))
        first = first[: int(part.get("maxItems", len(first)))]
        paths = (f"{field}.prefixItems[{index}]" for index in range(len(first)))
        heads = [self.of(each, path, recursions) for each, path in zip(first, paths, strict=True)]
        items = None
        with suppress(NoValue):
            items = self.of(rest, f"{field}.items", recursions)
        least, most = _sizes(part, "Items", len(heads), 0 if items is None else math.inf, field)
        identity = json.dumps if part.get("uniqueItems") else None
        tail = st.lists(
            _ANY if items is None else items, min_size=least, max_size=most, unique_by=identity
        )
        if not heads:
            return tail
        return st.tuples(st.tuples(*heads), tail).map(lambda both: [*both[0], *both[1]])

    def _objects(self, part: Json, field: str, recursions: int) -> st.SearchStrategy[Json]:
        required = part.get("required", [])
        members = {}
        for key in [*part.get("properties", {}), *required]:
            try:
                member = member_schema(part, key)
                members[key] = self.of(member, f"{field}.properties.{key}", recursions)
            except NoValue:
                if key in required:
                    raise
        entries = self._other_entries(part, field, recursions)
        spare = len(members) - len(set(required))
        least, most = _sizes(
            part, "Properties", len(set(required)), spare if entries is None else math.inf, field
        )
        if entries is None:
            return _object(members, required, None)
        others = st.lists(entries, min_size=least, max_size=most, unique_by=lambda pair: pair[0])
        return _object(members, required, others)

    def _other_entries(
        self, part: Json, field: str, recursions: int
    ) -> st.SearchStrategy[tuple[str, Any]] | None:
        """The keys and values of a map. An object with `properties` has none unless it says so."""
        names = part.get("propertyNames", True)
        kinds = [
            ({"pattern": pattern}, member, f"{field}.patternProperties")
            for pattern, member in part.get("patternProperties", {}).items()
        ]
        is_open = "additionalProperties" in part or not (kinds or "properties" in part)
        if is_open:
            kinds.append(
                ({}, part.get("additionalProperties", True), f"{field}.additionalProperties")
            )
        options = []
        for rule, member, path in kinds:
            with suppress(NoValue):
                key_schema = {"type": "string", "allOf": [rule, names]}
                keys = self.of(key_schema, path) if rule or names is not True else _KEYS
                options.append(st.tuples(keys, self.of(member, path, recursions)))
        return st.one_of(options) if options else None


def member_schema(part: Json, key: str) -> Json | bool:
    """The schema of one member of a plain object."""
    member = part.get("properties", {}).get(key)
    for pattern, each in part.get("patternProperties", {}).items():
        with suppress(re.error):
            if member is None and re.search(pattern, key):
                member = each
    found: Json | bool = part.get("additionalProperties", True) if member is None else member
    return found


@st.composite
def _passing(draw: st.DrawFn, values: st.SearchStrategy[Any], schema: Schema, part: Json) -> Any:
    """Hypothesis's `filter` gives up after three draws, too few where a schema needs many."""
    for _ in range(MOST_REDRAWS):
        if schema.allows(part, value := draw(values)):
            return value
    return reject()


@st.composite
def _object(
    draw: st.DrawFn,
    members: dict[str, st.SearchStrategy[Any]],
    required: list[str],
    others: st.SearchStrategy[list[tuple[str, Any]]] | None,
) -> Json:
    drawn = {
        key: draw(values)
        for key, values in members.items()
        if key in required or draw(_SCALARS["boolean"])
    }
    if others is not None:
        drawn |= {key: value for key, value in draw(others) if key not in members}
    return drawn


def _sizes(part: Json, noun: str, taken: int, room: float, field: str) -> tuple[int, int]:
    """The least and most to add to what is `taken`, where there is `room` for only so many."""
    least = max(int(part.get(f"min{noun}", 0)) - taken, 0)
    most = min(part.get(f"max{noun}", math.inf) - taken, room, least + _MOST_EXTRA_ITEMS)
    if least > most:
        raise NoValue(field)
    return least, int(most)


def _numbers(part: Json, field: str) -> st.SearchStrategy[int | float]:
    """Bounds are worked out in exact decimals, in which 0.3 is a multiple of 0.1."""
    exact = {}
    for keyword in _KEYWORDS_OF_TYPE["number"] & part.keys():
        if isinstance(part[keyword], bool):
            raise InvalidRequestError(f"{field}.{keyword}", "must be a number")
        exact[keyword] = Fraction(str(part[keyword]))
    step = exact.get("multipleOf", Fraction(1))
    if part.get("type") == "integer":
        step = Fraction(step.numerator)
    lows = [math.ceil(exact[key] / step) for key in exact.keys() & {"minimum"}]
    lows += [exact[key] // step + 1 for key in exact.keys() & {"exclusiveMinimum"}]
    highs = [exact[key] // step for key in exact.keys() & {"maximum"}]
    highs += [math.ceil(exact[key] / step) - 1 for key in exact.keys() & {"exclusiveMaximum"}]
    low, high = max(lows, default=None), min(highs, default=None)

    def multiple(count: int) -> int | float:
        return int(count * step) if step.denominator == 1 else float(count * step)

    options: list[st.SearchStrategy[int | float]] = []
    if low is None or high is None or low <= high:
        options.append(st.integers(low, high).map(multiple))
    if part.get("type") != "integer" and "multipleOf" not in part:
        bottom = float(max(part.get(key, -1e308) for key in ("minimum", "exclusiveMinimum")))
        top = float(min(part.get(key, 1e308) for key in ("maximum", "exclusiveMaximum")))
        if bottom < top or bottom == part.get("minimum") == part.get("maximum"):
            options.append(st.floats(bottom, top))
    if not options:
        raise NoValue(field)
    return st.one_of(options)
