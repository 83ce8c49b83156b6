"""Whole replies, dict streams, SDK streams and SSE give one answer, whatever the options."""

import json
import re
from copy import deepcopy

import pytest
from chatting import (
    DOUBTS,
    LISBON,
    OSLO,
    POLICIES,
    STRICT,
    TOOLS,
    Notices,
    ask,
    chunks,
    decoded,
    envelope,
    markup,
    sse,
    under,
    ways,
)
from hypothesis import given
from hypothesis import strategies as st

from tooladapter import Adapter, NarrativeRepair, OutputFormatError, ToolChoiceError

NOW = envelope("get_time")
FRAGMENTS = [
    *(LISBON, OSLO, NOW, f"[{NOW}, {envelope('get_weather', city='Rome')}]", markup("unknown")),
    *(f"<tool_calls>[{NOW}]</tool_calls>", markup("get_weather", city=[]), LISBON[:-20]),
    *(
        LISBON[:-12],
        "<function=get_time><parameter=zone>UTC</parameter></function>",
        "[get_time()]",
    ),
    *("<think>Hm</think>", "<think>", "<final_answer>", "</final_answer>", "<tool_response>"),
    *("Same.\n\n", "Same.\n\n", "Same", "é😀", " ", "\n", "\n\n", "    ", " " * 70, "word " * 20),
    *("```json\n", "```", "\n```\n", '{"a": 1}', "[1]", "I will read a.py."),
    *DOUBTS,
]
replies = st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join)
requests = st.fixed_dictionaries(
    {"tools": st.sampled_from([TOOLS, STRICT])},
    optional={
        "tool_choice": st.sampled_from(["auto", "none", "required", {"name": "get_weather"}]),
        "parallel_tool_calls": st.just(False),
        "response_format": st.just({"type": "json_object"}),
    },
)
OPTIONS = {
    "max_calls": 1,
    "max_collect_bytes": 40,
    "max_buffer_bytes": 64,
    "cancel_upstream": False,
    "drop_rejected": True,
    "dedupe_calls": True,
    "dedupe_paragraphs": True,
    "strict_format": True,
    "starts_in_reasoning": True,
    "protocol": "tagged",
    "blocked_tools": ["get_time"],
    "narrative_repair": NarrativeRepair("get_time", "zone"),
}
options = st.lists(st.sampled_from(list(OPTIONS.items())), max_size=4).map(dict)
# Without these, a stream is allowed to differ.
ALIKE = {"starts_in_reasoning": False}


def outcome(way):
    try:
        return way()
    except (ToolChoiceError, OutputFormatError) as error:
        return type(error)


@pytest.mark.parametrize("policy", POLICIES)
@given(
    replies,
    st.sampled_from([1, 3, 17, 500]),
    st.sampled_from(["stop", "length"]),
    requests,
    options,
)
def test_every_way_in_agrees(policy, text, size, reason, fields, options):
    adapter = Adapter(**under(policy, 10_000) | ALIKE | options)
    pieces = [text[at : at + size] for at in range(0, len(text), size)]
    first, *others = map(outcome, ways(adapter, ask(**fields), pieces, reason))
    assert others == [first] * len(others)


@given(
    st.lists(st.sampled_from([LISBON, OSLO, NOW, *DOUBTS]), max_size=4).map("".join),
    st.sampled_from([1, 3, 17]),
    st.sampled_from(["stop", "length"]),
    st.sampled_from([{}, {"stop": ["END"]}]),
    st.sampled_from(["m", "deepseek-r1"]),
)
def test_every_way_in_agrees_where_the_start_is_unknown(text, size, reason, fields, model):
    """Unless reasoning is expected, a stream may leak some as content. Its calls never differ."""
    pieces, request = [text[at : at + size] for at in range(0, len(text), size)], ask(model=model)
    # An adapter learns from each reply, so every way has its own.
    answers = [ways(Adapter(), request | fields, pieces, reason)[way]() for way in (0, 2, 4)]
    if model == "m" and "</think>" in text:
        answers = [(answer.calls, answer.reason) for answer in answers]
    assert answers == [answers[0]] * 3


def delivered(transform, stream, options):
    """Each delta but for its ids, the notices, and the error."""
    notices, out, error = Notices(), [], None
    try:
        out.extend(transform(Adapter(**options, on_metric=notices), stream))
    except (ToolChoiceError, OutputFormatError) as raised:
        error = (str(raised), raised.text)
    entries = [item["choices"][0] for item in (decoded(out) if bytes in map(type, out) else out)]
    seen = [re.sub(r"call_[0-9a-f]{32}", "", json.dumps(e, sort_keys=True)) for e in entries]
    return seen, [(notice.kind, notice.raw) for notice in notices], error


@given(replies, st.sampled_from([1, 3, 17]), st.sampled_from(POLICIES), requests, options)
def test_the_shortcut_for_plain_deltas_changes_nothing(text, size, policy, fields, options):
    plain = chunks([text[at : at + size] for at in range(0, len(text), size)])
    # A repeated role is dropped, but takes its delta the long way.
    slow = deepcopy(plain)
    for item in slow[1:-1]:
        item["choices"][0]["delta"]["role"] = "assistant"
    for transform in (
        lambda adapter, stream: adapter.transform_stream(stream, ask(**fields)),
        lambda adapter, stream: adapter.transform_sse(sse(stream), ask(**fields)),
    ):
        settings = options | {"policy": policy}
        assert delivered(transform, plain, settings) == delivered(transform, slow, settings)
