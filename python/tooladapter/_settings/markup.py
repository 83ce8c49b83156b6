"""Finds the markup that a protocol writes, by having it write a call and a result."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .._core import Markup, ToolCall
from .._dialect import DIALECTS, Dialect, Protocol
from .._dialect.protocol import trial_calls, trial_result
from .._dialect.reading import derived_dialect

_CLOSING_TAG = re.compile(r"</([^\s<>]+)>")
# An opener ends at a place or a line's end, or where JSON begins, which escaping must not break.
_OPENER_END = re.compile(r'\{[a-z_]+\}|[\n"]')
_CALL = ToolCall("", "name", '{"key": "value"}')


def markup_of(protocol: Protocol, tokens: Sequence[str] = ()) -> Markup:
    """What is escaped in `protocol`'s prompts. `tokens` are a chat template's own, if known."""
    after_text = trial_result(protocol, "\0").rpartition("\0")[2]
    closers = [line.strip() for line in after_text.splitlines() if not _CLOSING_TAG.search(line)]
    wrapper_tags = ["tools", *_CLOSING_TAG.findall(after_text)]
    call_tags = _CLOSING_TAG.findall(trial_calls(protocol, [_CALL]))
    if protocol.wraps_answer:
        call_tags.append("final_answer")
    known = Markup(wrapper_tags, call_tags, closers, ())
    if not isinstance(protocol, Dialect):
        derived = derived_dialect(protocol)
        patterns, markers = _patterns_and_markers(derived) if derived else ("", [])
        own, tokens = f"<think></think>{patterns}", [*tokens, *markers]
    elif tokens or not _is_shipped(protocol):
        own, markers = _patterns_and_markers(protocol)
        tokens = [*tokens, *protocol.control_tokens, *markers]
    else:
        return known
    # A past answer may hold the markup of calls and thoughts, but none that could end its turn.
    # Each token costs a pass over the text, so those that a rule already covers are left out.
    tokens = list(dict.fromkeys(tokens))
    closers += [token for token in tokens if token in own and known.escape(token)[1:2] != "¤"]
    of_turns = [t for t in tokens if t not in own and known.escape_turns(t)[1:2] != "¤"]
    return Markup(wrapper_tags, call_tags, closers, of_turns)


def _is_shipped(dialect: Dialect) -> bool:
    """The built-in rules cover all the markers of those."""
    return any(dialect is shipped for shipped in DIALECTS.values())


@lru_cache(64)
def _patterns_and_markers(dialect: Dialect) -> tuple[str, list[str]]:
    from .._dialect.tokens import markers_in

    patterns = (dialect.call, dialect.argument, dialect.quote, dialect.section, dialect.result)
    text = re.sub(r"\{[a-z_]+\}", "\n", "\n".join([*patterns, dialect.reasoning]))
    markers = [marker for marker in (*markers_in(text), *dialect.stop) if len(marker) > 1]
    # What opens a call is markup even if it has no marker's shape, as `<<act {name}>>` has not.
    for pattern in (dialect.call, dialect.section):
        opener = _OPENER_END.split(pattern.lstrip(), maxsplit=1)[0]
        if len(opener.strip("[{( \n")) > 1 and not any(marker in opener for marker in markers):
            markers.append(opener)
    return text, markers
