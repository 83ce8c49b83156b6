"""Checks of the values that options and profiles are given."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from .._errors import InvalidRequestError
from .protocols import PROTOCOLS, Protocol


class Check(NamedTuple):
    is_valid: Callable[[Any], bool]
    expected: str
    """The words that follow "must be" in the error."""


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
    expected = " or ".join(map(repr, names))
    return Check(lambda value: isinstance(value, str) and value in names, expected)


def instance_of(*types: type, called: str) -> Check:
    return Check(lambda value: isinstance(value, types), called)


def either(first: Check, second: Check) -> Check:
    expected = f"{first.expected}, or {second.expected}"
    return Check(lambda value: first.is_valid(value) or second.is_valid(value), expected)


def optional(check: Check) -> Check:
    return either(check, instance_of(type(None), called="None"))


def _is_template(value: object) -> bool:
    return isinstance(value, str) and value.count("{tools}") == 1


def _is_protocol(value: object) -> bool:
    if not isinstance(value, Protocol):
        return False
    if not _is_template(value.template):
        raise InvalidRequestError("protocol", f"its template must be {TEMPLATE.expected}")
    if not isinstance(value.after_results, str):
        raise InvalidRequestError("protocol", "its after_results must be a str")
    return True


FLAG = instance_of(bool, called="True or False")
TEXT = instance_of(str, called="a str")
COUNT = Check(lambda value: type(value) is int and value >= 0, "an int, zero or more")
LIMIT = optional(Check(lambda value: type(value) is int and value > 0, "a positive int"))
NAMES = Check(
    lambda value: isinstance(value, Collection) and not isinstance(value, str),
    "a collection of names",
)
NUDGES = ("announced", "gave_up", "guessed", "repeated", "unchecked", "unfinished")
CALL_NUDGES = frozenset({"guessed", "repeated", "unchecked"})
"""The nudges that must see a whole call before any of it goes out."""
NUDGE_NAMES = Check(
    lambda value: NAMES.is_valid(value) and all(name in NUDGES for name in value),
    f"a collection of any of {', '.join(map(repr, NUDGES))}",
)
TEMPLATE = Check(_is_template, "a str that holds {tools} exactly once")
PROTOCOL = either(one_of(*PROTOCOLS), Check(_is_protocol, "a Protocol instance"))
TOOL_STYLE = one_of("lines", "schema")
SYSTEM_ROLE = either(FLAG, one_of("existing"))
