"""`dedupe_calls`, `max_buffer_bytes`, `tool_choice` and `strict_format`, and bad arguments."""

import pytest
from reading import read, tool

from tooladapter import (
    InvalidRequestError,
    OutputFormatError,
    StreamParser,
    ToolAdapterError,
    ToolChoiceError,
    parse,
)

from .kit import (
    BARE,
    OSLO,
    PING,
    TAGGED,
    TAGGED_PING,
    TOOLS,
    cases,
    check,
    check_text,
    hermes,
    qwen,
)

ANSWER = "<final_answer>Four.</final_answer>"
ONLY_PING = {"type": "function", "function": {"name": "ping"}}


def allowed(mode):
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": [ONLY_PING]}}


@cases("again", TAGGED, qwen("weather", city="Oslo"), hermes("weather", r'{ "city":"\u004fslo" }'))
def test_an_adjacent_repeat_is_a_call_unless_it_is_to_be_dropped(again):
    check(TAGGED + again, OSLO, OSLO)
    got = check(TAGGED + again, OSLO, notices=["duplicate"], dedupe_calls=True)
    assert "city" in got.notices[0].raw


def test_a_repeat_that_is_not_adjacent_is_kept():
    check(TAGGED + TAGGED_PING + TAGGED, OSLO, PING, OSLO, dedupe_calls=True)


def test_a_repetition_that_runs_into_the_token_limit_is_a_loop():
    check(TAGGED * 5 + TAGGED[:30], OSLO, notices=["duplicate", "truncated"], truncated=True)
    check((TAGGED + TAGGED_PING) * 4, OSLO, PING, OSLO, notices=["duplicate"], truncated=True)
    check(TAGGED * 2 + TAGGED_PING, OSLO, OSLO, PING, truncated=True)


@cases("call", TAGGED, qwen("weather", city="Oslo"))
def test_a_repetition_that_ended_before_the_token_limit_is_no_loop(call):
    check(f"{call}\n{call}\nNow I wait and", OSLO, OSLO, content="Now I wait and", truncated=True)
    for loop in (f"{call}\nLet me look.\n" * 4 + f"{call}\nLet me", f"{call}\nLet me look.\n" * 4):
        assert read(loop, TOOLS, truncated=True).calls == [OSLO]
    assert read(call * 4 + "<to", TOOLS, truncated=True).calls == [OSLO]


def test_a_repetition_that_is_too_long_to_hold_is_a_loop():
    check(TAGGED * 8 + TAGGED_PING, OSLO, PING, notices=["duplicate"], max_buffer_bytes=100)


def test_a_strict_tool_gets_no_call_that_breaks_its_schema():
    strict = tool("weather", ["city"], city="string")
    strict["function"]["strict"] = True
    text = hermes("weather", '{"city": [1]}')
    check(text, content=text, notices=["rejected"], tools=[strict])
    check(text + TAGGED, OSLO, notices=["rejected"], tools=[strict], drop_rejected=True)


@cases("a, b", ("1", "true"), ("1", '"1"'), ("[1, 2]", "[2, 1]"), ("9" * 30, "9" * 29 + "8"))
def test_calls_that_only_look_alike_are_kept(a, b):
    text = hermes("f", f'{{"k": {a}}}') + hermes("f", f'{{"k": {b}}}')
    assert len(read(text, ["f"], dedupe_calls=True).calls) == 2


@cases(
    "text",
    hermes("run", f'{{"cmd": "{"x" * 100}"}}'),
    hermes("run", f'{{"cmd": "{"天" * 30}"}}'),
    hermes("run", f'{{"cmd": "{"x" * 100} <function=ping></function>"}}'),
    qwen("run", cmd=f"{'x' * 100}\n{TAGGED_PING}"),
)
def test_past_the_buffer_limit_a_call_is_text_and_so_is_all_that_it_holds(text):
    assert check_text(text, max_buffer_bytes=100).kinds[0] == "limit"
    assert len(read(text, TOOLS, max_buffer_bytes=None).calls) == 1


def test_the_buffer_limit_is_on_what_is_held_at_once():
    words = "word " * 40
    text = f"<think>{words}</think>{words}{TAGGED}{TAGGED_PING}{TAGGED}"
    kept = words.strip()
    check(text, OSLO, PING, OSLO, content=kept, reasoning=kept, max_buffer_bytes=100)


@cases(
    "choice, text",
    ("auto", "Hello."),
    ("none", "Hello."),
    ("required", TAGGED),
    (ONLY_PING, TAGGED_PING),
    ({"type": "function", "name": "ping"}, TAGGED_PING),
    (allowed("auto"), "Hello."),
    (allowed("required"), TAGGED_PING),
)
def test_a_tool_choice_that_is_met_changes_nothing(choice, text):
    chosen, free = parse(text, TOOLS, tool_choice=choice), parse(text, TOOLS)
    assert (chosen.content, chosen.finish_reason) == (free.content, free.finish_reason)


@cases(
    "choice, text",
    ("none", TAGGED),
    ("required", "Hello."),
    ("required", f"<think>{TAGGED}</think>"),
    (ONLY_PING, "Hello."),
    (ONLY_PING, TAGGED_PING + TAGGED),
    (allowed("auto"), TAGGED),
    (allowed("required"), "Hello."),
)
def test_a_tool_choice_that_is_broken_raises_with_the_text(choice, text):
    with pytest.raises(ToolChoiceError) as raised:
        parse(text, TOOLS, tool_choice=choice)
    assert raised.value.text == text


@cases("text", TAGGED, f"\n{TAGGED}\n{TAGGED_PING}\n", BARE, ANSWER, f"<think>a</think>\n{ANSWER}")
def test_strict_format_takes_thinking_and_then_one_block(text):
    assert parse(text, TOOLS, strict_format=True).notices == []


@cases(
    "text",
    "",
    "Four.",
    "<think>Only this.</think>",
    f"Sure. {TAGGED}",
    f"{TAGGED} Done.",
    f"{TAGGED}<think>Late.</think>",
    f"{TAGGED}<tool_response>",
    TAGGED + ANSWER,
    ANSWER + ANSWER,
    f"<tool_call>{BARE}",
    "<final_answer>Four.",
    hermes("run", "{'cmd': 'ls'}"),
    hermes("nope", "{}"),
)
def test_strict_format_refuses_the_rest_with_the_text(text):
    with pytest.raises(OutputFormatError) as raised:
        parse(text, TOOLS, strict_format=True)
    assert raised.value.text == text


def test_a_cut_reply_never_raises():
    turn = parse(TAGGED[:30], TOOLS, truncated=True, tool_choice="required", strict_format=True)
    assert turn.finish_reason == "length"


@cases("reader", lambda **options: parse("", **options), StreamParser)
@cases(
    "option, value",
    ("tools", "weather"),
    ("tools", {"name": "weather"}),
    ("starts_in_reasoning", "yes"),
    ("blocked_tools", "run"),
    ("blocked_tools", [1]),
    ("drop_rejected", "no"),
    ("dedupe_calls", 0),
    ("max_buffer_bytes", 0),
    ("max_buffer_bytes", 1.5),
    ("max_buffer_bytes", True),
)
def test_a_bad_option_is_named(reader, option, value):
    with pytest.raises(InvalidRequestError, match=option):
        reader(**{option: value})


@cases(
    "tools, choice",
    (TOOLS, "always"),
    (TOOLS, {"type": "function", "function": {"name": "nope"}}),
    ([], "required"),
)
def test_a_tool_choice_that_cannot_be_met_is_the_callers_mistake(tools, choice):
    with pytest.raises(InvalidRequestError, match="tool_choice"):
        parse("", tools, tool_choice=choice)


@cases("text", None, b"bytes")
def test_text_must_be_a_string(text):
    with pytest.raises(InvalidRequestError, match="text: must be a str"):
        parse(text, TOOLS)
    with pytest.raises(InvalidRequestError, match="delta: must be a str"):
        StreamParser(TOOLS).feed(text)


def test_a_finished_parser_takes_no_more():
    parser = StreamParser(TOOLS)
    parser.finish()
    assert parser.finish() == []
    with pytest.raises(ToolAdapterError, match="finished"):
        parser.feed("more")
