"""Reads the proxy's configuration file into the `models` that `create_app` takes."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from .._dialect import Dialect
from .._errors import InvalidRequestError, ToolAdapterError
from .._files import read_text
from .._json import Json
from .._settings import Profile
from .._settings.checks import FLAG, unknown_name
from .._settings.narrative import NarrativeRepair
from .._settings.options import read_option
from ..server._routing import SETTINGS, table_name
from .flags import key_from, names_a_file
from .migration import current_nudges
from .serve import read_seconds

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# A file can hold no function or object, and should hold no key.
_ONLY_IN_PYTHON = ("api_key", "middleware", "clock", "on_metric", "logger")
_KEYS = ("api_key_env", *(name for name in SETTINGS if name not in _ONLY_IN_PYTHON))
_SERVER_FLAGS: dict[str, tuple[Callable[[str], object], str]] = {
    "timeout": (read_seconds, 'a number of seconds or "none"'),
    "adapt_tools": (FLAG.read, "true or false"),
}
_EXAMPLE = '[models."qwen2.5*"]'


class Config(NamedTuple):
    models: dict[str, Json]
    key_variables: list[str]
    """The environment variables that keys were read from."""


def read_config(path: str) -> Config:
    try:
        document = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        advice = f"Text needs straight quotes, and so does a table's pattern, as in {_EXAMPLE}"
        raise ToolAdapterError(f"{path} is not valid TOML: {error}. {advice}") from None
    try:
        tables = _tables(document)
        models = {name: _settings(name, table, Path(path).parent) for name, table in tables.items()}
    except InvalidRequestError as error:
        raise ToolAdapterError(f"{path}: {error}") from None
    return Config(models, [one["api_key_env"] for one in tables.values() if "api_key_env" in one])


def _tables(document: Json) -> dict[str, Json]:
    for name, value in document.items():
        if name != "models":
            is_setting = name in _KEYS and not isinstance(value, dict)
            problem = "is outside any table" if is_setting else "is not known"
            advice = f"the file holds only tables such as {_EXAMPLE}, and flags give the defaults"
            raise InvalidRequestError(name, f"{problem}; {advice}")
    tables = document.get("models")
    if not (tables and isinstance(tables, dict)):
        raise InvalidRequestError("models", f"must have a table for each model, as in {_EXAMPLE}")
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise InvalidRequestError(f"models.{name}", f"must be in a table such as {_EXAMPLE}")
    return tables


def _settings(pattern: str, table: Json, folder: Path) -> Json:
    settings: Json = {}
    try:
        for name, value in table.items():
            _check_name(name, value)
            if name == "api_key_env":
                settings["api_key"] = key_from(value, name)
            else:
                settings[name] = _value(name, value, folder)
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{table_name(pattern)}.{error.field}", error.problem) from None
    return settings


def _check_name(name: str, value: object) -> None:
    if name == "api_key":
        raise InvalidRequestError(name, "does not belong in a file; use api_key_env")
    if name in _ONLY_IN_PYTHON:
        raise InvalidRequestError(name, "can be given only in Python, to create_app")
    if name not in _KEYS:
        problem = unknown_name(name, _KEYS).problem
        hint = f" (a pattern with a dot needs quotes, as in {_EXAMPLE})"
        raise InvalidRequestError(name, problem + (hint if isinstance(value, dict) else ""))


def _value(name: str, value: Any, folder: Path) -> object:
    """A value as TOML has it, or text as the flag of the same name takes it."""
    if name in _SERVER_FLAGS and isinstance(value, str):
        read, expected = _SERVER_FLAGS[name]
        try:
            return read(value)
        except (KeyError, ValueError):
            raise InvalidRequestError(name, f"expected {expected}, not {value!r}") from None
    if name == "nudges" and value != "auto":
        return current_nudges(value)
    if name == "narrative_repair" and isinstance(value, dict):
        return _built(NarrativeRepair, value, name)
    if name == "profiles" and isinstance(value, dict):
        return {key: _built(Profile, one, f'{name}."{key}"') for key, one in value.items()}
    if name == "protocol" and isinstance(value, dict):
        return _built(Dialect, value, name)
    if not isinstance(value, str) or (name == "prompt_template" and "{tools}" in value):
        return value
    if name == "chat_template" and ("{{" in value or "{%" in value):
        return value
    return read_option(
        name, str(folder / Path(value).expanduser()) if names_a_file(name) else value
    )


def _built(kind: type[Any], table: object, field: str) -> object:
    if isinstance(table, dict) and "nudges" in table:
        table = table | {"nudges": current_nudges(table["nudges"])}
    try:
        return kind(**table)  # type: ignore[arg-type]
    except (TypeError, InvalidRequestError) as error:
        raise InvalidRequestError(field, str(error)) from None
