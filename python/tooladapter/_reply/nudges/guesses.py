"""Tells a value that the model has read, worked out or composed from one that it has made up."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations_with_replacement, islice, product
from typing import NamedTuple

from .evidence import Evidence
from .values import Scalar, values_in

# Such as `$var1.code`, `<order id>` and `{{name}}`.
_STAND_IN = re.compile(r"\$\{?[^\W\d]\S*|<[\w .'-]+>|\{\{?[\w .'-]+\}\}?")
# One word with a digit, or with one of the marks that join the parts of a code or an address.
_IDENTIFIER = re.compile(r"(?=.*[\d_@])[!-~]+")
# Models rightly name new files, and know the usual ones.
_PATH = re.compile(r"[^@]*(?:[/\\][^@]*|\.[A-Za-z]\w{0,4})")
_CLOCK_TIME = re.compile(r"(\d\d?):(\d\d)(?::\d\d)?")
# A date, a measure such as `5kg`, or a code such as a currency's or an airport's.
_REWORDED = re.compile(r"\d+(?:[-:/T]\d+)+(?:\.\d+)?(?:Z|\+[\d:]+)?|[\d.:]+[a-z]{1,3}|[A-Z]{1,5}")
_LONGEST_NAME = 80
_MOST_WORDS_OF_A_PHRASE = 3
_LARGEST_NUMBER = 1e15
_MOST_OPERANDS = 32
# People write small numbers as words, and change units without naming the factor.
_UNWRITTEN_OPERANDS = (*range(1, 13), 24, 60, 100, 1000)


class Guess(NamedTuple):
    key: str
    value: Scalar
    is_evident: bool
    """It is a stand-in or has the shape of an id, so it is a mistake in a call to any tool."""


class GuessFinder:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def guesses(self, arguments: str, *, in_phrases: bool) -> Iterator[Guess]:
        """The values that come from nowhere. `in_phrases` adds any text of a few words."""
        evidence = self._evidence
        for key, value in values_in(arguments):
            if not isinstance(value, str):
                is_evident, is_known = False, self._knows_number(abs(value))
            elif time := _CLOCK_TIME.fullmatch(value):
                is_evident, is_known = False, self._knows_time(int(time[1]), int(time[2]))
            elif len(value) > _LONGEST_NAME or _REWORDED.fullmatch(value):
                continue
            elif _STAND_IN.fullmatch(value):
                is_evident, is_known = True, evidence.has_text(value)
            elif _IDENTIFIER.fullmatch(value) and not _PATH.fullmatch(value):
                is_evident, is_known = True, evidence.has_id(value)
            elif _is_phrase(value) if in_phrases else _is_proper_name(value):
                is_evident, is_known = False, evidence.has_words(value)
            else:
                continue
            if not is_known:
                yield Guess(key, value, is_evident)

    def _knows_number(self, number: float) -> bool:
        if number in (0, 1) or not number < _LARGEST_NUMBER:
            return True
        return self._evidence.has_number(number) or round(number, 2) in self._worked_out

    def _knows_time(self, hour: int, minute: int) -> bool:
        """Noon and midnight are written as words, and one time may be worked out from another."""
        if hour % 12 == 0 or self._evidence.has_clock_time:
            return True
        spellings = (number for one in (hour, hour % 12) for number in (one, one * 100 + minute))
        return any(map(self._evidence.has_number, spellings))

    @cached_property
    def _worked_out(self) -> set[float]:
        """What one step of arithmetic, or a percentage, makes of the latest quantities."""
        operands = set(islice(filter(None, self._evidence.quantities()), _MOST_OPERANDS))
        results: list[float] = []
        for a, b in combinations_with_replacement(operands, 2):
            share = a * b / 100
            results += (a + b, a - b, a * b, a / b, b / a)
            results += (share, a + share, a - share, b + share, b - share)
        for a, b in product(operands, _UNWRITTEN_OPERANDS):
            results += (a + b, a - b, a * b, a / b)
        return {round(abs(result), 2) for result in results}


def _is_phrase(value: str) -> bool:
    return len(value.split()) <= _MOST_WORDS_OF_A_PHRASE


def _is_proper_name(value: str) -> bool:
    """Several words are taken for composed text."""
    return len(value.split()) == 1 and value[0].isupper() and not _PATH.fullmatch(value)
