"""Custom (free-text) tools and the legacy `functions` fields, in both directions."""

import json

import pytest
from chatting import (
    LISBON,
    OSLO,
    TOOLS,
    ask,
    called,
    calling,
    chunks,
    completion,
    every_way,
    markup,
    result,
    sent,
    user,
)

from tooladapter import Adapter, ToolChoiceError

GRAMMAR = {"type": "grammar", "grammar": {"syntax": "lark", "definition": 'start: "SELECT"'}}
SQL = {"type": "custom", "custom": {"name": "sql", "description": "Runs SQL", "format": GRAMMAR}}
QUERY = 'SELECT "é"\n\tFROM t\\'
LEGACY = {"messages": [user()], "functions": [tool["function"] for tool in TOOLS]}


def test_a_custom_tool_is_taught_as_a_function_with_its_grammar():
    prompt = sent(ask(tools=[SQL]), tool_style="lines")[0]["content"]
    assert all(part in prompt for part in ("sql", "Runs SQL", "input", "lark", 'start: "SELECT"'))


def test_a_call_to_a_custom_tool_comes_back_as_a_custom_call():
    request = ask(tools=[SQL], tool_choice={"type": "custom", "custom": {"name": "sql"}})
    assert every_way(markup("sql", input=QUERY), request) == calling(("sql", QUERY))


@pytest.mark.parametrize(
    "arguments", [{"query": "DROP"}, {"input": "DROP", "db": "a"}, {"input": 1}]
)
def test_a_custom_call_without_its_one_input_is_rejected(arguments):
    text = markup("sql", **arguments)
    assert every_way(text, ask(tools=[SQL]))[:2] == (text, [])


def test_a_past_custom_call_is_shown_as_it_was_taught():
    entry = {"id": "a", "type": "custom", "custom": {"name": "sql", "input": QUERY}}
    request = ask(
        user(), {"role": "assistant", "tool_calls": [entry]}, result("a", "1"), tools=[SQL]
    )
    assert every_way(sent(request)[2]["content"], request) == calling(("sql", QUERY))


def test_a_legacy_request_is_shown_as_a_modern_one():
    call = called(("a", "get_time", {}))
    history = [
        {"role": "assistant", "function_call": call["tool_calls"][0]["function"]},
        {"role": "function", "name": "get_time", "content": "Noon"},
    ]
    legacy = LEGACY | {"messages": [user(), *history], "function_call": {"name": "get_time"}}
    choice = {"type": "function", "function": {"name": "get_time"}}
    modern = ask(user(), call, result("a", "Noon"), tool_choice=choice, parallel_tool_calls=False)
    assert Adapter().transform_request(legacy) == {"messages": sent(modern)}


def test_a_legacy_reply_has_one_function_call():
    (choice,) = Adapter().transform_response(completion(LISBON + OSLO), LEGACY)["choices"]
    call = {"name": "get_weather", "arguments": json.dumps({"city": "Lisbon"})}
    assert choice["message"] == {"role": "assistant", "content": None, "function_call": call}
    assert choice["finish_reason"] == "function_call"

    _, *entries = (
        c["choices"][0] for c in Adapter().transform_stream(chunks(LISBON + OSLO), LEGACY)
    )
    seen = [(entry["delta"], entry["finish_reason"]) for entry in entries]
    assert seen == [({"function_call": call}, None), ({}, "function_call")]


def test_a_legacy_choice_is_checked():
    with pytest.raises(ToolChoiceError):
        every_way(LISBON, LEGACY | {"function_call": {"name": "get_time"}})
