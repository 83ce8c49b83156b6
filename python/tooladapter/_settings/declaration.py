"""How an option is declared. Its check, its flag and its help all follow from that."""

from collections.abc import Callable
from dataclasses import field, fields
from functools import cache
from typing import Any, NamedTuple

from .checks import Check


class Need(NamedTuple):
    """What the other options must be for an option to have any effect."""

    is_met: Callable[[Any], object]
    problem: str
    """The error's words if it is not met."""


class Option(NamedTuple):
    default: object
    check: Check
    help: str
    needs: tuple[Need, ...]
    adapts_tools: bool
    """It concerns how tools are adapted, so it cannot apply with `adapt_tools=False`."""


def option(
    default: object, check: Check, help: str, *needs: Need, adapts_tools: bool = True
) -> Any:
    """A dataclass field that is an option."""
    metadata = {"option": Option(default, check, help, needs, adapts_tools)}
    if isinstance(default, dict):
        return field(default_factory=dict, hash=False, metadata=metadata)
    return field(default=default, metadata=metadata)


@cache
def declared(options: type[Any]) -> dict[str, Option]:
    """The options of a dataclass, by name."""
    return {one.name: one.metadata["option"] for one in fields(options) if one.metadata}
