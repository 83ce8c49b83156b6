"""Ways to break exactly one keyword of a schema, at one place in arguments that are valid."""

import math
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from .._json import Json
from ._schema import Schema, item_schemas
from ._values import member_schema

Path = tuple[str | int, ...]

_STRANGER = "unexpected"


class Defect(NamedTuple):
    keyword: str
    path: Path
    """Of the value that is replaced."""
    value: Any
    part: Json
    """The plain schema of that value."""
    member: Path = ()
    """The key that the new value lacks or should not have, if that is the defect."""

    def is_the_only_one(self, schema: Schema) -> bool:
        rest = {key: value for key, value in self.part.items() if key != self.keyword}
        return schema.allows(rest, self.value) and not schema.allows(self.part, self.value)

    def applied_to(self, arguments: Json) -> Json:
        holder: Any = [deepcopy(arguments)]
        *steps, last = (0, *self.path)
        parent = holder
        for step in steps:
            parent = parent[step]
        parent[last] = deepcopy(self.value)
        broken: Json = holder[0]
        return broken


def defects(schema: Schema, part: Json | bool, value: Any, path: Path = ()) -> Iterator[Defect]:
    """Candidates at every depth. One may break no keyword or several, so the caller checks it."""
    plain = next((each for each in schema.plain_parts(part) if schema.allows(each, value)), None)
    if plain is None:
        return
    for keyword, rule in plain.items():
        # Arguments that are no object would be no call at all.
        if path or keyword != "type":
            for wrong in _replacements(keyword, rule, value, plain):
                yield Defect(keyword, path, wrong, plain)
    if isinstance(value, list):
        first, rest = item_schemas(plain)
        for index, item in enumerate(value):
            inner = first[index] if index < len(first) else rest
            yield from defects(schema, inner, item, (*path, index))
    elif isinstance(value, dict):
        if plain.get("additionalProperties") is False:
            more = value | {_STRANGER: 1}
            yield Defect("additionalProperties", path, more, plain, (_STRANGER,))
        for key, member in value.items():
            if key in plain.get("required", ()):
                fewer = {name: each for name, each in value.items() if name != key}
                yield Defect("required", path, fewer, plain, (key,))
            yield from defects(schema, member_schema(plain, key), member, (*path, key))


def _replacements(keyword: str, rule: Any, value: Any, part: Json) -> list[Any]:
    match keyword, value:
        # These are wrong beyond repair, unlike "2" for an integer.
        case "type", str():
            return [{_STRANGER: 1}]
        case "type", _:
            return [_STRANGER]
        case "enum" | "const", str():
            return [_STRANGER]
        case "enum" | "const", bool():
            return [not value]
        case "enum" | "const" | "multipleOf", int() | float():
            return [value + 1, value - 1, *([value + rule / 2] if keyword == "multipleOf" else [])]
        case "minimum" | "exclusiveMinimum", int() | float():
            step = part.get("multipleOf", 1)
            return [rule, (math.ceil(rule / step) - 1) * step]
        case "maximum" | "exclusiveMaximum", int() | float():
            step = part.get("multipleOf", 1)
            return [rule, (math.floor(rule / step) + 1) * step]
        case ("minLength", str()) | ("minItems", list()):
            return [value[: int(rule) - 1]]
        case "maxLength", str():
            return [value.ljust(int(rule) + 1, value[-1:] or "a")]
        case "maxItems", list():
            return [value + value[-1:] * (int(rule) + 1 - len(value))]
        case "uniqueItems", [first, *rest]:
            return [[first, first, *rest[1:]]]
        case "pattern" | "format", str():
            return [f"?{value[1:]}", f"{value[:-1]} ", _STRANGER]
    return []
