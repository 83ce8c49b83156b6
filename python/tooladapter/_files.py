"""Reads files as people save them, or says what is wrong."""

import io
import json
import math
import re
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

from ._errors import ToolAdapterError

# A string, or else a word or a number.
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\w.+-]+')


def read_text(path: str) -> str:
    return "".join(read_lines(path))


def read_lines(path: str, errors: str = "strict", cut_at: int = -1) -> Iterator[str]:
    """`-` is standard input. The text may be in any UTF encoding, and its line ends become LF.

    Of a line longer than `cut_at` characters, only so many are held and returned.
    """
    try:
        source: Any = sys.stdin.buffer if path == "-" else io.FileIO(path)
        # Unlike a buffered read, a raw one returns as soon as a pipe has anything.
        with io.BufferedReader(getattr(source, "raw", source)) as file:
            text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors)
            while line := text.readline(cut_at):
                yield line
                while len(line) == cut_at and not line.endswith("\n"):
                    line = text.readline(cut_at)
    except OSError as error:
        raise ToolAdapterError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        problem = f"is not UTF-8 or UTF-16 text (it has the byte {error.object[error.start]:#x})"
        raise ToolAdapterError(f"{called(path)} {problem}; save it as UTF-8") from None


def read_json(path: str) -> Any:
    text = read_text(path)
    if not text.strip():
        raise ToolAdapterError(f"{called(path)} is empty, where JSON was expected")

    def refuse(token: str, problem: str = "is not a number in JSON") -> NoReturn:
        starts = (found.start() for found in _JSON_TOKEN.finditer(text) if found[0] == token)
        raise json.JSONDecodeError(f"{token} {problem}", text, next(starts, 0))

    def finite(token: str) -> float:
        return float(token) if math.isfinite(float(token)) else refuse(token, "is out of range")

    try:
        return json.loads(
            text, object_pairs_hook=_without_repeats, parse_constant=refuse, parse_float=finite
        )
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}, column {error.colno}: {_cause(error)}"
    except RecursionError:
        problem = "it is nested too deeply"
    except ValueError as error:
        problem = str(error)
    raise ToolAdapterError(f"{called(path)} is not usable JSON: {problem}")


def json_of_line(line: str) -> Any:
    """The value on one line of JSON Lines. The `ValueError` for a bad line gives the cause."""
    try:
        # Files that were joined may each have begun with a byte order mark.
        return json.loads(line.removeprefix("\ufeff"), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON at column {error.pos + 1}: {_cause(error)}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _cause(error: json.JSONDecodeError) -> str:
    """The parser says what it expected. What it found is often of more help."""
    before, found = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if found.startswith(("```", "~~~")):
        return "remove the Markdown fence round it"
    if found.startswith(("//", "/*", "#")):
        return "remove the comment, since JSON has none"
    if found.startswith(("]", "}")) and before.endswith(","):
        return f"remove the comma before the {found[0]}"
    if found.startswith(("'", "“", "”", "‘")):
        return 'a string needs straight double quotes, as in "text"'
    return error.msg if found.strip() else "it ends too early"


def _without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in members:
        first = found.setdefault(key, value)
        if first is not value and first != value:  # NaN differs from itself.
            raise ValueError(f"the key {key!r} has two values in one object")
    return found


def read_tools(path: str) -> list[Any]:
    return tools_in(read_json(path), path)


def tools_in(found: Any, path: str) -> list[Any]:
    """A list of tools, one tool, a whole request, or an MCP `tools/list` result."""
    if isinstance(found, dict):
        found = found["result"] if isinstance(found.get("result"), dict) else found
        is_one = "name" in found or "function" in found or "custom" in found
        found = found.get("tools", found.get("functions", [found] if is_one else None))
    if not isinstance(found, list):
        expected = "a list of tools, a request with `tools`, or an MCP tools/list result"
        raise ToolAdapterError(f"{called(path)} must hold {expected}")
    return found


def called(path: str) -> str:
    return "standard input" if path == "-" else path
