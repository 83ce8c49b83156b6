"""Tells a value that the model has read or worked out from one that it has made up."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import combinations_with_replacement, islice, pairwise, product, tee
from typing import NamedTuple

Scalar = str | float

_PART = re.compile(r"[^\W_]+")
# Such as `$var1.code`, `<order id>` and `{{name}}`.
_STAND_IN = re.compile(r"\$\{?[^\W\d]\S*|<[\w .'-]+>|\{\{?[\w .'-]+\}\}?")
# One word with a digit, or with one of the marks that join the parts of a code or an address.
_IDENTIFIER = re.compile(r"(?=.*[\d_@])[!-~]+")
# Models rightly name new files, and know the usual ones.
_PATH = re.compile(r"[^@]*(?:[/\\][^@]*|\.[A-Za-z]\w{0,4})")
# Models know currencies, countries, airports and shares by such codes.
_ABBREVIATION = re.compile(r"[A-Z]{1,5}")
_DATE_OR_TIME = re.compile(r"\d+(?:[-:/T]\d+)+(?:\.\d+)?(?:Z|\+[\d:]+)?")
# A part of a code or a date, such as the 7 of R-7, is no quantity.
_QUANTITY = re.compile(r"(?<![a-z\d])(?<!\w[-:/])\d{1,18}(?:[.,]\d{1,18}){0,4}(?![-:/]?\d)")
_LONGEST_NAME = 80
_MOST_WORDS_OF_A_PHRASE = 3
_LARGEST_NUMBER = 1e18
_MOST_OPERANDS = 32
# Each passes over the whole history. The values that are left after these go undoubted.
_MOST_SEARCHES = 256
# People write small numbers as words, and change units without naming the factor.
_UNWRITTEN_OPERANDS = (*range(1, 13), 24, 60, 100, 1000)


class Evidence(NamedTuple):
    """A text that the model was shown, and did not write."""

    text: str
    echoes: Callable[[], str] = str
    """Gives the arguments of the calls that the text answers. A result may only repeat them."""


class Guess(NamedTuple):
    key: str
    value: Scalar
    is_evident: bool
    """It is a stand-in or has the shape of an id, so it is a mistake in a call to any tool."""


class GuessFinder:
    """A history can be megabytes, so a text is taken apart only if it may hold a wanted value."""

    def __init__(self, evidence: Iterable[Evidence]) -> None:
        """`evidence` has the latest first, and is read no further than it must be."""
        folded = (one._replace(text=one.text.casefold()) for one in evidence)
        self._evidence: Iterator[Evidence] = folded
        self._indexed: set[int] = set()
        """The positions of the texts that `_known` has been filled from."""
        self._known: set[Scalar] = set()
        self._searches_left = _MOST_SEARCHES

    def guesses(self, arguments: object, *, in_phrases: bool = False) -> Iterator[Guess]:
        """The values, at any depth, that come from nowhere. `in_phrases` adds any of a few words."""
        for key, value in scalars_in(arguments):
            if not isinstance(value, str):
                if not self._knows_number(abs(value)):
                    yield Guess(key, value, is_evident=False)
            elif len(value) <= _LONGEST_NAME and _STAND_IN.fullmatch(value):
                yield Guess(key, value, is_evident=True)
            elif _is_name(value):
                is_id = bool(_IDENTIFIER.fullmatch(value))
                if not self._knows(_terms_of(value) if is_id else _words_of(value)):
                    yield Guess(key, value, is_evident=is_id)
            elif in_phrases and _is_phrase(value) and not self._knows(_words_of(value)):
                yield Guess(key, value, is_evident=False)

    def _knows(self, terms: Iterable[str]) -> bool:
        return all(self._finds(term, max(term.split(), key=len)) for term in terms)

    def _knows_number(self, number: float) -> bool:
        if number in (0, 1) or not number < _LARGEST_NUMBER:
            return True
        # However its digits are grouped, the last three stand together.
        return self._finds(number, str(int(number))[-3:]) or round(number, 2) in self._worked_out

    def _finds(self, wanted: Scalar, clue: str) -> bool:
        """`clue` is in every text that holds `wanted`."""
        if wanted in self._known or not self._searches_left:
            return True
        self._searches_left -= 1
        for position, (text, echoes) in enumerate(self._texts()):
            if clue in text and position not in self._indexed:
                self._indexed.add(position)
                self._known |= _values_in(text) - _values_in(echoes().casefold())
                if wanted in self._known:
                    return True
        return False

    def _texts(self) -> Iterator[Evidence]:
        self._evidence, from_the_start = tee(self._evidence)
        return from_the_start

    def _recent_quantities(self) -> Iterator[float]:
        for text, echoes in islice(self._texts(), _MOST_OPERANDS):
            of_no_use = {0, *_quantities_in(echoes())}
            yield from (one for one in _quantities_in(text) if one not in of_no_use)

    @cached_property
    def _worked_out(self) -> set[float]:
        """What one step of arithmetic, or a percentage, makes of the latest quantities."""
        operands = set(islice(self._recent_quantities(), _MOST_OPERANDS))
        results: list[float] = []
        for a, b in combinations_with_replacement(operands, 2):
            share = a * b / 100
            results += (a + b, a - b, a * b, a / b, b / a)
            results += (share, a + share, a - share, b + share, b - share)
        for a, b in product(operands, _UNWRITTEN_OPERANDS):
            results += (a + b, a - b, a * b, a / b)
        return {round(abs(result), 2) for result in results}


def scalars_in(value: object, key: str = "") -> Iterator[tuple[str, Scalar]]:
    """Each string and number in a JSON value, with the nearest key above it."""
    if isinstance(value, (str, int, float)) and not isinstance(value, bool):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from scalars_in(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from scalars_in(item, key)


def _is_name(value: str) -> bool:
    """Whether a string is an id or a proper name. Several words are composed text."""
    if len(value) > _LONGEST_NAME or len(value.split()) != 1:
        return False
    if not (_IDENTIFIER.fullmatch(value) or value[0].isupper()):
        return False
    return not any(kind.fullmatch(value) for kind in (_DATE_OR_TIME, _PATH, _ABBREVIATION))


def _is_phrase(value: str) -> bool:
    is_short = len(value) <= _LONGEST_NAME and len(value.split()) <= _MOST_WORDS_OF_A_PHRASE
    return is_short and not (_DATE_OR_TIME.fullmatch(value) or _ABBREVIATION.fullmatch(value))


def _words_of(text: str) -> list[str]:
    return _PART.findall(text.casefold())


def _values_in(text: str) -> set[Scalar]:
    """A number in a code is among them too, since a tool may take the 7 of R-7 for its id."""
    terms = _terms_of(text)
    numbers = (int(term) for term in terms if term.isdecimal() and len(term) <= 18)
    return {*terms, *numbers, *_quantities_in(text)}


def _terms_of(text: str) -> set[str]:
    """Each run of letters and digits, and each pair of neighbours, so `R-7` needs more than a 7."""
    parts = _words_of(text)
    return {*parts, *map(" ".join, pairwise(parts))}


def _quantities_in(text: str) -> Iterator[float]:
    """Languages differ on which mark groups digits, so `1,250` is read both ways."""
    for written in (found[0] for found in _QUANTITY.finditer(text)):
        for grouping, point in (",.", ".,"):
            if written.count(point) <= 1:
                yield float(written.replace(grouping, "").replace(point, "."))
