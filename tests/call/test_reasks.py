"""A wrapped client asks again, saying what was wrong."""

import itertools
import threading

import openai
import pytest
from chatting import (
    IN_LISBON,
    IN_OSLO,
    LISBON,
    OSLO,
    STRICT,
    Answer,
    Notices,
    answer_of,
    ask,
    called,
    calling,
    chunk,
    chunks,
    completion,
    decoded,
    gathered,
    markup,
    sse,
)
from turns import split
from wrapping import create, either_client, either_way, wrapped

from tooladapter import Adapter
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
    ("rejected", ("<tool_response>Sunny</tool_response>", {}, {})),
    ("rejected", (f"```\n{LISBON}\n```\nDone.", {}, {})),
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


@either_client
@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(("reason", "case"), FAULTS[2:])
def test_a_stream_goes_on_with_the_retry_after_reasoning(kind, size, reason, case):
    text, fields, options = case
    script = [Reply(deltas=split(f"<think>Hm</think>{t}", size)) for t in (text, LISBON)]
    with ScriptedEndpoint(script) as endpoint:
        answer = create(wrapped(endpoint, kind, **options), ask(**fields), True)
    assert answer == calling(IN_LISBON, reasoning="Hm\n\nHm")


def test_a_stream_goes_on_with_the_retry_after_a_preface_and_keeps_its_id():
    retry = [one | {"id": "other"} for one in chunks(["Again.", LISBON])]
    with (
        ScriptedEndpoint([f"Well. {BROKEN} Done.", Reply(body=sse(retry))]) as endpoint,
        wrapped(endpoint) as client,
    ):
        out = list(client.chat.completions.create(**ask(), stream=True))
    assert gathered(out) == calling(IN_LISBON, content="Well.\n\nAgain.")
    assert {one.id for one in out} == {"chatcmpl-scripted"}


def test_a_preface_is_live_while_broken_markup_is_withheld():
    heard = threading.Event()

    def body():
        yield from sse(chunks(["Well.", BROKEN]))[:-2]
        assert heard.wait(30)
        yield from sse([chunk(reason="stop")])

    with ScriptedEndpoint([Reply(body=body()), LISBON]) as endpoint, wrapped(endpoint) as client:
        stream = client.chat.completions.create(**ask(), stream=True)
        out = [next(stream), next(stream)]
        heard.set()
        assert gathered([*out, *stream]) == calling(IN_LISBON, content="Well.")


@either_client
@either_way
@pytest.mark.parametrize(
    "retry",
    [
        Reply(status=500, body={"error": {"message": "Down."}}),
        Reply(body={"error": {"message": "Down."}}),
        Reply(body={"choices": []}),
        Reply(LISBON, cut_after=9),
        NO_CITY,
    ],
)
def test_a_reask_that_fails_leaves_the_first_reply_usable(kind, stream, retry):
    with ScriptedEndpoint([f"Well. {UNKNOWN}", retry]) as endpoint:
        answer = create(wrapped(endpoint, kind), ask(tools=STRICT), stream)
    assert (answer, len(endpoint.requests)) == (Answer(f"Well. {UNKNOWN}"), 2)


def three_choices(stream):
    texts = [LISBON, "No.", OSLO]
    each = [chunks([text], index=index) for index, text in enumerate(texts)]
    return sse(itertools.chain(*zip(*each, strict=True))) if stream else completion(*texts)


@either_way
@pytest.mark.parametrize(
    ("retry", "second"),
    [
        (markup("get_weather", city="Rome"), calling(("get_weather", {"city": "Rome"}))),
        ("Never.", Answer("Never.", reason="error")),
        (Reply(status=500, body={}), Answer("No.", reason="error")),
    ],
)
def test_one_choice_without_its_call_does_not_cost_the_others(stream, retry, second):
    script = [Reply(body=three_choices(stream)), retry]
    with ScriptedEndpoint(script) as endpoint, wrapped(endpoint) as client:
        reply = client.chat.completions.create(**ask(n=3, **NAMED), stream=stream)
        reply, read = (list(reply), gathered) if stream else (reply, answer_of)
    assert [read(reply, n) for n in range(3)] == [calling(IN_LISBON), second, calling(IN_OSLO)]
    assert endpoint.requests[1]["n"] == 1


def test_nor_does_it_without_a_client():
    adapter, request = Adapter(on_metric=(notices := Notices())), ask(n=3, **NAMED)
    expected = [calling(IN_LISBON), Answer("No.", reason="error"), calling(IN_OSLO)]
    whole = adapter.transform_response(three_choices(False), request)
    streamed = decoded(adapter.transform_sse(three_choices(True), request))
    assert [answer_of(whole, n) for n in range(3)] == expected
    assert [gathered(streamed, n) for n in range(3)] == expected
    assert notices.kinds == ["rejected"] * 2


@either_way
def test_the_correction_quotes_a_native_call(stream):
    call = called(("a", "get_weather", {}))["tool_calls"]
    script = [Reply(body=completion(None, tool_calls=call)), LISBON]
    with ScriptedEndpoint(script) as endpoint:
        assert create(wrapped(endpoint), ask(tools=STRICT), stream) == calling(IN_LISBON)
    assert "get_weather" in endpoint.requests[1]["messages"][-2]["content"]
