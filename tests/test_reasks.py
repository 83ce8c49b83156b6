"""A wrapped client asks again, saying what was wrong."""

import itertools

import openai
import pytest
from chatting import (
    IN_LISBON,
    LISBON,
    STRICT,
    Answer,
    ask,
    calling,
    chunk,
    chunks,
    completion,
    gathered,
    markup,
    sse,
)
from wrapping import create, either_client, either_way, wrapped

from tooladapter.metrics import Reask
from tooladapter.testing import Reply, ScriptedEndpoint

NAMED = {"tool_choice": {"type": "function", "function": {"name": "get_weather"}}}
UNKNOWN, NO_CITY = markup("get_wether", city="Lisbon"), markup("get_weather")
BROKEN = LISBON.replace('"Lisbon"', '"Lisbon" "Oslo"')
ERRORS = {
    "required_call": ("It is sunny.", {"tool_choice": "required"}, {}),
    "allowed_tools": (markup("get_time"), NAMED, {}),
    "strict_schema": (NO_CITY, {"tools": STRICT}, {}),
    "strict_format": ('[get_weather(city="Oslo")]', {}, {"strict_format": True}),
}
FAULTS = [
    *ERRORS.items(),
    ("rejected", (UNKNOWN, {}, {})),
    ("rejected", (BROKEN, {}, {})),
    ("invalid_arguments", (NO_CITY, {}, {"reask_invalid": True})),
]


@either_way
@pytest.mark.parametrize(("reason", "case"), FAULTS)
def test_a_fault_is_put_right_unseen(reason, case, stream):
    (text, fields, options), events = case, []
    with ScriptedEndpoint([text, LISBON]) as endpoint:
        client = wrapped(endpoint, on_metric=events.append, **options)
        assert create(client, ask(**fields), stream) == calling(IN_LISBON)
    (reask,) = (event for event in events if isinstance(event, Reask))
    assert (reask.attempt, reask.reason) == (1, reason)
    assert reask.duration_ns > 0
    first, (*prefix, said, correction) = (request["messages"] for request in endpoint.requests)
    assert (prefix, said) == (first, {"role": "assistant", "content": text})
    assert correction["role"] == "user"
    assert reask.message in correction["content"]


@either_way
@pytest.mark.parametrize("max_reasks", [0, 2])
@pytest.mark.parametrize("reason", ERRORS)
def test_after_the_last_try_a_broken_demand_is_an_error_that_is_not_retried(
    reason, max_reasks, stream
):
    text, fields, options = ERRORS[reason]
    with ScriptedEndpoint(lambda _: Reply(deltas=[text])) as endpoint:
        client = wrapped(endpoint, max_reasks=max_reasks, **options).with_options(max_retries=2)
        with pytest.raises(openai.APIError) as raised:
            create(client, ask(**fields), stream)
    assert stream or raised.value.status_code == 422
    assert raised.value.type == (
        "output_format_error" if "strict" in reason else "tool_choice_error"
    )
    assert raised.value.body["failed_generation"] == text
    assert len(endpoint.requests) == max_reasks + 1


@either_way
@pytest.mark.parametrize("text", [UNKNOWN, BROKEN])
def test_after_the_last_try_anything_else_is_text(text, stream):
    with ScriptedEndpoint([text] * 2) as endpoint:
        assert create(wrapped(endpoint), ask(), stream) == Answer(text)
    assert len(endpoint.requests) == 2


@either_way
@pytest.mark.parametrize(
    ("reply", "fields"),
    [
        (Reply(LISBON + UNKNOWN), {}),
        (Reply(NO_CITY), {}),
        (Reply("It is", finish_reason="length"), NAMED),
        (Reply(UNKNOWN, finish_reason="length"), {}),
        (Reply('{"name": "John", "arguments": {}}'), {"response_format": {"type": "json_object"}}),
    ],
)
def test_what_is_not_asked_again(reply, fields, stream):
    with ScriptedEndpoint([reply]) as endpoint:
        create(wrapped(endpoint), ask(**fields), stream)
    assert len(endpoint.requests) == 1


@either_client
def test_a_stream_is_not_asked_again_once_something_has_reached_the_caller(kind):
    with ScriptedEndpoint([f"Well. {UNKNOWN}"]) as endpoint:
        assert create(wrapped(endpoint, kind), ask(), True) == Answer(f"Well. {UNKNOWN}")


@either_client
def test_under_a_forced_choice_text_is_held_so_that_it_can_be(kind):
    with ScriptedEndpoint(["<think>Hm</think>Sunny.", f"Sorry. {LISBON}"]) as endpoint:
        answer = create(wrapped(endpoint, kind), ask(**NAMED), True)
    assert answer == calling(IN_LISBON, content="Sorry.")


def test_text_after_the_finish_of_a_reply_that_is_being_held():
    late = Reply(body=sse([*chunks(["Sunny."]), chunk("late")]))
    with ScriptedEndpoint([late, LISBON]) as endpoint:
        assert create(wrapped(endpoint), ask(**NAMED), True) == calling(IN_LISBON)


def test_no_more_than_max_buffer_bytes_is_held_for_the_sake_of_asking_again():
    out = []
    with (
        ScriptedEndpoint(["word " * 50]) as endpoint,
        wrapped(endpoint, max_buffer_bytes=1000) as client,
        pytest.raises(openai.APIError),
    ):
        out.extend(client.chat.completions.create(**ask(**NAMED), stream=True))
    assert gathered(out) == Answer("word " * 50, reason=None)
    assert len(endpoint.requests) == 1


@either_way
def test_usage_is_summed(stream):
    usage = {"total_tokens": 3, "prompt_tokens_details": {"cached_tokens": 2}}

    def reply(text):
        events = sse([*chunks([text]), chunk() | {"choices": [], "usage": usage}])
        return Reply(body=events if stream else completion(text) | {"usage": usage})

    script = map(reply, ["No.", "No!", LISBON])
    with ScriptedEndpoint(script) as endpoint, wrapped(endpoint, max_reasks=2) as client:
        answer = client.chat.completions.create(**ask(**NAMED), stream=stream)
        (total,) = (item.usage for item in (answer if stream else [answer]) if item.usage)
    assert total.to_dict() == {"total_tokens": 9, "prompt_tokens_details": {"cached_tokens": 6}}
    roles = [message["role"] for message in endpoint.requests[-1]["messages"]]
    assert all(first != second for first, second in itertools.pairwise(roles))


@either_way
def test_one_disobedient_choice_of_several_is_asked_again(stream):
    events = sse([*chunks([LISBON]), *chunks(["No."], index=1)])
    mixed = Reply(body=events if stream else completion(LISBON, "No."))
    with ScriptedEndpoint([mixed, LISBON]) as endpoint:
        assert create(wrapped(endpoint), ask(n=2, **NAMED), stream) == calling(IN_LISBON)
    assert endpoint.requests[1]["messages"][-2]["content"] == "No."


@either_way
def test_an_error_status_on_the_second_try_reaches_the_caller(stream):
    full = Reply(status=400, body={"error": {"message": "Too long", "code": "too_long"}})
    with ScriptedEndpoint(["No.", full]) as endpoint, pytest.raises(openai.APIError) as raised:
        create(wrapped(endpoint), ask(**NAMED), stream)
    assert raised.value.code == "too_long"
