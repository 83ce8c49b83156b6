"""What the Responses and Messages APIs promise by default, though chat completions does not."""

import anthropic
import openai
import pytest
from chatting import LISBON, OSLO, chunk, completion, markup
from messaging import SCHEMA, asking, assistant, text, user
from test_messages_sdk import anthropic_client
from wrapping import either_way, wrapped

import tooladapter
from tooladapter import messages, responses
from tooladapter.testing import ScriptedEndpoint

TOOL = {"type": "function", "name": "get_weather", "parameters": SCHEMA}
WRONG = markup("get_weather", city=[])


def respond(script, *tools, **options):
    with (
        ScriptedEndpoint(script, refuse_tools=False) as endpoint,
        wrapped(endpoint, **options) as client,
    ):
        response = client.responses.create(model="m", input="Hi", tools=list(tools))
    return [item.arguments for item in response.output], endpoint.requests


def test_a_responses_function_is_strict_unless_it_says_otherwise():
    assert "Lisbon" in respond([WRONG, LISBON], TOOL)[0][0]
    assert "[]" in respond([WRONG], TOOL | {"strict": False})[0][0]
    with pytest.raises(openai.UnprocessableEntityError):
        respond([WRONG], TOOL, max_reasks=0)


@pytest.mark.parametrize(
    ("city", "is_strict"),
    [
        ({"pattern": r"(.)\1"}, False),
        ({"$ref": "https://example.com/city"}, False),
        ({"$ref": "#/$defs/missing"}, False),
        ({"pattern": "^O"}, True),
        ({"$ref": "#/$defs/oslo"}, True),
    ],
)
def test_only_a_schema_that_can_be_checked_is_made_strict(city, is_strict):
    schema = {"properties": {"city": city}, "$defs": {"oslo": {"const": "Oslo"}}}
    [arguments], _ = respond([LISBON, OSLO], TOOL | {"parameters": schema})
    assert ("Oslo" if is_strict else "Lisbon") in arguments


def test_the_endpoint_is_asked_only_for_the_callers_own_strictness():
    tools = TOOL, TOOL | {"name": "other", "strict": True}
    _, [request] = respond([LISBON], *tools, mode="native")
    assert [tool["function"].get("strict") for tool in request["tools"]] == [None, True]


def test_a_tool_that_is_too_deep_is_named_as_the_caller_has_it():
    schema = {}
    for _ in range(70):
        schema = {"type": "object", "properties": {"a": schema}}
    namespace = {"type": "namespace", "name": "n", "tools": [TOOL, TOOL | {"name": "f"}]}
    namespace["tools"][1]["parameters"] = schema
    with pytest.raises(openai.BadRequestError) as raised:
        respond([], {"type": "web_search"}, namespace)
    assert raised.value.param.startswith("tools[1].tools[1].parameters.properties")


def test_a_prefill_is_continued_but_a_correction_is_not():
    request = asking(user(text("Weather?")), assistant(text("I will")))
    with ScriptedEndpoint([markup("unknown"), LISBON]) as endpoint:
        plain = anthropic_client(endpoint.base_url, anthropic.Anthropic)
        with tooladapter.wrap(plain) as client:
            client.messages.create(**request)
    first, second = endpoint.requests
    assert first["messages"][-1] == {"role": "assistant", "content": "I will"}
    assert (first["continue_final_message"], first["add_generation_prompt"]) == (True, False)
    assert not second.keys() & {"continue_final_message", "add_generation_prompt"}


@either_way
def test_a_native_call_that_ends_at_the_token_limit_is_not_delivered(stream):
    calls = [
        {"index": at, "id": id, "function": {"name": "f", "arguments": '{"body": "The fi"}'}}
        for at, id in enumerate(["whole", "cut"])
    ]
    if stream:
        chunks = [*(chunk(tool_calls=[call]) for call in calls), chunk(reason="length")]
        adapters = responses.ResponsesStreamAdapter(), messages.MessagesStreamAdapter()
        answers = [[*map(adapter.feed, chunks), adapter.finish()] for adapter in adapters]
    else:
        reply = completion(None, reason="length", tool_calls=calls)
        answers = [api.from_chat_completion(reply) for api in (responses, messages)]
    for answer in map(str, answers):
        assert "whole" in answer and "cut" not in answer
