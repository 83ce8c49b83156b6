"""Tells a value that the model has read somewhere from one that it has made up."""

import re
from functools import cached_property

from ..._json import Json

# Each string costs one search of the conversation, so their number is bounded.
_MOST_SEARCHES = 64

_ID_KEY = re.compile(r"(?:^|_)(?i:id)$|[a-z]I[dD]$")
_PLACEHOLDER = re.compile(r"<[\w -]+>")
_IDENTIFIER = re.compile(r"(?=\D*\d|[^@]*@|[^_]*_)[\w@.#-]+")
_DATE_OR_HOUR = re.compile(r"\d{4}-\d\d(?:-\d\d(?:T.*)?)?|\d\d?-\d\d?-\d{4}|\d+[ap]m", re.I)
_CLOCK_TIME = re.compile(r"(\d\d?):\d\d")
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
_NUMBER_WORD = re.compile(
    r"\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|forty"
    r"|fifty|sixty|seventy|eighty|ninety|hundred|thousand|million|dozen|half|quarter)\b"
)


class GuessFinder:
    def __init__(self, known_text: str, *, has_results: bool) -> None:
        """`known_text` is all that the model was shown, less the arguments that it wrote itself."""
        self._known_text, self._has_results = known_text.casefold(), has_results
        self._searches_left = _MOST_SEARCHES

    def guessed_key(self, arguments: Json) -> str | None:
        """The name of the first argument whose value looks made up."""
        return next((key for key, value in arguments.items() if self._is_guess(key, value)), None)

    def has_new_text(self, arguments: Json) -> bool:
        """Whether any argument is a string that the model has not been shown."""
        return any(isinstance(v, str) and self._is_new_text(v) for v in arguments.values())

    def _is_guess(self, key: str, value: object) -> bool:
        if not isinstance(value, str):
            return type(value) in (int, float) and self._is_new_number(str(value))
        if time := _CLOCK_TIME.fullmatch(value):
            return self._is_new_number(time[1]) and self._is_new_number(str(int(time[1]) % 12))
        return _is_identifier(key, value) and self._is_new_text(value)

    def _is_new_text(self, value: str) -> bool:
        if not self._searches_left:
            return False
        self._searches_left -= 1
        spellings = {value.casefold(), value.casefold().replace("_", " ")}
        return not any(spelling in self._known_text for spelling in spellings)

    def _is_new_number(self, number: str) -> bool:
        # Once there are results, a new number is most likely arithmetic on them.
        if self._has_results or self._spells_numbers or number.removesuffix(".0") == "1":
            return False
        return _significant_digits(number) not in self._known_numbers

    @cached_property
    def _known_numbers(self) -> set[str]:
        return {"", *map(_significant_digits, _NUMBER.findall(self._known_text))}

    @cached_property
    def _spells_numbers(self) -> bool:
        return bool(_NUMBER_WORD.search(self._known_text))


def _is_identifier(key: str, value: str) -> bool:
    """Whether `value` is of a kind that must be copied exactly, rather than composed."""
    if _ID_KEY.search(key) or _PLACEHOLDER.fullmatch(value):
        return True
    return bool(_IDENTIFIER.fullmatch(value)) and not _DATE_OR_HOUR.fullmatch(value)


def _significant_digits(number: str) -> str:
    """With these, 5% matches 0.05 and 1,500 matches 1.5. Zero has none."""
    return re.sub(r"\D", "", number.partition("e")[0]).strip("0")
