"""Text that has crashed or stalled other parsers."""

import json

from reading import streamed, whole

from tooladapter import extract_json

from .kit import PING, TAGGED_PING, TOOLS, cases, check, hermes, qwen

DEEP = "[" * 10_000 + "]" * 10_000


@cases("odd", "\ud83c", "\udfb6\ud83c", "\0", "\uffff", "\U0010ffff", "天")
def test_any_code_point_passes_through(odd):
    text = f"<think>{odd}</think><{odd}{{{odd}[{odd}{qwen('run', cmd=odd)}"
    check(text, ("run", {"cmd": odd}), content=f"<{odd}{{{odd}[{odd}", reasoning=odd)


def test_an_escaped_lone_surrogate_stays_escaped():
    got = check(hermes("run", r'{"cmd": "\ud83c"}'), ("run", {"cmd": "\ud83c"}))
    assert got.raw_calls[0][1].isascii()


@cases(
    "text",
    DEEP,
    hermes("calc", f'{{"items": {DEEP}}}'),
    f"[calc(items={DEEP})]",
    f"<|tool_call>call:calc{{items:{DEEP}}}<tool_call|>",
    '{"a":' * 10_000,
    '{"tool_call":' * 10_000,
    "<tool_calls><tool_call>" * 5_000,
    "[" * 65_536 + "}",
)
def test_deep_nesting_is_text(text):
    got = whole(text, TOOLS)
    assert (got.calls, got.content) == ([], text)
    assert streamed(text, TOOLS) == got


def test_a_raw_array_too_deep_for_json_is_rejected():
    got = whole(qwen("calc", items=DEEP), TOOLS)
    assert (got.calls, got.kinds) == ([], ["rejected"])


def test_nesting_that_a_program_might_write_is_read():
    items = "[" * 100 + "]" * 100
    check(hermes("calc", f'{{"items": {items}}}'), ("calc", {"items": json.loads(items)}))


def test_a_call_is_found_after_a_long_run_of_brackets():
    assert whole("[" * 65_536 + "}\n" + TAGGED_PING, TOOLS).calls == [PING]
    assert extract_json("[" * 65_536 + '} {"a": 1}') == ['{"a": 1}']


def test_a_large_argument_arrives_whole():
    source = 'print("a < b")  # ```\n' * 50_000
    text = hermes("run", json.dumps({"cmd": source}))
    pieces = (text[at : at + 100] for at in range(0, len(text), 100))
    assert streamed(pieces, TOOLS).calls == [("run", {"cmd": source})]
