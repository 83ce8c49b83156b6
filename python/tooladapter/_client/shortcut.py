"""Spares a wrapped client the SDK's walk over a request's history and tools.

Before it writes a body, the SDK compares every message with its types, which on a long history is
most of its work. Plain JSON comes out of that unchanged, so it is handed over in `extra_body`,
which is not walked. The body is the same, and the HTTP hook still does all the adapting.
"""

import inspect
import sys
from collections.abc import Callable
from functools import cache, wraps
from types import FunctionType
from typing import Any, NoReturn

from .._core import copy_json
from .._json import Json

_HISTORY = ("messages", "input")
# `parse` and `stream` read the tools themselves.
_FIELDS = {"create": (*_HISTORY, "tools"), "parse": _HISTORY, "stream": _HISTORY}


class _NotPlainError(Exception):
    """A value is one that only the SDK's walk can write, such as `omit`, a file or a generator."""


def add_shortcuts(sdk: Any) -> None:
    """Overrides the methods of `sdk`'s own resources that send a conversation."""
    chat = getattr(getattr(sdk, "chat", None), "completions", None)
    for resource in (chat, getattr(sdk, "responses", None), getattr(sdk, "messages", None)):
        for name in _FIELDS:
            if _is_the_sdks_own(getattr(type(resource), name, None)):
                setattr(resource, name, _with_shortcut(resource, name))


def _with_shortcut(resource: Any, name: str) -> Callable[..., Any]:
    kind, original = type(resource), getattr(type(resource), name)

    def call(*arguments: Any, **fields: Any) -> Any:
        method = getattr(kind, name)
        # A tracer or a mock that has patched the class must be shown the real arguments.
        if method is original:
            fields = _moved(fields, _FIELDS[name], kind.__module__)
        bound = method.__get__(resource, kind) if hasattr(method, "__get__") else method
        return bound(*arguments, **fields)

    async def call_async(*arguments: Any, **fields: Any) -> Any:
        return await call(*arguments, **fields)

    is_async = inspect.iscoroutinefunction(original)
    return wraps(getattr(resource, name))(call_async if is_async else call)


def _is_the_sdks_own(method: object) -> bool:
    return type(method) is FunctionType and _is_undecorated(method)


@cache
def _is_undecorated(function: FunctionType) -> bool:
    """Whether no one but the SDK has put a function round it."""
    package = function.__globals__["__name__"].partition(".")[0]
    inner = getattr(function, "__wrapped__", None)
    return package in ("openai", "anthropic") and (inner is None or _is_the_sdks_own(inner))


def _moved(fields: Json, names: tuple[str, ...], module: str) -> Json:
    """`fields` with each plain list in `extra_body`. An empty one keeps its place in the body."""
    extra = fields.get("extra_body") or {}
    if type(extra) is not dict:
        return fields
    for name in names:
        if type(items := fields.get(name)) is list and items and name not in extra:
            try:
                plain = copy_json(_without_models(items, module), _refuse)
            except (_NotPlainError, RecursionError):
                continue
            extra = extra | {name: plain}
            fields = fields | {name: [], "extra_body": extra}
    return fields


def _without_models(items: list[Any], module: str) -> list[Any]:
    """Agents append the SDK's own reply to their history. The SDK says how that is written."""
    transform = getattr(sys.modules[module], "maybe_transform", None)
    is_model = (type(item) is not dict and hasattr(item, "model_dump") for item in items)
    if transform is None or not any(is_model):
        return items
    return [transform(item, object) if hasattr(item, "model_dump") else item for item in items]


def _refuse(value: object) -> NoReturn:
    raise _NotPlainError
