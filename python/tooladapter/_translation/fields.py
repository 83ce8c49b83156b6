"""Checked reading of a request, so that every complaint and notice names the field concerned."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

from .._core import Notice
from .._errors import InvalidRequestError
from .._json import Json
from .._observer import LOGGER, Observer
from .._terminal import printable

JsonObject = Mapping[str, Any] | BaseModel
"""A JSON object, as a dict or as one of the SDK's models."""

OnNotice = Callable[[Notice], object]

LONGEST_NAME = 200
"""How much of a name that the caller chose goes into a notice."""

_CHAT_TOOL_FIELD = re.compile(r"tools\[(\d+)\](?:\.function)?(\.parameters)?")
_CHAT_FORMAT_FIELD = re.compile(r"response_format(?:\.json_schema)?")

_T = TypeVar("_T")
_allocate = object.__new__

_KIND_NAMES: dict[type, str] = {
    str: "a string",
    bool: "true or false",
    int: "an integer",
    float: "a number",
    dict: "an object",
    list: "a list",
}


class Fields:
    """An object and the path to it. A null field reads as a missing one."""

    __slots__ = ("_index", "_key", "_parent", "data")

    def __init__(
        self, value: object, key: str = "", parent: "Fields | None" = None, index: int | None = None
    ) -> None:
        """`value` is the field `key` of `parent`, or with an `index`, that item of the field."""
        self._key, self._parent, self._index = key, parent, index
        self.data: Json = value if isinstance(value, dict) else self._as_dict(value)

    @property
    def path(self) -> str:
        path = self._parent._path_to(self._key) if self._parent else self._key
        return path if self._index is None else f"{path}[{self._index}]"

    def has(self, key: str) -> bool:
        """Whether the field is there, of whatever type."""
        return self.data.get(key) is not None

    def get(self, key: str, kind: type[_T]) -> _T | None:
        """An optional field. `float` stands for any number."""
        value = self.data.get(key)
        if value is None or type(value) is kind or _is_a(kind, value):
            return value
        raise self.error(key, f"must be {_KIND_NAMES[kind]}")

    def require(self, key: str, kind: type[_T]) -> _T:
        """A required field."""
        value = self.data.get(key)
        if type(value) is kind:
            return value
        if (checked := self.get(key, kind)) is None:
            raise self.error(key, "is required")
        return checked

    def name(self, key: str = "name") -> str:
        """A required string that identifies something, and so cannot be empty."""
        value = self.data.get(key)
        if type(value) is not str:
            value = self.require(key, str)
        if not value:
            raise self.error(key, "must not be empty")
        return value

    def one_of(self, key: str, allowed: tuple[str, ...]) -> str:
        """A required string from a fixed set."""
        value: str = self.data.get(key, "")
        if value not in allowed:
            self.require(key, str)
            raise self.error(key, f"must be one of {', '.join(allowed)}")
        return value

    def pick(self, **kinds: type) -> Json:
        """Those of the named optional fields that are there."""
        picked = {}
        for key, kind in kinds.items():
            if (value := self.data.get(key)) is not None:
                picked[key] = value if type(value) is kind else self.get(key, kind)
        return picked

    def child(self, key: str) -> "Fields":
        """An object; an empty one if the field is missing."""
        return Fields(self.data[key] if self.has(key) else {}, key, self)

    def children(self, key: str, expected: str = "a list") -> list["Fields"]:
        """A list of objects; an empty one if the field is missing."""
        values = self.data.get(key)
        if type(values) is not list:
            if values is None:
                return []
            if not isinstance(values, (list, tuple)):
                raise self.error(key, f"must be {expected}")
        children: list[Fields] = []
        for value in values:
            # A history has thousands of objects, and this costs half as much as calling the class.
            child = _allocate(Fields)
            child._key, child._parent, child._index = key, self, len(children)
            child.data = value if isinstance(value, dict) else child._as_dict(value)
            children.append(child)
        return children

    def error(self, key: str, problem: str) -> InvalidRequestError:
        """The error to raise about one field."""
        return InvalidRequestError(self._path_to(key), problem)

    def _as_dict(self, value: object) -> Json:
        if isinstance(value, BaseModel):
            return value.model_dump(by_alias=True, exclude_none=True, warnings=False)
        if isinstance(value, Mapping):
            return dict(value)
        raise InvalidRequestError(self.path or "body", "must be an object")

    def _path_to(self, key: str) -> str:
        return f"{self.path}.{key}" if self._key else key


def or_log(on_notice: OnNotice | None) -> OnNotice:
    """The caller's function, or else one that logs the notices of one call."""
    return Observer(LOGGER).notice if on_notice is None else on_notice


def dropped(path: str, what: str) -> Notice:
    """The notice for a part of a request that chat completions cannot express.

    Both arguments may hold names that the caller chose, and the message goes into logs.
    """
    path, what = (printable(text[:LONGEST_NAME]) for text in (path, what))
    return Notice("unsupported", f"{path} was dropped: chat completions cannot carry {what}")


def renamed(
    error: InvalidRequestError, tools: list[Fields], *, schema_key: str, format_path: str
) -> InvalidRequestError:
    """A complaint about the chat request, under the name that the caller has for the field.

    `tools` are the definitions behind the chat request's tools, in their order.
    """
    field = error.field
    if (match := _CHAT_TOOL_FIELD.match(field)) and int(match[1]) < len(tools):
        schema = f".{schema_key}" if match[2] else ""
        field = tools[int(match[1])].path + schema + field[match.end() :]
    elif match := _CHAT_FORMAT_FIELD.match(field):
        field = format_path + field[match.end() :]
    return InvalidRequestError(field, error.problem)


def _is_a(kind: type, value: object) -> bool:
    if isinstance(value, bool):  # A subclass of int, but no number in JSON.
        return kind is bool
    return isinstance(value, (int, float) if kind is float else kind)
