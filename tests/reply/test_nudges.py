"""A nudge catches a well-formed reply that is probably a mistake. It never writes a call."""

from typing import NamedTuple

import openai
import pytest
from chatting import (
    Answer,
    Source,
    answer_of,
    ask,
    called,
    calling,
    chunks,
    completion,
    gathered,
    markup,
    result,
    user,
    whole,
)
from hypothesis import given
from hypothesis import strategies as st
from servers import Server, native_call, refusal
from wrapping import create, either_client, either_way, wrapped

from tooladapter import Adapter, InvalidRequestError
from tooladapter.metrics import NoticeEvent, Reask

ALL = ["guessed", "repeated", "premature"]


def tool(name, **properties):
    schema = {"type": "object", "properties": properties}
    return {"type": "function", "function": {"name": name, "parameters": schema}}


TOOLS = [
    tool("find_order", item={}),
    tool("cancel_order", order_id={}),
    tool("refund", amount={"type": "number"}, speed={"enum": ["next_day"]}, note={}),
]
CANCEL = user("Cancel my kettle, and refund 1,250.50.")
FIND, FOUND = markup("find_order", item="kettle"), ("find_order", {"item": "kettle"})
LOOKED_UP = [CANCEL, called(("a", *FOUND)), result("a", '{"order_id": "R-7", "code": 12345}')]
GUESS, RIGHT = markup("cancel_order", order_id="X-99"), markup("cancel_order", order_id="R-7")
GUESSED = ("cancel_order", {"order_id": "X-99"})


def is_question(request):
    return "HTTP method" in request["messages"][0]["content"]


def model(replies, answer=None):
    """A server whose model gives `replies` in turn, and knows that only `find_order` reads."""
    replies = iter(replies)

    def reply(request):
        if not is_question(request):
            return next(replies)
        return answer or ("GET" if "find_order" in str(request) else "POST")

    return Server([reply])


class Played(NamedTuple):
    answer: Answer
    reasons: list
    """Those of the re-asks."""
    notices: list
    asked: list
    questions: list


def play(replies, messages=(CANCEL,), stream=False, request=None, kind=openai.OpenAI, **options):
    events, server = [], replies if isinstance(replies, Server) else model(replies)
    with server.running() as endpoint:
        client = wrapped(endpoint, kind, on_metric=events.append, **{"nudges": ALL} | options)
        answer = create(client, ask(*messages, **{"tools": TOOLS} | (request or {})), stream)
    reasons = [event.reason for event in events if isinstance(event, Reask)]
    notices = [event for event in events if isinstance(event, NoticeEvent)]
    asked = [request for request in server.asked if not is_question(request)]
    assert len(asked) == len(reasons) + 1
    return Played(answer, reasons, notices, asked, [*filter(is_question, server.asked)])


@either_way
@pytest.mark.parametrize("name", ["SmolLM2-1.7B", "SmolLM3-3B"])
@pytest.mark.parametrize(
    "messages",
    [
        [user("Tell me about my kettle. Do not cancel or delete anything."), *LOOKED_UP[1:]],
        [*LOOKED_UP[:2], result("a", "Error: the user denied this action")],
        [*LOOKED_UP[:2], result("a", "Error: never use cancel_order")],
        [CANCEL],
    ],
)
def test_an_answer_is_never_argued_with(messages, name, stream):
    text, request = "I can't. Let me see what cancel_order does.", {"model": name}
    assert play([text], messages, stream, request, nudges="auto")[:2] == (Answer(text), [])


def test_nudges_come_from_the_profile_unless_they_are_given():
    replies, small = [GUESS, FIND], {"model": "SmolLM2-1.7B"}
    assert play(replies, nudges="auto").reasons == []
    assert play(replies, nudges="auto", request=small).reasons == ["guessed"]
    assert play(replies, nudges=["repeated"], request=small).reasons == []
    assert play(replies, nudges="auto", max_reasks=0, request=small).reasons == []
    with pytest.raises(InvalidRequestError, match="max_reasks"):
        Adapter(nudges=ALL, max_reasks=0)


def test_a_reply_that_cannot_be_asked_for_again_keeps_all_its_calls():
    assert len(whole(FIND + GUESS, ask(CANCEL, tools=TOOLS), nudges=ALL).calls) == 2


class TestGuesses:
    SAID = ({"role": "assistant", "content": "It must be Q-5."}, user("Go on."))
    ECHOED = (called(("b", "find_order", {"item": ["Q-5", 765]})), result("b", "No Q-5, 765."))

    @either_way
    @pytest.mark.parametrize(
        ("guess", "more"),
        [
            (GUESS, ()),
            (markup("find_order", item="<item>"), ()),
            (markup("find_order", item="$var1.code"), ()),
            (markup("find_order", item={"ids": ["X-9"]}), ()),
            (markup("cancel_order", order_id="234"), ()),
            (markup("cancel_order", order_id="R-12345"), ()),
            (markup("cancel_order", order_id="Q-5"), SAID),
            (markup("cancel_order", order_id="Q-5"), ECHOED),
            (markup("cancel_order", order_id="JohnDoe"), ()),
            (markup("refund", amount=234), ()),
            (markup("refund", note="14:30"), ()),
            (markup("refund", amount=765), ECHOED),
            (markup("refund", note=[{"lines": 987654}]), ()),
        ],
    )
    def test_a_value_from_nowhere_is_asked_for_again(self, guess, more, stream):
        played = play([guess, RIGHT], [*LOOKED_UP, *more], stream)
        assert (played.answer.calls[0][1], played.reasons) == ({"order_id": "R-7"}, ["guessed"])
        told = played.asked[-1]["messages"][-1]["content"]
        assert not any(one["function"]["name"] in told for one in TOOLS)

    @pytest.mark.parametrize(
        ("messages", "text"),
        [
            ([CANCEL], markup("refund", amount=1250.5, speed="next_day")),
            ([user("Erstatte 1.250,50 Euro.")], markup("refund", amount=1250.5)),
            ([user("Refund half of the 90 dollars.")], markup("refund", amount=45)),
            ([user("Refund 17.50 and 29.")], markup("refund", amount=46.5)),
            ([user("Refund 83 less 15%.")], markup("refund", amount=70.55)),
            ([CANCEL], markup("refund", note="Sorry about kettle no. 55, and thank you!")),
            ([CANCEL], markup("refund", note="2031-04-05T10:00:00Z")),
            ([CANCEL], markup("refund", note="receipts/kettle_2.txt")),
            ([CANCEL], markup("refund", note="已退款3元")),
            ([CANCEL], markup("refund", note="goodwill")),
            ([user("Refund it in euros.")], markup("refund", note="EUR")),
            ([CANCEL], FIND + markup("refund", amount=1250.5, speed="next_day")),
            ([user("Find the order of 3 pm.")], markup("find_order", item="15:00")),
            ([user("Refund it at 3 pm.")], markup("refund", note="15:00")),
            ([user("Refund it at 9.30.")], markup("refund", note="09:30")),
            ([user("Refund it at 930am.")], markup("refund", note="09:30")),
            ([user("Refund it within 2-4pm.")], markup("refund", note="16:00")),
            (
                [CANCEL, called(("a", "find_order", {"at": "12:00"})), result("a", "At 14:30.")],
                markup("refund", note="14:30"),
            ),
            ([user("Refund it at noon.")], markup("refund", note="12:00")),
            ([user("Refund it an hour after 09:30.")], markup("refund", note="10:30")),
            ([user("Find my desk lamp.")], markup("find_order", item="desk_lamp")),
            ([user("请取消订单R-7吧")], RIGHT),
            ([user("Find <div> in $HOME.")], markup("find_order", item=["<div>", "$HOME"])),
            ([CANCEL, called(("a", "find_order", {"page": 7})), result("a", "R-7")], RIGHT),
            ([*LOOKED_UP[:2], result("a", '"Orders:\\nR-7"')], RIGHT),
            ([*LOOKED_UP[:2], result("a", '"Jos\\u00e9"')], markup("refund", note="José")),
            ([CANCEL], FIND + markup("refund", note="3pm")),
            (LOOKED_UP, RIGHT),
            ([*LOOKED_UP, {"role": "assistant", "content": "R-7."}, user("Look again.")], FIND),
        ],
    )
    def test_a_sound_reply_costs_one_request(self, messages, text):
        played = play([text], messages)
        assert (played.reasons, played.notices, played.questions) == ([], [], [])
        assert len(played.answer.calls) == text.count("<tool_call>")

    @either_way
    def test_a_new_phrase_after_a_call_to_another_tool_gets_a_second_look(self, stream):
        refund, other = markup("refund", amount=1250.5), markup("find_order", item="new lamp")
        played = play([refund + other] * 2, stream=stream)
        assert (len(played.answer.calls), played.reasons, played.questions) == (2, ["guessed"], [])
        assert play([FIND + other], stream=stream).reasons == []

    def test_a_word_that_the_model_has_stood_by_is_not_doubted_again(self):
        history = [CANCEL, called(("a", "refund", {"note": "Goodwill"})), result("a", "Done.")]
        assert play([markup("refund", note="Goodwill", amount=1)], history).reasons == []

    @either_way
    @pytest.mark.parametrize("retry", [GUESS, ""])
    @pytest.mark.parametrize("rule", ["auto", "required"])
    def test_a_call_that_the_model_stands_by_is_delivered_with_a_notice(self, rule, retry, stream):
        played = play([GUESS, retry], stream=stream, request={"tool_choice": rule})
        assert played.answer == calling(GUESSED)
        [notice] = [notice for notice in played.notices if notice.kind == "suspect"]
        assert ("X-99" in notice.raw, "X-99" in notice.message) == (True, False)

    @either_way
    @pytest.mark.parametrize(
        "retry",
        [
            *("Which order?", f"Before cancel_order: {markup('look_up')}"),
            {"content": "Let me see. I", "reason": "length"},
            {"content": "<think>That was a guess, so", "reason": "length"},
        ],
    )
    def test_a_call_that_the_model_withdraws_is_not_delivered(self, retry, stream):
        answer = play([GUESS, retry], stream=stream).answer
        assert (answer.calls, bool(answer.content or answer.reasoning)) == ([], True)

    @either_way
    @pytest.mark.parametrize(
        "rule", ["required", {"type": "function", "function": {"name": "cancel_order"}}]
    )
    def test_a_withdrawn_call_does_not_stand_in_for_a_required_one(self, rule, stream):
        request = {"tool_choice": rule}
        with pytest.raises(openai.APIError, match="requires a call"):
            play([GUESS, "Which order?"], stream=stream, request=request)
        cut_off = {"content": "That was a guess, so", "reason": "length"}
        assert play([GUESS, cut_off], stream=stream, request=request).answer.calls == []

    @either_way
    def test_a_required_call_is_asked_for_again_after_one_is_withdrawn(self, stream):
        replies, request = [GUESS, "Which order?", FIND], {"tool_choice": "required"}
        played = play(replies, stream=stream, request=request, max_reasks=2)
        assert played[:2] == (calling(FOUND), ["guessed", "required_call"])

    @either_way
    def test_what_the_model_says_of_the_doubt_beside_a_call_is_dropped_with_a_notice(self, stream):
        excuse = "Sorry, that was a guess. " * 20
        played = play([GUESS, excuse + FIND], stream=stream)
        assert played.answer == calling(FOUND)
        assert [(one.kind, one.raw.strip()) for one in played.notices] == [
            ("discarded", excuse.strip()),
            ("discarded", GUESS),
        ]

    @either_way
    def test_a_good_call_that_goes_with_a_doubted_one_is_in_a_notice(self, stream):
        played = play([GUESS + FIND, "Which order?"], stream=stream)
        assert [(one.kind, one.raw) for one in played.notices] == [("discarded", GUESS + FIND)]

    def test_a_stream_that_breaks_off_does_not_release_a_doubted_call(self):
        upstream = [*chunks([GUESS, "\n"])[:-1], {"error": {"message": "Out of memory"}}]
        complete = Adapter(nudges=ALL, starts_in_reasoning=False).wrap_callable(lambda _: upstream)
        *before, last = complete(ask(CANCEL, tools=TOOLS, stream=True))
        assert "error" in last and "tool_calls" not in str(before)

    @either_way
    def test_the_preface_to_a_doubted_call_does_not_join_a_json_answer(self, stream):
        request = {"response_format": {"type": "json_object"}}
        played = play([f"One moment. {GUESS}", "{}"], stream=stream, request=request)
        assert played.answer == Answer("{}")

    @pytest.mark.parametrize(("value", "may_ask"), [("Ann", True), ("X-9", False), (977, True)])
    def test_it_may_ask_the_user_for_any_value_but_an_id(self, value, may_ask):
        played = play([markup("refund", note=value), FIND])
        assert ("ask me" in played.asked[-1]["messages"][-1]["content"]) == may_ask

    def test_each_doubted_call_is_told_and_noticed_but_no_key_of_the_models_is_logged(self):
        text = GUESS + markup("cancel_order", order_id={"ann@example.org": "Y-2"})
        played = play([text, text])
        assert played.asked[-1]["messages"][-1]["content"].count("is a guess") == 2
        messages = [notice.message for notice in played.notices if notice.kind == "suspect"]
        assert (len(messages), "ann@" in str(messages)) == (2, False)

    def test_the_doubt_is_the_calls_result(self):
        first, second = play([GUESS + FIND, FIND], protocol="xml").asked
        *same, call, results = second["messages"]
        assert (same, "<invoke" in call["content"]) == (first["messages"], True)
        doubted, other, _ = results["content"].split("</tool_response>")
        assert ('"X-99" is a guess' in doubted, "Not run" in other) == (True, True)

    @either_way
    def test_native_tools_get_it_as_a_tools_message(self, stream):
        replies = [{"tool_calls": [native_call(*call)]} for call in (GUESSED, FOUND)]
        played = play(replies, stream=stream, mode="native")
        _, call, told = played.asked[-1]["messages"]
        assert (call["tool_calls"], told["tool_call_id"]) == (replies[0]["tool_calls"], "c1")
        assert played.answer == calling(FOUND)


@either_way
def test_a_repeat_gets_a_second_look_and_polling_goes_on(stream):
    answer, reasons, *_ = play([FIND, RIGHT], LOOKED_UP, stream)
    assert (answer.calls, reasons) == ([("cancel_order", {"order_id": "R-7"})], ["repeated"])
    assert play([FIND, FIND], LOOKED_UP, stream).answer == calling(FOUND)


def test_a_repeat_of_a_custom_call_is_seen():
    shell = {"name": "sh", "input": "make pay"}
    past = {"role": "assistant", "tool_calls": [{"id": "a", "type": "custom", "custom": shell}]}
    request = {"tools": [{"type": "custom", "custom": {"name": "sh"}}]}
    replies = [markup("sh", input="make pay"), "Done."]
    assert play(replies, [CANCEL, past, result("a", "Paid.")], request=request)[1] == ["repeated"]


class TestToolsThatOnlyRead:
    SEARCH, SEARCHED = markup("find_order", item="Teapot"), ("find_order", {"item": "Teapot"})

    @either_client
    @either_way
    def test_the_model_is_asked_and_the_caller_sees_none_of_it(self, kind, stream):
        played = play([self.SEARCH], stream=stream, kind=kind, request={"seed": 3})
        assert (played.answer, played.reasons, played.notices) == (calling(self.SEARCHED), [], [])
        [question] = played.questions
        assert "seed" not in question
        assert "kettle" not in str(question)

    def test_the_answer_is_remembered_for_that_definition(self):
        server, changed = model([self.SEARCH] * 3), [tool("find_order", item={}, delete={})]
        with server.running() as endpoint, wrapped(endpoint, nudges=ALL) as client:
            for tools in (TOOLS, TOOLS, changed):
                client.chat.completions.create(**ask(CANCEL, tools=tools))
        assert [*map(is_question, server.asked)] == [False, True, False, False, True]

    @either_way
    @pytest.mark.parametrize("answer", ["DELETE", "<think>Is it GET or", None])
    def test_any_other_tool_counts_as_one_that_changes_things(self, answer, stream):
        server = model([self.SEARCH, FIND], answer)
        if answer is None:
            server.refuses = lambda request: is_question(request) and refusal(500, "Down.")
        assert play(server, stream=stream)[:2] == (calling(FOUND), ["guessed"])

    @pytest.mark.parametrize("is_inside", [False, True])
    @pytest.mark.parametrize("reads", [False, True])
    def test_mcps_hint_is_taken(self, reads, is_inside):
        hint, hinted = {"annotations": {"readOnlyHint": reads}}, tool("find_order", item={})
        (hinted["function"] if is_inside else hinted).update(hint)
        played = play([self.SEARCH, FIND], request={"tools": [hinted]})
        assert (played.reasons == [], played.questions) == (reads, [])

    def test_the_option_is_taken(self):
        played = play([markup("refund", amount=7)], read_only_tools=["refund"])
        assert (played.reasons, played.questions) == ([], [])
        with pytest.raises(InvalidRequestError, match="read_only_tools"):
            Adapter(read_only_tools=["refund"], nudges=[])

    def test_a_reader_does_not_hide_a_change_after_it(self):
        played = play([self.SEARCH + markup("refund", amount=7), FIND])
        assert (played.reasons, len(played.questions)) == (["guessed"], 1)

    def test_questions_are_few(self):
        names = [f"find_order{number}" for number in range(9)]
        text = "".join(markup(name, item="Teapot") for name in names)
        history = [CANCEL, called(("a", names[0], {"item": "Teapot"})), result("a", "None.")]
        request = {"tools": [tool(name, item={}) for name in names]}
        played = play([text, text], history, request=request, nudges=["guessed"])
        assert (len(played.answer.calls), len(played.questions)) == (9, 4)


class TestWhatFollowsCalls:
    PIECES = (FIND, GUESS, RIGHT, "\n", " ", ", ", "Done.", "<tool_call>{]")
    INVENTED = "\nYour order is R-1, and I have cancelled it."

    @either_way
    @pytest.mark.parametrize("rest", [INVENTED, INVENTED + RIGHT, GUESS, GUESS + FIND])
    def test_is_dropped_with_a_notice(self, rest, stream):
        played = play([f"Looking.{FIND}{rest}"], stream=stream)
        assert (played.answer, played.reasons) == (calling(FOUND, content="Looking."), [])
        assert "without the results" in played.notices[0].message

    @either_way
    def test_punctuation_between_calls_does_not_end_them(self, stream):
        assert play([f"{FIND}, {FIND};"], stream=stream).answer == calling(FOUND, FOUND)

    def test_is_not_waited_for(self):
        source = Source(chunks(FIND + self.INVENTED * 50))
        complete = Adapter(nudges=ALL, starts_in_reasoning=False).wrap_callable(lambda _: source)
        assert gathered(complete(ask(CANCEL, tools=TOOLS), stream=True)) == calling(FOUND)
        assert source.is_closed
        assert source.taken < len(FIND + self.INVENTED * 2)

    @either_way
    def test_a_model_that_has_seen_the_first_result_gets_all_its_calls(self, stream):
        answer = play([FIND + GUESS] * 2, LOOKED_UP, stream).answer
        assert answer == calling(FOUND, GUESSED)

    @given(st.lists(st.sampled_from(PIECES)))
    def test_a_stream_agrees_with_the_whole_reply(self, pieces):
        text, request = "".join(pieces), ask(*LOOKED_UP, user("Again."), tools=TOOLS)

        def reply(writes, **fields):
            replies = iter([text, RIGHT])
            adapter = Adapter(nudges=["premature"])
            return adapter.wrap_callable(lambda _: writes(next(replies)))(request, **fields)

        streamed, whole = gathered(reply(chunks, stream=True)), answer_of(reply(completion))
        assert streamed.calls == whole.calls
        assert streamed == whole or "<tool_call>{]" in text or not text.strip()
