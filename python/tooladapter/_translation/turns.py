"""Lays a conversation's turns out as chat messages."""

import re
from dataclasses import dataclass, field

from .._json import Json
from .._shapes import is_text, text_part

_NOT_IN_AN_ID = re.compile(r"[^\w.:-]")
# What chat and Responses define for a call, and what their clients add for their own use.
_CALL_FIELDS = frozenset(
    {"id", "type", "index", "function", "custom"}
    | {"call_id", "name", "namespace", "arguments", "input", "status", "execution"}
    | {"caller", "created_by", "metadata", "parsed_arguments", "provider_data"}
)


def unknown_call_fields(call: Json) -> Json:
    """The fields that the endpoint put on a call and may want back, such as a thought signature."""
    return {key: call[key] for key in call if key not in _CALL_FIELDS and call[key] is not None}


def text_of(parts: list[Json]) -> str:
    """The text parts as one string, which is the only form that every endpoint takes."""
    return "\n".join(part["text"] for part in parts if is_text(part))


def media_of(parts: list[Json]) -> list[Json]:
    """The parts that are not text."""
    return [part for part in parts if not is_text(part)]


@dataclass
class Turn:
    """What one role said at one time. An assistant's turn also has the results of its calls."""

    role: str
    parts: list[Json] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[Json] = field(default_factory=list)
    results: list[tuple[Json, list[Json]]] = field(default_factory=list)
    """Each result's `tool_call_id` or `name`, and its parts."""

    def messages(self) -> list[Json]:
        media = media_of(self.parts)
        if self.role == "user":
            return [{"role": "user", "content": self.parts if media else text_of(self.parts)}]
        # Reasoning that led to nothing is no turn: endpoints refuse an empty assistant message.
        messages = [self._own_message()] if self.parts or self.calls else []
        for address, parts in self.results:
            text = text_of(parts)
            if attached := media_of(parts):
                # The id is outside text, which must not reach a user message as markup.
                call_id = _NOT_IN_AN_ID.sub("_", address.get("tool_call_id", ""))
                source = f"call {call_id}" if call_id else "a tool"
                media += [text_part(f"From the result of {source}:"), *attached]
                text = text or "The result is attached below."
            messages.append({"role": "tool", **address, "content": text})
        if media:  # Chat allows images and files in user messages alone.
            messages.append({"role": "user", "content": media})
        return messages

    def _own_message(self) -> Json:
        message: Json = {"role": self.role, "content": text_of(self.parts)}
        if self.reasoning:
            message["reasoning_content"] = "\n".join(self.reasoning)
        if self.calls:
            message.update(content=message["content"] or None, tool_calls=self.calls)
        return message
