"""The ways of writing one call's arguments.

Each writer takes them as JSON, and gives None if its syntax has no way to write them.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from .._core import json_members, json_string
from .._json import dumps, loads
from .patterns import filler

Syntax = Literal["json", "json_string", "python", "tags", "cdata", "json_values", "quoted"]
Writer = Callable[[str], str | None]

WITH_PATTERN = ("tags", "cdata", "json_values")
"""The syntaxes that write each argument by a dialect's `argument` pattern."""

# A name or key with anything else in it could end its tag, or lose the spaces at its ends.
_FITS_IN_TAG = re.compile(r"""[^\s<>"'&/=]+(?: [^\s<>"'&/=]+)*""")
_TYPES = {'"': "string", "[": "array", "{": "object", "t": "boolean", "f": "boolean", "n": "null"}


def fits_in_tag(name: str) -> bool:
    return name.isidentifier() or _FITS_IN_TAG.fullmatch(name) is not None


def writer_of(syntax: Syntax, argument: str, separator: str, quote: str) -> Writer:
    if syntax in WITH_PATTERN:
        return _writer_by_pattern(syntax, argument, separator)
    if syntax == "python":
        return partial(_keywords, separator or ", ")
    if syntax == "quoted":
        return partial(_quoted_object, quote)
    return json_string if syntax == "json_string" else str


def _writer_by_pattern(syntax: Syntax, argument: str, separator: str) -> Writer:
    fill = filler(argument, "key", "value", "type", "is_string")
    is_typed = "{type}" in argument or "{is_string}" in argument
    is_json, is_cdata = syntax == "json_values", syntax == "cdata"

    def write(arguments: str) -> str | None:
        members, written = json_members(arguments), []
        # Malformed arguments are written as one value.
        for key, json, text in [("arguments", arguments, None)] if members is None else members:
            if not (key.isidentifier() or fits_in_tag(key)):
                return None
            if text is None or is_json:
                # In JSON a `<` can only be inside a string, where an escape means the same.
                value = json.replace("<", "\\u003c")
            elif is_cdata:
                value = f"<![CDATA[{text.replace(']]>', ']]]]><![CDATA[>')}]]>"
            else:
                value = text
            if is_typed:
                is_string = "false" if text is None else "true"
                written.append(fill(key, value, _TYPES.get(json[0], "number"), is_string))
            else:
                written.append(fill(key, value))
        return separator.join(written)

    return write


def _keywords(separator: str, arguments: str) -> str | None:
    given = _as_object(arguments)
    if given is None or not all(key.isidentifier() for key in given):
        return None
    return separator.join(f"{key}={value!r}" for key, value in given.items())


def _quoted_object(quote: str, arguments: str) -> str | None:
    given = _as_object(arguments)
    # The quote has no escape, and a trusted tool's values may hold it.
    holds_quote = json_string(quote)[1:-1] in arguments
    return None if given is None or holds_quote else _quoted(quote, given)


def _quoted(quote: str, value: object) -> str:
    if isinstance(value, str):
        return f"{quote}{value}{quote}"
    if isinstance(value, list):
        return f"[{','.join(_quoted(quote, item) for item in value)}]"
    if isinstance(value, dict):
        keys = (key if key.isidentifier() else _quoted(quote, key) for key in value)
        members = (
            f"{key}:{_quoted(quote, item)}" for key, item in zip(keys, value.values(), strict=True)
        )
        return f"{{{','.join(members)}}}"
    return dumps(value)


def _as_object(arguments: str) -> dict[str, Any] | None:
    try:
        given = loads(arguments)
    except ValueError:
        return None
    return given if isinstance(given, dict) else None
