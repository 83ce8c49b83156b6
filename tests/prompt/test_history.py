"""The prompt has no call ids, yet it must show which call each result answers."""

import re

import pytest
from chatting import ask, called, result, sent, user
from hypothesis import given
from hypothesis import strategies as st

from tooladapter import InvalidRequestError

WEATHER, TIME = ("a", "get_weather", {"city": "Oslo"}), ("b", "get_time", {})
MISSING = "(No result was given for this call.)"


def shown(*messages):
    """The results in the last turn, and the text that follows them."""
    content = sent(ask(user(), *messages))[-1]["content"]
    results = re.findall(r"<tool_response>\n(.*?)\n</tool_response>", content, re.DOTALL)
    return results, content.rpartition("</tool_response>")[2].strip()


def test_results_are_put_in_the_order_of_the_calls():
    assert shown(called(WEATHER, TIME), result("b", "Noon"), result("a", "Rain")) == (
        ["Rain", "Noon"],
        "",
    )


def test_a_missing_result_keeps_its_place():
    assert shown(called(WEATHER, TIME), result("b", "Noon")) == ([MISSING, "Noon"], "")
    assert shown(called(WEATHER), user("Never mind")) == ([MISSING], "Never mind")


@pytest.mark.parametrize("role", ["system", "developer", "user"])
def test_a_message_between_results_follows_them(role):
    between = {"role": role, "content": "Be brief."}
    messages = called(WEATHER, TIME), result("b", "Noon"), between, result("a", "Rain")
    assert shown(*messages) == (["Rain", "Noon"], "Be brief.")


def test_each_call_may_have_its_own_assistant_message():
    messages = called(WEATHER), called(TIME), result("b", "Noon"), result("a", "Rain")
    assert shown(*messages) == (["Rain", "Noon"], "")


def test_calls_that_share_an_id_are_matched_in_order():
    answers = result("a", "Rain"), result("a", "Noon")
    same = ("a", "get_time", {})
    assert shown(called(WEATHER, same), *answers) == (["Rain", "Noon"], "")
    assert shown(called(WEATHER), called(same), *answers) == (["Rain", "Noon"], "")


def test_a_second_result_for_one_call_does_not_pass_for_the_next_calls():
    answers = result("a", "Rain"), result("a", "Wind"), result("b", "Noon")
    assert shown(called(WEATHER, TIME), *answers) == (["Rain\nWind", "Noon"], "")


def test_a_late_result_names_its_call():
    messages = called(WEATHER), user("Go on"), called(TIME), result("a", "Rain"), result("b", "2")
    late = 'Result of the earlier call to get_weather {"city": "Oslo"}:\nRain'
    assert shown(*messages) == (["2", late], "")


def test_results_without_ids_are_matched_by_name():
    noon, rain = (
        {"role": "tool", "name": name, "content": content}
        for name, content in [("get_time", "Noon"), ("get_weather", "Rain")]
    )
    assert shown(called(WEATHER, TIME), noon, rain) == (["Rain", "Noon"], "")


def test_order_decides_when_a_client_has_rewritten_every_id():
    answers = result("x", "Rain"), result("y", "Noon")
    assert shown(called(WEATHER, TIME), *answers) == (["Rain", "Noon"], "")


def test_a_result_with_an_unknown_id_takes_no_other_calls_place():
    answers = result("x", "Snow"), result("b", "Noon")
    expected = [MISSING, "Noon", "Result of another call:\nSnow"]
    assert shown(called(WEATHER, TIME), *answers) == (expected, "")


def test_late_results_do_not_multiply_their_calls_size():
    big = called(("a", "x" * 10_000, {"text": "y" * 10_000}))
    late = [result("a", "")] * 100
    assert sum(map(len, shown(big, user(), called(TIME), *late)[0])) < 100 * 500


def test_joined_assistant_messages_keep_the_reasoning_of_both():
    first = called(WEATHER) | {"reasoning_content": "One.", "reasoning_details": [{"n": 1}]}
    second = called(TIME) | {"reasoning_content": "Two.", "reasoning_details": [{"n": 2}]}
    third = {"role": "assistant", "content": "", "reasoning_content": None, "reasoning": "Three."}
    turn = sent(ask(user(), first, second, third))[-1]
    assert turn["reasoning_content"] == "One.\n\nTwo."
    assert turn["reasoning_details"] == [{"n": 1}, {"n": 2}]
    assert turn["reasoning"] == "Three."
    assert first["reasoning_details"] == [{"n": 1}]


ids = st.sampled_from(["a", "b", "c", ""])
any_message = st.one_of(
    st.lists(ids, min_size=1, max_size=3).map(lambda i: called(*((id, "f", {}) for id in i))),
    ids.map(lambda id: result(id, "Done")),
    st.sampled_from(["user", "system", "assistant"]).map(lambda r: {"role": r, "content": "Hi"}),
)


@given(st.lists(any_message, max_size=10), st.sampled_from(["", "Go on."]))
def test_the_prefix_stays_the_same_whatever_the_history(messages, after_results):
    talk = [user(), *messages]
    whole = sent(ask(*talk), after_results=after_results)
    for at in range(1, len(talk)):
        if talk[at]["role"] == "assistant" and talk[at - 1]["role"] != "assistant":
            earlier = sent(ask(*talk[:at]), after_results=after_results)
            assert earlier == whole[: len(earlier)]
    assert str(whole).count("Done") == sum(message["role"] == "tool" for message in talk)


@pytest.mark.parametrize(
    "fields",
    [
        {"refusal": "No."},
        {"content": [{"type": "refusal", "refusal": "No."}]},
        {"audio": {"id": "a", "transcript": "No."}},
    ],
)
def test_a_refusal_or_a_transcript_is_shown_as_text(fields):
    answer = sent(ask(user(), {"role": "assistant"} | fields, user()))[2]
    assert answer["content"] in ("No.", [{"type": "text", "text": "No."}])


def test_a_legacy_call_beside_other_calls_is_shown_unless_it_repeats_one():
    for name, count in [("get_time", 1), ("get_weather", 2)]:
        message = called(("a", "get_time", {})) | {"function_call": {"name": name}}
        assert sent(ask(user(), message))[-1]["content"].count("<tool_call>") == count


def test_what_no_turn_can_hold_is_refused():
    spoken = {"role": "assistant", "audio": {"id": "a"}}
    for messages in ([spoken, spoken], [called(("a", "get_time", {})) | {"role": "user"}]):
        with pytest.raises(InvalidRequestError, match="messages"):
            sent(ask(*messages))


@pytest.mark.parametrize("start", [[], [called(("a", "get_time", {}))]])
def test_a_history_of_only_results_opens_with_words_of_the_user(start):
    opening = sent(ask(*start, result("a", "Noon")))[1]
    assert opening["role"] == "user"
    assert not opening["content"].startswith("<tool_response>")


@pytest.mark.parametrize("content", [None, "", " ", [], [{"type": "text", "text": ""}]])
def test_an_empty_last_answer_is_left_out_unless_it_is_to_be_continued(content):
    messages = [user(), {"role": "assistant", "content": content}]
    assert sent(ask(*messages)) == sent(ask(user()))
    assert sent(ask(*messages, continue_final_message=True))[-1]["role"] == "assistant"
