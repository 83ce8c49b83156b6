"""Checks and copies of what users hand to middleware, and of what their hooks return."""

import inspect
from collections.abc import Mapping
from typing import Any, get_args

from .._core import copy_json
from .._errors import InvalidRequestError
from .._json import plain
from ._base import Kind, Middleware


def require(holds: object, option: str, what: str) -> None:
    if not holds:
        raise InvalidRequestError(option, f"must be {what}")


def require_kind(kind: object, option: str) -> None:
    require(kind in get_args(Kind), option, '"language", "embedding" or "image"')


def require_function(value: object, option: str) -> None:
    is_plain = callable(value) and not inspect.iscoroutinefunction(value)
    require(value is None or is_plain, option, "None or a function that is not async")


def misuse(middleware: Middleware, hook: str, problem: str) -> InvalidRequestError:
    return InvalidRequestError(f"{type(middleware).__name__}.{hook}", problem)


def copied(value: Any) -> Any:
    """Shares no dict or list with `value`. A pydantic model becomes a dict."""
    try:
        return copy_json(value, _copied_other)
    except RecursionError:
        raise InvalidRequestError("body", "is nested too deeply") from None


def _copied_other(value: Any) -> Any:
    """The copy of a value that is not exactly of one of JSON's own types."""
    if isinstance(value, (list, tuple)):
        return copy_json(list(value), _copied_other)
    if isinstance(value, Mapping):
        return copy_json(dict(value), _copied_other)
    return plain(value)
