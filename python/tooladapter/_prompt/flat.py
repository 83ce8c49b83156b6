"""A whole conversation as one string, for runtimes that take nothing else."""

from .._core import Markup, Notice
from .._json import Json
from .._observer import Observer
from .._shapes import is_text

_ROLE_TAGS = Markup(["system", "user", "assistant"])


def flatten(messages: list[Json], observer: Observer) -> str:
    """Each turn goes in a tag named for its role, and the assistant's is left open at the end."""
    turns = []
    for message in messages:
        role = message["role"] if message["role"] in ("system", "assistant") else "user"
        content = message["content"]
        if not isinstance(content, str):
            content = "\n".join(_text_of(part, observer) for part in content)
        turns.append(f"<{role}>\n{_ROLE_TAGS.escape(content)}\n</{role}>")
    return "\n".join([*turns, "<assistant>\n"])


def _text_of(part: Json, observer: Observer) -> str:
    if is_text(part):
        return str(part["text"])
    observer.notice(Notice("unsupported", "left a part that is not text out of a text prompt"))
    return "[an attachment that cannot be shown]"
