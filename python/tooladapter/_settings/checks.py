"""The kinds of value that options and profiles take, in Python and as text on a command line."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal, NamedTuple, get_args

from .._dialect import DIALECTS, Dialect, Protocol
from .._errors import InvalidRequestError
from .._files import read_text

NudgeName = Literal["guessed", "repeated", "premature"]
ProtocolName = Literal[
    "hermes",
    "qwen3_coder",
    "glm",
    "xml",
    "json",
    "tagged",
    "mistral",
    "llama",
    "deepseek",
    "kimi",
    "gpt_oss",
    "gemma",
    "granite",
]

_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Check(NamedTuple):
    is_valid: Callable[[Any], bool]
    expected: str
    """The words that follow "must be" in the error."""
    form: str = ""
    """How a flag's text looks. With none, the value can be given only in Python."""
    read: Callable[[str], object] = str
    """Gives the value that text stands for, or raises `ValueError` or `KeyError`."""


def check_fields(instance: object, checks: Mapping[str, Check]) -> None:
    """Raises `InvalidRequestError` for the first field of `instance` that fails its check."""
    for name, check in checks.items():
        if not check.is_valid(getattr(instance, name)):
            raise InvalidRequestError(name, f"must be {check.expected}")


def unknown_name(name: str, known: Collection[str]) -> InvalidRequestError:
    """The error for a setting that does not exist, with the one that was probably meant."""
    from difflib import get_close_matches

    meant = get_close_matches(name.lower(), known, n=1)
    advice = f"did you mean {meant[0]}?" if meant else f"there are {', '.join(known)}"
    return InvalidRequestError(name, f"is not a setting; {advice}")


def one_of(*names: str) -> Check:
    expected, by_text = " or ".join(map(repr, names)), {name: name for name in names}
    return Check(
        lambda value: isinstance(value, str) and value in names,
        expected,
        "|".join(names),
        by_text.__getitem__,
    )


def instance_of(*types: type, called: str) -> Check:
    return Check(lambda value: isinstance(value, types), called)


def either(first: Check, second: Check) -> Check:
    """Text is read as the first of the two that can read it."""

    def read(text: str) -> object:
        try:
            return first.read(text)
        except (KeyError, ValueError) as error:
            if isinstance(error, InvalidRequestError) or not second.form:
                raise
        return second.read(text)

    return Check(
        lambda value: first.is_valid(value) or second.is_valid(value),
        f"{first.expected}, or {second.expected}",
        "|".join(filter(None, (first.form, second.form))),
        read,
    )


def optional(check: Check) -> Check:
    """Where any text is a value, such as a file's name, None has no spelling."""
    form = "none" if check.form and check.read not in (str, read_text, _names_and_words) else ""
    none = Check(
        lambda value: value is None, "None", form, lambda text: {"none": None}[text.lower()]
    )
    return either(check, none)


def _names(text: str) -> list[str]:
    """Quotes and brackets, as in a list in JSON, are no part of a name."""
    return list(filter(None, (name.strip(" \t\r\n\"'[]") for name in text.split(","))))


def _names_and_words(text: str) -> list[str]:
    """A space may be in a name or in place of a comma. Blocking more is safer, so both count."""
    names = _names(text)
    return list(dict.fromkeys([*names, *_names(",".join(" ".join(names).split()))]))


def _are_names(value: object) -> bool:
    is_collection = isinstance(value, Collection) and not isinstance(value, str)
    return is_collection and all(isinstance(name, str) for name in value)  # type: ignore[attr-defined]


def _is_template(value: object) -> bool:
    return isinstance(value, str) and value.count("{tools}") == 1


def _is_protocol(value: object) -> bool:
    if isinstance(value, Dialect):
        return True
    if not isinstance(value, Protocol):
        return False
    if not _is_template(value.template):
        raise InvalidRequestError("protocol", f"its template must be {TEMPLATE.expected}")
    if not isinstance(value.after_results, str):
        raise InvalidRequestError("protocol", "its after_results must be a str")
    return True


FLAG = Check(
    lambda value: isinstance(value, bool),
    "True or False",
    "true|false",
    lambda text: _WORDS[text.lower()],
)
TEXT = Check(lambda value: isinstance(value, str), "a str", "TEXT")
COUNT = Check(lambda value: type(value) is int and value >= 0, "an int, zero or more", "N", int)
LIMIT = optional(Check(lambda value: type(value) is int and value > 0, "a positive int", "N", int))
SECONDS = Check(
    lambda value: type(value) in (int, float) and value >= 0,
    "zero or more seconds",
    "SECONDS",
    float,
)
NAMES = Check(_are_names, "a collection of names", "A,B", _names)
BLOCKED_NAMES = optional(NAMES._replace(read=_names_and_words))
NUDGES: tuple[NudgeName, ...] = get_args(NudgeName)
NUDGE_NAMES = Check(
    lambda value: _are_names(value) and all(name in NUDGES for name in value),
    f"a collection of any of {', '.join(map(repr, NUDGES))}",
    "none|A,B",
    lambda text: [] if text.lower() == "none" else _names(text),
)
TEMPLATE = Check(_is_template, "a str that holds {tools} exactly once", "FILE", read_text)
PROTOCOL = either(one_of(*DIALECTS), Check(_is_protocol, "a Dialect or a Protocol instance"))
TOOL_STYLE = one_of("lines", "schema")
SYSTEM_ROLE = either(FLAG, one_of("existing"))
