"""The strings and numbers in a call's arguments."""

from collections.abc import Iterator

from ..._json import Json, loads
from ..._shapes import calls_of

Scalar = str | float


def values_in(arguments: object) -> Iterator[tuple[str, Scalar]]:
    """Each, at any depth, with the nearest key above it. `arguments` may be JSON text."""
    try:
        return _scalars_in(loads(arguments) if isinstance(arguments, str) else arguments, "")
    except ValueError:
        return iter(())


def past_values(message: Json) -> Iterator[tuple[str, Scalar]]:
    """Each value in the calls of an assistant's message, with the name of its tool."""
    return ((name, value) for name, given in calls_of(message) for _, value in values_in(given))


def _scalars_in(value: object, key: str) -> Iterator[tuple[str, Scalar]]:
    if isinstance(value, (str, int, float)) and not isinstance(value, bool):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _scalars_in(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _scalars_in(item, key)
