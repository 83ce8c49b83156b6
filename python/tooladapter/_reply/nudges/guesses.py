"""Tells a value that the model has read somewhere from one that it has made up."""

import re
from collections.abc import Iterable, Iterator

_PART = re.compile(r"[^\W_]+")
# It has no spaces, and mixes letters with digits or the marks of an address or a placeholder.
_IDENTIFIER = re.compile(r"(?=.*[\d_@$<{])\S{2,80}")
_DATE_OR_TIME = re.compile(r"\d+(?:[-:/.T]\d+)+Z?")


class GuessFinder:
    def __init__(self, evidence: Iterable[str]) -> None:
        """`evidence` is all that the model was shown, less what it wrote itself.

        Each of its texts is read once at most, and only while a value has not been found.
        """
        self._unread = iter(evidence)
        self._known: set[str] = set()

    def guessed_key(self, arguments: object, *, in_any_text: bool) -> str | None:
        """The name of the first argument, at any depth, whose value looks made up."""
        for key, value in _strings_in("", arguments):
            is_identifier = _IDENTIFIER.fullmatch(value[:81]) and not _DATE_OR_TIME.fullmatch(value)
            if is_identifier and value[0] in "$<{":
                return key
            if (is_identifier or in_any_text) and self._is_new(value):
                return key
        return None

    def _is_new(self, value: str) -> bool:
        for part in _PART.findall(value.casefold()):
            while part not in self._known:
                if (text := next(self._unread, None)) is None:
                    return True
                self._known.update(_PART.findall(text.casefold()))
        return False


def _strings_in(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _strings_in(name, item)
    elif isinstance(value, list):
        for item in value:
            yield from _strings_in(key, item)
