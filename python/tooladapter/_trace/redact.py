"""Keeps keys out of the trace. Headers and URLs are never recorded, but a body can hold one."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl

from .._json import Json, plain
from .._secrets import HIDDEN, Secrets

# Middleware passes headers in a request, and libraries such as litellm take keys and URLs there.
_SECRET_FIELD = re.compile(
    r"(^|[-_]|api)key$|secret|password|authori[sz]ation|authentication|credential|headers$"
    r"|(access|auth|ad|api|bearer|hf|id|session)[-_]token$|^token$|api_base|base_url|extra_query",
    re.IGNORECASE,
)
_NOT_SECRET = ("prompt_cache_key",)
# A name inside these is the conversation's own, such as a tool's parameter.
_CONVERSATION = ("messages", "tools", "functions", "response_format")
_MAX_DEPTH = 100


class Redactor:
    """Makes the copies that a trace records of one call."""

    def __init__(self) -> None:
        self.secrets = Secrets()

    def request(self, request: Json) -> Json:
        """A copy without the fields that may hold a key, and without their keys anywhere else."""
        self.secrets = self.secrets.with_sent(_keys_in(request, 0, is_secret=False))
        copy: Json = self._copy(request, 0, is_conversation=False)
        return copy

    def conversation(self, value: object) -> Any:
        """A copy without the call's keys, which a tool may have read from a file."""
        return self._copy(value, 0, is_conversation=True)

    def _copy(self, value: object, depth: int, is_conversation: bool) -> Any:
        value = plain(value)
        if isinstance(value, str):
            return self.secrets.hide(value)
        if value is None or isinstance(value, (int, float)):
            return value
        if depth < _MAX_DEPTH and isinstance(value, (list, tuple)):
            return [self._copy(item, depth + 1, is_conversation) for item in value]
        if not (depth < _MAX_DEPTH and isinstance(value, Mapping)):
            return f"[{type(value).__name__}]"  # Its repr could hold anything.
        copy = {}
        for name, item in ((self.secrets.hide(str(name)), item) for name, item in value.items()):
            if is_conversation or not _is_secret(name):
                copy[name] = self._copy(item, depth + 1, is_conversation or name in _CONVERSATION)
            else:
                copy[name] = HIDDEN
        return copy


def _is_secret(name: str) -> bool:
    return name not in _NOT_SECRET and _SECRET_FIELD.search(name) is not None


def _keys_in(value: object, depth: int, is_secret: bool) -> Iterator[str]:
    """The values of the secret fields, and the parts of those that are a header's or a URL."""
    if isinstance(value, str) and is_secret:
        yield from (value, value.rpartition(" ")[2])
        yield from (key for name, key in parse_qsl(value.partition("?")[2]) if _is_secret(name))
    elif depth < _MAX_DEPTH and isinstance(value, (list, tuple)):
        for item in value:
            yield from _keys_in(item, depth + 1, is_secret)
    elif depth < _MAX_DEPTH and isinstance(value, Mapping):
        for name, item in value.items():
            if name not in _CONVERSATION:
                yield from _keys_in(item, depth + 1, _is_secret(str(name)))
