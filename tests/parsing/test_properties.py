"""What must hold of every reply, searched with the public strategies."""

import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st
from reading import streamed, tool, whole

from tooladapter import Toolset
from tooladapter.testing.strategies import FORMATS, marker_soup, prose, replies, splits

from .kit import cases

WRITE = [tool("write", ["path", "text"], path="string", text="string")]
SOUP_TOOLS = st.sampled_from([Toolset([tool("f", k="string")]), Toolset(["f"]), None])
OPTIONS = st.fixed_dictionaries(
    {"truncated": st.booleans(), "starts_in_reasoning": st.booleans()},
    optional={
        "drop_rejected": st.booleans(),
        "dedupe_calls": st.booleans(),
        "blocked_tools": st.just(["f"]),
        "max_buffer_bytes": st.integers(1, 200),
    },
)


@st.composite
def damaged_replies(draw):
    """A good reply in which soup has replaced a stretch, and its tools."""
    sample = draw(replies())
    start = draw(st.integers(0, len(sample.text)))
    end = start + draw(st.integers(0, 20))
    return sample.text[:start] + draw(marker_soup(max_size=3)) + sample.text[end:], sample.tools


ANY_REPLY = st.tuples(marker_soup(), SOUP_TOOLS) | damaged_replies()


def exact(calls):
    """In JSON text, 1, 1.0 and true differ."""
    return json.dumps(calls)


@cases("format", *FORMATS)
@settings(max_examples=settings().max_examples // 10)
@given(data=st.data())
def test_a_reply_is_read_back_exactly_and_no_prefix_yields_another_call(format, data):
    sample = data.draw(replies(WRITE, formats=[format]) | replies(formats=[format]))
    tools = Toolset(sample.tools)
    got = whole(sample.text, tools)
    assert exact(got.calls) == exact(sample.calls)
    assert (got.content, got.reasoning, got.notices) == (sample.content, sample.reasoning, [])
    assert streamed(data.draw(splits(sample.text)), tools) == got

    for end in range(len(sample.text)):
        early = whole(sample.text[:end], tools, truncated=True).raw_calls
        assert early == got.raw_calls[: len(early)], sample.text[:end]


@given(ANY_REPLY, OPTIONS, st.data())
def test_any_split_of_any_text_reads_as_the_whole(reply, options, data):
    text, tools = reply
    assert streamed(data.draw(splits(text)), tools, **options) == whole(text, tools, **options)


@given(prose() | st.text(st.characters(exclude_characters="<[{:")), SOUP_TOOLS, st.booleans())
def test_text_without_markup_is_unchanged(text, tools, truncated):
    assert whole(text, tools, truncated=truncated) == (text or None, None, [], [])


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def unique(pairs):
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


@given(ANY_REPLY, OPTIONS)
def test_arguments_are_strict_json_objects_for_offered_tools(reply, options):
    text, tools = reply
    for name, arguments in whole(text, tools, **options).raw_calls:
        assert tools is None or name in Toolset(tools)
        assert type(json.loads(arguments, parse_constant=refuse, object_pairs_hook=unique)) is dict


# No marker holds it, so wherever it is put it is the model's own text.
TRACER = "§"
# A call's id, its recipient and its spare attributes are markup.
IN_MARKUP = re.compile(rf'["_]id"|(="|to=|<\|open\|>json|<\|tool_call:begin\|>)[^>]*{TRACER}')


@given(ANY_REPLY, OPTIONS, st.data())
def test_nothing_is_lost_without_a_notice(reply, options, data):
    text, tools = reply
    at = data.draw(st.integers(0, len(text)))
    text = text[:at] + TRACER + text[at:]
    got = whole(text, tools, **options)
    kept = [got.content or "", got.reasoning or "", *(notice.raw for notice in got.notices)]
    kept += [json.dumps(call, ensure_ascii=False) for call in got.calls]
    in_markup = got.calls and IN_MARKUP.search(text)
    # A notice holds no more text than the limit.
    is_over_limit = got.notices and len(text.encode()) > options.get("max_buffer_bytes", 1 << 20)
    if not (in_markup or is_over_limit):
        assert "".join(kept).count(TRACER) >= text.count(TRACER)
