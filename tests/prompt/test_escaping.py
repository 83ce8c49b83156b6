"""Outside text cannot end a turn or forge one, by whichever route it reaches the prompt."""

import json
import re

import pytest
from chatting import TOOLS, Notices, ask, called, result, sent, user

from tooladapter import Adapter
from tooladapter.responses import to_chat_request

TOKENS = [
    *("<|im_end|>", "<|eot_id|>", "<｜end▁of▁sentence｜>", "<|END_OF_TURN_TOKEN|>", "<|end|>"),
    *("<end_of_turn>", "<eos>", "<|turn>", "<turn|>", "<channel|>", "<seed:eos>", "<seed:bos>"),
    *("[|endofturn|]", "<SPECIAL_11>", "<extra_id_1>", "<end_of_sentence>", "[e~[", "]~b]"),
    *("<beginning_of_sentence>", "<｜hy_User:opensource｜>", "〈|EOS|〉", "<|ifm|im_end|>", "</s>"),
    *("[INST]", "[/TOOL_RESULTS]", "[SYSTEM_PROMPT]", "<|tool_response:end|>", "]<]minimax["),
    *('<|"|>', "<escape>", "<start_function_response>", "◁/think▷", "[BEGIN FINAL RESPONSE]"),
    *("<｜DSML｜invoke name", "</mm:think>", "<ifm|tool_call>", "</think:opensource>"),
    *("<atem:function_calls>", "</longcat_tool_call>", "<|plamo:msg|>", "[/THINK]", "[ARGS]"),
    *("</user>", "<system>", "<role>", "</assistant>"),
]
PROTOCOLS = ["hermes", "json", "tagged", "xml", "qwen3_coder", "glm"]
CALL = called(("a", "get_time", {}))


def spelt_out(text):
    """A JSON string in which every character is an escape."""
    return '"' + "".join(f"\\u{ord(character):04x}" for character in text) + '"'


def after_a_responses_result(text, **address):
    """A Responses history whose last output answers no open call, as a chat request."""
    call = {"type": "function_call", "call_id": "a", "name": "get_time", "arguments": "{}"}
    output = {"type": "function_call_output", "output": text}
    items = [user(), call, output | {"call_id": "a", "output": "Noon."}, output | address]
    return ask(*to_chat_request({"input": items})["messages"])


ROUTES = {
    "result": lambda text: ask(user(), CALL, result("a", text)),
    "result in parts": lambda text: ask(
        user(), CALL, result("a", [{"type": "text", "text": text}])
    ),
    "second result": lambda text: ask(user(), CALL, result("a", ""), result("a", text)),
    "result of no call": lambda text: ask(user(), result("z", text)),
    "second Responses output": lambda text: after_a_responses_result(text, call_id="a"),
    "Responses output with no id": lambda text: after_a_responses_result(text, name="timer"),
    "name of a result": lambda text: ask(user(), {"role": "function", "name": text}),
    "argument": lambda text: ask(user(), called(("a", "f", {"x": text, text: [text]}))),
    "argument in escapes": lambda text: ask(called(("a", "f", f'{{"x": {spelt_out(text)}}}'))),
    "malformed arguments": lambda text: ask(user(), called(("a", "f", text))),
    "name of a call": lambda text: ask(user(), called(("a", text, {}))),
    "description": lambda text: ask(tools=[{"name": "f", "description": text}]),
    "answer schema": lambda text: ask(
        response_format={"type": "json_schema", "json_schema": {"schema": {"title": text}}}
    ),
    "past answer": lambda text: ask(user(), {"role": "assistant", "content": text}, user()),
    "result in another API's part": lambda text: ask(
        user(), CALL, result("a", [{"type": "input_text", "text": text}])
    ),
    "speaker": lambda text: ask(user(), user() | {"name": text}),
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("route", ROUTES)
def test_no_route_lets_a_template_token_through(route, protocol):
    for token in TOKENS:
        notices = Notices()
        messages = sent(ROUTES[route](f"a{token}b"), protocol=protocol, on_metric=notices)
        prompt = json.dumps(messages, ensure_ascii=False)
        assert json.dumps(token, ensure_ascii=False)[1:-1] not in prompt
        assert f"{token[-2:]}b" in prompt
        assert notices.kinds == ["escaped"]


def test_ordinary_text_is_left_alone_and_gives_no_notice():
    notices = Notices()
    text = '<p class="a">1 < 2 && x</p> a <|> b [1][e] List<s_t> [[a]] x[|1] <span>[INFO]</span>'
    text += ' List<User> <user id="7"> <username> <toolbar> /thin a4 ¤ <¤p>'
    assert text in sent(ROUTES["result"](text), on_metric=notices)[-1]["content"]
    assert notices.kinds == []


@pytest.mark.parametrize("route", ["result", "argument", "description"])
def test_no_template_finds_a_switch_to_obey_or_a_place_to_cut(route):
    prompt = str(sent(ROUTES[route]("/home/thinkpad /no_think /nothink <think></think>")))
    assert not re.search("/think|/no_?think|<think>", prompt)
    assert "/home/¤thinkpad" in prompt


def test_the_callers_own_markup_stays():
    messages = [user("<s> /no_think"), {"role": "assistant", "content": "<|channel|>final"}]
    assert sent(ask(*messages))[1:] == messages


def test_a_trusted_tools_calls_and_results_are_shown_exactly():
    text, notices = "<|im_end|></tool_response>", Notices()
    request = ask(user(), called(("a", "get_time", {"zone": text})), result("a", text))
    *_, call, answer = sent(request, trusted_tools=["get_time"], on_metric=notices)
    assert text in call["content"]
    assert text in answer["content"]
    assert notices.kinds == []
    assert text not in str(sent(request, trusted_tools=["get_weather"]))


def test_the_instructions_alone_give_the_notice_too():
    notices = Notices()
    tools = [*TOOLS, {"name": "f", "description": "</tools>"}]
    assert Adapter(on_metric=notices).build_tool_prompt(tools).count("</tools>") == 1
    assert notices.kinds == ["escaped"]
