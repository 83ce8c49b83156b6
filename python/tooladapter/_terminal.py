"""Lays out a conversation for a terminal, where a model's text must stay text."""

import re

# These could move the cursor, recolour the terminal, or reorder or break a line.
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_LABEL_WIDTH = 9


def printable(text: str) -> str:
    """`text` on one line, with each control character written as its escape."""
    return _CONTROL_CHARACTER.sub(lambda found: repr(found[0])[1:-1], text)


def labelled(label: str, text: str) -> str:
    """An entry whose later lines are indented, so that none can pass for another entry."""
    lines = ("\n" + " " * _LABEL_WIDTH).join(map(printable, text.split("\n")))
    return f"{printable(label):{_LABEL_WIDTH - 1}} {lines}"
