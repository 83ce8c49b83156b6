"""A slip in the tags round a value is read as what was meant, and never joins the value."""

from .kit import OSLO, TAGGED, cases, check, check_rejected, hermes, invoke, qwen

TWO_DAYS = ("weather", {"city": "Oslo", "days": 2})


def invoked(city='<parameter name="city">Oslo</parameter>', days="<days>2</days>"):
    return f'<invoke name="weather">\n{city}\n{days}\n</invoke>'


@cases(
    "closer",
    "</parameter/>",
    "</parameter1>",
    "</ parameter>",
    "</parameter",
    "</paramter>",
    "</param>",
    "</city>",
    "</parameter></parameter>",
    "<｜/DSML｜parameter>",
)
@cases("value", "Oslo", "<![CDATA[Oslo]]>")
def test_a_damaged_closer(value, closer):
    city, days = f'<parameter name="city">{value}{closer}', '<parameter name="days">2</parameter>'
    check(invoked(city, days), TWO_DAYS, notices=["repaired"])
    check(invoked(days, city), TWO_DAYS, notices=["repaired"])


CLOSED = "Use <parameter=a>\nx\n</parameter> here"


def with_cmd(text):
    return f"<function=run>\n<parameter=cmd>\n{text}\n</function>"


@cases("value", CLOSED, "Use <parameter=a> here")
@cases("closers", "</parameter></parameter>", "</parameter>\n</parameter>\n</parameter>")
def test_a_spare_closer_after_a_value_with_tags_like_its_own_is_rejected(value, closers):
    check_rejected(with_cmd(f"{value}\n{closers}"))


def test_a_closer_is_data_only_while_an_element_is_open():
    opened = "Use <parameter=a> and\n</parameter>"
    check(with_cmd(f"{opened}\n</parameter>"), ("run", {"cmd": opened}))
    check_rejected(with_cmd(f"{CLOSED}\n</parameter>\n</parameter>"))
    closed = "<param>x</param> here"
    check(with_cmd(f"{closed}\n</param>"), ("run", {"cmd": closed}), notices=["repaired"])


@cases(
    "text",
    with_cmd('<parameter name="a">x</parameter>'),
    '<function name="run"><param name="cmd"><param>x</param></paam></function>',
    "<tool_call>run<arg_key>cmd</arg_key><arg_value>a<arg_value></arg_value></argvalue></tool_call>",
)
def test_an_inner_elements_closer_does_not_stand_in_for_the_values_own(text):
    check_rejected(text)


def test_a_doubled_opener_does_not_join_a_value_that_has_an_element_like_it():
    value = "<parameter>\nx\n</parameter>"
    check_rejected(
        f"<function=run><parameter=cmd><parameter=cmd>\n{value}\n</parameter></function>"
    )


SIBLINGS = (
    "<parameter=days>\n2\n</parameter>",
    '<param name="days">2</param>',
    '<argument name="days">2</argument>',
    "<days>2</days>",
    "<arg_key>days</arg_key><arg_value>2</arg_value>",
    '<｜DSML｜parameter name="days" string="false">2</｜DSML｜parameter>',
    '<parameter name="days>2</parameter>',
    '<parameter key="days">2</parameter>',
    "<parameter:days>2</parameter>",
)


@cases("days", *SIBLINGS, "parameter=days>2</parameter>")
def test_a_parameter_in_a_sibling_dialect(days):
    check(invoked(days=days), TWO_DAYS, notices=["repaired"])


@cases("days", *SIBLINGS)
def test_with_a_missing_closer_before_it_too_it_is_rejected(days):
    check_rejected(invoked('<parameter name="city">Oslo', days))


def test_a_damaged_opener_in_a_value_is_data_unless_it_names_a_parameter_that_is_not_given():
    value = r'["<parameter name=\"k\">"]'
    check(qwen("calc", items=value), ("calc", {"items": ['<parameter name="k">']}))
    check(qwen("user", name="Al", type=value), ("user", {"name": "Al", "type": value}))
    check_rejected(qwen("user", type=value))


@cases(
    "body",
    "weather<arg_key>city</arg_key>Oslo</arg_value>",
    "weather<arg_key>city</arg_key>\nOslo\n</arg_value>",
    "weather\ncity</arg_key><arg_value>Oslo</arg_value>",
    "weather<arg_key>city<arg_value>Oslo</arg_value>",
    "weather</arg_value><arg_key>city</arg_key><arg_value>Oslo</arg_value>",
    "weather\n<parameter=city>\nOslo\n</parameter>\n</function>",
    "function=weather>\n<parameter=city>\nOslo\n</parameter>\n</function>",
    '{{"name": "weather", "arguments": {"city": "Oslo"}}}',
)
def test_a_slip_in_the_start_of_a_wrapped_call(body):
    check(f"<tool_call>{body}</tool_call>", OSLO, notices=["repaired"])


def test_a_call_does_not_end_where_its_arguments_go_on_in_tags():
    check_rejected("<tool_call>calc()<arg_key>x</arg_key><arg_value>1</arg_value></tool_call>")


def written_as(path, text):
    values = f"<parameter=path>{path}</parameter>\n<parameter=text>{text}</parameter>"
    return f"<function=write>\n{values}\n</function>"


@cases(
    "written, meant",
    (("\na\n", "\n\nb\n\n"), ("a", "\nb\n")),
    (("\na", "\nb\n"), ("a", "b")),
    (("\r\na", "\nb"), ("a", "b")),
    (("a\n", "\nb\n"), ("a", "b")),
    (("\na\n", "b\r\n"), ("a", "b")),
    (("a", "b\n"), ("a", "b\n")),
    (("", "\nb\n"), ("", "b")),
)
def test_the_values_of_a_call_show_whether_line_breaks_are_padding(written, meant):
    check(written_as(*written), ("write", {"path": meant[0], "text": meant[1]}))


@cases("written", ("a", "\nb\n"), ("a", "\nb"), ("\na\n", "b"))
def test_beside_a_value_with_no_padding_a_first_line_break_has_two_readings(written):
    check_rejected(written_as(*written))


@cases("value", "", "\n\n", " ")
@cases("key", "x", "on", "items", "map")
def test_an_empty_value_is_left_out_where_no_string_is_allowed(key, value):
    text = invoke("calc", **{key: value}, input="")
    check(text, ("calc", {"input": ""}), notices=["repaired"])


def test_a_tag_that_closes_itself_may_mean_true():
    check_rejected('<invoke name="calc"><parameter name="on"/></invoke>')


@cases("items", r'["\033[0m"]', '["a", "b"', '["say "hi""]')
def test_an_array_that_cannot_be_read_is_not_passed_off_as_a_string(items):
    check_rejected(qwen("calc", items=items))


@cases("call", TAGGED, qwen("weather", city="Oslo"))
@cases("template", "@</tool_call>", "@\n</function>\n</tool_calls>", "</function>\n@")
def test_a_stray_closer_beside_a_call_is_no_content(call, template):
    check(template.replace("@", call), OSLO, notices=["repaired"])


@cases("thought", "", "<think>Hm.</think>")
def test_a_stray_closer_before_a_call_that_opens_with_a_letter(thought):
    call = 'to=weather<|channel|>commentary <|constrain|>json<|message|>{"city": "Oslo"}'
    text, reasoning = f"{thought}Right.</tool_call>{call}", "Hm." if thought else None
    check(text, OSLO, content="Right.", reasoning=reasoning, notices=["repaired"])


@cases(
    "written",
    '{"arguments": {"city": "Oslo"}}',
    '{"kwargs": {"arguments": {"city": "Oslo"}}}',
    r'{"input": "{\"city\": \"Oslo\"}"}',
    '{"name": "weather", "arguments": {"city": "Oslo"}}',
    '{"city": "Oslo"}}',
)
def test_arguments_that_are_wrapped_or_closed_once_too_often(written):
    check(hermes("weather", written), OSLO, notices=["repaired"])


@cases(
    "written",
    *(r"C:\Logs\nsecond line", r"C:\Logs is full\nplease", r"D:\Games\go.exe\r\npause"),
    *(r"C:\Data\nword", r"cd\Data\nmain.py", r"C:\Data\tsize", r"\\server\share\rdone"),
    *(r"C:\Data\nother", r"C:\Users\tom", r"C:\new\Docs", r"src\main\test.py"),
)
def test_a_path_that_may_be_lines_or_columns_is_rejected(written):
    check_rejected(hermes("run", f'{{"cmd": "{written}"}}'))
