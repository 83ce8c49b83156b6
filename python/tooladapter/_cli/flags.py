"""The adapter's options as flags, each with an environment variable that it overrides."""

import argparse
import os
import re
from collections.abc import Callable, Collection
from difflib import get_close_matches
from typing import Any

from .._errors import InvalidRequestError, ToolAdapterError
from .._files import read_text
from .._http.credentials import checked_key
from .._settings import Options, ToolPolicy
from .._settings.checks import NUDGES
from .._settings.narrative import NarrativeRepair
from .._settings.protocols import PROTOCOLS

_PREFIX = "TOOLADAPTER_"
_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_flag(text: str) -> bool:
    return _WORDS[text.lower()]


def _flag_or_word(text: str) -> bool | str:
    return _WORDS.get(text.lower(), text)


def _or_none(read: Callable[[str], object]) -> Callable[[str], object]:
    return lambda text: None if text.lower() == "none" else read(text)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _narrative(text: str) -> NarrativeRepair:
    parts: list[Any] = text.split(":", 2)
    return NarrativeRepair(*parts)


_BOOL = "true|false"
# For each option: how its text is read, what that looks like, and what it does.
_OPTIONS: dict[str, tuple[Callable[[str], object], str, str]] = {
    "mode": (str, "prompt|native|auto", "put tools in the prompt, or send them as they are"),
    "protocol": (str, "auto|" + "|".join(PROTOCOLS), "the call format that the prompt teaches"),
    "prompt_template": (read_text, "FILE", "your own tool instructions, which hold {tools} once"),
    "after_results": (str, "TEXT", "a sentence to put after each turn's tool results"),
    "tool_style": (str, "auto|lines|schema", "list tools as plain lines, or as JSON Schemas"),
    "system_role": (
        _flag_or_word,
        f"auto|existing|{_BOOL}",
        "whether the instructions go in a system message; existing means only if there is one",
    ),
    "worked_example": (
        _flag_or_word,
        f"auto|{_BOOL}",
        "whether the prompt opens with an example conversation",
    ),
    "nudges": (
        lambda text: text if text == "auto" else _or_none(_names)(text) or (),
        "auto|none|A,B",
        "which likely mistakes to ask the model again about: " + ", ".join(NUDGES),
    ),
    "policy": (str, "POLICY", "which calls and text are delivered: " + ", ".join(ToolPolicy)),
    "collect_window": (
        _or_none(float),
        "SECONDS",
        "how long collect_then_stop waits for another call",
    ),
    "early_detection": (
        int,
        "N",
        "characters of opening text that stop_on_first and collect_then_stop hold back",
    ),
    "cancel_upstream": (read_flag, _BOOL, "close a stream once nothing more will be used"),
    "stream_arguments": (read_flag, _BOOL, "send a call's name and arguments as they are written"),
    "max_tokens_cap": (_or_none(int), "N|none", "lower any larger max_tokens to this"),
    "max_calls": (_or_none(int), "N|none", "the most calls in one choice"),
    "max_collect_bytes": (_or_none(int), "N|none", "the most bytes of calls in one choice"),
    "max_buffer_bytes": (_or_none(int), "N|none", "the most text held back as a possible call"),
    "max_reply_bytes": (_or_none(int), "N|none", "the largest reply that is not streamed"),
    "starts_in_reasoning": (
        _or_none(read_flag),
        _BOOL,
        "the chat template has already written <think>, so a reply has only </think>",
    ),
    "keep_special_tokens": (
        _or_none(read_flag),
        _BOOL,
        "ask vLLM and SGLang not to strip the model's call tokens",
    ),
    "blocked_tools": (_names, "A,B", "tools that are never shown or called"),
    "trusted_tools": (_names, "A,B", "tools whose calls and results are shown without escaping"),
    "drop_rejected": (read_flag, _BOOL, "remove a rejected call from the content"),
    "dedupe_calls": (read_flag, _BOOL, "drop a call that repeats the one just before it"),
    "dedupe_paragraphs": (read_flag, _BOOL, "drop repeated paragraphs"),
    "narrative_repair": (
        _narrative,
        "TOOL[:ARGUMENT[:SHELL]]",
        'turn a reply such as "I will read a.py" into a call to this shell tool',
    ),
    "strict_format": (read_flag, _BOOL, "refuse a reply with stray text, or that needs repair"),
    "max_reasks": (int, "N", "how many times to ask the model again after an unusable reply"),
    "reask_invalid": (
        read_flag,
        _BOOL,
        "also ask again when arguments break the schema of a tool that is not strict",
    ),
    "constrain_calls": (read_flag, _BOOL, "enforce a required call through response_format"),
    "trace": (str, "FILE", "record each request and reply in this file, message text included"),
}
OPTION_NAMES = tuple(_OPTIONS)


def add_options(parser: argparse.ArgumentParser, *names: str) -> None:
    """Adds the named options, or all of them."""
    group = parser.add_argument_group(
        "adapter options", "Each is also an environment variable, such as TOOLADAPTER_MAX_CALLS."
    )
    for name in names or _OPTIONS:
        _, looks, does = _OPTIONS[name]
        bare: dict[str, Any] = {"nargs": "?", "const": "true"} if looks == _BOOL else {}
        default = os.environ.get(variable(name)) or None
        flag = f"--{name.replace('_', '-')}"
        group.add_argument(flag, default=default, metavar=looks, help=does + _default(name), **bare)


def _default(name: str) -> str:
    """What the help says of an option's default, which is nothing if it is empty."""
    value = getattr(Options, name)
    if value is None or value == ():
        return ""
    return f" (default: {str(getattr(value, 'value', value)).lower()})"


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that were set, as keywords for `Adapter`."""
    given = ((name, getattr(arguments, name, None)) for name in _OPTIONS)
    return {name: read_option(name, text) for name, text in given if text is not None}


def read_option(name: str, text: str) -> object:
    """The value that a flag's text stands for. Text for anything but an option stays text."""
    read, looks, _ = _OPTIONS.get(name, (str, "", ""))
    try:
        return read(text)
    except ToolAdapterError:
        raise
    except (KeyError, ValueError):
        raise InvalidRequestError(name, f"expected {looks}, not {text!r}") from None


def names_a_file(name: str) -> bool:
    return name in _OPTIONS and _OPTIONS[name][1] == "FILE"


def variable(name: str) -> str:
    """The environment variable for a flag or an option."""
    return _PREFIX + name.upper().replace("-", "_")


def unknown_variables(known: Collection[str]) -> list[str]:
    """A warning for each variable of ours that nothing reads. One that is misspelt is an error.

    The others cannot be errors, since Kubernetes sets some for any service of this name.
    """
    endings = [name.removeprefix(_PREFIX) for name in known if name.startswith(_PREFIX)]
    unknown = sorted(name for name in os.environ if name.startswith(_PREFIX) and name not in known)
    for name in unknown:
        if meant := get_close_matches(name.removeprefix(_PREFIX).upper(), endings, 1, cutoff=0.75):
            raise ToolAdapterError(f"{name} is not a setting; did you mean {_PREFIX}{meant[0]}?")
    return [f"the environment variable {name} is not a setting, and is ignored" for name in unknown]


def key_from(name: object, field: str) -> str:
    """The key in an environment variable. `field` is where the variable was named."""
    # The value is not quoted unless it looks like a name, since it may be the key itself.
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z_]\w*", name)):
        raise InvalidRequestError(field, "must be the name of an environment variable, not a key")
    if not os.environ.get(name):
        called = name if name.isupper() or len(name) < 24 else "that it names"
        raise InvalidRequestError(field, f"the environment variable {called} is not set, or empty")
    return checked_key(os.environ[name], name)
