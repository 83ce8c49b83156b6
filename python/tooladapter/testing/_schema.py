"""A tool's JSON Schema, taken apart into plain alternatives, and checked by the library's rules."""

import json
from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import Any
from urllib.parse import unquote

from .._core import Toolset, validate_answer
from .._errors import InvalidRequestError
from .._json import Json

TYPES = ("string", "integer", "number", "boolean", "null", "array", "object")

_NUMBER, _SCHEMA = (int, float), (dict, bool)
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_KINDS_OF_KEYWORD: dict[str, tuple[type, ...]] = {
    **dict.fromkeys((*_LOWER_BOUNDS, *_UPPER_BOUNDS, "multipleOf"), _NUMBER),
    **dict.fromkeys(("$ref", "pattern", "format"), (str,)),
    **dict.fromkeys(("allOf", "anyOf", "oneOf", "enum", "required", "prefixItems"), (list,)),
    **dict.fromkeys(("properties", "patternProperties"), (dict,)),
    **dict.fromkeys(("additionalProperties", "propertyNames"), _SCHEMA),
    "items": (*_SCHEMA, list),
    "type": (str, list),
}
_ROOT = "#/$defs/root"
# No schema that describes a value needs this many steps before it says something of that value.
_MOST_STEPS = 32


class Schema:
    """`field` is what errors call the schema. A *plain* part has no `$ref`, union or `allOf`."""

    def __init__(self, root: Json, field: str) -> None:
        # An `$id` would change what the pointers mean once the root is stored under `_ROOT`.
        self.root = {keyword: value for keyword, value in root.items() if keyword != "$id"}
        self.field = field

    def allows(self, part: Json | bool, value: object) -> bool:
        """Whether a part of this schema passes the value, as the schema of a strict tool would."""
        text = json.dumps(part)
        root = json.dumps(self.root) if '"$ref"' in text else "true"
        problem, _ = validate_answer(_checker(text, root), "check", json.dumps(value))
        return problem is None

    def alternatives(self, part: Json, field: str) -> list[Json] | None:
        """Schemas that are one step plainer, and together mean `part`; None if it is plain."""
        match part:
            case {"$ref": pointer, **rest}:
                return [_merged(rest, checked(self._resolve(pointer, field), field))]
            case {"allOf": parts, **rest}:
                return [reduce(_merged, (checked(each, field) for each in parts), rest)]
            case {"anyOf": options, **rest} | {"oneOf": options, **rest}:
                return [_merged(rest, checked(option, field)) for option in options]
            case {"type": list(names)}:
                return [part | {"type": name} for name in names]
        return None

    def plain_parts(self, part: Json | bool, steps: int = _MOST_STEPS) -> Iterator[Json]:
        part = checked(part, self.field)
        alternatives = self.alternatives(part, self.field)
        if alternatives is None:
            yield part
        elif steps:
            for each in alternatives:
                yield from self.plain_parts(each, steps - 1)

    def _resolve(self, pointer: str, field: str) -> Any:
        start, *steps = unquote(pointer).split("/")
        if start != "#":
            raise InvalidRequestError(f"{field}.$ref", f"{pointer} is not a local JSON pointer")
        found: Any = self.root
        try:
            for step in steps:
                key = step.replace("~1", "/").replace("~0", "~")
                found = found[int(key) if isinstance(found, list) else key]
        except (LookupError, TypeError, ValueError):
            raise InvalidRequestError(f"{field}.$ref", f"{pointer} points to nothing") from None
        return found


def checked(part: object, field: str) -> Json:
    """A schema as an object, whose own keywords have values of the right kind."""
    if isinstance(part, bool):
        return {} if part else {"enum": []}
    if not isinstance(part, dict):
        raise InvalidRequestError(field, "must be a JSON Schema object")
    for keyword, value in part.items():
        if not isinstance(value, _KINDS_OF_KEYWORD.get(keyword, object)):
            raise InvalidRequestError(f"{field}.{keyword}", f"cannot be {json.dumps(value)}")
    if any(name not in TYPES for name in _listed(part.get("type", []))):
        raise InvalidRequestError(f"{field}.type", f"must be among {', '.join(TYPES)}")
    if part.get("multipleOf", 1) <= 0:
        raise InvalidRequestError(f"{field}.multipleOf", "must be above 0")
    return part


def item_schemas(part: Json) -> tuple[list[Json | bool], Json | bool]:
    """The schemas of an array's first items, and that of the rest, in any draft's keywords."""
    if isinstance(part.get("items"), list):
        return part["items"], part.get("additionalItems", True)
    return part.get("prefixItems", []), part.get("items", True)


def _listed(names: Any) -> list[Any]:
    return names if isinstance(names, list) else [names]


def _merged(first: Json, second: Json) -> Json:
    """A schema for the values that fit both. It may allow a few more, which a check weeds out."""
    merged = second | first
    postponed = []
    for keyword in [keyword for keyword in first if keyword in second]:
        one, other = first[keyword], second[keyword]
        if keyword in _LOWER_BOUNDS:
            merged[keyword] = max(one, other)
        elif keyword in _UPPER_BOUNDS:
            merged[keyword] = min(one, other)
        elif keyword in ("required", "allOf"):
            merged[keyword] = one + other
        elif keyword == "properties":
            shared = {key: {"allOf": [one[key], other[key]]} for key in one if key in other}
            merged[keyword] = one | other | shared
        elif keyword == "enum":
            merged[keyword] = [value for value in one if value in other]
        elif keyword == "type":
            merged[keyword] = [name for name in TYPES if _has(one, name) and _has(other, name)]
        elif keyword in ("$ref", "anyOf", "oneOf"):
            postponed.append({keyword: other})
    return merged | {"allOf": merged.get("allOf", []) + postponed} if postponed else merged


def _has(types: str | list[str], name: str) -> bool:
    return name in _listed(types) or (name == "integer" and "number" in _listed(types))


@lru_cache(maxsize=1024)
def _checker(part: str, root: str) -> Toolset:
    """A strict tool whose parameters are `part`, with `root` stored where its `$ref`s can reach."""

    def repointed(member: Json) -> Json:
        pointer = member.get("$ref")
        return member | {"$ref": _ROOT + pointer[1:]} if isinstance(pointer, str) else member

    inner, whole = (json.loads(text, object_hook=repointed) for text in (part, root))
    parameters = {"allOf": [inner], "$defs": {"root": whole}}
    return Toolset([{"name": "check", "strict": True, "parameters": parameters}])
