"""Lays a conversation's turns out as chat messages."""

import re

from .._json import Json
from .._shapes import text_part

_NOT_IN_AN_ID = re.compile(r"[^\w.:-]")
# What chat and Responses define for a call, and what their clients add for their own use.
_CALL_FIELDS = frozenset(
    {"id", "type", "index", "function", "custom"}
    | {"call_id", "name", "namespace", "arguments", "input", "status", "execution"}
    | {"caller", "created_by", "metadata", "parsed_arguments", "provider_data"}
)


def unknown_call_fields(call: Json) -> Json:
    """The fields that the endpoint put on a call and may want back, such as a thought signature."""
    if _CALL_FIELDS.issuperset(call):
        return {}
    return {key: call[key] for key in call if key not in _CALL_FIELDS and call[key] is not None}


def text_and_media(parts: list[Json]) -> tuple[str, list[Json]]:
    """The text parts as one string, the only form that every endpoint takes, and the others."""
    texts, media = [], []
    for part in parts:
        if part["type"] == "text":
            texts.append(part["text"])
        else:
            media.append(part)
    return "\n".join(texts), media


class Turn:
    """What one role said at one time. An assistant's turn also has the results of its calls."""

    __slots__ = ("calls", "parts", "reasoning", "results", "role")

    def __init__(self, role: str) -> None:
        self.role = role
        self.parts: list[Json] = []
        self.reasoning: list[str] = []
        self.calls: list[Json] = []
        self.results: list[tuple[Json, list[Json]]] = []
        """Each result's `tool_call_id` or `name`, and its parts."""

    def messages(self) -> list[Json]:
        text, media = text_and_media(self.parts) if self.parts else ("", [])
        if self.role == "user":
            return [{"role": "user", "content": self.parts if media else text}]
        # Reasoning that led to nothing is no turn: endpoints refuse an empty assistant message.
        messages = [self._own_message(text)] if self.parts or self.calls else []
        for address, parts in self.results:
            text, attached = text_and_media(parts)
            if attached:
                # The id is outside text, which must not reach a user message as markup.
                call_id = _NOT_IN_AN_ID.sub("_", address.get("tool_call_id", ""))
                source = f"call {call_id}" if call_id else "a tool"
                media += [text_part(f"From the result of {source}:"), *attached]
                text = text or "The result is attached below."
            messages.append({"role": "tool", **address, "content": text})
        if media:  # Chat allows images and files in user messages alone.
            messages.append({"role": "user", "content": media})
        return messages

    def _own_message(self, text: str) -> Json:
        message: Json = {"role": self.role, "content": text}
        if self.reasoning:
            message["reasoning_content"] = "\n".join(self.reasoning)
        if self.calls:
            message["content"], message["tool_calls"] = text or None, self.calls
        return message
