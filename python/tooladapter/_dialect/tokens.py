"""Finds the markers in a template's own text, by their shape alone."""

import re
from collections.abc import Iterable, Iterator

# A symbol beyond ASCII that is not the punctuation of prose.
_SYMBOL = r"[^\x00-\x7f\w\s“”‘’—–…，。、：；！？]"
_OPENING_SYMBOL = rf"(?![»›⟧⟩⟫〉》」』】〕〗〙〛⦄⦆⌋⌉]){_SYMBOL}"
_NAME = r"[/|]?[A-Za-z][A-Za-z0-9_/|:.▁-]{0,60}"

TOKEN = re.compile(
    "|".join(
        [
            r"<\|[^<>\n]{1,60}\|>",
            r"<<<[^<>\n]{1,60}>>>|<<[^<>\n]{1,60}>>|<[^\s<>]{1,80}>",
            rf"\[\[{_NAME}\]\]|\{{\{{{_NAME}\}}\}}|\(\({_NAME}\)\)",
            rf"\[{_NAME}\]|\[/?[A-Z][A-Z_ ]{{1,40}}\]",
            rf"(?P<twice>{_OPENING_SYMBOL})(?P=twice){_NAME}{_SYMBOL}{{2}}",
            rf"{_OPENING_SYMBOL}[/|]?\w[\w/|:.▁ -]{{0,60}}{_SYMBOL}",
            rf"(?P<fence>[@%#$~^*=!&+|]{{1,3}}|:::?){_NAME}?(?P=fence)",
        ]
    )
)
"""A name between delimiters: `<|end|>`, `[INST]`, `⟦call⟧`, `@@turn@@`."""

# Any other short line of a frame is a marker too if it has a symbol that JSON and prose do without,
# or opens a tag, or is a label such as `User:`.
_ODD_LINE = re.compile(r"""[^\w\s{}\[\]()"',:.=`\\<>/*?-]|^<[\w|]|^\[[a-z]""")
_LABEL = re.compile(r"[A-Za-z][\w ]*:")
_LONGEST_LINE = 40
_UNITS = re.compile(rf"{TOKEN.pattern}|\{{\w+\}}|\w+|[\s\S]")
_CODE = re.compile(r"""['"{}+~,;=()]""")


def markers_in(text: str) -> list[str]:
    """The tokens and marker lines of text that stands between two messages, in order."""
    found, end = [], 0
    for token in TOKEN.finditer(text):
        found += [*_marker_lines(text[end : token.start()], end > 0), token[0]]
        end = token.end()
    return [*found, *_marker_lines(text[end:], end > 0)]


def _marker_lines(text: str, follows_token: bool) -> Iterator[str]:
    for number, line in enumerate(text.split("\n")):
        stands_alone = number > 0 or (line.startswith(" ") and not follows_token)
        line = line.strip(" \t\"',{}()")
        if line[1:].isdigit():
            continue  # It counts the calls.
        is_label = stands_alone and _LABEL.fullmatch(line)
        if len(line) <= _LONGEST_LINE and (is_label or _ODD_LINE.search(line)):
            yield line


def tokens_like(known: Iterable[str], text: str) -> Iterator[str]:
    """The tokens in a template's source or instructions, where most brackets are something else.

    One counts if it is in angle brackets or symbols, or begins as a `known` one does.
    """
    beginnings = {token[0] for token in known}
    for found in TOKEN.finditer(text):
        token, before = found[0], text[found.start() - 1 : found.start()]
        is_index = token[0] == "[" and token.islower() and (before.isalnum() or before in "])")
        is_usual = token[0] == "<" or not token[0].isascii()
        if (is_usual or token[0] in beginnings) and not (is_index or _CODE.search(token)):
            yield token


def common_start(first: str, second: str) -> str:
    """What both begin with. It never ends within a token or a word."""
    return "".join(_common(_units(first), _units(second)))


def common_end(first: str, second: str) -> str:
    """What both end with. It never begins within a token or a word."""
    return "".join(_common(_units(first)[::-1], _units(second)[::-1])[::-1])


def _units(text: str) -> list[str]:
    return [unit[0] for unit in _UNITS.finditer(text)]


def _common(first: list[str], second: list[str]) -> list[str]:
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return first[: next(differences, min(len(first), len(second)))]
