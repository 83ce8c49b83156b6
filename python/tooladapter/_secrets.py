"""Hides keys wherever a text quotes them."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any
from urllib.parse import quote

from ._json import dump_bytes, dumps, loads

HIDDEN = "[hidden]"

# SDKs insist on a key, so callers of a local server send a word such as "none".
_SHORTEST_SENT_KEY = 8
_SHORTEST_KEY = 4
# An error may quote only the start of a key.
_SHORTEST_START = 12
# Each of these costs a pass over the text. Any others are found in one pass, as whole words.
_MOST_SEARCHED = 64
_WORD = re.compile(r"[\w+/~-]+(?:\.[\w+/~-]+){0,4}=*")


def spellings(key: str) -> list[str]:
    """The key as it is, and as a URL or a JSON string may have it."""
    in_json = dumps(key)[1:-1]
    in_url = quote(key, safe="", errors="replace")
    return list(dict.fromkeys((key, in_url, in_json, in_json.replace("/", "\\/"))))


class Secrets:
    """The keys that one call knows of. Nothing is prepared until a text is searched."""

    def __init__(self, held: Collection[str] = (), sent: Iterable[str] = ()) -> None:
        """`held` are the keys in the proxy's settings, and `sent` those in a caller's request."""
        self._held, self._sent = held, sent

    @cached_property
    def sent(self) -> list[str]:
        return list(self._sent)

    def with_sent(self, keys: Iterable[str]) -> "Secrets":
        return Secrets(self._held, [*self.sent, *keys])

    def hide(self, text: str) -> str:
        searched, others = self._keys
        for key in searched:
            if key not in text:
                continue
            if len(key) < _SHORTEST_SENT_KEY:  # It may be a part of some other word.
                text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", HIDDEN, text)
            else:
                text = text.replace(key, HIDDEN)
        if others:
            text = _WORD.sub(lambda word: HIDDEN if word[0] in others else word[0], text)
        return text

    def hide_in_error(self, body: bytes) -> bytes:
        """An error's body without the keys, or their starts. One that quotes none is unchanged."""
        try:
            report = loads(body)
        except ValueError:
            text = body.decode(errors="surrogateescape")
            return self.hide_in_report(text).encode(errors="surrogateescape")  # type: ignore[no-any-return]
        hidden = self.hide_in_report(report)
        return body if hidden == report else dump_bytes(hidden)

    def hide_in_report(self, value: Any) -> Any:
        """The same, for an error that has been parsed."""
        if isinstance(value, dict):
            return {self.hide(name): self.hide_in_report(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.hide_in_report(item) for item in value]
        if not isinstance(value, str):
            return value
        text = self.hide(value)
        for start in (key[:_SHORTEST_START] for key in self._keys[0]):
            if len(start) == _SHORTEST_START and start in text:
                text = re.sub(re.escape(start) + r"[\w-]*", HIDDEN, text)
        return text

    @cached_property
    def _keys(self) -> tuple[list[str], frozenset[str]]:
        """The keys to search for, longest first so that none leaves a part of another; the rest."""
        held = [form for key in self._held if len(key) >= _SHORTEST_KEY for form in spellings(key)]
        long_enough = (key for key in self.sent if len(key) >= _SHORTEST_SENT_KEY)
        sent = list(dict.fromkeys(form for key in long_enough for form in spellings(key)))
        searched = sorted({*held, *sent[:_MOST_SEARCHED]}, key=len, reverse=True)
        return searched, frozenset(sent[_MOST_SEARCHED:])
