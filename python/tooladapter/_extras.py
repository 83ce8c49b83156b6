"""Imports what only an extra installs, and says which extra if it is missing."""

from importlib import import_module
from typing import Any

from ._errors import ToolAdapterError


class MissingExtraError(ToolAdapterError, ImportError):
    """A package that this feature needs is not installed."""


def require(module: str, *, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        message = f"{error.name} is not installed; it comes with the extra tooladapter[{extra}]"
        raise MissingExtraError(message) from error
