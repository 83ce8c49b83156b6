"""The pydantic models go wherever a dict does, and the SDK's objects come back as themselves."""

import json

import pytest
from chatting import (
    IN_LISBON,
    LISBON,
    TOOLS,
    answer_of,
    ask,
    called,
    calling,
    chunks,
    completion,
    result,
    sent,
    user,
)
from openai.types.chat import ChatCompletion, ChatCompletionChunk, ChatCompletionMessage
from pydantic import ValidationError

from tooladapter import Adapter, InvalidRequestError, parse
from tooladapter.types import AssistantMessage, ChatRequest, Message, Tool, ToolChoice

NAMED = {"type": "function", "function": {"name": "get_weather"}}
ALLOWED = {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [NAMED]}}
TALK = [user() | {"x": 1}, called(("a", "get_time", {})), result("a", "Noon")]


@pytest.mark.parametrize("choice", ["auto", "required", NAMED, ALLOWED])
def test_models_go_wherever_dicts_do(choice):
    adapter, request = Adapter(), ask(*TALK, tool_choice=choice, top_k=3)
    parts = {
        "messages": [Message(**message) for message in TALK],
        "tools": [Tool(**tool) for tool in TOOLS],
        "tool_choice": ToolChoice(choice),
    }
    for typed in (ChatRequest(**request), request | parts, ChatRequest(**request | parts)):
        assert adapter.transform_request(typed) == adapter.transform_request(request)
        assert answer_of(adapter.transform_response(completion(LISBON), typed)) == calling(
            IN_LISBON
        )
    assert adapter.build_prompt(**parts) == adapter.build_prompt(TALK, TOOLS, choice)


def test_a_request_without_tools_comes_out_as_plain_json():
    upstream = Adapter().transform_request({"messages": [Message(**user())]})
    assert json.loads(json.dumps(upstream)) == {"messages": [user()]}


def test_a_parsed_turn_goes_back_into_the_history():
    message = parse(f"<think>Hm</think>{LISBON}", TOOLS).to_openai_message()
    expected = sent(ask(user(), message))
    assert expected[2]["reasoning_content"] == "Hm"
    for kind in (AssistantMessage, ChatCompletionMessage):
        assert sent(ask(user(), kind(**message))) == expected


def test_defaults_that_the_wire_needs_are_written():
    assert sent(ask(user(), AssistantMessage(content="Hi")))[2]["role"] == "assistant"
    assert Tool(function={"name": "f"}).model_dump(exclude_unset=True)["type"] == "function"


@pytest.mark.parametrize(
    ("fields", "where"),
    [
        ({"messages": [{"role": "robot"}]}, "messages.0.role"),
        ({"messages": [{"role": "tool", "content": "a"}]}, "tool_call_id"),
        ({"messages": [called(("a", "f", {})) | {"role": "user"}]}, "only an assistant"),
        ({"tools": [{"type": "function"}]}, "needs a 'function' field"),
        ({"tools": [{"function": {"name": ""}}]}, "tools.0.function.name"),
        ({"tool_choice": "any"}, "tool_choice"),
    ],
)
def test_a_model_explains_a_bad_request(fields, where):
    with pytest.raises(ValidationError, match=where):
        ChatRequest(**ask() | fields)


def test_a_model_class_is_not_a_response_format():
    with pytest.raises(InvalidRequestError, match="response_format"):
        sent(ask(response_format=Message))


def test_sdk_objects_come_back_typed_with_their_unknown_fields():
    given = ChatCompletion(**completion(LISBON, x=1), timings={"ms": 2})
    response = Adapter().transform_response(given, ask())
    message = response.choices[0].message
    assert type(response) is ChatCompletion
    assert message.tool_calls[0].function.name == "get_weather"
    assert (message.x, response.timings, response.usage) == (1, {"ms": 2}, given.usage)
    assert given.choices[0].message.content == LISBON


def test_sdk_objects_with_values_that_the_sdk_does_not_list():
    given = ChatCompletion.construct(**completion(LISBON), service_tier="on_demand")
    response = Adapter().transform_response(given, ask())
    assert response.choices[0].message.tool_calls[0].function.name == "get_weather"
    assert response.service_tier == "on_demand"


def test_what_does_not_change_is_the_same_object():
    response = ChatCompletion(**completion("Sunny."))
    assert Adapter().transform_response(response, ask()) is response
    for stream in (
        plain := chunks(["It", " is", " sunny."]),
        [ChatCompletionChunk(**c) for c in plain],
    ):
        assert list(map(id, Adapter().transform_stream(stream, ask()))) == list(map(id, stream))
