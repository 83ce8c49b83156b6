"""Finds the markup that a protocol writes, by having it write a call and a result."""

import re
from collections.abc import Sequence

from .._core import Markup, ToolCall
from .._dialect import Protocol

_CLOSING_TAG = re.compile(r"</([^\s<>]+)>")
_CALL = ToolCall("", "name", '{"key": "value"}')


def markup_of(protocol: Protocol, tokens: Sequence[str] = ()) -> Markup:
    """What is escaped in `protocol`'s prompts. `tokens` are a chat template's own, if known."""
    after_text = protocol.render_result("name", "\0").rpartition("\0")[2]
    lines = [line.strip() for line in after_text.splitlines() if not _CLOSING_TAG.search(line)]
    call_tags = _CLOSING_TAG.findall(protocol.render_calls([_CALL]))
    if protocol.wraps_answer:
        call_tags.append("final_answer")
    return Markup(["tools", *_CLOSING_TAG.findall(after_text)], call_tags, lines, tokens)
