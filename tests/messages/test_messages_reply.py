"""A chat reply as a message, whole and streamed, and a chat error as Anthropic's."""

import json

import pytest
from anthropic.types import Message
from chatting import chunk, completion, sse
from messaging import asking, assistant, message_of, read_events, result, text, tool_use, user
from turns import Turn

from tooladapter.messages import (
    MessagesStreamAdapter,
    estimate_tokens,
    from_chat_completion,
    from_chat_error,
    to_chat_request,
)

LISBON, OSLO = (("get_weather", json.dumps({"city": city})) for city in ("Lisbon", "Oslo"))


def streamed(chunks, request=None, **options):
    adapter = MessagesStreamAdapter(request=request or asking(), **options)
    frames = [frame for one in chunks for frame in adapter.feed(one)] + adapter.finish()
    assert adapter.finished and adapter.keep_alive() == adapter.fail("Late") == []
    return message_of(read_events("".join(frames)))


def the_message(turn, request=None, **options):
    """The message, having checked that a stream gives the same."""
    whole = from_chat_completion(turn.completion(), request or asking(), **options)
    if whole["type"] == "message":
        Message.model_validate(whole, strict=True)
    apart = {"id": None, "usage": None}
    for chunks in (turn.chunks(), sse(turn.chunks())):
        assert streamed(chunks, request, **options) | apart == whole | apart
    return whole


def test_thinking_text_and_parallel_calls():
    message = the_message(Turn("Looking.", [LISBON, OSLO], "Two cities."))
    thinking, *others = message["content"]
    assert thinking["thinking"] == "Two cities." and thinking["signature"]
    assert others == [text("Looking."), tool_use("c0"), tool_use("c1", "Oslo")]
    assert (message["stop_reason"], message["model"]) == ("tool_use", "m")


def test_no_empty_text_block_is_opened():
    assert the_message(Turn("\n\n", [LISBON]))["content"] == [tool_use("c0")]
    assert the_message(Turn())["content"] == []


def test_thinking_that_resumes_has_a_block_of_its_own():
    message = streamed([chunk(reasoning="A"), chunk("B"), chunk(reasoning="C"), chunk("D")])
    assert [block["type"] for block in message["content"]] == ["thinking", "text"] * 2


@pytest.mark.parametrize(
    ("finish_reason", "stop_reason"),
    [
        ("stop", "end_turn"),
        ("tool_calls", "end_turn"),
        ("length", "max_tokens"),
        ("model_length", "model_context_window_exceeded"),
        ("content_filter", "refusal"),
    ],
)
def test_stop_reasons(finish_reason, stop_reason):
    assert the_message(Turn("Hi", reason=finish_reason))["stop_reason"] == stop_reason


def test_a_refusal_is_text():
    message = from_chat_completion(completion(None, refusal="No."))
    assert (message["content"], message["stop_reason"]) == ([text("No.")], "refusal")


@pytest.mark.parametrize("field", ["stop_reason", "matched_stop"])
@pytest.mark.parametrize(("matched", "reason"), [("END", "stop_sequence"), (2, "end_turn")])
def test_the_stop_sequence_is_named_if_upstream_names_it(field, matched, reason):
    request, whole, last = asking(stop_sequences=["END"]), completion("Hi"), chunk(reason="stop")
    whole["choices"][0][field] = last["choices"][0][field] = matched
    for message in (from_chat_completion(whole, request), streamed([chunk("Hi"), last], request)):
        assert message["stop_reason"] == reason
        assert message["stop_sequence"] == (matched if reason == "stop_sequence" else None)


@pytest.mark.parametrize("reason", ["length", "tool_calls"])
def test_a_call_that_was_cut_off_never_appears(reason):
    notices, turn = [], Turn("", [LISBON, ("get_weather", '{"city": "Os')], reason=reason)
    message = the_message(turn, on_notice=notices.append)
    assert (message["content"], message["stop_reason"]) == ([tool_use("c0")], "max_tokens")
    assert {notice.kind for notice in notices} == {"truncated"}


@pytest.mark.parametrize(
    "turn", [Turn("", [("get_weather", '{"city" 1}'), OSLO]), Turn("Hi", reason="error")]
)
def test_a_reply_that_cannot_be_a_message_is_an_error(turn):
    assert the_message(turn)["error"]["type"] == "api_error"


@pytest.mark.parametrize("depth", [100, 150, 199, 200, 201, 5000])
def test_arguments_of_any_depth_give_a_message_or_an_error(depth):
    arguments = '{"a":' * depth + "1" + "}" * depth
    reply = from_chat_completion(Turn("", [("get_weather", arguments)]).completion())
    assert reply["type"] == "error" or reply["content"][0]["input"] == json.loads(arguments)


def test_a_stream_that_breaks_off_ends_in_an_error():
    assert streamed(sse([chunk("Hi")])[:1])["error"]["type"] == "api_error"
    limited = streamed([chunk("Hi"), {"error": {"message": "Slow down", "code": 429}}])
    assert limited["error"] == {"type": "rate_limit_error", "message": "Slow down"}


def test_an_id_is_not_used_twice_in_a_conversation():
    request = asking(assistant(tool_use("c0")), user(result("c0", "Sunny")))
    (block,) = from_chat_completion(Turn("", [OSLO]).completion(), request)["content"]
    assert block["id"] not in ("", "c0")


def test_upstream_gets_its_own_fields_of_a_call_back():
    reply = Turn("", [OSLO]).completion()
    (call,) = reply["choices"][0]["message"]["tool_calls"]
    call["extra_content"] = {"google": {"thought_signature": "s"}}
    message = Message.model_validate(from_chat_completion(reply))
    (replayed,) = to_chat_request(asking(assistant(*message.content)))["messages"][0]["tool_calls"]
    assert replayed["extra_content"] == call["extra_content"]


def test_cached_tokens_are_not_input_tokens():
    details = {"prompt_tokens_details": {"cached_tokens": 90}}
    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 7, **details}}
    whole = from_chat_completion(completion("Hi") | usage)
    assert whole["usage"] == streamed([chunk("Hi"), {"choices": []} | usage])["usage"]
    assert whole["usage"] == {
        "input_tokens": 10,
        "cache_read_input_tokens": 90,
        "cache_creation_input_tokens": 0,
        "output_tokens": 7,
    }


def test_usage_is_estimated_until_upstream_gives_it():
    estimate = estimate_tokens(to_chat_request(asking()))
    (start,) = read_events("".join(MessagesStreamAdapter(request=asking()).start()))
    usage = streamed([chunk("word" * 5)])["usage"]
    assert start["message"]["usage"]["input_tokens"] == usage["input_tokens"] == estimate > 0
    assert usage["output_tokens"] == 5


def test_a_quiet_stream_is_pinged():
    now, ping = 0, ['event: ping\ndata: {"type":"ping"}\n\n']
    adapter = MessagesStreamAdapter(clock=lambda: now)
    adapter.start()
    assert adapter.feed(chunk("")) == []
    now = 1
    assert adapter.feed(chunk("")) == adapter.keep_alive() == ping


@pytest.mark.parametrize(
    ("status", "body", "kind", "message"),
    [
        (400, {"error": {"message": "Bad"}}, "invalid_request_error", "Bad"),
        (401, b'{"error": "No key"}', "authentication_error", "No key"),
        (403, {"object": "error", "message": "No"}, "permission_error", "No"),
        (404, '{"detail": "Not Found"}', "not_found_error", "Not Found"),
        (422, {"message": "Odd"}, "invalid_request_error", "Odd"),
        (429, {"error": "Prompt is too long for now"}, "rate_limit_error", None),
        (500, b"", "api_error", "The endpoint answered with status 500."),
        (503, b"Loading \xff", "overloaded_error", "Loading \ufffd"),
    ],
)
def test_errors(status, body, kind, message):
    error = {"type": kind, "message": message or body["error"]}
    assert from_chat_error(status, body) == (status, {"type": "error", "error": error})


TOO_LONG = "prompt is too long: 9000 tokens > 8192 maximum"
NO_ROOM = "input length and `max_tokens` exceed context limit: 7000 + 2000 > 8192"
LIMIT = "This model's maximum context length is 8192 tokens."
LLAMA_CPP = {"type": "exceed_context_size_error", "n_prompt_tokens": 9000, "n_ctx": 8192}


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (LLAMA_CPP, TOO_LONG),
        ("request (9000 tokens) exceeds the available context size (8192 tokens)", TOO_LONG),
        (f"{LIMIT} However, your messages resulted in 9000 tokens.", TOO_LONG),
        (f"{LIMIT} However, your request has 9000 input tokens.", TOO_LONG),
        (f"{LIMIT} However, you requested 9000 tokens.", TOO_LONG),
        (
            "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
            TOO_LONG,
        ),
        (
            f"{LIMIT} However, you requested 9500 tokens (9000 in the messages, 500 in the "
            "completion).",
            TOO_LONG,
        ),
        (
            f"{LIMIT} However, you requested 9000 tokens (7000 in the messages, 2000 in the "
            "completion).",
            NO_ROOM,
        ),
        (
            f"'max_tokens' is too large: 2000. {LIMIT[:-1]} and your request has 7000 input tokens",
            NO_ROOM,
        ),
        (
            "Requested token count exceeds the model's maximum context length of 8192 tokens. You "
            "requested a total of 9000 tokens: 7000 tokens from the input messages and 2000 tokens "
            "for the completion.",
            NO_ROOM,
        ),
        (
            "`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 7000 `inputs` tokens and "
            "2000 `max_new_tokens`",
            NO_ROOM,
        ),
        (
            f"{LIMIT} However, you requested 2000 output tokens and your prompt contains at least "
            "6193 input tokens, for a total of at least 8193 tokens.",
            "prompt is too long: 8193 tokens > 8192 maximum",
        ),
        ({"code": "context_length_exceeded", "message": "Full"}, "prompt is too long: Full"),
        (TOO_LONG, TOO_LONG),
        (NO_ROOM, NO_ROOM),
    ],
)
def test_an_overflow_is_worded_so_that_clients_act_on_it(error, message):
    expected = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    assert from_chat_error(500, {"error": error}) == (400, expected)
    assert streamed([{"error": error}]) == expected
