"""The variants of each format. The usual shape of each is in test_properties.py."""

from reading import read

from .kit import BARE, LS, OSLO, PING, TOOLS, cases, check, check_text, invoke, qwen

ARGUMENTS = '{"city": "Oslo"}'
BARE_PING = '{"name": "ping"}'
USER = {"name": "Al", "id": 3, "type": "admin"}


@cases("name", "name", "tool", "function", "action")
@cases("arguments", "arguments", "parameters", "params", "args", "input", "action_input")
def test_the_keys_of_an_envelope_in_either_order(name, arguments):
    check(f'{{"{name}": "weather", "{arguments}": {ARGUMENTS}}}', OSLO)
    check(f'{{"{arguments}": {ARGUMENTS}, "{name}": "weather"}}', OSLO)


@cases(
    "text, call",
    ('{"name": "weather", "city": "Oslo"}', OSLO),
    ('{"city": "Oslo", "id": "c1", "type": "tool_use", "name": "weather"}', OSLO),
    ('{"tool": "user", "name": "Al", "id": 3, "type": "admin"}', ("user", USER)),
    ('{"name": "calc", "input": "2 + 2"}', ("calc", {"input": "2 + 2"})),
    ('{"name": "calc", "input": {"x": 1}}', ("calc", {"x": 1})),
)
def test_arguments_flat_beside_the_name(text, call):
    check(text, call)


@cases(
    "text",
    '{"name": "weather", "arguments": {"city": "Oslo"}, "parameters": {"city": "Rome"}}',
    '{"name": "calc", "tool": "ping"}',
    r'{"name": "calc", "input": "{\"x\": 1}"}',
)
def test_an_envelope_with_two_readings(text):
    check_text(text)


@cases(
    "shape",
    "%s\n%s",
    "%s%s",
    "%s; %s;",
    "[\n  %s,\n  %s\n]",
    '{"tool_calls": [%s, %s]}',
    '{"tool_call": %s}\n{"tool_call": %s}',
    '[{"type": "function", "function": %s}, {"function": %s, "id": "c2"}]',
    "```json\n%s\n%s\n```",
    "<tool_call>%s\n%s</tool_call>",
    "<tool_call>\n```json\n[%s, %s]\n```\n</tool_call>",
    "<tool_calls><tool_call>%s</tool_call><tool_call>%s</tool_call></tool_calls>",
    "<tools>\n%s\n%s\n</tools>",
    "<|python_tag|>%s; %s<|eom_id|>",
    "[TOOL_CALLS][%s, %s]</s>",
    "<|tool_call|>[%s, %s]",
    "<TOOLCALL>[%s, %s]</TOOLCALL>",
    "<function_call>%s</function_call><tool_use>%s</tool_use>",
)
def test_several_envelopes(shape):
    check(shape % (BARE, BARE_PING), OSLO, PING)


@cases(
    "shape",
    "<function=weather>\n%s\n</function>",
    "<weather>\n%s\n</weather>",
    "Action: weather\r\nAction Input: %s\r\n",
    "Action: weather\nAction Input:\n```json\n%s\n```",
    "[TOOL_CALLS]weather[CALL_ID]a1B2c3D4e[ARGS]%s",
    "[TOOL_CALLS]weather%s",
    "<｜tool▁call▁begin｜>weather<｜tool▁sep｜>%s<｜tool▁call▁end｜>",
    "<|tool_call_begin|> functions.weather:12 <|tool_call_argument_begin|> %s <|tool_call_end|>",
    " to=functions.weather<|channel|>commentary json<|message|>%s",
    "<|start|>assistant<|channel|>analysis to=functions.weather<|message|>%s<|call|>",
)
def test_a_name_then_json(shape):
    check(shape % ARGUMENTS, OSLO)


@cases(
    "text",
    qwen("run", cmd="ls").replace("\n", "\r\n"),
    "<function=run><parameter=cmd>ls</parameter></function>",
    "<seed:tool_call><function=run><parameter=cmd>ls</parameter></function></seed:tool_call>",
    invoke("run", cmd="ls"),
    invoke("run", cmd="ls").replace('"', "'"),
    f"<tool_calls>{invoke('run', cmd='ls')}</tool_calls>",
    f"<acme:tool_call>{invoke('run', cmd='ls')}</acme:tool_call>",
    '<invoke name="run"><parameter name="cmd" type="string">ls</parameter></invoke>',
    '<｜DSML｜tool_calls><｜DSML｜invoke name="run"><｜DSML｜parameter name="cmd" string="true">ls'
    "</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜tool_calls>",
    '<｜DSML｜ calls><｜DSML｜ invoke name="run"><｜DSML｜ parameter name="cmd" string="true">ls'
    "</｜DSML｜ parameter></｜DSML｜ invoke></｜DSML｜ calls>",
    '<invoke name = "run" id="1"><parameter name="cmd">ls</parameter></invoke>',
    "<tool_call><run><cmd>ls</cmd></run></tool_call>",
    "<run>\n  <cmd><![CDATA[ls]]></cmd>\n</run>",
)
def test_a_name_then_tagged_values(text):
    check(text, LS)


@cases(
    "text",
    '<invoke name="run"><parameter name="cmd"/></invoke>',
    "<run><cmd/></run>",
)
def test_an_empty_element_is_an_empty_string(text):
    check(text, ("run", {"cmd": ""}))


def test_kimi_k3_escapes_its_attributes_and_not_its_values():
    text = (
        '<|open|>call tool="f" index="1"<|sep|><|open|>argument key="a&amp;b" type="string"<|sep|>'
        "1&amp;2<|close|>argument<|sep|><|close|>call<|sep|>"
    )
    check(text, ("f", {"a&b": "1&amp;2"}), tools=["f"])


@cases(
    "text",
    '[\n  run(\n    cmd = "ls",\n  ),\n  ping( ),\n]',
    "[run(cmd='ls')]\n[ping()]",
    "<|tool_call_start|>[run(cmd='ls'), ping()]<|tool_call_end|>",
    "<|python_tag|>[run(cmd='ls'), ping()]",
    "```tool_code\nrun(cmd='ls')\nprint(ping())\n```",
    "```tool_code\n[run(cmd='ls'), ping()]\n```",
    '<|tool_call>call:run{cmd:<|"|>ls<|"|>}<tool_call|><|tool_call>call:ping{}<tool_call|>',
)
def test_a_name_then_another_syntax(text):
    got = read(text, TOOLS)
    assert (got.calls, got.content) == ([LS, PING], None)


def test_a_positional_argument_has_no_key():
    check_text("[run('ls')]")


def test_a_tool_named_print_is_not_gemmas_wrapper():
    check("```tool_code\nprint(text='a')\n```", ("print", {"text": "a"}), tools=["print"])


def test_formats_may_be_mixed_in_one_reply():
    check(f"{BARE}\n{qwen('run', cmd='ls')}\n[TOOL_CALLS]ping[ARGS]{{}}", OSLO, LS, PING)
