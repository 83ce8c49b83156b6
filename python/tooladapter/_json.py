"""JSON in and out, as UTF-8, for values that may hold anything a model or a caller wrote."""

import json
from typing import Any

import pydantic_core

Json = dict[str, Any]


def loads(data: str | bytes) -> Any:
    """Raises `ValueError` on anything that is not JSON."""
    try:
        return pydantic_core.from_json(data)
    except (ValueError, TypeError):
        pass  # The fast reader refuses lone surrogates, which JSON allows.
    try:
        return json.loads(data)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def dump_bytes(value: object) -> bytes:
    """Compact JSON on one line."""
    try:
        return pydantic_core.to_json(value)
    except ValueError:
        # UTF-8 cannot hold a lone surrogate, but an escape can.
        return json.dumps(value, separators=(",", ":")).encode()


def dumps(value: object) -> str:
    """Compact JSON on one line."""
    return dump_bytes(value).decode()
