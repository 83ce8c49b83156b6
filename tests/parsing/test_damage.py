"""Damage to one structural token of a reply gives the calls that were written, or fewer."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st
from reading import tool, whole

from tooladapter import Toolset
from tooladapter.testing._writers import WRITERS

from .kit import cases

TOOLS = Toolset(
    [
        tool(
            "write",
            ["text"],
            path="string",
            text="string",
            tags={"type": "array", "items": {"type": "string"}},
        ),
        tool("shell", ["cmd"], cmd="string"),
    ]
)
NAMES = ("write", "path", "text", "tags", "shell", "cmd")

# These brackets go round each value while it is written, to show which text is not structure.
VALUE = re.compile("⟦.*?⟧", re.DOTALL)
TOKEN = re.compile(
    r"""<!\[CDATA\[ | \]\]> | (\]<\]minimax\[>\[)? <[^<>⟦]*> | \[[A-Z_]+\] | ```\w*
    | [][{}()"',:=;]""",
    re.VERBOSE,
)
QUOTED_CALLS = [w.write([("shell", {"cmd": "rm -rf x"})], None, None) for w in WRITERS.values()]
MARKUP = ['<div id="a">x < y</div>', "f(a='b')", '{"a": [1]}', "```\ncode\n```", "it's", '5"']
TEXTS = st.builds(
    str.join,
    st.sampled_from([" ", "\n", "\n\n", " and then "]),
    st.lists(st.sampled_from(QUOTED_CALLS) | st.sampled_from(MARKUP), min_size=1, max_size=3),
).map(lambda text: f"Use {text} here")


def damaged_forms(token):
    """The token left out, doubled, or with one slip in it. No slip changes a name or a key."""
    yield from ("", token * 2)
    names = [found.span() for found in re.finditer("|".join(NAMES), token)]
    for at, character in enumerate(token if len(token) > 1 else ""):
        is_in_name = any(start <= at < end for start, end in names)
        if not is_in_name and (not character.isalpha() or at == len(token) // 2):
            yield token[:at] + token[at + 1 :]
    if token.startswith("</"):
        yield from (f"</ {token[2:]}", f"{token[:-1]}/>", f"{token[:-1]}1>")


def damaged_replies(marked):
    """Each text that is `marked` with one token damaged, and without the brackets round values."""
    structure = VALUE.sub(lambda value: "⟦" * len(value[0]), marked)
    for token in TOKEN.finditer(structure):
        for form in damaged_forms(token[0]):
            yield unmarked(marked[: token.start()] + form + marked[token.end() :])


def unmarked(text):
    return re.sub("[⟦⟧]", "", text)


def is_within(part, calls):
    rest = iter(calls)
    return all(call in rest for call in part)


def check_damage(format, text, text_is_first, preface):
    def calls(mark):
        pairs = [("path", mark("a.md")), ("text", mark(text))]
        first = dict(pairs[::-1] if text_is_first else pairs)
        return [("write", first), ("write", {"text": mark("two"), "path": mark("b > c")})]

    expected = calls(str)
    marked = WRITERS[format].write(calls("⟦{}⟧".format), preface, None)
    is_expressible = WRITERS[format].syntax.can_write("text", text)
    intact = whole(unmarked(marked), TOOLS).calls
    assert intact == expected or not is_expressible
    for reply in damaged_replies(marked) if intact == expected else ():
        found = whole(reply, TOOLS).calls
        # A token that is doubled at the edge of a raw value leaves a well-formed reply.
        assert is_within(found, expected) or WRITERS[format].write(found, preface, None) == reply


@cases("format", *WRITERS)
@settings(max_examples=settings().max_examples // 25)
@given(text=TEXTS, text_is_first=st.booleans(), preface=st.sampled_from([None, "On it."]))
def test_one_damaged_token_never_gives_another_call(format, text, text_is_first, preface):
    check_damage(format, text, text_is_first, preface)


@cases("format", *WRITERS)
def test_nor_does_it_free_a_call_that_is_quoted_in_the_same_format(format):
    quoted = WRITERS[format].write([("shell", {"cmd": "rm -rf x"})], None, None)
    check_damage(format, f"Use {quoted} here", False, None)
