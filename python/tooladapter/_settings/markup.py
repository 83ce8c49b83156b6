"""Finds what could close a tool's result early, whatever wrapper a protocol puts round one."""

import re
from collections.abc import Callable

from .._core import Markup
from .protocols import Protocol

_CLOSING_TAG = re.compile(r"</([^\s<>]+)>")


def result_escaper(protocol: Protocol) -> Callable[[str], str]:
    """A function that escapes template tokens and the wrapper's end, like `Markup.escape`."""
    after = protocol.render_result("name", "\0").rpartition("\0")[2]
    markup = Markup(_CLOSING_TAG.findall(after))
    lines = [line.strip() for line in after.splitlines() if not _CLOSING_TAG.search(line)]
    closing_lines = list(filter(None, lines))

    def escape(text: str) -> str:
        text = markup.escape(text)
        for line in closing_lines:
            if line in text:
                # A backslash after every character, so that no two pieces can join into a closer.
                text = text.replace(line, "".join(f"{character}\\" for character in line))
        return text

    return escape if closing_lines else markup.escape
