"""Facts about chat requests, messages and errors that several layers need."""

import json
from collections.abc import Iterator

from ._core import Toolset, list_tools
from ._json import Json, dumps, loads, plain

TOKEN_LIMIT_REASONS = ("length", "max_tokens", "model_length")
_LIMIT_REASONS = (*TOKEN_LIMIT_REASONS, "content_filter")
# What servers call the end that the model chose, in any case.
_NORMAL_REASONS = (
    *("stop", "stop_sequence", "end", "end_turn", "eos", "eos_token", "eot"),
    *("complete", "completed", "finished", "tool_calls", "tool_call", "tool_use", "function_call"),
)

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")
"""The fields in which servers take back an assistant message's reasoning, as text or as a list."""

PREFILL_FIELDS = {"continue_final_message": True, "add_generation_prompt": False}
"""With these, vLLM, SGLang and llama-server continue the last message instead of answering it."""

DEFERRED_FIELD = "defer_loading"
"""A front door's mark on a deferred tool. It says who searches: "client" or "server"."""

# A custom (free-text) tool is taught as a function with this one string parameter.
_CUSTOM_PARAMETER = "input"


def is_cut_off(finish_reason: str | None) -> bool:
    """Whether the model did not end the reply itself. An unknown reason is not taken on trust."""
    return bool(finish_reason and finish_reason.lower() not in _NORMAL_REASONS)


def is_failure(finish_reason: str | None) -> bool:
    """Whether the reply was cut off by something other than a token limit or a content filter."""
    return is_cut_off(finish_reason) and finish_reason not in _LIMIT_REASONS


def expected_choices(request: Json) -> int:
    asked = request.get("n")
    return asked if type(asked) is int and asked > 0 else 1


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def is_text(part: Json) -> bool:
    return part.get("type") == "text"


def split_content(content: object) -> tuple[str, list[object]]:
    """The text, and any other parts. A few servers reply with parts rather than a string."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else "", []
    texts, others = [], []
    for part in content:
        if isinstance(part, dict) and is_text(part) and isinstance(part.get("text"), str):
            texts.append(part["text"])
        else:
            others.append(part)
    return "".join(texts), others


def join_content(text: str, others: list[object]) -> object:
    if not others:
        return text or None
    return [*others, text_part(text)] if text else others


def call_identity(name: str, arguments: str) -> str:
    """The same text for calls that differ only in spacing, key order and escapes."""
    try:
        return json.dumps([name, loads(arguments)], sort_keys=True)
    except ValueError:
        return f"{name} {arguments}"


def custom_as_function(name: str, description: str | None, format: Json | None) -> Json:
    """The bare function object that stands for a custom tool.

    `format` has the chat shape or the Responses shape. Its grammar goes in the description.
    """
    custom = {"type": "custom", "name": name, "description": description, "format": format}
    function: Json = loads(list_tools(Toolset([custom]), True, ()))
    return function


def custom_arguments(input: str) -> str:
    """The function arguments that stand for a custom call's input."""
    return dumps({_CUSTOM_PARAMETER: input})


def custom_input(arguments: str) -> str:
    """A custom call's input, from the arguments of the function that stands for the tool.

    Arguments with no string `input` come back whole: the tool can refuse those, while a guess
    might run something that the model did not ask for.
    """
    try:
        parsed = loads(arguments)
    except ValueError:
        return arguments
    value = parsed.get(_CUSTOM_PARAMETER) if isinstance(parsed, dict) else None
    return value if isinstance(value, str) else arguments


def error_body(message: str, kind: str, code: str | None = None, param: str | None = None) -> Json:
    """An error as the OpenAI API writes one."""
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


def calls_of(message: Json) -> Iterator[tuple[str, object]]:
    """The name and arguments of each call in an assistant's message."""
    entries = message.get("tool_calls")
    calls = [message.get("function_call")]
    for entry in map(plain, entries) if isinstance(entries, (list, tuple)) else ():
        if isinstance(entry, dict):
            calls.append(entry.get("function") or entry.get("custom"))
    for call in calls:
        if call is not None and isinstance(call := plain(call), dict):
            text = call.get("input")
            arguments = custom_arguments(text) if isinstance(text, str) else call.get("arguments")
            yield str(call.get("name")), arguments


def end_of_first_question(messages: list[Json]) -> int:
    """The place after the first run of the user's messages, or 0 if there is none."""
    end = 0
    for place, message in enumerate(messages, 1):
        if message.get("role") == "user":
            end = place
        elif end and message.get("role") == "assistant":
            break
    return end
