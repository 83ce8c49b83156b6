"""A nudge asks again when a well-formed reply is probably a mistake. It never writes a call."""

import pytest
from chatting import Answer, Notices, ask, called, calling, markup, result, sent, user, whole
from wrapping import create, either_way, wrapped

from tooladapter import Adapter, InvalidRequestError
from tooladapter.metrics import Reask
from tooladapter.testing import Reply, ScriptedEndpoint

ALL = ["announced", "gave_up", "guessed", "repeated", "unchecked", "unfinished"]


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
FAILED = [CANCEL, called(("a", *FOUND)), result("a", '{"error": "Say kettles."}')]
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
@pytest.mark.parametrize(
    ("messages", "text", "reason"),
    [
        ([CANCEL], "Let me look for it.", "announced"),
        ([CANCEL], "You could use find_order for that.", "announced"),
        ([CANCEL], "I’m afraid I can’t see your orders.", "announced"),
        ([CANCEL], Reply("I will look for it, and then", finish_reason="length"), "announced"),
        ([user("Is R-7 a kettle?")], "Yes, it is.", "announced"),
        (FAILED, "There is no such order.", "gave_up"),
    ],
)
def test_words_in_place_of_a_call_are_asked_for_again(messages, text, reason, stream):
    retry = markup("find_order", item="kettles")
    answer, reasons, _ = play([text, retry], messages, stream)
    assert (answer.calls, answer.reason) == ([("find_order", {"item": "kettles"})], "tool_calls")
    assert reasons == [reason]


@either_way
@pytest.mark.parametrize("retry", ["No, really.", GUESS, "<tool_call>{]", Reply(status=500)])
def test_an_answer_stands_unless_the_retry_makes_a_sound_call(retry, stream):
    text = "I can't without the order's number."
    answer, reasons, _ = play([text, retry], stream=stream, max_reasks=3)
    assert (answer, reasons) == (Answer(text), ["announced"])


@either_way
@pytest.mark.parametrize(
    "guess", [GUESS, markup("find_order", item="<item>"), markup("refund", amount=100)]
)
def test_a_guessed_value_is_asked_for_again(guess, stream):
    answer, reasons, told = play([guess, FIND], stream=stream)
    assert (answer, reasons) == (calling(FOUND), ["guessed"])
    assert told.startswith("You guessed the ")


@either_way
def test_a_change_that_depends_on_the_present_state_waits_for_a_look(stream):
    messages = [user("If R-7 is a kettle, cancel it.")]
    assert play([RIGHT, FIND], messages, stream)[:2] == (calling(FOUND), ["unchecked"])
    assert play([FIND + RIGHT], messages, stream)[:2] == (calling(FOUND), [])
    assert play([RIGHT], [*messages, *LOOKED_UP[1:]], stream)[1] == []
    assert play([RIGHT], [user("Cancel R-7, if you would.")], stream)[1] == []


@either_way
def test_an_ordered_change_that_was_only_looked_into_is_asked_for(stream):
    answer, reasons, told = play(["I cancelled it.", RIGHT], LOOKED_UP, stream)
    assert (answer.calls, reasons) == ([("cancel_order", {"order_id": "R-7"})], ["unfinished"])
    assert told.endswith("one of: cancel_order.")


def test_a_tool_that_an_error_names_is_suggested():
    failed = [CANCEL, called(("a", "refund", {})), result("a", "Error: use find_order first.")]
    assert play(["Sorry.", FIND], failed)[2].endswith("only a call to find_order.")


def test_only_tools_that_may_be_called_are_suggested():
    assert play([GUESS, FIND])[2].endswith("one of: find_order.")
    assert play([GUESS, "Which?"], blocked_tools=["find_order"])[2].endswith("one of: refund.")
    only = {"tool_choice": {"type": "function", "function": {"name": "cancel_order"}}}
    assert play([GUESS], request=only)[1] == []


@either_way
@pytest.mark.parametrize("retry", [GUESS, "<tool_call>{]"])
def test_a_model_that_insists_gets_its_call(retry, stream):
    answer, _, _ = play([GUESS, retry], stream=stream)
    assert answer == calling(("cancel_order", {"order_id": "12345"}))


@either_way
def test_a_call_that_must_wait_for_an_earlier_one_is_dropped_with_a_notice(stream):
    notices = Notices()
    with ScriptedEndpoint([FIND + GUESS + markup("find_order", item="lamp")]) as endpoint:
        client = wrapped(endpoint, nudges=["guessed"], on_metric=notices)
        assert create(client, ask(CANCEL, tools=TOOLS), stream) == calling(FOUND)
    assert notices.kinds == ["discarded", "discarded"]


def test_new_text_is_doubtful_only_after_a_call_to_another_tool():
    refund, other = markup("refund", amount=1250.5), markup("find_order", item="what it was for")
    assert len(play([refund + other])[0].calls) == 1
    assert len(play([refund + FIND])[0].calls) == len(play([FIND + other])[0].calls) == 2


@either_way
def test_a_repeat_is_asked_for_again_and_polling_goes_on(stream):
    answer, reasons, _ = play([FIND, RIGHT], LOOKED_UP, stream)
    assert (answer.calls, reasons) == ([("cancel_order", {"order_id": "R-7"})], ["repeated"])
    assert play([FIND, FIND], LOOKED_UP, stream)[0] == calling(FOUND)
    waiting = [*LOOKED_UP[:-1], result("a", '{"state": "Running"}')]
    assert play([FIND], waiting, stream)[:2] == (calling(FOUND), [])


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        ([CANCEL], "Which kettle? Let me know, and refund follows."),
        ([CANCEL], markup("refund", amount=1250.5, speed="next_day")),
        ([user("Refund twelve dollars.")], markup("refund", amount=12)),
        ([CANCEL], markup("find_order", item="2031-04-05")),
        ([user("Change R-7.")], "Let me help. What should change?"),
        ([user("Find the order of 3 pm.")], markup("find_order", item="15:00")),
        ([user("Find my desk lamp.")], markup("find_order", item="desk_lamp")),
        (LOOKED_UP, RIGHT),
        (LOOKED_UP, markup("refund", amount=40)),
        ([user("Which is my kettle?"), *LOOKED_UP[1:]], "find_order shows R-7."),
        ([user("Cancel my kettle if it is red."), *LOOKED_UP[1:]], "It is not red."),
        (LOOKED_UP, "That is R-7. Shall I go ahead?"),
        ([*LOOKED_UP, {"role": "assistant", "content": "R-7."}, user("Look again.")], FIND),
        ([user(), LOOKED_UP[1], result("a", '{"error": null}')], "Nothing is wrong."),
        ([*FAILED, *FAILED[1:], *FAILED[1:]], "There is no such order."),
    ],
)
def test_a_sound_reply_costs_one_request(messages, text):
    assert play([text], messages)[1] == []


def test_nothing_is_nudged_where_no_call_may_be_made():
    assert play(["Let me see."], request={"tool_choice": "none"})[1] == []


def test_nudges_come_from_the_profile_unless_they_are_given():
    replies, small = ["Let me see.", FIND], {"model": "SmolLM2-1.7B"}
    assert play(replies, nudges="auto")[1] == []
    assert play(replies, nudges="auto", request=small)[1] == ["announced"]
    assert play(replies, nudges=["guessed"], request=small)[1] == []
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
