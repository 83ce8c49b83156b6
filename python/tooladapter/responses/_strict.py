"""The default of a function's `strict`, which is true in Responses wherever the schema allows it.

The adapter does that checking. Upstream is not asked to, since endpoints that know `strict` refuse
most schemas that were not written for it.
"""

from typing import Any

from .._core import Toolset, is_checkable
from .._errors import InvalidRequestError
from .._json import Json
from .._translation.fields import Fields


def add_strict(request: Json, definitions: list[Fields]) -> set[str]:
    """Applies the default to a chat request's tools, and names those that it has made strict."""
    names = set()
    for tool, definition in zip(request.get("tools", ()), definitions, strict=True):
        if definition.data["type"] == "function" and not definition.has("strict"):
            function = tool["function"] | {"strict": True}
            if _can_be_checked(function):
                tool["function"] = function
                names.add(function["name"])
    return names


def remove_strict(request: Json, names: set[str]) -> Json:
    """A request for upstream, without what `add_strict` added."""
    if not (names and request.get("tools")):
        return request
    return request | {"tools": [_as_declared(tool, names) for tool in request["tools"]]}


def _as_declared(tool: Any, names: set[str]) -> object:
    """Middleware may have added tools of any form."""
    function = tool.get("function") if isinstance(tool, dict) else None
    if not (isinstance(function, dict) and function.get("name") in names):
        return tool
    return tool | {"function": {key: function[key] for key in function if key != "strict"}}


def _can_be_checked(function: Json) -> bool:
    """If not, strictness would withhold good calls, since it lets no unchecked one through."""
    try:
        return is_checkable(Toolset([function]), function["name"])
    except InvalidRequestError:
        return False
