"""Searches what the model has been shown, less what it wrote itself."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import islice, tee
from typing import NamedTuple

from ..._core import list_tools
from ..._json import Json
from ..._plan import Plan
from ..._shapes import split_content
from .values import past_values

# ASCII is kept apart, since Chinese and Korean put no space between an id and the next word.
_WORD = re.compile(r"[a-z\d]+|[^\W_a-z\d]+")
_UNICODE_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
# A part of a code or a date, such as the 7 of R-7, is no quantity.
_QUANTITY = re.compile(r"(?<![a-z\d])(?<!\w[-:/])\d{1,18}(?:[.,]\d{1,18}){0,4}(?![-:/]?\d)")
_TIME_IN_TEXT = re.compile(r"\d[:h]\d\d")
_MOST_RECENT_TEXTS = 32
# Each search may pass over the whole history, so all of one request's share an allowance.
_MOST_SEARCHED_CHARACTERS = 32_000_000
_CHARACTERS_FOR_A_SEARCH = 50_000


class _Text(NamedTuple):
    text: str
    echoes: Callable[[], str] = str
    """Gives the values of the calls that the text answers. A result may only repeat them."""


class Evidence:
    """That of one request. Case is ignored. Once the allowance is spent, all counts as shown."""

    def __init__(self, plan: Plan, messages: list[Json]) -> None:
        self._unread = _texts_of(plan, messages)
        self._allowance = _MOST_SEARCHED_CHARACTERS

    def has_text(self, text: str) -> bool:
        return self._has(re.escape(text.casefold()), text.casefold())

    def has_words(self, text: str) -> bool:
        """Each word of `text`, anywhere."""
        return all(self._has_in_order([word]) for word in _WORD.findall(text.casefold()))

    def has_id(self, text: str) -> bool:
        """The parts of `text` side by side, whatever joins them. `R-7` needs more than a 7."""
        return self._has_in_order(_WORD.findall(text.casefold()))

    def has_number(self, number: float) -> bool:
        """`number`, which is not negative, however its digits are grouped."""
        whole, _, fraction = f"{number:,}".removesuffix(".0").partition(".")
        pattern = re.escape(whole).replace(",", "[.,' ]?")
        pattern += f"[.,]{re.escape(fraction)}0*" if fraction else ""
        return self._has(rf"(?<!\d)0?{pattern}(?!\d)", whole[-3:])

    @cached_property
    def has_clock_time(self) -> bool:
        return any(_TIME_IN_TEXT.search(one.text) for one in self._texts())

    def quantities(self) -> Iterator[float]:
        """Those of the last few texts. A mark may group digits, so `1,250` is read both ways."""
        for text, echoes in islice(self._texts(), _MOST_RECENT_TEXTS):
            echoed = set(_QUANTITY.findall(echoes()))
            for written in (found[0] for found in _QUANTITY.finditer(text)):
                for grouping, point in (",.", ".,") if written not in echoed else ():
                    if written.count(point) <= 1:
                        yield float(written.replace(grouping, "").replace(point, "."))

    def _has_in_order(self, words: list[str]) -> bool:
        if not words:
            return True
        pattern = r"[\W_]{0,3}".join(map(re.escape, words))
        before = r"(?<![a-z\d])" if words[0].isascii() else ""
        after = r"(?![a-z\d])" if words[-1].isascii() else ""
        return self._has(before + pattern + after, max(words, key=len))

    def _has(self, pattern: str, clue: str) -> bool:
        """`clue` is in every match, and far quicker to look for."""
        self._allowance -= _CHARACTERS_FOR_A_SEARCH
        for text, echoes in self._texts():
            if self._allowance < 0:
                return True
            self._allowance -= len(text)
            if clue in text and re.search(pattern, text):
                self._allowance -= len(echoed := echoes())
                if not re.search(pattern, echoed):
                    return True
        return False

    def _texts(self) -> Iterator[_Text]:
        self._unread, from_the_start = tee(self._unread)
        return from_the_start


def _texts_of(plan: Plan, messages: list[Json]) -> Iterator[_Text]:
    """The latest comes first, since that is where a call's values usually are."""
    results: list[str] = []
    for message in reversed(messages):
        role, text = message.get("role"), split_content(message.get("content"))[0]
        if role in ("tool", "function"):
            results.append(text)
        elif role != "assistant":
            yield _Text(_as_read(text))
        elif results:
            yield _Text(_as_read("\n".join(results)), partial(_echoes_of, message))
            results.clear()
    yield _Text(_as_read("\n".join(results)))
    if plan.tools:
        yield _Text(_as_read(list_tools(plan.tools, True, plan.options.blocked_tools)))


def _echoes_of(message: Json) -> str:
    return " ".join(str(value) for _, value in past_values(message)).casefold()


def _as_read(text: str) -> str:
    """Results are mostly JSON, whose escapes would hide a value or join it to a letter."""
    if "\\" in text:
        text = _UNICODE_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
        text = text.replace("\\n", " ").replace("\\t", " ").replace("\\r", " ")
    return text.casefold()
