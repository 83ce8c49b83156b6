"""Reads files as people save them, or says what is wrong."""

import io
import json
import sys
from collections.abc import Iterator
from typing import Any

from ._errors import ToolAdapterError


def read_text(path: str) -> str:
    return "".join(read_lines(path))


def read_lines(path: str) -> Iterator[str]:
    """`-` is standard input. The text may be in any UTF encoding, and its line ends become LF."""
    try:
        source: Any = io.BytesIO(sys.stdin.buffer.read()) if path == "-" else io.FileIO(path)
        with io.BufferedReader(source) as file:
            yield from io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]))
    except OSError as error:
        raise ToolAdapterError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        problem = f"is not UTF-8 or UTF-16 text (it has the byte {error.object[error.start]:#x})"
        raise ToolAdapterError(f"{_called(path)} {problem}; save it as UTF-8") from None


def read_json(path: str) -> Any:
    try:
        return json.loads(read_text(path), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}, column {error.colno}: {error.msg}"
    except RecursionError:
        problem = "it is nested too deeply"
    except ValueError as error:
        problem = str(error)
    raise ToolAdapterError(f"{_called(path)} is not usable JSON: {problem}")


def _without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in members:
        if found.setdefault(key, value) != value:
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
        raise ToolAdapterError(f"{_called(path)} must hold {expected}")
    return found


def _called(path: str) -> str:
    return "standard input" if path == "-" else path
