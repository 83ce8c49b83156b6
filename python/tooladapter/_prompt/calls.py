"""Reads the calls of a past assistant message."""

import json
import re

from .._core import ToolCall, is_json_object
from .._errors import InvalidRequestError
from .._json import Json, as_dict, dumps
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
        try:
            return [_call({"function": function_call})]
        except InvalidRequestError as error:
            field = error.field.replace(".function", f"messages[{index}].function_call", 1)
            raise InvalidRequestError(field, error.problem) from None
    if not isinstance(tool_calls, (list, tuple)):
        raise InvalidRequestError(f"messages[{index}].tool_calls", "must be a list")
    calls: list[ToolCall] = []
    try:
        for entry in tool_calls:
            calls.append(_call(entry if type(entry) is dict else as_dict(entry, "")))
    except InvalidRequestError as error:
        field = f"messages[{index}].tool_calls[{len(calls)}]{error.field}"
        raise InvalidRequestError(field, error.problem) from None
    return calls


def _call(entry: Json) -> ToolCall:
    """An error names its field from `entry` on, since a whole path is seldom needed."""
    is_custom = entry.get("type") == "custom"
    kind = "custom" if is_custom else "function"
    call = entry.get(kind)
    if type(call) is not dict:
        call = as_dict(call, f".{kind}")
    id, name = entry.get("id"), call.get("name")
    if not isinstance(name, str):
        raise InvalidRequestError(f".{kind}.name", "must be a string")
    try:
        if is_custom:
            arguments = custom_arguments(call.get("input") or "")
        else:
            arguments = _arguments(call.get("arguments"))
    except ValueError:
        raise InvalidRequestError(f".{kind}", "holds arguments that JSON cannot hold") from None
    return ToolCall(id if isinstance(id, str) else "", name, arguments)


def _arguments(given: object) -> str:
    """An object's JSON. Arguments that are not one are shown as the string that they were."""
    if not isinstance(given, str):
        return "{}" if given is None else dumps(given)
    if not is_json_object(given):
        return dumps(given) if given.strip() else "{}"
    # A model reads "é" better than its escape, and copies what it reads. And a template token
    # must not hide from the escaper behind escapes that a protocol would later undo.
    has_escapes = "\\" in given and ("\\u" in given or "\\/" in given)
    return _ESCAPE.sub(_unescape, given) if has_escapes else given


def _unescape(found: re.Match[str]) -> str:
    character: str = json.loads(f'"{found[0]}"')
    return f"\\{character}" if character in '"\\' else character
