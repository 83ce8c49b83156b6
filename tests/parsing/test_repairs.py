"""Rule 8: only what has one reading is repaired, and each repair has a notice."""

from reading import read, tool

from .kit import BARE, LS, OSLO, PING, TOOLS, cases, check, check_rejected, hermes

WRITE = ("write", {"path": "a", "text": "b"})


@cases(
    "written, arguments",
    ("{'cmd': 'ls'}", {"cmd": "ls"}),
    (r"""{'cmd': 'it\'s "so"'}""", {"cmd": 'it\'s "so"'}),
    ('{cmd: "ls"}', {"cmd": "ls"}),
    ('{"a": True, "b": [False, None]}', {"a": True, "b": [False, None]}),
    ('{"a": "True, None,}", "b": [1,],}', {"a": "True, None,}", "b": [1]}),
    ('{"cmd": "a\n\tb"}', {"cmd": "a\n\tb"}),
    (r'"{\"cmd\": \"a\\nb\"}"', {"cmd": "a\nb"}),
    ('""', {}),
)
def test_json_slips(written, arguments):
    check(hermes("f", written), ("f", arguments), notices=["repaired"], tools=["f"])


@cases(
    "written",
    '{"cmd": "say "hi" now"}',
    "{'cmd': 'it's'}",
    "{cmd: ls}",
    '{"cmd": "a" "x": 1}',
    '{"cmd": "a",,}',
    '{"cmd": "ls", ...}',
    '{"cmd": NaN}',
    '{"cmd": 1,000}',
    '{"cmd": 010}',
    r'{"cmd": "grep \d+\n"}',
    r'{"cmd": "\frac{a}{b} \sum"}',
    r'"{\"cmd\": \"ls\""',
    '"ls"',
    '["ls"]',
    '{"cmd": "ls"}}, "x": 1',
)
def test_json_with_two_readings_or_none(written):
    check_rejected(hermes("run", written))


@cases(
    "text",
    hermes("run", '{"cmd": "ls"}, "parameters": {}'),
    '<|tool_call|>[{"arguments": {"cmd": "ls"}, "name": "run", "parameters": { }}]',
)
def test_an_empty_second_key_for_the_arguments_is_ignored(text):
    check(text, LS, notices=["repaired"])


@cases(
    "written",
    '{"cmd": "ls"}, "parameters": {"cmd": "rm"}',
    '{}, "parameters": {"cmd": "rm"}',
    '{"cmd": "ls"}, "parameters": []',
)
def test_any_other_second_key_for_the_arguments_gives_two_readings(written):
    check_rejected(hermes("run", written))


def test_an_empty_key_that_the_tool_has_may_be_an_argument_out_of_place():
    tools = [tool("run", cmd="string", parameters="object")]
    check_rejected(hermes("run", '{"cmd": "ls"}, "parameters": {}'), tools=tools)


@cases(
    "path",
    r"C:\users\ann",
    r"C:\Data\bin\files\a.csv",
    r"C:\Program Files\My app",
    r"\\server\share\docs",
    r"..\src\b.txt",
    r"src\main\app.py",
)
def test_a_windows_path_with_an_invalid_escape_keeps_every_backslash(path):
    text = hermes("write", f'{{"path": "{path}", "text": "a\\nb"}}')
    check(text, ("write", {"path": path, "text": "a\nb"}), notices=["repaired"])


def test_a_path_whose_escapes_are_all_valid_is_json():
    check(hermes("run", r'{"cmd": "C:\new"}'), ("run", {"cmd": "C:\new"}))


@cases(
    "text, call",
    (f"<tool_call>{BARE}", OSLO),
    (f"{BARE}</tool_call>", OSLO),
    (f"```json\n{BARE}", OSLO),
    (f"[{BARE}", OSLO),
    (f"[{BARE},]", OSLO),
    (f"{{tool_calls: [{BARE}]}}", OSLO),
    (f"<tool_call>{BARE[:-1]}</tool_call>", OSLO),
    (f"```json\n{BARE[:-1]}\n```", OSLO),
    ('<function=run>{"cmd": "ls"}', LS),
    ("<|python_start|>[ping()]", PING),
    ("<function=run><parameter=cmd>ls</parameter></function></tool_call>", LS),
    ("<tool_call><function=run><parameter=cmd>ls</parameter></tool_call>", LS),
    ("<tool_call><function=ping>\n</tool_call>", PING),
    ('call:run{cmd:<|"|>ls<|"|>}<tool_call|>', LS),
    ("<function=run>\n<parameter=cmd>\nls\n</function>", LS),
    ("<function=write>\n<parameter=path>\na\n<parameter=text>\nb\n</parameter></function>", WRITE),
    ('<invoke name="run"><parameter name="cmd">ls</invoke>', LS),
    ("<tool_call>run<arg_key>cmd</arg_key><arg_value>ls</tool_call>", LS),
    ("<write><path>a<text>b</text></write>", WRITE),
)
def test_missing_markup_round_a_complete_body(text, call):
    check(text, call, notices=["repaired"])


@cases(
    "text",
    '<|channel|>commentary to=functions.run<|channel|>commentary json<|message|>{"cmd": "ls"}',
    '<function="run"><parameter="cmd">ls</parameter></function>',
)
def test_a_garbled_opener_that_still_names_its_tool(text):
    check(text, LS, notices=["repaired"])


def test_the_next_opener_stands_for_a_missing_closer():
    text = f'<tool_call>{BARE}\n<tool_call>{{"name": "ping"}}</tool_call>'
    check(text, OSLO, PING, notices=["repaired"])


@cases(
    "text",
    '<tool_call>{"name": "weather", "arguments": {"city": "Oslo"</tool_call>',
    '<tool_call>{"name": "ping"</tool_call>',
    '<function=run>{"cmd": "ls"</function>',
    "<function=run>\n<parameter=cmd>\nls\n</value>\n</function>",
    "run\n<arg_key>cmd</arg_key>\n<arg_value>ls</arg_value>\n</tool_call>",
    '<tool_call>{"name": "calc"}{"x": 1}</tool_call>',
    '<tool_call>{"name": "calc"}\n<arguments>{"x": 1}</arguments></tool_call>',
    '<tool_call>{"name": "weather", "arguments": {"city": "Oslo"}, "days": 2}</tool_call>',
    "<function=write><parameter=path>a</parameter> and <parameter=text>b</parameter></function>",
    "<tool_call>write<arg_key>path</arg_key><arg_value>a</arg_value>"
    "<arg_key>text</arg_key><arg_valu>b</arg_value></tool_call>",
)
def test_markup_that_would_need_a_guess(text):
    check_rejected(text)


@cases(
    "written",
    '{"properties": {"city": "Oslo"}}',
    '{"type": "object", "properties": {"city": "Oslo"}, "required": ["city"]}',
    '{"city": "Oslo", "days": null}',
)
def test_slips_that_the_schema_shows(written):
    check(hermes("weather", written), OSLO, notices=["repaired"])


@cases(
    "definition, written, arguments",
    (tool("f", properties="object"), '{"properties": {"a": 1}}', {"properties": {"a": 1}}),
    (tool("f", a={"type": ["integer", "null"]}), '{"a": null}', {"a": None}),
    (tool("f", a={"type": "integer", "nullable": True}), '{"a": null}', {"a": None}),
    (tool("f", a={}), '{"a": null}', {"a": None}),
)
def test_what_the_schema_allows_is_no_slip(definition, written, arguments):
    check(hermes("f", written), ("f", arguments), tools=[definition])


def gemma(arguments, name="write"):
    return f"<|tool_call>call:{name}{{{arguments}}}<tool_call|>".replace("§", '<|"|>')


@cases(
    "written, text",
    ("path:§a§text:§b§", "b"),
    ("path:§a§\n text:§b§", "b"),
    ("text:Paris, France (south)§,path:§a§", "Paris, France (south)"),
    ('path:a§,text:note: "b" | c\nd§', 'note: "b" | c\nd'),
    ("path:`a`,text:`p {\n  top: 0;\n}`", "p {\n  top: 0;\n}"),
    ("text:1.50,path:a", "1.50"),
    ("text:hello, you (two),path:a", "hello, you (two)"),
)
def test_gemma_s_slips(written, text):
    check(gemma(written), ("write", {"path": "a", "text": text}), notices=["repaired"])


@cases("written", "x:1 on:true", "x:1on:true", "on:truex:1", "x:1\non:true", "items:[]x:1,on:true")
def test_gemma_s_comma_may_be_missing_after_any_value(written):
    got = read(gemma(written, "calc"), TOOLS)
    assert got.calls[0][1].items() >= {"x": 1, "on": True}.items()


@cases(
    "written",
    "path:§a§,text:§say §hi:§ there§",
    "path:§a§,text:dear Bo, note: hi§",
    "path:a text:§b§",
    r"path:§a§,text:`a\nb`",
    "path:§a§,text:`run `ls` now`",
    "path:a,text:b,c",
)
def test_gemma_s_slips_that_have_two_readings(written):
    check_rejected(gemma(written))


@cases(
    "text",
    "call:write{path:a,text:b}",
    '<tool_call>{"function=write", "arguments": {"path": "a", "text": "b"}}</tool_call>',
    '<|channel|>?? 2? to=functions.write<|message|>{"path": "a", "text": "b"}',
)
def test_a_call_whose_opener_is_garbled_or_stripped(text):
    check(text, WRITE, notices=["repaired"])


@cases(
    "text",
    '[TOOL_CALL]{tool => "write", args => {\n  --path "a"\n  --text "b"\n}}[/TOOL_CALL]',
    "[TOOL_CALL]{tool => 'write', args => {path => 'a', text: 'b'}}[/TOOL_CALL]",
    '<tool_call name="write" id="w:1">{"path": "a", "text": "b"}</tool_call>',
    '<tool_calls><tool_call index="0" name="write">'
    "<path>a</path><text>b</text></tool_call></tool_calls>",
    '<tool_call id="1" type="function">{"name": "write", "path": "a", "text": "b"}</tool_call>',
)
def test_arrows_and_attributes(text):
    got = read(text, TOOLS)
    assert (got.calls, got.content) == ([WRITE], None)


@cases(
    "text",
    "call:run{cmd:ls} is how Gemma writes it.",
    '[TOOL_CALL]{tool => "run", args => {--cmd "echo " --n "x"}}[/TOOL_CALL]',
    '[TOOL_CALL]{tool => "calc", args => {--on --x 1}}[/TOOL_CALL]',
    '<tool_call name="ping">{"name": "run", "arguments": {"cmd": "ls"}}</tool_call>',
    '<tool_call name="run" cmd="ls"></tool_call>',
    '<tool_call>{"function=run", "arguments": {"cmd": "ls"}, "name": "ping"}</tool_call>',
)
def test_their_variants_with_two_readings_are_no_calls(text):
    assert read(text, TOOLS).calls == []


@cases("junk", "??", "Let me see", "commentary to=assistant<|channel|>commentary?")
def test_a_harmony_header_with_no_message_is_dropped(junk):
    text = f"<|channel|>{junk}<|end|><|start|>assistant<|channel|>final?<|message|>Nine."
    check(text, content="Nine.", notices=["discarded"])


def test_a_muse_message_ends_at_a_bare_header():
    check(
        " to=self<|message|>Set to=4 too.to=user<|message|>Four.",
        content="Four.",
        reasoning="Set to=4 too.",
    )
