"""A rejection says what is wrong and where."""

from reading import tool, whole

from .kit import TOOLS, cases, hermes


@cases(
    "text, problem, at",
    (hermes("run", '{"cmd": "é "hi" now"}'), "an unescaped quote in `cmd`", '"hi"'),
    (hermes("run", '{"cmd": ls}'), "a value that is neither quoted nor a literal in `cmd`", "ls}"),
    (hermes("run", '{"cmd": `ls`}'), "backticks in place of quotes in `cmd`", "`ls`"),
    (hermes("run", '{"cmd": "a" "x": 1}'), "a missing comma after the value in `cmd`", '"x"'),
    (hermes("run", '{"cmd": "a" // b\n}'), "a comment or an unquoted value in `cmd`", "//"),
    (hermes("run", r'{"cmd": "\d\n"}'), "a backslash that must be doubled in `cmd`", r'"\d'),
    (hermes("run", '"ls"'), "something other than a JSON object in `arguments`", '{"name"'),
    ('<tool_call>{"cmd": "ls"}</tool_call>', "no tool's name under `name`", '{"cmd"'),
    ('[run("ls")]', "an argument with no keyword", '"ls"'),
    ("<function=run><parameter=cmd>ls", "a value that is never closed in `cmd`", "ls"),
)
def test_the_notice_names_the_problem_the_key_and_the_character(text, problem, at):
    (notice,) = whole(f"One moment.\n{text}", TOOLS).notices
    where = f"at character {text.index(at) + 1} of the call"
    assert (notice.kind, notice.message) == ("rejected", f"a call has {problem}, {where}")


def test_a_repeated_key_is_named():
    (notice,) = whole(hermes("run", '{"cmd": "a", "cmd": "b"}'), TOOLS).notices
    assert notice.message == '"run" was given the same key twice: `cmd`'


def test_a_key_that_may_be_prose_is_not_logged():
    (notice,) = whole(hermes("run", '{"my secret words": x}'), TOOLS).notices
    assert "secret" not in notice.message


def test_nor_is_prose_in_the_place_of_a_name():
    (notice,) = whole(hermes("my secret words", "{}"), TOOLS).notices
    assert notice.message == "the text in place of a call's name is not an offered tool"


@cases(
    "arguments, path",
    ('{"counts": {"secret": "x"}}', "arguments.counts.*"),
    ('{"place": {"town": 1}}', "arguments.place.town"),
    ('{"place": {"town": "a", "extra": "b"}}', "arguments.place.extra"),
    ('{"place": {"town": "a", "my secret": "b"}}', "arguments.place.*"),
)
def test_nor_are_the_keys_of_a_map(arguments, path):
    counts = {"type": "object", "additionalProperties": {"type": "integer"}}
    place = counts | {"properties": {"town": {"type": "string"}}}
    (notice,) = whole(hermes("f", arguments), [tool("f", counts=counts, place=place)]).notices
    assert f": {path} must be" in notice.message
