"""Drops a paragraph that repeats an earlier one, holding text only while it still could."""

import re
from bisect import bisect_left, insort
from collections.abc import Callable

from .._core import Notice

_TOKEN = re.compile(r"\s+|\S(?:[^\n]*\S)?")
_MOST_REMEMBERED = 4096
# An opening fence may stand in a list item or a quotation.
_FENCE = re.compile(r"(?P<marks>[\s>*+\d.)-]*)(?P<run>`{3,}(?!.*`)|~{3,})(?P<label>.*)")
_LONGEST_FENCE = 256


class _Fences:
    """Follows Markdown's code fences, line by line."""

    def __init__(self) -> None:
        self.open = ""
        self._line = ""

    def add(self, text: str) -> None:
        self._line += text[: _LONGEST_FENCE - len(self._line)]

    def end_line(self) -> bool:
        """Whether the line was a fence."""
        found, self._line = _FENCE.match(self._line), ""
        if found and not self.open:
            self.open = found["run"]
        elif found and found["run"].startswith(self.open):
            is_bare = not (found["label"].strip() or found["marks"].strip("> \t"))
            self.open = "" if is_bare else self.open
        return found is not None


class ParagraphFilter:
    def __init__(self, notify: Callable[[Notice], None], most_held: float) -> None:
        self._notify = notify
        self._room = self._most_held = most_held
        self._earlier: list[str] = []  # Sorted, so that those with one prefix are neighbours.
        self._gap: list[str] = []
        self._gap_length = 0
        self._fences = _Fences()
        self._begin("")

    def _begin(self, lead: str) -> None:
        self._lead = lead
        self._parts: list[str] = []
        self._length = 0
        self._is_prose = not lead.rpartition("\n")[2].startswith(("    ", "\t"))
        # An earlier paragraph that starts as this one has. While there is one, this one is held.
        self._twin: str | None = ""

    def feed(self, text: str, ended: bool) -> str:
        out: list[str] = []
        for token in _TOKEN.findall(text):
            if not token.isspace():
                self._words(token, out)
                continue
            self._gap.append(token)
            self._gap_length += len(token)
            if "\n" in token:
                self._end_line()
            if self._gap_length > self._most_held:
                # Too much to hold, so the paragraphs on either side are both let through.
                self._is_prose = False
                self._add("".join(self._gap), out)
                self._gap.clear()
        if ended:
            self._end_line()
            self._end(out)
            out.append(self._take_gap())
        return "".join(out)

    def _take_gap(self) -> str:
        gap = "".join(self._gap)
        self._gap, self._gap_length = [], 0
        return gap

    def _end_line(self) -> None:
        if self._fences.end_line():
            self._is_prose = False

    def _words(self, words: str, out: list[str]) -> None:
        gap = self._take_gap()
        self._fences.add(words if "\n" in gap else gap + words)
        if not self._length or (gap.count("\n") > 1 and not self._fences.open):
            self._end(out)
            self._begin(gap)
            gap = ""
        self._add(gap + words, out)

    def _add(self, text: str, out: list[str]) -> None:
        if self._length <= self._most_held:
            self._parts.append(text)
        if self._twin is None:
            out.append(text)
        elif not (self._is_prose and self._twin.startswith(text, self._length)):
            so_far = "".join(self._parts)
            self._twin = self._first_from(so_far) if self._is_prose else ""
            if not self._twin.startswith(so_far):
                self._twin = None
                out += [self._lead, so_far]
        self._length += len(text)

    def _first_from(self, text: str) -> str:
        at = bisect_left(self._earlier, text)
        return self._earlier[at] if at < len(self._earlier) else ""

    def _end(self, out: list[str]) -> None:
        paragraph = "".join(self._parts)
        if paragraph and self._twin is not None and self._first_from(paragraph) == paragraph:
            self._notify(Notice("duplicate", "dropped a repeated paragraph", paragraph))
            return
        if self._twin is not None:
            out += [self._lead, paragraph]
        # A rule such as `---` is meant to repeat.
        is_worded = self._is_prose and any(map(str.isalnum, paragraph))
        if is_worded and self._length <= self._room and len(self._earlier) < _MOST_REMEMBERED:
            self._room -= self._length
            insort(self._earlier, paragraph)
