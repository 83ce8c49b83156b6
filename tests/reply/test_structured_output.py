"""A `response_format` in a request that has no tools, through each API."""

import json

import anthropic
import openai
import pydantic
import pytest
from chatting import (
    IN_LISBON,
    LISBON,
    Answer,
    Notices,
    ask,
    calling,
    chunks,
    completion,
    envelope,
    every_way,
    user,
)
from wrapping import create, either_way, wrapped

import tooladapter
from tooladapter import Adapter
from tooladapter.testing import ScriptedEndpoint


class Count(pydantic.BaseModel):
    n: int
    note: str


GOOD = json.dumps({"n": 3, "note": "<think>a</think> <tool_response> <|im_end|> ```"})
PLAIN = '{"n": 3, "note": ""}'
FORMAT = {"type": "json_schema", "json_schema": {"name": "c", "schema": Count.model_json_schema()}}
REQUEST = {"model": "m", "messages": [user()], "response_format": FORMAT}


def by_chat(endpoint, stream):
    api = wrapped(endpoint).chat.completions
    fields = {"model": "m", "messages": [user()], "response_format": Count}
    if not stream:
        return api.parse(**fields).choices[0].message.parsed
    with api.stream(**fields) as events:
        return events.get_final_completion().choices[0].message.parsed


def by_responses(endpoint, stream):
    api, fields = wrapped(endpoint).responses, {"model": "m", "input": "Hi", "text_format": Count}
    if not stream:
        return api.parse(**fields).output_parsed
    with api.stream(**fields) as events:
        return events.get_final_response().output_parsed


def messages_api(endpoint):
    base_url = endpoint.base_url.removesuffix("/v1")
    return tooladapter.wrap(anthropic.Anthropic(base_url=base_url, api_key="key")).messages


def by_messages(endpoint, stream):
    api = messages_api(endpoint)
    fields = {"model": "m", "max_tokens": 99, "messages": [user()], "output_format": Count}
    if not stream:
        return api.parse(**fields).parsed_output
    with api.stream(**fields) as events:
        return events.get_final_message().parsed_output


@either_way
@pytest.mark.parametrize("parsed", [by_chat, by_responses, by_messages])
@pytest.mark.parametrize(
    "replies",
    [
        [GOOD],
        [f"```json\n{PLAIN}\n```"],
        [f"<think>Not {{}}.</think>\n{PLAIN}"],
        [f"Here it is:\n{PLAIN}"],
        ['{"n": 4, "note": ""}\nNo, it is three.', PLAIN],
        ["Three.", PLAIN],
        ['{"count": 3}', PLAIN],
    ],
)
def test_the_answer_is_extracted_or_asked_for_again_with_its_schema(replies, parsed, stream):
    with ScriptedEndpoint(replies) as endpoint:
        assert parsed(endpoint, stream) == Count.model_validate_json(
            GOOD if GOOD in replies else PLAIN
        )
    first, *again = endpoint.requests
    assert (first["response_format"]["type"], len(first["messages"])) == ("json_schema", 1)
    assert ['"note"' in one["messages"][-1]["content"] for one in again] == [True] * len(
        replies[1:]
    )


def test_a_good_reply_and_its_request_are_untouched():
    adapter, reply = Adapter(), completion(GOOD)
    assert adapter.transform_request(REQUEST) == REQUEST
    assert adapter.transform_response(reply, REQUEST) is reply
    assert list(adapter.transform_stream(chunks([PLAIN]), REQUEST))[1] == chunks([PLAIN])[1]
    assert every_way(GOOD, REQUEST) == Answer(GOOD)


@either_way
def test_only_a_strict_format_makes_an_error_of_an_answer_that_stays_wrong(stream):
    strict = FORMAT | {"json_schema": FORMAT["json_schema"] | {"strict": True}}
    with ScriptedEndpoint(lambda _: "Three.") as endpoint:
        assert create(wrapped(endpoint), REQUEST, stream) == Answer("Three.")
        with pytest.raises(openai.APIError, match="JSON Schema"):
            create(wrapped(endpoint), REQUEST | {"response_format": strict}, stream)


def test_a_thought_is_split_off_without_tools_on_the_other_apis_alone():
    text = "<think>Hm.</think>Write <tool_call>{}</tool_call>\n<tool_response>Hi"
    answer = text.partition("</think>")[2]
    with ScriptedEndpoint(lambda _: text) as endpoint:
        assert wrapped(endpoint).responses.create(model="m", input="Hi").output_text == answer
        message = messages_api(endpoint).create(model="m", max_tokens=9, messages=[user()])
        assert message.content[-1].text == answer
        assert create(wrapped(endpoint), ask(tools=[])) == Answer(text)


@either_way
@pytest.mark.parametrize("layout", ["I will check. {}", "Next:\n```json\n{}\n```\nOne moment."])
def test_a_call_amid_prose_is_asked_for_again_and_not_passed_off_as_the_answer(layout, stream):
    replies = [layout.format(envelope("get_weather", city="Lisbon")), LISBON]
    with ScriptedEndpoint(replies) as endpoint:
        answer = create(wrapped(endpoint), ask(response_format={"type": "json_object"}), stream)
    assert answer == calling(IN_LISBON)


def test_an_answer_that_is_delivered_although_it_is_wrong_has_a_notice():
    notices = Notices()
    assert every_way('{"n": "many"}', REQUEST, on_metric=notices) == Answer('{"n": "many"}')
    assert set(notices.kinds) == {"suspect"}
