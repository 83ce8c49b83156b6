"""Joins neighbouring messages of one role into a turn: strict templates want roles to alternate."""

from .._errors import InvalidRequestError
from .._json import Json, as_dict
from .._shapes import is_text, text_part

Content = str | list[Json]
"""Text, or a list of parts."""


class Turn:
    __slots__ = ("_speaker", "contents", "fields", "role")

    def __init__(self, role: str, fields: Json, content: Content) -> None:
        self.role = role
        self.fields = fields
        self.contents = [content]
        self._speaker = fields.get("name")

    def add(self, fields: Json, content: Content) -> None:
        """Of two values for one field, the first stays. A second speaker is named in the text."""
        name = fields.pop("name", None)
        if isinstance(name, str) and name != self._speaker:
            self.contents.append(f"{name}:")
        self._speaker = name
        for key, value in fields.items():
            self.fields.setdefault(key, value)
        self.contents.append(content)

    def message(self) -> Json:
        content = self.contents[0] if len(self.contents) == 1 else joined(self.contents)
        self.fields["role"], self.fields["content"] = self.role, content
        return self.fields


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
        parts.append(as_dict(part, f"{field}[{position}]").copy())
        if is_text(parts[-1]) and not isinstance(parts[-1].get("text"), str):
            raise InvalidRequestError(f"{field}[{position}].text", "must be a string")
    return parts or ""
