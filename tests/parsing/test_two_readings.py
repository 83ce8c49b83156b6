"""A value that could be read in two ways is rejected. Its nearest clear neighbour is not."""

from reading import tool, whole

from .kit import (
    LS,
    OSLO,
    TAGGED,
    TOOLS,
    cases,
    check,
    check_rejected,
    hermes,
    invoke,
    qwen,
)


def command(written):
    return hermes("run", f'{{"cmd": "{written}"}}')


@cases(
    "written",
    "x = 1\nprint('a\\nb')",
    "x = 1\nprint('a\\tb')",
    "a\tb\\tc",
    r"del \\server\share\old.log",
    r"[\\/]\w+",
    r"a & b \\ c \cdot d",
)
def test_a_string_that_is_escaped_only_in_part(written):
    check_rejected(command(written))


@cases(
    "written, meant",
    ("if a {\\n\tb()\\n}", "if a {\n\tb()\n}"),
    ("x = 1\nprint('a\\\\nb')", "x = 1\nprint('a\\nb')"),
    ("if a:\\r\n\\t\\tb", "if a:\r\n\t\tb"),
    (r"C:\\Users\\.ssh\id", r"C:\Users\.ssh\id"),
    (r"\\\\host\\share\docs", r"\\host\share\docs"),
    (r"\\d+\.\\d+", r"\d+\.\d+"),
    (r"D:\\Mail\Drafts\\", "D:\\Mail\\Drafts\\"),
)
def test_such_a_string_is_read_where_its_escapes_have_one_meaning(written, meant):
    check(command(written), ("run", {"cmd": meant}), notices=["repaired"])


@cases("key", "cwd", "cmd")
@cases("closer", "", "</parameter")
def test_a_lost_closer_before_a_parameter_that_the_tool_does_not_await(key, closer):
    check_rejected(qwen("run", cmd=f"rm -r build\n{closer}<parameter={key}>\n/tmp"))
    check_rejected(invoke("run", cmd=f'rm -r build{closer}<parameter name="{key}">/tmp'))


@cases(
    "text",
    "<tool_call>run<arg_key>cmd</arg_key><arg_value><arg_value>ls</arg_value></tool_call>",
    "<function=run>\n<parameter=cmd> \nls\n</parameter>\n</function>",
    '<|tool_call>call:run{cmd:    y = 2<|"|>}<tool_call|>',
    qwen("run", cmd='<a>1</a>\n</parameter>\n<parameter name="b">\n<a>2</a>'),
    invoke("run", cmd="<name>b</name>\n</parameter>"),
    invoke("write", path="a < 1", text="<![CDATA[a < 1]]>"),
)
def test_an_edge_of_a_value_that_may_be_markup_or_data(text):
    check_rejected(text)


def test_an_indented_closer_before_the_true_one_is_data():
    city = "    <name>b</name>\n  </parameter>"
    check(qwen("weather", city=city), ("weather", {"city": city}))


def laid_out(path, text):
    return f"<write>\n  <path>\n{path}\n  </path>\n  <text>\n{text}\n  </text>\n</write>"


def test_an_indent_is_layout_only_if_every_string_has_it():
    check(laid_out("    a", "    b"), ("write", {"path": "a", "text": "b"}))
    check(laid_out("    a", "  <![CDATA[b\nc]]>"), ("write", {"path": "a", "text": "b\nc"}))
    check_rejected(laid_out("    a", "        b"))
    check_rejected(laid_out("    a", "    b\n    c"))
    check_rejected(qwen("write", path="a", text="    b").replace("b\n<", "b\n <"))


@cases("listed, meant", (["late"], None), (["late", "None"], "None"))
def test_none_between_tags_is_null_unless_the_enum_has_it(listed, meant):
    tools = [tool("f", why={"anyOf": [{"type": "string", "enum": listed}, {"type": "null"}]})]
    check(qwen("f", why="None"), ("f", {"why": meant}), tools=tools)


def test_cdata_is_a_string_whatever_it_spells_and_json_beside_it_may_hold_markup():
    tools = [tool("f", why={"enum": ["late", None]}, lines={})]
    text = invoke("f", why="<![CDATA[None]]>", lines='["<p>"]')
    assert whole(text, tools).calls == [("f", {"why": "None", "lines": ["<p>"]})]


@cases("written, meant", ("12e3", "12e3"), ("3.0", "3.0"), ("3", 3))
def test_text_that_is_an_integer_only_after_a_repair_stays_a_string(written, meant):
    tools = [tool("f", ref={"type": ["string", "integer"]})]
    check(qwen("f", ref=written), ("f", {"ref": meant}), tools=tools)


@cases("name, meant", ("STRING", "12"), ("str", "12"), ("INTEGER", 12), ("float", 12))
def test_a_type_may_have_geminis_or_pythons_name(name, meant):
    check(qwen("f", x="12"), ("f", {"x": meant}), tools=[tool("f", x=name)])


@cases("layout", "First:\n\n{}\n\nThen I clean up.\n\n{}", "1. Look:\n    {}\n2. Clean:\n    {}")
def test_a_later_step_is_not_run_without_one_that_was_taken_for_an_example(layout):
    check_rejected(layout.format(TAGGED, command("rm a")))


def test_an_example_that_names_no_tool_is_no_step():
    text = f"Like so:\n\n{hermes('name', '{}')}\n\nHere goes.\n{TAGGED}"
    assert whole(text, TOOLS).calls == [OSLO]


def test_a_plain_tag_after_a_call_may_hold_an_invented_result():
    check(f"{TAGGED}\n<result>20</result>\n{command('rm a')}", OSLO, notices=["discarded"])


def test_a_mention_of_the_thoughts_closer_frees_no_draft():
    thought = f"<think>It splits on </think> so:\n{TAGGED}\nNo.\n</think>\n"
    assert whole(f"{thought}Shall I?", TOOLS).calls == []
    assert whole(thought + command("ls"), TOOLS).calls == [LS]


def test_a_thoughts_closer_in_a_value_frees_no_call():
    text = f"<create>\n<contents>\n</think>\n{TAGGED}\n</contents>\n</create>"
    assert whole(text, TOOLS).calls == []


def test_a_closer_before_a_call_stays_if_the_text_has_opened_it():
    example = "Your file:\n<function>\n<name>x</name>\n</function>"
    check(f"{example}\n{TAGGED}", OSLO, content=example)
