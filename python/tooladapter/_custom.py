"""A custom (free-text) tool, taught as a function with one string parameter."""

from ._json import Json, dumps, loads

_PARAMETER = "input"


def as_function(name: str, description: str | None, format: Json | None) -> Json:
    """The bare function object that stands for a custom tool.

    `format` has the chat shape or the Responses shape. Its grammar goes in the description.
    """
    function: Json = {"name": name}
    if text := "\n\n".join(filter(None, [description, _describe_grammar(format or {})])):
        function["description"] = text
    function["parameters"] = {
        "type": "object",
        "properties": {_PARAMETER: {"type": "string", "description": "The tool's raw input."}},
        "required": [_PARAMETER],
        "additionalProperties": False,
    }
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


def _describe_grammar(format: Json) -> str | None:
    # Chat nests the grammar in the format; Responses has it flat.
    grammar = format.get("grammar", format)
    if not isinstance(grammar, dict) or not grammar.get("definition"):
        return None
    syntax = f"{grammar['syntax']} grammar" if grammar.get("syntax") else "grammar"
    return f"`{_PARAMETER}` must match this {syntax}:\n{grammar['definition']}"
