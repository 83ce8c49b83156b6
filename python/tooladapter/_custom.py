"""A custom (free-text) tool, taught as a function with one string parameter."""

from ._core import Toolset
from ._json import Json, dumps, loads

_PARAMETER = "input"


def as_function(name: str, description: str | None, format: Json | None) -> Json:
    """The bare function object that stands for a custom tool.

    `format` has the chat shape or the Responses shape. Its grammar goes in the description.
    """
    custom = {"type": "custom", "name": name, "description": description, "format": format}
    function: Json = loads(Toolset([custom])._describe(True, ()))
    return function


def arguments_of(input: str) -> str:
    """The function arguments that stand for a custom call's input."""
    return dumps({_PARAMETER: input})


def input_of(arguments: str) -> str:
    """A custom call's input, from the arguments of the function that stands for the tool.

    Arguments with no string `input` come back whole: the tool can refuse those, while a guess
    might run something that the model did not ask for.
    """
    try:
        parsed = loads(arguments)
    except ValueError:
        return arguments
    value = parsed.get(_PARAMETER) if isinstance(parsed, dict) else None
    return value if isinstance(value, str) else arguments
