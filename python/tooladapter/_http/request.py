"""Parses the body of a caller's request, within limits on what that may cost."""

from .._core import count_bytes
from .._errors import InvalidRequestError
from .._json import Json, TooDeepError, count_structure, loads

# A parsed value takes tens of bytes, and an object hundreds, so a body of `[{},{},…]` would grow a
# hundredfold. For each: how many any body may have, the bytes that earn one more, and the most.
_LIMITS = (("objects and lists", 1 << 16, 16, 1 << 20), ("values", 1 << 19, 8, 1 << 22))


def read_request(content: bytes) -> Json:
    _check_structure(content)
    try:
        body = loads(content, allow_nan=False)
    except TooDeepError as error:
        raise InvalidRequestError("body", f"cannot be read, since {error}") from None
    except UnicodeDecodeError:
        raise InvalidRequestError("body", "must be valid JSON, in UTF-8") from None
    except ValueError as error:
        raise InvalidRequestError("body", f"must be valid JSON: {error}") from None
    if not isinstance(body, dict):
        raise InvalidRequestError("body", "must be a JSON object")
    return body


def _check_structure(content: bytes) -> None:
    size = len(content)
    allowed = [min(max(least, size // each), most) for _, least, each, most in _LIMITS]
    if size <= allowed[0]:
        return
    # Counting those inside strings too is quicker, and is enough for nearly every request.
    containers = count_bytes(content, b"{") + count_bytes(content, b"[")
    if containers <= allowed[0] and containers + count_bytes(content, b",") < allowed[1]:
        return
    for (what, *_), count, limit in zip(_LIMITS, count_structure(content), allowed, strict=True):
        if count > limit:
            problem = f"has over {limit:,} JSON {what}, the limit for a body of {size:,} bytes"
            raise InvalidRequestError("body", problem)
