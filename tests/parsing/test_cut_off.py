"""Rule 2: a cut-off call is never a call."""

from reading import read

from tooladapter import parse

from .kit import BARE, LS, OSLO, PING, TAGGED, TOOLS, cases, check, check_rejected, check_text

UNFINISHED = (
    '<tool_call>{"name": "run", "arguments": {"cmd": "rm -rf /',
    '<tool_call>{"name": "run", "arguments": {"cmd": "rm -rf /"',
    '<tool_call>{"name": "run", "arguments": {"cmd": "ls"}',
    '<tool_call>{"name": "weather", "arguments": {"city": "Oslo", "days": 1',
    '<tool_call>{"name": "ping"',
    '<tool_call>{"name": "write", "arguments": {"text": "say <function=ping></function> and',
    '{"name": "run", "arguments": {"cmd": "rm -rf /',
    '[TOOL_CALLS]run[ARGS]{"cmd": "rm -rf /',
    "<function=run>\n<parameter=cmd>\nrm -rf /",
    "<function=weather>\n<parameter=city>\nOslo\n</parameter>\n",
    f"<function=write>\n<parameter=text>\n{TAGGED}\nand",
    '<invoke name="run"><parameter name="cmd"><![CDATA[rm -rf /',
    "<tool_call>run<arg_key>cmd</arg_key><arg_value>rm -rf /",
    "<run><cmd>rm -rf /",
    '<｜tool▁call▁begin｜>run<｜tool▁sep｜>{"cmd": "ls"}',
    '<|channel|>commentary to=functions.run<|message|>{"cmd": "rm -rf /',
    '<|tool_call>call:run{cmd:<|"|>rm -rf /',
    'Action: run\nAction Input: {"cmd": "rm -rf /',
    '[run(cmd="rm -rf /',
    '[ping(), run(cmd="rm -rf /',
)


@cases("markup", *UNFINISHED, "<tool_call>", "<tool_call>ping", "<function=ping>", "[ping()")
def test_in_a_cut_reply_unfinished_markup_moves_to_a_notice(markup):
    got = check(f"On it.\n{markup}", content="On it.", notices=["truncated"], truncated=True)
    assert [notice.raw for notice in got.notices] == [markup]


@cases("markup", *UNFINISHED)
def test_in_a_reply_that_ended_normally_it_stays_text(markup):
    check_rejected(f"On it.\n{markup}")


@cases(
    "text, call",
    (f'{TAGGED}\n<tool_call>{{"name": "ru', OSLO),
    (f'[{BARE}, {{"name": "ping"', OSLO),
    (f'{{"tool_calls": [{BARE}, {{"na', OSLO),
    ('[TOOL_CALLS]ping[ARGS]{}[TOOL_CALLS]run[ARGS]{"', PING),
    ('<function_calls><invoke name="ping"></invoke><invoke name="run">', PING),
    ("```tool_code\nping()\nrun(cmd='", PING),
)
def test_finished_calls_stay(text, call):
    check(text, call, notices=["truncated"], truncated=True)


@cases("text", f"<tool_call>{BARE}", f"<tool_call>{BARE}</tool_", f"```json\n{BARE}", BARE)
def test_a_complete_json_body_needs_no_closer(text):
    got = read(text, TOOLS, truncated=True)
    assert (got.calls, got.content) == ([OSLO], None)


@cases(
    "text",
    "The answer is",
    "It holds if a <",
    "See [",
    "See [the manual](",
    '{"river": "Danube", "coun',
    '{"name": "John", "age',
    '```json\n[{"a": 1}, {"a',
    f"```xml\n{TAGGED[:20]}",
    f"Write `{TAGGED[:40]}",
    "Use <tool_call> to",
    "Action: ask the",
)
def test_ordinary_text_and_json_are_kept(text):
    assert check_text(text, truncated=True).notices == []


@cases(
    "text, truncated, reason",
    ("Hello", False, "stop"),
    (TAGGED, False, "tool_calls"),
    ("Hello", True, "length"),
    (TAGGED, True, "length"),
)
def test_finish_reason(text, truncated, reason):
    assert parse(text, TOOLS, truncated=truncated).finish_reason == reason


def test_tagged_values_need_their_wrappers_closer_since_the_last_may_go_on():
    text = "<tool_call><function=run><parameter=cmd>ls</parameter></function>"
    check(text, notices=["truncated"], truncated=True)


def test_a_call_that_is_given_up_and_begun_again_counts_once():
    broken = '<tool_call>{"name": "run", "arguments": {"cmd": "l</tool_call>'
    text = f'{broken}\n<tool_call>{{"name": "run", "arguments": {{"cmd": "ls"}}}}</tool_call>'
    check(text, LS, content=broken, notices=["rejected"])
