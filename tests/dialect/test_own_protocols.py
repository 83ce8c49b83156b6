"""What a user's own `Dialect` or `Protocol` says of replies is followed."""

import pytest
from templating import QUESTION

from tooladapter import Adapter, Dialect, Protocol, Reasoning, StreamParser, parse

TOOLS = [{"name": "rm"}]
THINKING = Dialect(
    call="<|run|>{name}<|with|>{arguments}",
    reasoning="<|muse|>{text}<|/muse|>",
    starts_in_reasoning=True,
)
DRAFT = "I could run\n<|run|>rm<|with|>{}\nbut that is"


def test_a_dialect_says_where_a_reply_starts_unless_the_keyword_does():
    for turn in (parse(DRAFT, TOOLS, protocol=THINKING), Adapter(protocol=THINKING).parse(DRAFT)):
        assert (turn.reasoning, turn.tool_calls) == (DRAFT, [])
    assert StreamParser(TOOLS, protocol=THINKING).feed("Hm.") == [Reasoning("Hm.")]
    assert parse("Hi.", protocol=THINKING, starts_in_reasoning=False).content == "Hi."


@pytest.mark.parametrize(
    ("switch", "calls"), [({}, 0), ({"chat_template_kwargs": {"enable_thinking": False}}, 1)]
)
def test_a_requests_thinking_switch_outranks_the_dialect(switch, calls):
    reply = {"choices": [{"message": {"content": DRAFT}, "finish_reason": "stop"}]}
    request = {"messages": [QUESTION], "tools": TOOLS} | switch
    [choice] = Adapter(protocol=THINKING).transform_response(reply, request)["choices"]
    assert len(choice["message"].get("tool_calls") or ()) == calls


@pytest.mark.parametrize(
    "methods",
    [
        {"render_call": lambda _, call: {"rm": "<function=rm>"}[call.name]},
        {"render_call": lambda _, call: f"(I called {call.name}.)"},
        {"render_call": lambda _, call: f"({call.arguments[::-1]} {call.arguments.split()})"},
        {"render_result": lambda _, name, text: {"rm": "Removed: "}[name] + text},
    ],
)
def test_a_subclass_that_teaches_a_built_in_format_may_write_history_as_it_likes(methods):
    adapter = Adapter(protocol=type("Own", (Protocol,), methods)())
    turn = adapter.parse('<tool_call>{"name": "rm", "arguments": {}}</tool_call>', TOOLS)
    assert [call.name for call in turn.tool_calls] == ["rm"]
