"""Where a request carries a key."""

import re
from urllib.parse import unquote

from .._errors import InvalidRequestError
from .messages import Headers

KEY_HEADERS = frozenset((b"authorization", b"api-key", b"x-api-key", b"x-goog-api-key"))

_KEY_PARAMETER = re.compile(r"(.*[-_]|api)?(key|token|secret)|code|sig", re.IGNORECASE)


def key_in(name: bytes, value: bytes) -> bytes:
    """The key that a header holds, without a scheme such as `Bearer`. It is empty if none does."""
    return value.strip().rpartition(b" ")[2] if name.lower() in KEY_HEADERS else b""


def split_query(query: bytes) -> tuple[list[str], bytes]:
    """The keys in a URL's query, and the query without them."""
    keys, others = [], []
    for parameter in query.split(b"&"):
        name, _, value = unquote(parameter).partition("=")
        keys.append(value) if _KEY_PARAMETER.fullmatch(name) else others.append(parameter)
    return keys, b"&".join(others)


def keys_in(headers: Headers, query: bytes) -> list[str]:
    in_headers = (key_in(*header).decode(errors="replace") for header in headers)
    return [key for key in (*in_headers, *split_query(query)[0]) if key]


def checked_key(key: object, field: str) -> str:
    """A key that a header can carry. One that was read from a file may end in a newline."""
    if not (isinstance(key, str) and re.fullmatch(r"[!-~]+", key.strip())):
        raise InvalidRequestError(field, "must be a key of visible ASCII characters, with no space")
    return key.strip()
