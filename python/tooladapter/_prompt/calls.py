"""Reads the calls of a past assistant message."""

import json
import re

from .._core import ToolCall, is_json_object
from .._errors import InvalidRequestError
from .._json import as_dict, dumps
from .._shapes import custom_arguments

# The escapes that JSON does not need: all but those of controls, backslashes and lone surrogates,
# and the short one of a quote. An escaped backslash is matched too, so that what follows is not
# taken for an escape.
_ESCAPE = re.compile(
    r"\\[\\/]|\\ud[89ab]..\\ud[c-f]..|\\u(?!00[01]|005c|007f|d[89a-f])....",
    re.IGNORECASE | re.ASCII,
)


def past_calls(tool_calls: object, function_call: object, index: int) -> list[ToolCall]:
    if function_call and not tool_calls:
        return [_call("", function_call, False, f"messages[{index}].function_call")]
    if not isinstance(tool_calls, (list, tuple)):
        raise InvalidRequestError(f"messages[{index}].tool_calls", "must be a list")
    calls = []
    for position, entry in enumerate(tool_calls):
        field = f"messages[{index}].tool_calls[{position}]"
        entry = as_dict(entry, field)
        kind = "custom" if entry.get("type") == "custom" else "function"
        calls.append(_call(entry.get("id"), entry.get(kind), kind == "custom", f"{field}.{kind}"))
    return calls


def _call(id: object, described: object, is_custom: bool, field: str) -> ToolCall:
    call = as_dict(described, field)
    name, given = call.get("name"), call.get("input" if is_custom else "arguments")
    if not isinstance(name, str):
        raise InvalidRequestError(f"{field}.name", "must be a string")
    try:
        arguments = custom_arguments(given or "") if is_custom else _arguments(given)
    except ValueError:
        raise InvalidRequestError(field, "holds arguments that JSON cannot hold") from None
    return ToolCall(id if isinstance(id, str) else "", name, arguments)


def _arguments(given: object) -> str:
    """An object's JSON. Arguments that are not one are shown as the string that they were."""
    if not isinstance(given, str):
        return "{}" if given is None else dumps(given)
    if not is_json_object(given):
        return dumps(given) if given.strip() else "{}"
    # A model reads "é" better than its escape, and copies what it reads. And a template token
    # must not hide from the escaper behind escapes that a protocol would later undo.
    return _ESCAPE.sub(_unescape, given) if "\\u" in given or "\\/" in given else given


def _unescape(found: re.Match[str]) -> str:
    character: str = json.loads(f'"{found[0]}"')
    return f"\\{character}" if character in '"\\' else character
