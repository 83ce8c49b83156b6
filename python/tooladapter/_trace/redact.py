"""Keeps keys out of the trace. Headers and URLs are never recorded, but a body can hold one."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from .._json import Json, plain

HIDDEN = "[hidden]"

# Middleware passes headers in a request, and libraries such as litellm take keys and URLs there.
_SECRET_FIELD = re.compile(
    r"(^|[-_]|api)key$|secret|password|authori[sz]ation|authentication|credential|headers$"
    r"|(access|auth|ad|api|bearer|hf|id|session)[-_]token$|^token$|api_base|base_url|extra_query",
    re.IGNORECASE,
)
_NOT_SECRET = ("prompt_cache_key",)
# A name inside these is the conversation's own, such as a tool's parameter.
_CONVERSATION = ("messages", "tools", "functions", "response_format")
# A key that is shorter is a placeholder, and may well be an ordinary word.
_SHORTEST_KEY = 4
_SHORTEST_KEY_IN_PROSE = 12
_MAX_DEPTH = 100


class Redactor:
    """Knows the keys of one call."""

    def __init__(self) -> None:
        self._keys: set[str] = set()

    def add(self, keys: Collection[str]) -> None:
        self._keys.update(key for key in keys if len(key) >= _SHORTEST_KEY)

    def request(self, request: Json) -> Json:
        """A copy that JSON can hold, without the values of fields that may hold a key."""
        copy: Json = self._copy(request, 0, is_conversation=False)
        return copy

    def conversation(self, value: object) -> Any:
        """A copy without the call's own keys, which a tool may have read from a file."""
        return self._copy(value, 0, is_conversation=True)

    def error(self, message: str) -> str:
        """Endpoints quote the key that they refuse."""
        return self._without_keys(message, _SHORTEST_KEY)

    def _without_keys(self, text: str, shortest: int) -> str:
        for key in sorted(self._keys, key=len, reverse=True):
            text = text.replace(key, HIDDEN) if len(key) >= shortest else text
        return text

    def _copy(self, value: object, depth: int, is_conversation: bool) -> Any:
        value = plain(value)
        if isinstance(value, str):
            return self._without_keys(value, _SHORTEST_KEY_IN_PROSE)
        if value is None or isinstance(value, (int, float)):
            return value
        if depth < _MAX_DEPTH and isinstance(value, (list, tuple)):
            return [self._copy(item, depth + 1, is_conversation) for item in value]
        if not (depth < _MAX_DEPTH and isinstance(value, Mapping)):
            return f"[{type(value).__name__}]"  # Its repr could hold anything.
        copy = {}
        for name, item in ((str(name), item) for name, item in value.items()):
            if is_conversation or name in _NOT_SECRET or not _SECRET_FIELD.search(name):
                copy[name] = self._copy(item, depth + 1, is_conversation or name in _CONVERSATION)
            else:
                copy[name] = HIDDEN
                self.add([item] if isinstance(item, str) else [])
        return copy
