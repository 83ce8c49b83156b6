"""`ExtractReasoning` and `ExtractJson`."""

import json
import re
from itertools import pairwise

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from middleware_calls import (
    CALL,
    WEATHER,
    calls,
    chunk,
    completion,
    every_way,
    parts,
    sse,
    streamed,
    text,
)

from tooladapter.middleware import ExtractJson, ExtractReasoning, wrap_callable
from tooladapter.testing import Reply, ScriptedEndpoint


def both_fields(result, index=0):
    return text(result, index=index), text(result, "reasoning_content", index)


def read_whole(middleware, written):
    return both_fields(wrap_callable(lambda _: completion(written), [middleware])({}))


def read_stream(middleware, deltas, ending=()):
    chunks = [*(chunk(content=delta) for delta in deltas), *ending]
    return both_fields(list(wrap_callable(lambda _: chunks, [middleware])({"stream": True})))


@st.composite
def splits(draw, texts):
    written = draw(texts)
    cuts = sorted(draw(st.lists(st.integers(0, len(written)), max_size=12)))
    return written, [written[start:end] for start, end in pairwise([0, *cuts, len(written)])]


def texts_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


ENDINGS = st.sampled_from([(), (chunk("stop"),), (chunk("length"),)])


@pytest.mark.parametrize(
    ("written", "options", "expected"),
    [
        ("<r>Hm</r>Hi", {}, ("Hi", "Hm")),
        ("A<r>1</r>B<r>2</r>C", {}, ("A\nB\nC", "1\n2")),
        ("A<r>1</r>B<r>2</r>", {"separator": " | "}, ("A | B", "1 | 2")),
        ("<r></r>Hi", {}, ("Hi", "")),
        ("<r></r>", {}, ("", "")),
        ("1 < 2 <b> </r>", {}, ("1 < 2 <b> </r>", "")),
        ("Hi <r", {}, ("Hi <r", "")),
        ("Hi<r>Hm</", {}, ("Hi", "Hm</")),
        ("<<r>é</r>\ud800", {}, ("<\n\ud800", "é")),
        ("Hm</r>Hi", {"start_with_reasoning": True}, ("Hi", "Hm")),
        ("<r>Hm</r>Hi", {"start_with_reasoning": True}, ("Hi", "Hm")),
        ("Hm", {"start_with_reasoning": True}, ("", "Hm")),
    ],
)
def test_reasoning(written, options, expected):
    middleware = ExtractReasoning(tag="r", **options)
    assert read_whole(middleware, written) == read_stream(middleware, written) == expected


@given(
    splits(texts_of("<思 r>", "</思 r>", "<", "</", "思", " r", ">", "a", "\n", "🙂")),
    st.sampled_from(["", "\n", "<>"]),
    st.booleans(),
    ENDINGS,
)
def test_reasoning_is_the_same_at_any_split(split, separator, starts_inside, ending):
    written, deltas = split
    opened = "<思 r>" + written.removeprefix("<思 r>") if starts_inside else written
    stretches = re.split(r"<思 r>(.*?)(?:</思 r>|\Z)", opened, flags=re.DOTALL)
    expected = tuple(separator.join(filter(None, stretches[side::2])) for side in (0, 1))
    middleware = ExtractReasoning("思 r", separator, starts_inside)
    assert read_whole(middleware, written) == read_stream(middleware, deltas, ending) == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ('```json\n{"a": 1}\n```', '{"a": 1}'),
        (" \n```JSON \r\n[1]\r\n``` \n", "[1]"),
        ("```\n[1]\n```", "[1]"),
        ("```json[1]```", "[1]"),
        ('```json\n["\\"```", "```py\\n```"]\n```', '["\\"```", "```py\\n```"]'),
        ("```json\n[1,", "[1,"),
        ("```json\n[1]\n```\nEnjoy!", "[1]\nEnjoy!"),
        ('{"a": "```"}', '{"a": "```"}'),
        ("```python\nx = 1\n```", "```python\nx = 1\n```"),
        ("``", "``"),
    ],
)
def test_json(written, expected):
    middleware = ExtractJson()
    assert read_whole(middleware, written) == read_stream(middleware, written) == (expected, "")


@given(
    splits(texts_of("```", "```json", "`", "JSON", "\n", " ", '"', "\\", "{", "}", "é")), ENDINGS
)
def test_json_is_the_same_at_any_split(split, ending):
    written, deltas = split
    assert read_stream(ExtractJson(), deltas, ending) == read_whole(ExtractJson(), written)


@given(st.data(), st.lists(texts_of("```", "`", '"', "\\", "\n", " ", "é")), st.booleans())
def test_any_fenced_value_comes_out_exactly(data, value, is_indented):
    body = json.dumps(value, ensure_ascii=False, indent=2 if is_indented else None)
    space = texts_of(" ", "\n", "\r\n", "\t")
    label = st.sampled_from(["", "json", "Json", "JSON"])
    fenced = st.builds("{}```{}\n{}\n```{}".format, space, label, st.just(body), space)
    _, deltas = data.draw(splits(fenced))
    assert read_stream(ExtractJson(), deltas) == (body, "")


@every_way
def test_both_through_the_sdk_with_two_choices(way):
    written = '<why>Hm.</why>```json\n{"a": "```"}\n```\n'
    with ScriptedEndpoint([Reply(deltas=list(written))]) as endpoint:
        result = way.chat(endpoint, [ExtractJson(), ExtractReasoning(tag="why")], n=2)
    assert both_fields(result, 0) == both_fields(result, 1) == ('{"a": "```"}', "Hm.")
    if way.streams:
        assert sum(bool(part.get("content")) for part in parts(result)) > 5
        assert [one["choices"][0]["finish_reason"] for one in result[-2:]] == ["stop", "stop"]


@every_way
def test_a_call_in_extracted_reasoning_is_not_made(way):
    musing = CALL.replace("Lisbon", "Porto")
    with ScriptedEndpoint([f"<why>{musing}</why>{CALL}"]) as endpoint:
        result = way.chat(endpoint, [ExtractReasoning(tag="why")], tools=[WEATHER])
    assert calls(result) == [("get_weather", {"city": "Lisbon"})]
    assert text(result, "reasoning_content") == musing


@every_way
def test_reasoning_reaches_the_responses_api(way):
    with ScriptedEndpoint(["<why>Hm.</why>Hi"]) as endpoint:
        reasoning, message = way.respond(endpoint, [ExtractReasoning(tag="why")])["output"]
    assert (reasoning["type"], message["content"][0]["text"]) == ("reasoning", "Hi")
    assert "Hm." in json.dumps(reasoning)


@every_way
def test_a_custom_transform_gets_the_whole_text_once(way):
    given = []
    middleware = ExtractJson(transform=lambda written: given.append(written) or written[8:])
    with ScriptedEndpoint(["Answer: [1, 2]", CALL]) as endpoint:
        assert text(way.chat(endpoint, [middleware])) == "[1, 2]"
        assert len(calls(way.chat(endpoint, [middleware], tools=[WEATHER]))) == 1
    assert given == ["Answer: [1, 2]"]


@streamed
@pytest.mark.parametrize("middleware", [ExtractReasoning("why"), ExtractJson(json.loads)])
def test_held_text_is_released_before_an_error(way, middleware):
    seen = []
    with (
        ScriptedEndpoint([sse(chunk(content="Hi <wh"), {"error": {"message": "Oh"}})]) as endpoint,
        pytest.raises(openai.APIError, match="Oh"),
    ):
        way.chat(endpoint, [middleware], seen)
    assert text(seen) == "Hi <wh"


def test_the_rest_of_a_rewritten_chunk_goes_out_once():
    call = {"index": 0, "id": "1", "function": {"name": "f", "arguments": "{}"}}
    given = chunk("stop", role="assistant", content="<r>Hm</r>Hi", tool_calls=[call])
    given["choices"][0]["logprobs"] = {"content": [{"token": "Hi"}]}
    given["usage"] = {"total_tokens": 3}
    result = list(wrap_callable(lambda _: [given], [ExtractReasoning("r")])({"stream": True}))
    assert (both_fields(result), calls(result)) == (("Hi", "Hm"), [("f", {})])
    assert [json.dumps(result).count(word) for word in ("assistant", "token", "stop")] == [1, 2, 1]
    assert (result[-1]["usage"], result[-1]["choices"][0]["finish_reason"]) == (
        given["usage"],
        "stop",
    )


def test_the_endpoints_own_reasoning_is_kept():
    reply = completion("<r>2</r>", reasoning_content="1")
    [message] = parts(wrap_callable(lambda _: reply, [ExtractReasoning("r")])({}))
    assert message == {"role": "assistant", "content": None, "reasoning_content": "12"}


@pytest.mark.parametrize(
    "value",
    [
        '<tool_call>{"name": "write", "arguments": {"text": "<why>a</why><why>"}}</tool_call>',
        "<function=write>\n<parameter=text>\n<why>a</why>\n</parameter>\n</function>",
        '{"answer": "<why>a</why>"}',
    ],
)
def test_a_tag_in_a_call_or_a_json_string_is_data(value):
    written, expected = f"<why>Hm.</why>{value}<why>So.</why>", (value, "Hm.\nSo.")
    assert read_whole(ExtractReasoning("why"), written) == expected
    assert read_stream(ExtractReasoning("why"), written) == expected


@pytest.mark.parametrize("before", ["Music ['90s] ", '<param name="a" value="b">\n'])
def test_a_stray_quote_or_tag_hides_no_block(before):
    assert read_whole(ExtractReasoning("why"), f"{before}<why>Hm.</why>") == (before, "Hm.")
