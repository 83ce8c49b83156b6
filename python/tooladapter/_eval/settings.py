"""Adapter options as the command line gives them, and as Python writes them."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .._errors import ToolAdapterError
from .._files import read_text
from .._settings.options import read_option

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
        settings[name] = _parse_value(name, value)
    return settings


def as_python(settings: Settings) -> str:
    """The line that applies the settings to a client."""
    arguments = ["client", *(f"{name}={value!r}" for name, value in settings.items())]
    return f"client = tooladapter.wrap({', '.join(arguments)})"


def _parse_value(name: str, text: str) -> Any:
    """A file's text, a Python literal, or what the option's flag takes."""
    if text.startswith("@"):
        return read_text(text[1:]).removesuffix("\n")
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text)
    return text if "{tools}" in text else read_option(name, text)
