"""Rule 1: only offered tools are called."""

from reading import read

from .kit import BARE, OSLO, PING, TAGGED, TOOLS, cases, check, check_rejected, check_text, hermes

SHAPES = (
    '<tool_call>{"name": "%s", "arguments": {}}</tool_call>',
    '{"name": "%s", "arguments": {}}',
    "<function=%s></function>",
    '<invoke name="%s"></invoke>',
    "<tool_call>%s</tool_call>",
    "[TOOL_CALLS]%s[ARGS]{}",
    "<|channel|>commentary to=%s<|message|>{}",
    "<|tool_call>call:%s{}<tool_call|>",
    "<|python_start|>[%s()]<|python_end|>",
    "Action: %s\nAction Input: {}",
)
UNKNOWN = '{"name": "nope", "arguments": {}}'


@cases("shape", *SHAPES)
@cases("name", "ping", "functions.ping")
def test_an_offered_name_is_called_without_the_functions_prefix(shape, name):
    check(shape % name, PING)


@cases("shape", *SHAPES)
@cases("name", "Ping", "pin", "pings", "tools.ping", "ping.call")
def test_a_near_miss_stays_text(shape, name):
    check_text(shape % name)


@cases("name", "a.b.c", "mcp:files/read", "天气", "two words", "x" * 100, "functions.f")
def test_an_offered_name_is_accepted_as_it_is(name):
    check(hermes(name, "{}"), (name, {}), tools=[name])


def test_a_call_to_another_name_has_a_notice_that_names_it():
    text = hermes("nope", "{}")
    (notice,) = check(text, content=text, notices=["rejected"]).notices
    assert "nope" in notice.message
    assert notice.raw == text


@cases(
    "text",
    f"{BARE}\n{UNKNOWN}",
    f"[{BARE}, {UNKNOWN}]",
    f"[{UNKNOWN}, {BARE}]",
    f"<tool_call>[{BARE}, {UNKNOWN}]</tool_call>",
)
def test_an_unknown_name_does_not_take_its_neighbours_with_it(text):
    check(text, OSLO, content=UNKNOWN, notices=["rejected"])


def test_a_call_in_the_arguments_of_an_unknown_tool_is_data():
    check_rejected(hermes("nope", '{"text": "<function=ping></function>"}'))


@cases("text", TAGGED, BARE, "[ping()]", "<function=ping></function>", TAGGED[:30])
@cases("truncated", False, True)
def test_an_empty_list_of_tools_looks_for_no_calls(text, truncated):
    check(text, content=text, tools=[], truncated=truncated)


def test_an_empty_list_of_tools_still_finds_reasoning():
    check("<think>Easy.</think>Four.", content="Four.", reasoning="Easy.", tools=[])


@cases("shape", *SHAPES)
def test_without_tools_any_valid_name_is_called(shape):
    check(shape % "anything", ("anything", {}), tools=None)


@cases(
    "text",
    '{"name": "John"}',
    '{"name": "John", "age": 30}',
    '{"name": "job", "arguments": {}, "owner": "me"}',
    '{"name": "two words", "arguments": {}}',
    '{"name": "f", "parameters": {"type": "object", "properties": {"a": {"type": "string"}}}}',
    "<div><p>Hello</p></div>",
    '<script>{"a": 1}</script>',
)
def test_without_tools_data_is_still_data(text):
    check_text(text, tools=None)


@cases("tools", TOOLS, ["ping"], None)
def test_a_blocked_call_is_dropped_with_a_notice(tools):
    text, blocked = f"One.\n{TAGGED}\n<function=ping></function>", ["weather"]
    got = check(
        text, PING, content="One.", notices=["rejected"], tools=tools, blocked_tools=blocked
    )
    assert got.notices[0].raw == TAGGED


@cases("shape", *SHAPES)
def test_the_functions_prefix_does_not_get_round_a_block(shape):
    check(shape % "functions.ping", notices=["rejected"], blocked_tools={"ping"})


@cases("markup", hermes("nope", "{}"), '<tool_call>{"name": "run", "argu</tool_call>')
def test_drop_rejected_drops_the_markup_and_the_notice_keeps_it(markup):
    got = read(f"Before. {markup} After.", TOOLS, drop_rejected=True)
    assert got.content == "Before.  After."
    assert [(notice.kind, notice.raw) for notice in got.notices] == [("rejected", markup)]


@cases("text", '{"name": "John"}', "Calls begin with <tool_call> in Qwen.", f"Try `{TAGGED}` now.")
def test_drop_rejected_leaves_what_was_never_a_call(text):
    check(text, content=text, drop_rejected=True)
