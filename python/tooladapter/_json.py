"""JSON in and out, as UTF-8, for values that may hold anything a model or a caller wrote."""

import json
import math
from collections.abc import Iterator, Mapping, ValuesView
from functools import cache
from typing import Any, NoReturn

from ._core import count_bytes
from ._errors import InvalidRequestError

Json = dict[str, Any]

# These are pydantic's own limits. Whatever is read can be put inside something else, and written.
_MAX_DEPTH, _MAX_WRITTEN_DEPTH = 200, 255
_NESTED = (list, ValuesView)
# A float that is not finite has no spelling in JSON, but these are read as the same floats.
_INFINITIES = {math.inf: b"1e999", -math.inf: b"-1e999"}
_NOT_MARKS = bytes(set(range(256)) - set(b'"[{,'))
_MARKS_AT_ONCE = 1 << 16


class TooDeepError(ValueError):
    """The text may be valid JSON, but it is nested past the limit."""

    def __init__(self) -> None:
        super().__init__(f"it is nested over {_MAX_DEPTH} levels deep")


@cache
def _codec() -> Any:
    import pydantic_core  # It is slow to import, and a program that only parses never gets here.

    return pydantic_core


def loads(data: str | bytes, *, allow_nan: bool = True) -> Any:
    """Raises `ValueError` on anything that is not JSON.

    `allow_nan` admits `NaN` and `Infinity`, which servers that are written in Python send.
    """
    try:
        return _codec().from_json(data, allow_inf_nan=allow_nan)
    except (ValueError, TypeError):
        pass  # The fast reader refuses lone surrogates and a byte order mark.
    try:
        value = json.loads(data, parse_constant=None if allow_nan else _refuse_constant)
    except RecursionError:
        raise TooDeepError from None
    if not _is_shallow(value):
        raise TooDeepError
    return value


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number in JSON")


def _is_shallow(value: object) -> bool:
    level = [value]
    for _ in range(_MAX_DEPTH + 1):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [inner for items in members if isinstance(items, _NESTED) for inner in items]
    return not level


def count_structure(document: bytes) -> tuple[int, int]:
    """How many objects and lists a JSON text holds, and at most how many values, unparsed."""
    containers = commas = 0
    for marks in _marks_outside_strings(document):
        count = marks.count(b",")
        containers, commas = containers + len(marks) - count, commas + count
    return containers, containers + commas + 1


def _marks_outside_strings(document: bytes) -> Iterator[bytes]:
    if not (encoding := json.detect_encoding(document)).startswith("utf-8"):
        document = document.decode(encoding, "replace").encode()
    marks = document.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_MARKS)
    is_in_string = 0
    for start in range(0, len(marks), _MARKS_AT_ONCE):
        runs = marks[start : start + _MARKS_AT_ONCE].split(b'"')
        yield b"".join(runs[is_in_string::2])
        is_in_string = (is_in_string + len(runs) - 1) % 2


class Encoded:
    """JSON that `dump_bytes` copies as it stands, when it is a value in plain dicts and lists."""

    def __init__(self, text: bytes) -> None:
        self.text = text


def dump_bytes(value: object) -> bytes:
    """Compact JSON on one line. Raises `ValueError` on anything that JSON cannot hold.

    An infinity is written as a number that is too large for a float, and NaN as null.
    """
    to_json = _codec().to_json
    try:
        written: bytes = to_json(value)
        # These words are usually inside strings, where the other mode leaves them too.
        is_suspect = count_bytes(written, b"NaN") or count_bytes(written, b"Infinity")
        if not is_suspect or to_json(value, inf_nan_mode="null") == written:
            return written
    except ValueError:
        pass
    return _dump_in_parts(value, 0)


def _dump_in_parts(value: object, depth: int) -> bytes:
    """Writes what pydantic cannot: `Encoded`, lone surrogates, and floats that are not finite."""
    if depth > _MAX_WRITTEN_DEPTH:
        raise ValueError("the value is nested too deeply, or holds itself")
    if isinstance(value, str):
        # UTF-8 cannot hold a lone surrogate, but an escape can.
        return json.encoder.encode_basestring(value).encode(errors="backslashreplace")
    if isinstance(value := plain(value), dict):
        keys = (key if isinstance(key, str) else dumps(key).strip('"') for key in value)
        members = [
            _dump_in_parts(key, depth) + b":" + _dump_in_parts(item, depth + 1)
            for key, item in zip(keys, value.values(), strict=True)
        ]
        return b"{%b}" % b",".join(members)
    if isinstance(value, (list, tuple)):
        return b"[%b]" % b",".join([_dump_in_parts(item, depth + 1) for item in value])
    if isinstance(value, float) and not math.isfinite(value):
        return _INFINITIES.get(value, b"null")
    if isinstance(value, Encoded):
        return value.text
    written: bytes = _codec().to_json(value, inf_nan_mode="null")
    return written


def dumps(value: object) -> str:
    """Compact JSON on one line."""
    return dump_bytes(value).decode()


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
