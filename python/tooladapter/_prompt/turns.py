"""Joins neighbouring messages of one role into a turn: strict templates want roles to alternate."""

from typing import Any

from .._errors import InvalidRequestError
from .._json import Json, as_dict
from .._shapes import REASONING_FIELDS, is_text, text_part
from .escape import Escaper

Content = str | list[Json]
"""Text, or a list of parts."""


class Turn:
    __slots__ = ("_reasoning", "_speaker", "contents", "fields", "role")

    def __init__(self, role: str, fields: Json, content: Content) -> None:
        self.role = role
        self.fields = fields
        self.contents = [content]
        self._speaker = fields.get("name")
        self._reasoning: dict[str, list[Any]] = {}

    def add(self, fields: Json, content: Content, escaper: Escaper) -> None:
        """Adds a message. Reasoning is joined, and of any other field the first value stays.

        A second speaker is named in the text, since a turn has only one `name`.
        """
        name = fields.pop("name", None)
        if isinstance(name, str) and name != self._speaker:
            self.contents.append(speaker_label(name, escaper))
        if fields.get("audio") and self.fields.get("audio"):
            problem = "has two neighbouring messages with audio, which one turn cannot hold"
            raise InvalidRequestError("messages", problem)
        self._speaker = name
        for key, value in fields.items():
            if key in REASONING_FIELDS and value:
                self._reasoning.setdefault(key, [self.fields.get(key)]).append(value)
            if self.fields.get(key) is None:
                self.fields[key] = value
        self.contents.append(content)

    def message(self) -> Json:
        content = self.contents[0] if len(self.contents) == 1 else joined(self.contents)
        self.fields["role"], self.fields["content"] = self.role, content
        for key, values in self._reasoning.items():
            self.fields[key] = _joined_reasoning(list(filter(None, values)))
        return self.fields


def speaker_label(name: object, escaper: Escaper) -> str:
    """The line that names a speaker in a turn's text, or "" if `name` is not a name."""
    return escaper.text(f"{name}:", "a speaker's name") if name and isinstance(name, str) else ""


def _joined_reasoning(values: list[Any]) -> object:
    if all(isinstance(value, str) for value in values):
        return "\n\n".join(values)
    lists = (value if isinstance(value, (list, tuple)) else [value] for value in values)
    return [item for items in lists for item in items]


def joined(contents: list[Content]) -> Content:
    """Text stays text, with blank lines between. Anything else becomes parts, in order."""
    texts = [content for content in contents if isinstance(content, str)]
    if len(texts) == len(contents):
        return "\n\n".join(filter(None, texts))
    parts: list[Json] = []
    for content in filter(None, contents):
        following = [text_part(content)] if isinstance(content, str) else content
        # Some templates put nothing between two text parts.
        if parts and is_text(parts[-1]) and is_text(following[0]):
            parts[-1] = {**parts[-1], "text": parts[-1]["text"] + "\n\n"}
        parts += following
    return parts


def read_content(content: object, index: int) -> Content:
    if content is None or isinstance(content, str):
        return content or ""
    field = f"messages[{index}].content"
    if not isinstance(content, (list, tuple)):
        raise InvalidRequestError(field, "must be a string, a list of parts or null")
    parts = []
    for position, part in enumerate(content):
        parts.append(_as_text_if_words(as_dict(part, f"{field}[{position}]").copy()))
        if is_text(parts[-1]) and not isinstance(parts[-1].get("text"), str):
            raise InvalidRequestError(f"{field}[{position}].text", "must be a string")
    return parts or ""


def _as_text_if_words(part: Json) -> Json:
    """Some servers show a part of these types as text, unescaped, and others drop it."""
    kind = part.get("type")
    if kind == "refusal":
        part["text"] = part.pop("refusal", None)
    elif not (kind in ("input_text", "output_text") or (kind is None and "text" in part)):
        return part
    return part | {"type": "text"}
