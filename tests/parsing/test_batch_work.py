"""What batch jobs and hosts that generate in process need: spans, copies, JSON and when to stop."""

import copy
import json
import pickle

import pytest

from tooladapter import StreamParser, ToolCall, parse

from .kit import BARE, TAGGED, TAGGED_PING, TOOLS, cases, hermes, invoke

ODD = "é😀\ud83d "
WIDE = hermes("run", '{"cmd": "' + ODD + '"}')
PING = '{"name": "ping", "arguments": {}}'
FUNCTION = "<function=run>\n<parameter=cmd>\né\n</parameter>\n</function>"
GLM = "<tool_call>run\n<arg_key>cmd</arg_key>\n<arg_value>é</arg_value>\n</tool_call>"
MISTRAL = '[TOOL_CALLS]run[ARGS]{"cmd": "é"}'


@cases(
    "template, calls",
    ("{}", [TAGGED]),
    (ODD + "\n{}\n" + ODD + "\n{} \n", [WIDE, TAGGED]),
    ("<think>" + ODD + "</think>{}", [WIDE]),
    (ODD + TAGGED_PING + ODD + "</think>{}", [WIDE]),
    (ODD + TAGGED_PING + "\n```\n" + ODD + "\n</think>\n{}", [WIDE]),
    ("<think>" + ODD + "\n{}", [WIDE]),
    (ODD + "\n[{}, {}]", [BARE, PING]),
    (ODD + "<tool_calls>[{}]</tool_calls>", [BARE]),
    ("<tool_calls>\n{}\n{}\n</tool_calls>", [WIDE, TAGGED]),
    ("<function_calls>{}{}</function_calls>", [invoke("run", cmd=ODD), invoke("ping")]),
    ("<tool_call>\n{}\n</tool_call>", [FUNCTION]),
    ("{}{}{}\n", [GLM, MISTRAL, MISTRAL]),
    ("é\n[{}, {}]", ['run(cmd="é")', "ping()"]),
    ("é {}\n\n", [f"<tool_call>{BARE}"]),
)
def test_a_span_indexes_the_call_in_the_text_at_any_split(template, calls):
    first, *others = template.split("{}")
    text, spans = first, []
    for call, after in zip(calls, others, strict=True):
        spans.append((len(text), len(text) + len(call)))
        text += call + after
    assert [call.span for call in parse(text, TOOLS).tool_calls] == spans
    for size in (1, 2, 7, len(text)):
        parser = StreamParser(TOOLS, stream_arguments=size == 2)
        events = [e for at in range(0, len(text), size) for e in parser.feed(text[at : at + size])]
        assert [e.span for e in events + parser.finish() if isinstance(e, ToolCall)] == spans


@cases("text", "", f"<think>Hm.</think>{ODD}\n{WIDE}<tool_response>", f"{TAGGED}<tool_call>{{")
@pytest.mark.parametrize("truncated", [False, True])
def test_a_turn_survives_copying_pickling_and_json(text, truncated):
    turn = parse(text, TOOLS, truncated=truncated)
    for twin in (copy.copy(turn), copy.deepcopy(turn), pickle.loads(pickle.dumps(turn))):
        assert twin == turn
        assert json.loads(json.dumps(twin.to_dict())) == turn.to_dict()
    assert turn != parse("Something else.")
    assert turn != text


def test_a_turn_as_plain_data():
    turn = parse(f"Hi.{TAGGED}<tool_response>x", TOOLS)
    call = {"id": turn.tool_calls[0].id, "name": "weather", "arguments": '{"city": "Oslo"}'}
    notice = {"kind": "discarded", "message": turn.notices[0].message, "raw": "<tool_response>x"}
    assert turn.to_dict() == {
        "content": "Hi.",
        "reasoning": None,
        "tool_calls": [{**call, "span": [3, 3 + len(TAGGED)]}],
        "finish_reason": "tool_calls",
        "notices": [notice],
    }


@cases(
    "text, starts_in_reasoning",
    (f"{TAGGED}\n<tool_response>", False),
    (f"{TAGGED}\nObservation:", False),
    (f"Hm.</think>{TAGGED}<tool_response>", True),
    (f"<think>Hm.</think>{TAGGED}<tool_response>", None),
    ("Shall I?<|im_end|>\nUser:", False),
)
def test_a_parser_says_at_once_that_the_rest_will_be_dropped(text, starts_in_reasoning):
    parser = StreamParser(TOOLS, starts_in_reasoning=starts_in_reasoning)
    for character in text:
        assert not parser.should_stop
        parser.feed(character)
    assert parser.should_stop
    assert [event.kind for event in parser.feed("more") + parser.finish()] == ["discarded"]


@cases("starts_in_reasoning", None, True)
def test_it_does_not_stop_what_may_be_a_draft(starts_in_reasoning):
    parser = StreamParser(TOOLS, starts_in_reasoning=starts_in_reasoning)
    parser.feed(f"{TAGGED}<tool_response>Clear.")
    assert not parser.should_stop
    assert [call.name for call in parser.feed(f"</think>{TAGGED_PING}")[-1:]] == ["ping"]
