"""Reads a chat template, and its tokenizer's special tokens, from where models keep them."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from .._errors import InvalidRequestError, ToolAdapterError
from .._files import read_json, read_text
from .._json import Json, dicts, loads

_TEMPLATE_FILE, _CONFIG_FILE = "chat_template.jinja", "tokenizer_config.json"
# A tokenizer_config.json can list thousands of tokens, but a model's weights are larger still.
_LARGEST_FILE = 32 << 20


class Source(NamedTuple):
    text: str
    variables: Json
    """The special tokens that transformers gives a template, such as `bos_token`."""
    text_without_tools: str = ""
    """Some models have another template for a request that has no tools."""


def read_source(given: "str | os.PathLike[str]") -> Source:
    """`given` is a template's or a tokenizer config's text, or a file or folder with one."""
    if not isinstance(given, str):
        try:
            return _from_path(Path(given))
        except InvalidRequestError:
            raise
        except ToolAdapterError as error:
            raise _refusal(str(error)) from None
    text = given.removeprefix("\ufeff")
    if re.match(r'\s*\{\s*"', text):
        try:
            return _from_config(loads(text))
        except InvalidRequestError:
            raise
        except ValueError:
            pass  # A template may well begin by writing JSON.
    if "{{" not in text and "{%" not in text:
        raise _refusal("is not a Jinja template; to name a file, give a pathlib.Path")
    return Source(text, {})


def _from_path(path: Path) -> Source:
    if path.is_dir():
        path /= _TEMPLATE_FILE if (path / _TEMPLATE_FILE).exists() else _CONFIG_FILE
    if path.name == _CONFIG_FILE and path.with_name(_TEMPLATE_FILE).is_file():
        path = path.with_name(_TEMPLATE_FILE)  # As in transformers, the file outranks the config.
    if path.is_file() and path.stat().st_size > _LARGEST_FILE:
        raise _refusal(f"{path} is too large to be a template or a tokenizer's config")
    if path.suffix.lower() == ".json":
        return _from_config(read_json(str(path)))
    text, config = read_text(str(path)), path.with_name(_CONFIG_FILE)
    if "{{" not in text and "{%" not in text and not text.lstrip().startswith("{"):
        raise _refusal(f"{path} is not a Jinja template")
    source = read_source(text)
    if path.name == _TEMPLATE_FILE and config.is_file():
        return source._replace(variables=_special_tokens(read_json(str(config))))
    return source


def _from_config(config: object) -> Source:
    found = config.get("chat_template") if isinstance(config, dict) else None
    named = {entry.get("name"): entry.get("template") for entry in dicts(found)}
    text = named.get("tool_use", named.get("default")) if named else found
    if not isinstance(text, str):
        raise _refusal(f"is JSON with no chat_template; the model may keep it in {_TEMPLATE_FILE}")
    default = named.get("default")
    other = default if isinstance(default, str) and default != text else ""
    return Source(text, _special_tokens(config), other)


def _special_tokens(config: object) -> Json:
    members = config.items() if isinstance(config, dict) else ()
    tokens = {k: v.get("content") if isinstance(v, dict) else v for k, v in members}
    return {k: v for k, v in tokens.items() if k.endswith("_token") and isinstance(v, str)}


def _refusal(problem: str) -> InvalidRequestError:
    return InvalidRequestError("chat_template", problem)
