"""Streams have the shape that clients rely on, whatever shape upstream's had."""

import pytest
from chatting import (
    IN_LISBON,
    IN_OSLO,
    LISBON,
    OSLO,
    POLICIES,
    USAGE,
    USAGE_CHUNK,
    Answer,
    Notices,
    Source,
    answer_of,
    ask,
    called,
    calling,
    chunk,
    chunks,
    completion,
    decoded,
    every_way,
    gathered,
    sse,
)
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk

from tooladapter import Adapter


@pytest.fixture(params=["dicts", "objects", "sse"])
def rewrite(request):
    def rewritten(stream, **options):
        adapter = Adapter(**options)
        if request.param == "sse":
            return decoded(adapter.transform_sse(sse(stream), ask()))
        if request.param == "dicts":
            return list(adapter.transform_stream(stream, ask()))
        objects = [ChatCompletionChunk.construct(**item) for item in stream]
        return [item.to_dict(warnings=False) for item in adapter.transform_stream(objects, ask())]

    return rewritten


def accumulated(stream):
    state = ChatCompletionStreamState()
    for item in stream:
        state.handle_chunk(ChatCompletionChunk(**item))
    return state.get_final_completion().choices[0].message


def test_no_role_id_or_name_is_repeated(rewrite):
    deltas = [{"reasoning_content": "Hm"}] * 2 + [{"content": c} for c in f"Hi {LISBON}{OSLO}"]
    out = rewrite([*(chunk(role="assistant", **delta) for delta in deltas), chunk(reason="stop")])
    assert gathered(out) == calling(IN_LISBON, IN_OSLO, content="Hi", reasoning="HmHm")
    message = accumulated(out)
    assert message.role == "assistant"
    assert [(c.type, c.function.name) for c in message.tool_calls] == [
        ("function", "get_weather")
    ] * 2


def test_no_id_comes_again_in_a_later_turn(rewrite):
    ids = [accumulated(rewrite(chunks([LISBON]))).tool_calls[0].id for _ in range(20)]
    assert len(set(ids)) == 20
    assert max(map(len, ids)) <= 40


def test_truncated_arguments_are_never_sent():
    for cut in range(len("<tool_call>"), LISBON.index("}")):
        answer = every_way(OSLO + LISBON[:cut], reason="length")
        assert answer == Answer(calls=[IN_OSLO], reason="length")


def test_arguments_are_never_empty(rewrite):
    out = rewrite(chunks(['<tool_call>{"name": "get_time"}</tool_call>']))
    assert accumulated(out).tool_calls[0].function.arguments == "{}"


def test_no_whitespace_goes_out_round_a_call():
    assert every_way(f"\n \n{LISBON}\n{OSLO}\n") == calling(IN_LISBON, IN_OSLO)
    assert every_way(f"<think>Hm</think>\n\n{LISBON}") == calling(IN_LISBON, reasoning="Hm")


def test_the_finish_reason_is_tool_calls_only_with_a_call_and_hides_no_cut():
    assert every_way("Hi", reason="tool_calls") == Answer("Hi")
    for cut in ("length", "content_filter"):
        assert every_way(LISBON, reason=cut) == Answer(calls=[IN_LISBON], reason=cut)


def test_azures_filter_chunks_are_unaltered(rewrite):
    first = {"id": "", "object": "", "created": 0, "model": "", "choices": [], "filters": [{}]}
    verdict = chunk()
    verdict["choices"][0]["content_filter_results"] = {"hate": {"filtered": False}}
    out = rewrite([first, *chunks(LISBON), verdict])
    assert (out[0], out[-1]) == (first, verdict)
    assert {item["id"] for item in out[1:]} == {"chatcmpl-1"}


def test_content_and_the_finish_reason_in_one_chunk(rewrite):
    out = rewrite([chunk(f"Hi {LISBON}", reason="stop") | {"usage": USAGE}])
    assert gathered(out) == calling(IN_LISBON, content="Hi")
    assert [item.get("usage") for item in out] == [None, None, USAGE]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("place", [1, 3, 4])
def test_the_usage_chunk_comes_last(rewrite, policy, place):
    stream = chunks([LISBON, "more"])
    stream.insert(place, USAGE_CHUNK)
    *others, last = rewrite(stream, policy=policy, cancel_upstream=False)
    assert last == USAGE_CHUNK
    assert not any(item.get("usage") for item in others)


def test_a_running_usage_count_does_not_outlast_the_final_one(rewrite):
    running = [item | {"usage": {**USAGE, "total_tokens": 1}} for item in chunks([LISBON, "more"])]
    out = rewrite([*running, USAGE_CHUNK], policy="stop_on_first", cancel_upstream=False)
    assert out[-1] == USAGE_CHUNK


def test_there_is_one_finish_reason(rewrite):
    notices = Notices()
    out = rewrite([*chunks(["Hi"]), chunk("late"), chunk(reason="stop")], on_metric=notices)
    assert gathered(out) == Answer("Hi")
    assert [notice.raw for notice in notices] == ["late"]


def test_unknown_fields_survive(rewrite):
    stream = [item | {"vendor": 1} for item in chunks([LISBON[:9], LISBON[9:]])]
    stream[1]["choices"][0]["logprobs"] = {"content": [{"token": "<"}]}
    stream[2]["choices"][0]["delta"]["x"] = 2
    stream[3]["choices"][0]["stop_reason"] = 7
    out = rewrite(stream, starts_in_reasoning=False)
    _, held, call, last = (item["choices"][0] for item in out)
    assert all(item["vendor"] == 1 for item in out)
    assert held["logprobs"] == {"content": [{"token": "<"}]}
    assert (call["delta"]["x"], last["stop_reason"]) == (2, 7)


def test_native_calls_and_reasoning_pass_through_a_stream(rewrite):
    opening = {
        "index": 0,
        "id": "n",
        "type": "function",
        "function": {"name": "get_time", "arguments": ""},
    }
    native = [
        chunk(role="assistant", reasoning_content="Hm"),
        chunk(tool_calls=[opening]),
        chunk(tool_calls=[{"index": 0, "function": {"arguments": "{}"}}]),
        chunk(reason="tool_calls"),
    ]
    whole = opening | {"function": {"name": "get_time", "arguments": "{}"}}
    assert rewrite(native) == [native[0], chunk(tool_calls=[whole]), native[-1]]
    calls = accumulated(rewrite([native[0], chunk(LISBON), *native[1:]])).tool_calls
    seen = [(call.function.name, call.function.arguments) for call in calls]
    assert seen == [("get_weather", '{"city": "Lisbon"}'), ("get_time", "{}")]


def test_native_calls_and_reasoning_pass_through_a_whole_reply():
    native = {"tool_calls": called(("n", *IN_OSLO))["tool_calls"], "reasoning_content": "A"}
    response = Adapter().transform_response(
        completion(f"<think>B</think>{LISBON}", **native), ask()
    )
    assert answer_of(response) == calling(IN_LISBON, IN_OSLO, reasoning="AB")


def test_content_that_comes_as_parts():
    thinking = {"type": "thinking", "thinking": "Hm"}
    given = completion([thinking, {"type": "text", "text": LISBON}])
    answer = answer_of(Adapter().transform_response(given, ask()))
    assert answer == calling(IN_LISBON, content=[thinking])


def test_a_stream_that_ends_with_no_finish_reason_was_cut():
    out = Adapter().transform_stream(chunks(f"So {LISBON[:40]}")[:-1], ask())
    assert gathered(out) == Answer("So", reason="length")


@pytest.mark.parametrize(("after", "reason"), [("", "tool_calls"), (LISBON[:40], "length")])
def test_calls_with_no_finish_reason_are_whole_unless_one_was_cut(after, reason):
    answer = gathered(Adapter().transform_stream(chunks(LISBON + after)[:-1], ask()))
    assert (len(answer.calls), answer.reason) == (1, reason)


@pytest.mark.parametrize("policy", POLICIES)
def test_an_error_chunk_comes_after_held_text_and_with_no_finish(rewrite, policy):
    error = {"error": {"message": "overloaded"}}
    *before, last = rewrite([*chunks(["Is a", " <"])[:-1], error, chunk("x")], policy=policy)
    assert gathered(before) == Answer("Is a <", reason=None)
    assert last == error


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Is a <", Answer("Is a <")),
        (LISBON[:40], Answer()),
        (LISBON[:-5], Answer(calls=[IN_LISBON])),
    ],
)
def test_a_sources_exception_comes_after_held_text_and_with_no_finish(policy, text, expected):
    out, source = [], Source([*chunks(text)[:-1], ConnectionError("lost")])
    with pytest.raises(ConnectionError, match="lost"):
        out.extend(Adapter(policy=policy).transform_stream(source, ask()))
    assert gathered(out) == expected._replace(reason=None)
    assert source.is_closed
