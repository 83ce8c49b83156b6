"""The markers with which a template opens and ends turns, whatever their shape.

Only a template's own text stands between two plain messages, so more counts as a marker there than
the `TOKEN` that is looked for elsewhere: `[user turn]`, `--- user ---` and `{/turn}` do too.
"""

import re
from collections.abc import Iterable, Iterator

from .probes import ANSWER, FOLLOW_UP, QUESTION, RESULTS, SYSTEM, VALUES, Renderings
from .tokens import TOKEN, markers_in

_INSIDE = r"""[^<>\[\]{}"'\n]{1,40}"""
_BRACKETED = re.compile(rf"<{_INSIDE}>|\[{_INSIDE}\]|\{{{_INSIDE}\}}")
_CONTROL_CHARACTER = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"
_DELIMITED = re.compile(f"{TOKEN.pattern}|{_BRACKETED.pattern}|{_CONTROL_CHARACTER}")
# A short line that begins or ends with a symbol, and is not the punctuation of JSON or code.
_MARKER_LINE = re.compile(r"""(?=\W|.*[^\w.,]$)(?![\s{}\[\](),:]*$)[^"'`]{2,40}""")
_ROLE = re.compile("system|developer|user|assistant|model|tool", re.IGNORECASE)
_NEAR = 200


def turn_markers_in(frame: str) -> list[str]:
    """The markers in text that stands between two turns, each apart from the next, in order."""
    found, end = [], 0
    for marker in _DELIMITED.finditer(frame):
        found += [*_lines(frame[end : marker.start()], end > 0), marker[0]]
        end = marker.end()
    return [*found, *_lines(frame[end:], end > 0)]


def _lines(text: str, follows_marker: bool) -> Iterator[str]:
    for number, line in enumerate(text.split("\n")):
        # Words that follow a token are its role, or the like, and mark nothing alone.
        is_role = follows_marker and number == 0 and re.match(r"\s*\w", line)
        if not is_role and _MARKER_LINE.fullmatch(line.strip()):
            yield line.strip()
        else:
            yield from markers_in(line.strip() if is_role else f"\n{line}")


class Turns:
    """What a template writes where one speaker's text ends and another's begins."""

    def __init__(self, shown: Renderings) -> None:
        self._shown = shown
        self._plain = [
            shown.between("chat", QUESTION, ANSWER),
            shown.between("chat", ANSWER, FOLLOW_UP),
        ]
        has_system = shown.shows("system", SYSTEM)
        self._before_system = shown.texts["system"].partition(SYSTEM)[0] if has_system else ""
        self._before_result = shown.between("call", VALUES[1], RESULTS[0]).rpartition(VALUES[1])[2]
        self._after_result = shown.after("call", RESULTS[0])

    def markers(self) -> list[str]:
        """Each role's opener, and what ends a turn."""
        plain = [marker for frame in self._plain for marker in turn_markers_in(self._parted(frame))]
        loose = [marker for marker in plain if not TOKEN.fullmatch(marker)]
        found = [*plain, *self._of_other_roles(loose)]
        # These frames hold calls and instructions too, so a marker must look like a known one.
        beginnings = {_beginning(marker) for marker in loose} - {""}
        for frame in (self._before_system, self._before_result, self._after_result):
            nearby = turn_markers_in(self._parted(frame))
            found += [marker for marker in nearby if _beginning(marker) in beginnings]
        for frame in (self._before_system, self._before_result):
            for last in turn_markers_in(frame[-_NEAR:])[-1:]:
                is_alone = loose or _BRACKETED.fullmatch(last) or not TOKEN.search(frame)
                found += [last] if is_alone and frame.rstrip().endswith(last) else []
        return [marker for marker in dict.fromkeys(found) if "zq" not in marker.lower()]

    def are_marked_by(self, markers: Iterable[str]) -> bool:
        """Whether a copy of the text between any two turns must hold one of `markers`."""
        frames = [*self._plain, self._before_system, self._before_result, self._after_result]
        markers = list(markers)
        marked = [any(marker in frame for marker in markers) for frame in frames]
        worded = [bool(re.search(r"\w", frame)) for frame in frames]
        return any(marked[:2]) and all(m or not w for m, w in zip(marked, worded, strict=True))

    def _parted(self, frame: str) -> str:
        """Parts an opener from the end marker that it touches. A prompt begins with one alone."""
        symbols = _beginning(self._shown.texts["question"][:_NEAR])
        if not symbols.strip() or any(
            TOKEN.match(frame, at.start()) for at in _all(symbols, frame)
        ):
            return frame
        return re.sub(rf"(?<=\S)(?={re.escape(symbols)}(?i:{_ROLE.pattern}))", "\n", frame)

    def _of_other_roles(self, openers: list[str]) -> Iterator[str]:
        for opener in openers:
            before, *after = _ROLE.split(opener, maxsplit=1)
            if after:
                pattern = f"{re.escape(before)}(?i:{_ROLE.pattern}){re.escape(after[0])}"
                for probe in ("system", "call"):
                    yield from re.findall(pattern, self._shown.texts[probe])


def _beginning(text: str) -> str:
    """The symbols before the first word."""
    return re.split(r"\w", text, maxsplit=1)[0]


def _all(part: str, text: str) -> Iterator[re.Match[str]]:
    return re.finditer(re.escape(part), text)
