"""Gives a caller who asked for JSON the JSON alone, since no server is enforcing the format."""

from collections.abc import Callable

from .._core import Notice, Unfencer, extract_json


class JsonAnswer:
    """An answer that opens as JSON, fenced or not, streams. One that opens as prose is held."""

    def __init__(self, notify: Callable[[Notice], None], most_held: float) -> None:
        self._notify, self._most_held = notify, most_held
        self._unfencer = Unfencer()
        self._is_json: bool | None = None
        self._held: list[str] = []
        self._held_length = 0
        self._is_streaming = False

    def feed(self, text: str, ended: bool) -> str:
        text, after = self._unfencer.feed(text, ended)
        if self._is_json is None and (start := text.lstrip()):
            self._is_json = self._is_streaming = start[0] in "{["
            if self._is_json:
                text = self._take_held() + text
        if not self._is_streaming:
            text, after = "", text + after
        elif not self._is_json:
            return text + after
        self._held.append(after)
        self._held_length += len(after)
        if ended or self._held_length > self._most_held:
            return text + self._settle(self._take_held(), ended)
        if not after:
            self._held.pop()
        return text

    def give_up(self) -> str:
        """The prose that is held, when a call shows that it was a preface and no answer."""
        return "" if self._is_json else self._take_held()

    def _take_held(self) -> str:
        held = "".join(self._held)
        self._held, self._held_length = [], 0
        return held

    def _settle(self, held: str, ended: bool) -> str:
        if self._is_json:
            kept = ""
        elif ended and len(values := extract_json(held)) == 1 and _stands_apart(values[0], held):
            kept = values[0]
        else:
            self._is_json, self._is_streaming = False, True
            return held
        if held.strip() != kept:
            self._notify(Notice("discarded", "dropped the text round a JSON answer", held))
        return kept


def _stands_apart(value: str, text: str) -> bool:
    """Whether `value` ends its line, unlike the `[1]` in "see [1] for more"."""
    return not text.partition(value)[2].partition("\n")[0].strip("` \r")
