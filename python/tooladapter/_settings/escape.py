"""Keeps outside text from passing for the prompt's own markup."""

import re

from .protocols import Protocol

# Servers turn a chat template's tokens into control tokens wherever they find them, so a tool's
# output could otherwise end its turn and begin a system message.
_TEMPLATE_TOKEN = r"[|｜][\w▁]{1,32}[|｜]?>|(?:start|end)_of_turn>|turn\|>"
_CLOSING_TAG = re.compile(r"</([^\s<>]+)>")


class TagEscaper:
    """Writes the `<` of some tags, and of chat templates' tokens, as `&lt;`."""

    def __init__(self, *tags: str) -> None:
        named = [rf"[\s/]{{0,8}}{re.escape(tag)}\b" for tag in tags]
        self._opening = re.compile(f"<(?={'|'.join([*named, _TEMPLATE_TOKEN])})", re.IGNORECASE)

    def __call__(self, text: str) -> str:
        return self._opening.sub("&lt;", text) if "<" in text else text


class ResultWriter:
    """Renders results so that they cannot close the wrapper, whatever a protocol's wrapper is."""

    def __init__(self, protocol: Protocol) -> None:
        self._render = protocol.render_result
        after = self._render("name", "\0").rpartition("\0")[2]
        self._escape_tags = TagEscaper(*_CLOSING_TAG.findall(after))
        lines = map(str.strip, after.splitlines())
        self._closers = [line for line in lines if line and not _CLOSING_TAG.search(line)]

    def _escape(self, text: str) -> str:
        text = self._escape_tags(text)
        for closer in self._closers:
            # A backslash after every character, so that no two pieces can join into a closer.
            text = text.replace(closer, "".join(f"{part}\\" for part in closer))
        return text

    def __call__(self, name: str, text: str) -> str:
        return self._render(self._escape(name), self._escape(text))
