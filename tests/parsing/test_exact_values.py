"""Rule 6: values are exact."""

import json
import random
import re

from reading import read, streamed, whole

from tooladapter.testing._syntaxes import Tags
from tooladapter.testing._writers import WRITERS as FORMATS

from .kit import PING, TAGGED, TOOLS, cases, check, check_rejected, hermes, invoke, qwen

WRITERS = (
    lambda value: hermes("run", json.dumps({"cmd": value})),
    lambda value: qwen("run", cmd=value),
    lambda value: invoke("run", cmd=value),
    lambda value: f"<tool_call>run<arg_key>cmd</arg_key><arg_value>{value}</arg_value></tool_call>",
    lambda value: f"<run><cmd>\n{value}\n</cmd></run>",
    lambda value: f"[run(cmd={value!r})]",
    lambda value: f'<|tool_call>call:run{{cmd:<|"|>{value}<|"|>}}<tool_call|>',
)


@cases("write", *WRITERS)
@cases(
    "value",
    "",
    "\n  two\t\n\n",
    "a < b && c > d",
    "&amp; &lt; &#39;",
    '"quoted"',
    "C:\\new\\table \\u0041",
    "}}]) ```json\n{}\n```",
    "</tool_call> <think>a</think>\nObservation: b",
    "a </parameter> b </function> c </arg_value> d",
    "天气 🎶 e\u0301 \0",
    "int</param>\n</function>",
    "a <arg_value> b",
    "a</parameter",
    TAGGED,
)
def test_a_value_is_data(write, value):
    check(write(value), ("run", {"cmd": value}))


LOOKALIKES = ["</param>", "</parameter/>", "</paramter>", "</parameter", "</text>", "<parameter"]


@cases("format", *(name for name, writer in FORMATS.items() if isinstance(writer.syntax, Tags)))
def test_no_repair_fires_on_a_well_formed_value(format):
    """A value is made of its format's own tags and near misses. It is read exactly, or rejected."""
    writer, generator = FORMATS[format], random.Random(format)
    tags = re.findall("<[^<>]*>", writer.write([("write", {"path": "", "other": ""})], None, None))
    exact = 0
    for _ in range(150):
        kinds = generator.choices([tags, LOOKALIKES, ["int", "\n", " "]], k=generator.randint(1, 5))
        value = "".join(map(generator.choice, kinds))
        if writer.syntax.closer.format(key="text") in value or not writer.syntax.can_write(
            "text", value
        ):
            continue
        call = ("write", dict(generator.sample([("path", "a"), ("text", value)], 2)))
        got = whole(writer.write([call], None, None), TOOLS)
        assert (got.calls, got.kinds) == ([call], []) or not got.calls, value
        exact += len(got.calls)
    assert exact > 35


def element(generator, names, depth=3):
    """Some well-formed XML."""
    if not depth or generator.random() < 0.2:
        return "int"
    name, gap = generator.choice(names), generator.choice(["", "\n"])
    attribute = generator.choice(["", "", ' type="a"', ' name="other"'])
    children = [element(generator, names, depth - 1) for _ in range(generator.randint(1, 2))]
    return gap.join([f"<{name}{attribute}>", *children, f"</{name}>"])


@cases(
    "write",
    qwen,
    invoke,
    lambda name, **values: qwen(name, **values)[len("<tool_call>") : -len("</tool_call>")],
    lambda name, **values: f"<function_calls>{invoke(name, **values)}</function_calls>",
)
def test_a_value_may_be_xml_whose_elements_are_named_like_its_markup(write):
    generator, exact = random.Random(0), 0
    for _ in range(300):
        value = element(generator, ["function", "invoke", "parameter", "parameter", "api"])
        values = dict(generator.sample([("path", "a"), ("text", value)], 2))
        text = write("write", **values) + generator.choice(["", "\nDone.", TAGGED])
        got = whole(text, TOOLS)
        assert streamed(text, TOOLS) == got
        calls = [call for call in got.calls if call[0] == "write"]
        assert (calls, got.kinds) == ([("write", values)], []) or not calls, value
        exact += len(calls)
    assert exact > 280


@cases("outer", "%s", "<api>\n%s\n</api>", "%s\n%s")
def test_a_value_may_end_as_its_call_does(outer):
    value = outer.replace("%s", "<function>\n<parameter>int</parameter>\n</function>")
    check(qwen("write", path="a", text=value), ("write", {"path": "a", "text": value}))


def test_a_glm_value_may_be_an_element_with_its_own_tags():
    value = "<arg_value>a</arg_value>"
    text = f"<tool_call>calc<arg_key>input</arg_key><arg_value>{value}</arg_value></tool_call>"
    check(text, ("calc", {"input": value}))


@cases("write", qwen, invoke)
def test_a_value_may_hold_a_whole_call_in_its_own_format(write):
    inner = write("run", cmd="ls")
    check(write("write", path="a.md", text=inner), ("write", {"path": "a.md", "text": inner}))


@cases("text", "Use <parameter=path> here.", "a\n  <parameter=other>\nb", "a\n</function>\nb")
def test_a_tag_that_cannot_be_markup_is_data(text):
    check(qwen("write", text=text, path="a.md"), ("write", {"text": text, "path": "a.md"}))


@cases("rest", "\nb", "\n<b>", "")
def test_in_a_wrapper_a_value_may_hold_the_end_of_a_call(rest):
    value = "a\n</parameter>\n</function>" + rest
    check(qwen("run", cmd=value), ("run", {"cmd": value}))


def test_a_value_may_hold_elements_named_like_the_parameters():
    svg = "<svg><path>x</path><text>y</text></svg>"
    text = f"<write><path>a.svg</path><text>{svg}</text></write>"
    check(text, ("write", {"path": "a.svg", "text": svg}))


@cases(
    "written, value",
    ("<![CDATA[</parameter></invoke>]]>", "</parameter></invoke>"),
    ("\n  <![CDATA[ a ]]>\n", " a "),
    ("<![CDATA[a]]]]><![CDATA[>b]]>", "a]]>b"),
    ("<x><![CDATA[a]]></x>", "<x><![CDATA[a]]></x>"),
)
def test_cdata_is_markup_only_when_it_is_the_whole_value(written, value):
    check(invoke("run", cmd=written), ("run", {"cmd": value}))


@cases("number", "1000", "1.0", "2.50", "1e3", "-0", "1E400", "0.10000000000000000001", "9" * 40)
@cases(
    "shape",
    hermes("calc", '{"x": %s}'),
    hermes("calc", "{'x': %s,}"),
    qwen("calc", x="%s"),
    "[calc(x=%s)]",
    "<|tool_call>call:calc{x:%s}<tool_call|>",
)
def test_the_text_of_a_number_is_kept(shape, number):
    ((_, arguments),) = read(shape % number, TOOLS).raw_calls
    assert json.loads(arguments, parse_int=str, parse_float=str) == {"x": number}


@cases(
    "literal, value",
    (r"'\x41\101\u00e9\U0001F3B6\d'", "AAé🎶\\d"),
    (r"r'a\n'", "a\\n"),
    ("'''a\n'b' '''", "a\n'b' "),
    ("(1, 'a', [None, True])", [1, "a", [None, True]]),
    ("{'k': -1.5}", {"k": -1.5}),
    (".5", 0.5),
)
def test_a_python_literal_means_what_python_says(literal, value):
    assert read(f"[f(k={literal})]", ["f"]).calls == [("f", {"k": value})]


@cases("expression", "name", "'a' + 'b'", "f'{a}'", "open('a')", "2 * 3", "{1, 2}")
def test_an_expression_is_not_a_value(expression):
    check_rejected(f"[run(cmd={expression})]")


def test_keys_are_not_renamed():
    check(hermes("run", '{"CMD": "ls"}'), ("run", {"CMD": "ls"}), notices=["invalid_arguments"])


@cases(
    "text",
    hermes("run", '{"cmd": "ls", "cmd": "rm"}'),
    hermes("run", r'{"cmd": "ls", "\u0063md": "rm"}'),
    hermes("calc", '{"map": {"a": 1, "a": 2}}'),
    '<tool_call>{"name": "ping", "name": "calc", "arguments": {}}</tool_call>',
    "[run(cmd='ls', cmd='rm')]",
    "<function=run><parameter=cmd>ls</parameter><parameter=cmd>rm</parameter></function>",
)
def test_a_key_given_twice_has_two_readings(text):
    check_rejected(text)


@cases(
    "text",
    '{"name": "ping"}',
    hermes("ping", "null"),
    "<tool_call>ping</tool_call>",
    '<invoke name="ping"/>',
    "<ping/>",
    "<|tool_call_begin|>functions.ping:0<|tool_call_argument_begin|><|tool_call_end|>",
    "<｜tool▁call▁begin｜>ping<｜tool▁sep｜><｜tool▁call▁end｜>",
    "<|channel|>commentary to=functions.ping<|message|><|call|>",
)
def test_no_arguments_is_an_empty_object(text):
    assert check(text, PING).raw_calls == [("ping", "{}")]


@cases(
    "text",
    '<invoke name="weather" city="Oslo"/>',
    '<invoke name="weather" days="2"><parameter name="city">Oslo</parameter></invoke>',
    '<invoke name="run"><parameter name="cmd" value="a &amp; b"/></invoke>',
    '<invoke name="run"><parameter name="cmd" value=ls/></invoke>',
)
def test_an_argument_in_an_attribute_is_never_dropped_from_a_call(text):
    assert read(text, TOOLS).calls == []


def test_a_value_loses_one_line_end_on_each_side_though_they_differ():
    check("<function=run><parameter=cmd>\r\nls\n</parameter></function>", ("run", {"cmd": "ls"}))


@cases("value", "C:\\Users\U000103d6", "C:\\a\x7f", "a\x07b.txt")
def test_an_escape_of_python_s_own_does_not_make_a_path_literal(value):
    check(f"[run(cmd={value!r})]", ("run", {"cmd": value}))
