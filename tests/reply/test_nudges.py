"""A nudge asks again when a well-formed reply is probably a mistake. It never writes a call."""

import pytest
from chatting import Answer, ask, called, calling, markup, result, sent, user, whole
from wrapping import create, either_way, wrapped

from tooladapter import Adapter, InvalidRequestError
from tooladapter.metrics import Reask
from tooladapter.testing import ScriptedEndpoint

ALL = ["guessed", "repeated"]


def tool(name, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "parameters": schema}}


TEXT = {"type": "string"}
TOOLS = [
    tool("find_order", item=TEXT),
    tool("cancel_order", order_id=TEXT),
    tool("refund", amount={"type": "number"}, speed={"enum": ["next_day"]}),
]
CANCEL = user("Cancel my kettle, and refund 1,250.50.")
FIND, FOUND = markup("find_order", item="kettle"), ("find_order", {"item": "kettle"})
LOOKED_UP = [CANCEL, called(("a", *FOUND)), result("a", '{"order_id": "R-7"}')]
GUESS, RIGHT = markup("cancel_order", order_id="12345"), markup("cancel_order", order_id="R-7")


def play(replies, messages=(CANCEL,), stream=False, request=None, **options):
    """The answer, the reasons of the re-asks, and the last message that the model was sent."""
    events = []
    with ScriptedEndpoint(replies) as endpoint:
        client = wrapped(endpoint, on_metric=events.append, **{"nudges": ALL} | options)
        answer = create(client, ask(*messages, tools=TOOLS, **request or {}), stream)
    reasons = [event.reason for event in events if isinstance(event, Reask)]
    assert len(endpoint.requests) == len(reasons) + 1
    return answer, reasons, endpoint.requests[-1]["messages"][-1]["content"]


@either_way
@pytest.mark.parametrize("model", ["SmolLM2-1.7B", "SmolLM3-3B"])
@pytest.mark.parametrize(
    "messages",
    [
        [user("Tell me about my kettle. Do not cancel or delete anything."), *LOOKED_UP[1:]],
        [*LOOKED_UP[:2], result("a", "Error: the user denied this action")],
        [*LOOKED_UP[:2], result("a", "Error: never use cancel_order")],
        [CANCEL],
    ],
)
def test_an_answer_is_never_argued_with(messages, model, stream):
    text, request = "I can't. Let me see what cancel_order does.", {"model": model}
    assert play([text], messages, stream, request, nudges="auto")[:2] == (Answer(text), [])


@either_way
@pytest.mark.parametrize(
    "guess",
    [GUESS, markup("find_order", item="<item>"), markup("find_order", item={"ids": ["X-9"]})],
)
def test_a_guessed_value_is_asked_for_again_with_no_tool_suggested(guess, stream):
    answer, reasons, told = play([guess, FIND], stream=stream)
    assert (answer, reasons) == (calling(FOUND), ["guessed"])
    assert not any(one["function"]["name"] in told for one in TOOLS)


@either_way
@pytest.mark.parametrize("retry", [FIND + GUESS, "<tool_call>{]", ""])
def test_a_model_that_insists_gets_all_its_calls(retry, stream):
    answer, _, _ = play([FIND + GUESS, retry], stream=stream)
    assert answer == calling(FOUND, ("cancel_order", {"order_id": "12345"}))


@either_way
def test_new_text_after_a_call_to_another_tool_gets_a_second_look(stream):
    refund, other = markup("refund", amount=1250.5), markup("find_order", item="Europe/Lisbon")
    answer, reasons, told = play([refund + other] * 2, stream=stream)
    assert (len(answer.calls), reasons, "first 1 of" in told) == (2, ["guessed"], True)
    assert play([FIND + other], stream=stream)[1] == []


@either_way
def test_the_model_may_ask_the_user_in_place_of_a_guess(stream):
    assert play([GUESS, "Which order?"], stream=stream)[0] == Answer("Which order?")


@either_way
def test_a_repeat_gets_a_second_look_and_polling_goes_on(stream):
    answer, reasons, _ = play([FIND, RIGHT], LOOKED_UP, stream)
    assert (answer.calls, reasons) == ([("cancel_order", {"order_id": "R-7"})], ["repeated"])
    assert play([FIND, FIND], LOOKED_UP, stream)[0] == calling(FOUND)


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        ([CANCEL], markup("refund", amount=1250.5, speed="next_day")),
        ([CANCEL], markup("find_order", item="2031-04-05")),
        ([CANCEL], FIND + markup("refund", amount=1250.5, speed="next_day")),
        ([user("Find the order of 3 pm.")], markup("find_order", item="15:00")),
        ([user("Find my desk lamp.")], markup("find_order", item="desk_lamp")),
        (LOOKED_UP, RIGHT),
        ([*LOOKED_UP, {"role": "assistant", "content": "R-7."}, user("Look again.")], FIND),
    ],
)
def test_a_sound_reply_costs_one_request(messages, text):
    assert play([text], messages)[1] == []


def test_nudges_come_from_the_profile_unless_they_are_given():
    replies, small = [GUESS, FIND], {"model": "SmolLM2-1.7B"}
    assert play(replies, nudges="auto")[1] == []
    assert play(replies, nudges="auto", request=small)[1] == ["guessed"]
    assert play(replies, nudges=["repeated"], request=small)[1] == []
    assert play(replies, nudges="auto", max_reasks=0, request=small)[1] == []
    with pytest.raises(InvalidRequestError, match="max_reasks"):
        Adapter(nudges=ALL, max_reasks=0)


def test_a_reply_that_cannot_be_asked_for_again_keeps_all_its_calls():
    assert len(whole(FIND + GUESS, ask(CANCEL, tools=TOOLS), nudges=ALL).calls) == 2


@pytest.mark.parametrize("protocol", ["hermes", "xml"])
def test_the_worked_example_is_written_in_the_protocol_before_the_conversation(protocol):
    system = {"role": "system", "content": "Be kind."}
    plain = sent(ask(system, *LOOKED_UP), protocol=protocol)
    first, *rest = sent(ask(system, *LOOKED_UP), protocol=protocol, worked_example=True)
    assert [first, *rest[-3:]] == plain
    assert [message["role"] for message in rest[:-3]] == ["user", "assistant"] * (
        len(rest) // 2 - 1
    )
    assert ("<invoke" in str(rest[:-3])) == (protocol == "xml")


def test_the_worked_example_never_contradicts_the_request():
    def most_calls(**fields):
        _, *messages = sent(ask(**fields), worked_example=True)
        return max((message["content"].count("<tool_call>") for message in messages), default=0)

    assert most_calls() == 2
    assert most_calls(parallel_tool_calls=False) == 1
    assert most_calls(tool_choice="none") == 0
    assert most_calls(response_format={"type": "json_object"}) == 0


def test_without_a_system_message_the_tools_come_after_the_example():
    request = ask({"role": "system", "content": "Be kind."}, *LOOKED_UP)
    plain = sent(request, system_role=False)
    first, *rest = sent(request, system_role=False, worked_example=True)
    assert rest[-3:] == plain
    assert "water_plant" in first["content"]
    assert "get_weather" not in first["content"]
