"""Copies of the values that users hand to middleware, and get from it."""

from collections.abc import Mapping
from typing import Any

from .._errors import InvalidRequestError
from .._json import plain


def copied(value: Any) -> Any:
    """Shares no dict or list with `value`. A pydantic model becomes a dict."""
    try:
        return _copied(value)
    except RecursionError:
        raise InvalidRequestError("body", "is nested too deeply") from None


def _copied(value: Any) -> Any:
    if value is None or isinstance(value, (str, int, float, type)):
        return value
    if isinstance(value, (list, tuple)):
        return list(map(_copied, value))
    if isinstance(value, (dict, Mapping)):
        return dict(zip(value, map(_copied, value.values()), strict=True))
    return plain(value)
