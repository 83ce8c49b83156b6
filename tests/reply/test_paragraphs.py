"""`dedupe_paragraphs`."""

import pytest
from chatting import (
    IN_LISBON,
    LISBON,
    Notices,
    Source,
    ask,
    calling,
    chunks,
    every_way,
    streamed,
    whole,
)
from hypothesis import given
from hypothesis import strategies as st

from tooladapter import Adapter


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("One.\n\nOne.", "One."),
        ("One.\n\nTwo.\n\nOne.\n\nThree.\n", "One.\n\nTwo.\n\nThree.\n"),
        ("A\nB\r\n\r\nA\nB \n \n\nC", "A\nB \n \n\nC"),
        ("Ab\n\nAc\n\nA\n\nAc\n\nA", "Ab\n\nAc\n\nA"),
        ("A\n\n```\nA\n\nA\n```\n\nA", "A\n\n```\nA\n\nA\n```"),
        ("```a``` b\n\nA\n\nA", "```a``` b\n\nA"),
    ],
)
def test_a_repeat_is_dropped_with_a_notice(text, kept):
    notices = Notices()
    assert every_way(text, dedupe_paragraphs=True, on_metric=notices).content == kept
    assert set(notices.kinds) == {"duplicate"}
    assert whole(text).content == text


@pytest.mark.parametrize(
    "text",
    [
        "One.\nOne.",
        "One.\n\nOne. And more.",
        "One and more\n\nOne",
        "A\n\n---\n\nB\n\n---\n\nC",
        "x\n\n    x\n\n    x",
        "```\nx\n```\n\n```\nx\n```",
        "~~~\n```\n\nx\n\nx\n\n~~~",
        "````md\n```\n\nx\n\nx\n\n```\n````",
        "```\n```py\n\nx\n\nx\n\n```",
        "1. ```\n   a\n   ```\n\n```\n\nx\n\nx\n\n```",
    ],
)
def test_code_rules_and_near_repeats_are_kept(text):
    assert every_way(text, dedupe_paragraphs=True).content == text


def test_a_repeat_on_the_far_side_of_a_call():
    answer = every_way(f"I will look.\n\n{LISBON}\n\nI will look.", dedupe_paragraphs=True)
    assert answer == calling(IN_LISBON, content="I will look.")


def test_text_is_held_only_while_it_could_be_a_repeat():
    source = Source(chunks(["It is wet.", "\n\nIt is", " dry", " now."]))
    out = Adapter(dedupe_paragraphs=True).transform_stream(source, ask())
    seen = [(item["choices"][0]["delta"].get("content"), source.taken) for item in out]
    assert seen[1:-1] == [("It is wet.", 2), ("\n\nIt is dry", 4), (" now.", 5)]


@given(
    st.lists(st.text("ab ", min_size=1, max_size=3).filter(lambda p: p == p.strip()), min_size=1)
)
def test_the_first_of_each_paragraph_stays(paragraphs):
    answer = streamed("\n\n".join(paragraphs), dedupe_paragraphs=True)
    assert answer.content == "\n\n".join(dict.fromkeys(paragraphs))


@given(
    st.lists(st.sampled_from(["a", "b", " ", "    ", "\n", "\n\n", "\n\na", "~~~"])).map("".join),
    st.sampled_from([6, None]),
)
def test_a_stream_drops_what_the_whole_text_does(text, limit):
    options = {"dedupe_paragraphs": True, "max_buffer_bytes": limit}
    assert streamed(text, **options) == whole(text, **options)
