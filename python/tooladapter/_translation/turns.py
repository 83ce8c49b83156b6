"""Lays a conversation's turns out as chat messages."""

import re
from collections.abc import Iterator
from itertools import count

from .._json import Json
from .._shapes import is_text, text_part

_NOT_IN_AN_ID = re.compile(r"[^\w.:-]")
# What chat and Responses define for a call, and what their clients add for their own use.
_CALL_FIELDS = frozenset(
    {"id", "type", "index", "function", "custom"}
    | {"call_id", "name", "namespace", "arguments", "input", "status", "execution"}
    | {"agent", "async", "caller", "created_by", "metadata", "parsed_arguments", "provider_data"}
)
# For each status, its label and what follows that if the result has no text.
_STATUS_WORDS = {
    "failed": ("Error", "the call failed."),
    "incomplete": ("Incomplete", "the call did not finish."),
    **dict.fromkeys(("running", "in_progress"), ("Still running", "there is no output yet.")),
}


def unknown_call_fields(call: Json) -> Json:
    """The fields that the endpoint put on a call and may want back, such as a thought signature."""
    if _CALL_FIELDS.issuperset(call):
        return {}
    return {key: call[key] for key in call if key not in _CALL_FIELDS and call[key] is not None}


class Turn:
    """What one role said at one time. An assistant's turn also has the results of its calls."""

    __slots__ = ("calls", "parts", "reasoning", "results", "role")

    def __init__(self, role: str) -> None:
        self.role = role
        self.parts: list[Json] = []
        self.reasoning: list[str] = []
        self.calls: list[Json] = []
        self.results: list[Json] = []
        """Tool messages, whose content may still be a list of parts."""

    @property
    def has_only_reasoning(self) -> bool:
        return bool(self.reasoning) and not (self.parts or self.calls)


def add_aside(turns: list[Turn], parts: list[Json]) -> None:
    """Adds what neither speaker said. It is user text, since a model imitates its own turns."""
    # Reasoning stays with the text or the call that it leads to.
    is_unsaid = turns and turns[-1].role == "assistant" and not (turns[-1].parts or turns[-1].calls)
    at = len(turns) - 1 if is_unsaid else len(turns)
    if not at or turns[at - 1].role != "user":
        turns.insert(at, Turn("user"))
        at += 1
    turns[at - 1].parts += parts


def with_status(content: str | list[Json], status: str | None) -> str | list[Json]:
    """Chat has no flag for a result that is not a finished success, so it says that in words."""
    if status not in _STATUS_WORDS:
        return content
    label, if_empty = _STATUS_WORDS[status]
    parts = [text_part(content)] if isinstance(content, str) else content
    if parts and is_text(parts[0]) and parts[0]["text"]:
        return [text_part(f"{label}: {parts[0]['text']}"), *parts[1:]]
    return [text_part(f"{label}: {if_empty}"), *parts]


def chat_messages(turns: list[Turn]) -> list[Json]:
    messages: list[Json] = []
    numbers = count(1)
    for turn in turns:
        text, media = _text_and_media(turn.parts) if turn.parts else ("", [])
        if turn.role == "user":
            messages.append({"role": "user", "content": turn.parts if media else text})
            continue
        if turn.has_only_reasoning:
            # Endpoints refuse an empty message, and templates hide the reasoning of past turns.
            thoughts = "\n".join(turn.reasoning)
            messages.append({"role": turn.role, "content": f"(Thinking)\n{thoughts}"})
        elif turn.parts or turn.calls:
            message: Json = {"role": turn.role, "content": text}
            if turn.reasoning:
                message["reasoning_content"] = "\n".join(turn.reasoning)
            if turn.calls:
                message["content"], message["tool_calls"] = text or None, turn.calls
            messages.append(message)
        for result in turn.results:
            if type(result["content"]) is list:
                media += _detach_media(result, numbers if len(turn.results) > 1 else None)
            messages.append(result)
        if media:  # Chat allows images and files in user messages alone.
            messages.append({"role": "user", "content": media})
    return messages


def _detach_media(result: Json, numbers: Iterator[int] | None) -> list[Json]:
    """Leaves only text in a tool message, and gives its other parts under a heading.

    A prompt may have no ids and put results in another order, so the next of `numbers` pairs
    the two.
    """
    text, media = _text_and_media(result["content"])
    result["content"] = text or ("The result is attached below." if media else "")
    if not media:
        return []
    if numbers is not None:
        number = next(numbers)
        result["content"] += f"\n(See attachment {number}.)"
        return [text_part(f"Attachment {number}:"), *media]
    # The id is outside text, which must not reach a user message as markup.
    call_id = _NOT_IN_AN_ID.sub("_", result.get("tool_call_id", ""))
    source = f"call {call_id}" if call_id else "a tool"
    return [text_part(f"From the result of {source}:"), *media]


def _text_and_media(parts: list[Json]) -> tuple[str, list[Json]]:
    """The text parts as one string, the only form that every endpoint takes, and the others."""
    texts, media = [], []
    for part in parts:
        if part["type"] == "text":
            texts.append(part["text"])
        else:
            media.append(part)
    return "\n".join(texts), media
