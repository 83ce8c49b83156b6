"""Adapter options as the command line gives them, and as Python writes them."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .. import _json
from .._errors import ToolAdapterError
from .._files import read_text

Settings = dict[str, Any]


def parse_settings(assignments: Sequence[str]) -> Settings:
    """Reads `NAME=VALUE` words. The order of the words makes no difference to the result."""
    settings = {}
    for assignment in sorted(assignments):
        name, equals, value = assignment.partition("=")
        if not equals or not name.isidentifier():
            raise ToolAdapterError(
                f"--settings takes NAME=VALUE, such as protocol=json, not {assignment!r}"
            )
        if name in settings:
            raise ToolAdapterError(
                f"--settings gives {name} twice; repeat --settings to compare two values"
            )
        settings[name] = _parse_value(value)
    return settings


def as_python(settings: Settings) -> str:
    """The line that applies the settings to a client."""
    arguments = ["client", *(f"{name}={value!r}" for name, value in settings.items())]
    return f"client = tooladapter.wrap({', '.join(arguments)})"


def _parse_value(text: str) -> Any:
    if text.startswith("@"):
        return read_text(text[1:]).removesuffix("\n")
    for read_literal in (_json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError):
            return read_literal(text)
    return text
