"""Where a request carries a key."""

import base64
import re
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from .._errors import InvalidRequestError
from .messages import Headers

KEY_HEADERS = frozenset((b"authorization", b"api-key", b"x-api-key", b"x-goog-api-key"))

_KEY_PARAMETER = re.compile(
    r"(.*[-_]|api)?(key|token|secret|password|signature|credential|auth)|authorization|code|sig",
    re.IGNORECASE,
)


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


def only_keys(headers: Headers, query: bytes) -> tuple[Headers, bytes]:
    """The headers and the parameters of a request that are named like keys."""
    named = [pair for pair in headers if _KEY_PARAMETER.fullmatch(pair[0].decode("latin-1"))]
    return named, b"&".join(one for one in query.split(b"&") if split_query(one)[0])


def keys_in(headers: Headers, query: bytes) -> list[str]:
    """Every key of a request, in any header or parameter that is named like one."""
    keys = split_query(query)[0] if query else []
    for name, value in headers:
        if _KEY_PARAMETER.fullmatch(name.decode("latin-1")):
            scheme, _, key = value.decode(errors="replace").strip().rpartition(" ")
            keys.append(key)
            if scheme.lower() == "basic":
                with suppress(ValueError):
                    keys += base64.b64decode(key).decode().split(":", 1)
    return [key for key in keys if key]


def keys_in_url(url: str) -> list[str]:
    """The keys in a URL's query and before its host, with the header that those are sent as."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return []
    keys = keys_in([], parts.query.encode())
    if parts.username or parts.password:
        pair = unquote(parts.username or ""), unquote(parts.password or "")
        keys += [pair[1] or pair[0], base64.b64encode(":".join(pair).encode()).decode()]
    return keys


def checked_key(key: object, field: str) -> str:
    """A key that a header can carry. One that was read from a file may end in a newline."""
    if not (isinstance(key, str) and re.fullmatch(r"[!-~]+", key.strip())):
        raise InvalidRequestError(field, "must be a key of visible ASCII characters, with no space")
    return key.strip()
