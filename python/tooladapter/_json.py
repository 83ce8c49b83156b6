"""JSON in and out, as UTF-8, for values that may hold anything a model or a caller wrote."""

import json
from collections.abc import Mapping, ValuesView
from typing import Any

from ._core import read_json, write_json
from ._errors import InvalidRequestError

Json = dict[str, Any]

# The fast reader's own limit. Whatever is read can therefore be written again.
_MAX_DEPTH = 200
_NESTED = (list, ValuesView)


def loads(data: str | bytes) -> Any:
    """Raises `ValueError` on anything that is not JSON."""
    try:
        return read_json(data)
    except (ValueError, TypeError):
        pass  # The fast reader refuses lone surrogates, NaN and a byte order mark.
    try:
        value = json.loads(data)
        if _is_shallow(value):
            return value
    except RecursionError:
        pass
    raise ValueError("the JSON is nested too deeply")


def _is_shallow(value: object) -> bool:
    level = [value]
    for _ in range(_MAX_DEPTH):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [inner for items in members if isinstance(items, _NESTED) for inner in items]
    return not level


class Encoded(bytes):
    """JSON that `dump_bytes` copies as it stands, when it is a value in plain dicts and lists."""


def dump_bytes(value: object) -> bytes:
    """Compact JSON on one line. Raises `ValueError` on anything that JSON cannot hold."""
    return write_json(value, _dump_other)


def _dump_other(value: object) -> bytes:
    """A value that is not of JSON's own types, such as a tuple, a model or a date."""
    if isinstance(value, Encoded):
        return value
    import pydantic_core  # It is slow to import, and most programs never get here.

    try:
        return pydantic_core.to_json(value)
    except ValueError:
        pass  # UTF-8 cannot hold a lone surrogate, but an escape can.
    try:
        return json.dumps(value, separators=(",", ":")).encode()
    except (TypeError, RecursionError) as error:
        raise ValueError(f"JSON cannot hold this value: {error}") from None


def dumps(value: object) -> str:
    """Compact JSON on one line."""
    return write_json(value, _dump_other).decode()


def plain(value: Any) -> Any:
    """A pydantic model, ours or the SDK's, as the dict it came from; anything else as it is."""
    if isinstance(value, (dict, type)) or not hasattr(value, "model_dump"):
        return value
    try:
        return value.model_dump(exclude_unset=True, by_alias=True, warnings=False)
    except (ValueError, RecursionError):
        raise InvalidRequestError(type(value).__name__, "is nested too deeply") from None


def size_of(text: str) -> int:
    """The length in UTF-8."""
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def as_dict(value: object, field: str) -> Json:
    """`field` names the value in an error."""
    if isinstance(found := plain(value), dict):
        return found
    if isinstance(found, Mapping):
        return dict(found)
    raise InvalidRequestError(
        field, f"must be a dict or a model of one, not {type(value).__name__}"
    )


def dicts(value: object) -> list[Json]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
