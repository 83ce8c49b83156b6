"""Checks of the options that users give to middleware."""

import inspect
from typing import get_args

from .._errors import InvalidRequestError
from ._base import Kind


def require(holds: object, option: str, what: str) -> None:
    if not holds:
        raise InvalidRequestError(option, f"must be {what}")


def require_kind(kind: object, option: str) -> None:
    require(kind in get_args(Kind), option, '"language", "embedding" or "image"')


def require_function(value: object, option: str) -> None:
    is_plain = callable(value) and not inspect.iscoroutinefunction(value)
    require(value is None or is_plain, option, "None or a function that is not async")
