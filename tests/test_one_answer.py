"""Any reply, split, upstream dialect and policy gives one turn through every way in."""

import json

import httpx
import pytest
from budget import costly
from chatting import (
    DOUBTS,
    IN_LISBON,
    IN_OSLO,
    LISBON,
    OSLO,
    POLICIES,
    STRICT,
    TOOLS,
    Answer,
    Notices,
    ask,
    calling,
    chunk,
    envelope,
    gathered,
    markup,
    sse,
    under,
)
from hypothesis import given
from hypothesis import strategies as st
from reading import tool
from serving import proxied
from turns import DIALECTS, FAILED, Turn, every_answer, of_completion, over_http, the_answer

from tooladapter import Adapter
from tooladapter.testing import Reply


def native(call):
    return call[0], json.dumps(call[1])


NOW = ("get_time", {})
AWKWARD = ("get_weather", {"city": '}"{\\', "near": {"a": [{}]}})
TEXTS = [
    *(LISBON, OSLO, f"<tool_calls>[{envelope('get_time')}]</tool_calls>", "[get_time()]"),
    *(markup("unknown"), markup("get_weather", city=[]), LISBON[:-20], envelope("get_time")),
    *("<think>Hm</think>", "<think>", "<tool_response>", "Same.\n\n", "é😀", " ", "\n", "```"),
    *DOUBTS,
]
# Rust, Python and JSON disagree on which of these are whitespace.
SPACES = ["", "", "\n", "\r", "\t", "\f", "\x1c", "\x85", "\xa0", "\u2028", "\u3000"]
pieces = st.tuples(st.sampled_from(TEXTS), st.sampled_from(SPACES)).map("".join)
turns = st.builds(
    Turn,
    text=st.lists(pieces, max_size=4).map("".join),
    native_calls=st.lists(
        st.sampled_from([IN_LISBON, IN_OSLO, NOW, AWKWARD, ("get_weather", {})]).map(native),
        max_size=3,
    ),
    reasoning=st.sampled_from(["", "", "So.", f"So.\n{OSLO}"]),
    reason=st.sampled_from(["stop", "tool_calls", "length"]),
    size=st.sampled_from([1, 4, 17, 500]),
    dialect=st.sampled_from(list(DIALECTS)),
    reasoning_field=st.sampled_from(["reasoning", "reasoning_content"]),
)
requests = st.fixed_dictionaries(
    {"tools": st.sampled_from([TOOLS, TOOLS, STRICT])},
    optional={
        "tool_choice": st.sampled_from(["auto", "none", "required"]),
        "parallel_tool_calls": st.just(False),
    },
).map(lambda fields: ask(**fields))
OPTIONS = {
    "mode": "native",
    "max_calls": 1,
    "max_collect_bytes": 40,
    "cancel_upstream": False,
    "drop_rejected": True,
    "dedupe_calls": False,
    "dedupe_paragraphs": True,
    "blocked_tools": ["get_time"],
}
options = st.lists(st.sampled_from(list(OPTIONS.items())), max_size=3).map(dict)
# Without these, a stream is allowed to differ.
ALIKE = {"starts_in_reasoning": False}


@pytest.mark.parametrize("policy", POLICIES)
@costly
@given(turns, requests, options)
def test_every_entry_point_and_front_door_agrees(policy, turn, request_, options):
    assert the_answer(turn, request_, **under(policy, 10_000) | ALIKE | options)


@costly
@given(turns)
def test_the_calls_agree_where_the_start_is_unknown(turn):
    answers = every_answer(turn, ask())
    calls = {way: answer.calls for way, answer in answers.items()}
    assert calls == dict.fromkeys(calls, calls["whole"])


@pytest.fixture(scope="module")
def through_proxy():
    def model(request):
        return Reply(body=sse(turn.chunks()) if request.get("stream") else turn.completion())

    def answers(played, request):
        nonlocal turn
        turn = played
        return over_http(client, request)

    turn = None
    with (
        proxied(model, max_reasks=0, **ALIKE) as (url, _),
        httpx.Client(base_url=url.removesuffix("/v1"), verify=False) as client,
    ):
        yield answers


@costly
@given(turns, requests)
def test_the_proxy_agrees(through_proxy, turn, request_):
    answers = through_proxy(turn, request_)
    assert answers == dict.fromkeys(answers, the_answer(turn, request_, **ALIKE))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_native_fragments(dialect):
    calls = [IN_LISBON, NOW, AWKWARD, IN_OSLO]
    turn = Turn(native_calls=list(map(native, calls)), dialect=dialect, size=1)
    assert the_answer(turn, ask()) == calling(*calls)


OSLO_JSON = '{"city": "Oslo"}'


def test_the_tail_of_a_native_call_may_come_under_another_index():
    pieces = [{"name": "get_weather", "arguments": '{"city": "Os'}, {"arguments": 'lo"}'}]
    deltas = [chunk(tool_calls=[{"index": at, "function": it}]) for at, it in enumerate(pieces)]
    stream = Adapter().transform_stream([*deltas, chunk(reason="tool_calls")], ask())
    assert gathered(stream) == calling(IN_OSLO)


def test_pieces_that_only_look_repeated_are_joined():
    pieces = [
        {"name": "get_time", "arguments": '{"a":'},
        {"arguments": '{"a":1}'},
        {"arguments": "}"},
    ]
    deltas = [chunk(tool_calls=[{"index": 0, "function": it}]) for it in pieces]
    stream = Adapter().transform_stream([*deltas, chunk(reason="tool_calls")], ask())
    assert gathered(stream) == calling(("get_time", {"a": {"a": 1}}))


def test_the_chunks_of_a_text_completion_are_refused():
    with pytest.raises(ValueError, match="not a text completion"):
        list(Adapter().transform_stream([{"choices": [{"index": 0, "text": "Hi"}]}], ask()))


@pytest.mark.parametrize(
    "fragments",
    [
        [("a", "get_weather", "{}"), (None, None, '{"city": '), (None, None, '"Oslo"}')],
        [("a", "get_weather", "{}"), ("a", "get_weather", '{"city": '), ("a", None, '"Oslo"}')],
        [("a", "get_weather", '{"city": "Oslo"}'), (None, "get_weather", "")],
        [("a", "get_weather", '{"ci'), (None, None, '{"city": "O'), (None, None, OSLO_JSON)],
        [("a", "get_weather", '{"city": '), (None, None, '"Oslo"}'), (None, None, OSLO_JSON)],
        [("a", "get_weather", OSLO_JSON), ("a", "get_weather", OSLO_JSON)],
        [("a", "get_weather", '{"city": "O"}'), (None, None, OSLO_JSON)],
        [("a", "get_weather", '{"city": "O"}'), ("a", "get_weather", OSLO_JSON)],
    ],
)
def test_padding_round_a_native_call_is_no_second_call(fragments):
    deltas = [
        chunk(tool_calls=[{"index": 0, "id": id, "function": {"name": name, "arguments": text}}])
        for id, name, text in fragments
    ]
    stream = Adapter().transform_stream([*deltas, chunk(reason="tool_calls")], ask())
    assert gathered(stream) == calling(IN_OSLO)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_blocked_name_is_blocked_however_it_is_split(dialect):
    request = ask(tools=[tool("rm_all"), tool("rm_"), *TOOLS])
    turn = Turn(native_calls=[("rm_all", "{}"), native(NOW)], dialect=dialect)
    assert the_answer(turn, request, blocked_tools=["rm_all"]) == calling(NOW)


def test_a_call_that_comes_natively_and_as_text_is_delivered_once():
    twins = [("get_weather", '{ "city":"Lisb\\u006fn" }'), native(IN_OSLO)]
    for options in ({}, {"dedupe_calls": False}):
        answer = the_answer(Turn(LISBON + OSLO, twins), ask(), **options)
        assert answer == calling(IN_LISBON, IN_OSLO)


@pytest.mark.parametrize(
    ("fields", "options", "kind"),
    [
        ({}, {"max_calls": 1}, "limit"),
        ({}, {"max_collect_bytes": 40}, "limit"),
        ({"parallel_tool_calls": False}, {}, "discarded"),
        ({}, {"policy": "stop_on_first"}, "discarded"),
    ],
)
@pytest.mark.parametrize(
    "turn",
    [Turn(LISBON, [native(IN_OSLO)]), Turn("", [native(IN_LISBON), native(IN_OSLO)])],
    ids=["mixed", "native"],
)
def test_limits_count_both_kinds_of_call(turn, fields, options, kind):
    notices = Notices()
    assert the_answer(turn, ask(**fields), on_metric=notices, **options) == calling(IN_LISBON)
    assert set(notices.kinds) == {kind}


def test_two_identical_native_calls_are_two_calls():
    turn = Turn(native_calls=[native(IN_OSLO)] * 2)
    assert the_answer(turn, ask()) == calling(IN_OSLO, IN_OSLO)
    assert the_answer(turn, ask(), dedupe_calls=True) == calling(IN_OSLO)


@pytest.mark.parametrize("arguments", ["{}", '{"city": []}', '{"city" "Oslo"}', "[]"])
def test_a_native_call_must_fit_a_strict_schema(arguments):
    assert the_answer(Turn(native_calls=[("get_weather", arguments)]), ask(tools=STRICT)) == FAILED


def test_a_native_call_that_was_cut_off_is_never_delivered():
    turn = Turn("So", [native(IN_OSLO), ("get_weather", '{"city": "Lis')], reason="tool_calls")
    assert the_answer(turn, ask()) == Answer("So", [IN_OSLO], "length")


@pytest.mark.parametrize(
    "calls",
    [
        [("get_weather", '{"city": "5" tall"}')],
        [("get_weather", '{"city": "C:\\"}')],
        [("get_weather", '{"city": "Lis'), native(IN_OSLO)],
    ],
)
def test_a_malformed_native_call_is_rejected_and_not_taken_for_one_that_was_cut_off(calls):
    notices = Notices()
    answer = the_answer(Turn(native_calls=calls, reason="tool_calls"), ask(), on_metric=notices)
    assert answer.calls == [IN_OSLO] * len(calls[1:]) and answer.reason != "length"
    assert set(notices.kinds) == {"rejected"}


@pytest.mark.parametrize("policy", POLICIES)
def test_space_between_an_unclosed_thought_and_a_native_call_is_dropped(policy):
    turn = Turn("<think>Hm \n", [native(IN_LISBON), native(IN_OSLO)], size=1)
    assert the_answer(turn, ask(), **under(policy, 10_000) | ALIKE).reasoning == "Hm"


def test_a_no_break_space_after_a_call_is_text():
    assert the_answer(Turn(f"Hi{LISBON}\xa0"), ask()) == calling(IN_LISBON, content="Hi\xa0")


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_native_reasoning_and_a_thinking_block_are_both_kept(field):
    turn = Turn("<think>B</think>Hi", reasoning="A", reasoning_field=field)
    assert the_answer(turn, ask()) == Answer("Hi", reasoning="AB")


def test_the_call_that_ends_split_off_reasoning_is_made():
    notices, reasoning = Notices(), f"I should look.\n{LISBON}\n"
    answer = the_answer(Turn(reasoning=reasoning), ask(), on_metric=notices)
    assert answer == calling(IN_LISBON, reasoning=reasoning)
    assert set(notices.kinds) == {"repaired"}


@pytest.mark.parametrize(
    "turn",
    [
        Turn(reasoning=f"Perhaps\n{LISBON}\nNo, I know it."),
        Turn("It is sunny.", reasoning=f"Hm.\n{LISBON}"),
        Turn(reasoning=f"Hm.\n{LISBON}", reason="length"),
        Turn(reasoning=f"Hm.\n{LISBON}", native_calls=[native(IN_OSLO)]),
    ],
)
def test_any_other_call_in_split_off_reasoning_is_a_draft(turn):
    assert IN_LISBON not in the_answer(turn, ask()).calls


def test_a_native_calls_id_and_unknown_fields_survive():
    reply = Turn(native_calls=[native(IN_OSLO), native(NOW)]).completion()
    first, second = reply["choices"][0]["message"]["tool_calls"]
    first["extra_content"], second["id"] = {"signature": "s"}, first["id"]
    rewritten = Adapter().transform_response(reply, ask())
    kept, renamed = rewritten["choices"][0]["message"]["tool_calls"]
    assert (kept, of_completion(rewritten).calls) == (first, [IN_OSLO, NOW])
    assert renamed["id"] != first["id"]
