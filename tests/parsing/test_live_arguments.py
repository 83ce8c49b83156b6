"""With `stream_arguments`, a call goes out as it is written, and adds up to the same call."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import streamed, tool, whole

from tooladapter import (
    InvalidRequestError,
    StreamParser,
    ToolCall,
    ToolCallAbort,
    ToolCallDelta,
    ToolCallStart,
    Toolset,
)
from tooladapter.testing._writers import WRITERS
from tooladapter.testing.strategies import FORMATS, marker_soup, replies, splits

from .kit import BARE, TAGGED, TOOLS, cases, hermes, invoke, qwen

UNMARKED = ["json", "json_array", "json_fence", "openai", "name_json", "name_tags", "react"]
UNMARKED += ["pythonic", "tool_code", "command_r", "functools", "kimi_vl"]
PAGE = 'def f(a):\n    return "<b>é</b>" if a < 3 else r"\\d"\n\n' * 12 + "# End"


class Live:
    """What a parser gives, having checked that each call's events are in order and add up."""

    def __init__(self, pieces, tools=TOOLS, *, truncated=False, **options):
        self.calls, self.aborted, self.early = [], [], []
        """`early` has, for each call, the pieces that came before the `feed` that ended it."""
        options.setdefault("starts_in_reasoning", False)
        parser, self._open = StreamParser(tools, stream_arguments=True, **options), None
        for piece in pieces:
            self._take(parser.feed(piece))
        self._take(parser.finish(truncated))
        assert self._open is None

    def _take(self, events):
        early = "".join(self._open[1]) if self._open else None
        for event in events:
            if isinstance(event, ToolCallStart):
                assert self._open is None
                self._open, early = (event, []), None
            elif isinstance(event, (ToolCallDelta, ToolCall, ToolCallAbort)):
                self._follow(event, *self._open, early)

    def _follow(self, event, start, pieces, early):
        assert event.id == start.id
        if isinstance(event, ToolCallDelta):
            assert event.arguments
            pieces.append(event.arguments)
            return
        self._open = None
        if isinstance(event, ToolCall):
            assert (event.name, event.arguments) == (start.name, "".join(pieces))
            self.calls.append((event.name, event.arguments))
            self.early.append(early)
        else:
            self.aborted.append("".join(pieces))
            with pytest.raises(json.JSONDecodeError):
                json.loads(self.aborted[-1])


def early_text(text, tools=TOOLS):
    """What goes out of the one call in `text` before its end, which must be the whole text's."""
    live = Live(text, tools)
    assert (live.calls, live.aborted) == (whole(text, tools).raw_calls, [])
    (early,) = live.early
    return early


@cases("format", *FORMATS)
@settings(max_examples=settings().max_examples // 10)
@given(data=st.data())
def test_any_split_gives_the_same_calls_and_a_cut_closes_none_early(format, data):
    sample = data.draw(replies(formats=[format]))
    tools = Toolset(sample.tools)
    for pieces in (sample.text, data.draw(splits(sample.text))):
        live = Live(pieces, tools)
        assert (live.calls, live.aborted) == (whole(sample.text, tools).raw_calls, [])
    cut = sample.text[: data.draw(st.integers(0, len(sample.text)))]
    assert Live(cut, tools, truncated=True).calls == streamed(cut, tools, truncated=True).raw_calls


@given(replies(), marker_soup(max_size=2), st.data())
def test_a_damaged_reply_gives_the_calls_that_it_gives_without_the_option(sample, soup, data):
    start = data.draw(st.integers(0, len(sample.text)))
    text = sample.text[:start] + soup + sample.text[start + data.draw(st.integers(0, 12)) :]
    expected = streamed(text, sample.tools, starts_in_reasoning=False)
    assert Live(text, sample.tools, starts_in_reasoning=False).calls == expected.raw_calls


@cases("format", *FORMATS)
def test_a_long_string_arrives_as_it_is_written_in_every_marked_format(format):
    early = early_text(WRITERS[format].write([("write", {"path": "a", "text": PAGE})], None, None))
    if format in UNMARKED:
        assert early is None
    else:
        assert (
            json.loads(early + ("}" if early.endswith('"') else '"}'))["text"][:500] == PAGE[:500]
        )


def test_the_name_goes_out_before_any_value():
    parser = StreamParser(TOOLS, stream_arguments=True)
    (start,) = parser.feed('<tool_call>{"name": "write", "arguments":')
    assert start.name == "write"
    assert parser.feed(' {"path": "a b') == [ToolCallDelta(start.id, '{"path": "a b')]


@cases(
    "written, early",
    ('{"input":"one\ntwo","x":1,}', r'{"input":"one\ntwo","x":1'),
    ("{ input: 'it\\'s so',\n  on: True }", '{ "input": "it\'s so",\n  "on": true'),
    (r'{"input": "match \d+"}', r'{"input": "match \\d+"'),
    (
        '{"items": [{"a": [1, null]}, "2"], "map": {}}',
        '{"items": [{"a": [1, null]}, "2"], "map": {}',
    ),
    ('{"input": "a", "x": "2", "on": true}', '{"input": "a"'),
    ('{"input": "a", "x": null, "on": true}', '{"input": "a"'),
    ('{"input": "a", "items": "[1]"}', '{"input": "a"'),
    ('{"arguments": {"x": 1}}', "{"),
    ('{"properties": {"x": 1}}', "{"),
)
def test_what_a_repair_could_change_is_held_and_the_rest_is_not(written, early):
    assert early_text(hermes("calc", written)) == early


@cases("path", r"C:\bin\Docs\file.txt", r"src\bin\Main.java", r"C:\new\table")
def test_a_possible_windows_path_is_held_from_its_first_backslash(path):
    assert early_text(hermes("run", f'{{"cmd": "{path}"}}'))


@cases(
    "ending",
    "</parameter>",
    "</parameter/>",
    "</ parameter>",
    "</parameter></parameter>",
    "</parameter",
    "",
)
def test_markup_after_a_long_tagged_value_never_goes_out(ending):
    text = f"<function=run>\n<parameter=cmd>\n{PAGE.replace('<', '(')}\n{ending}\n</function>"
    assert early_text(text.replace("\n\n</", "\n</")).endswith(("# End", '# End"'))


@cases("value", "null", "12", "[1, 2]", "null and void", "12 Mill Lane")
def test_a_tagged_value_waits_until_its_type_is_known(value):
    tools = [tool("f", a={"type": ["string", "integer", "array", "null"]})]
    assert early_text(invoke("f", a=value), tools) is not None


@cases("value", "ls", PAGE)
def test_a_value_with_a_newline_at_its_start_only_is_streamed_without_it(value):
    assert (
        early_text(f"<function=run>\n<parameter=cmd>\n{value}</parameter>\n</function>") is not None
    )


def test_a_whole_number_waits_to_be_written_as_an_integer():
    assert early_text(hermes("weather", '{"days": 2.0, "city": "Oslo"}')) is not None


@cases(
    "text",
    hermes("unknown", '{"a": 1}'),
    hermes("run", '{"cmd": "ls"}'),
    f"<think>{TAGGED} No.</think>",
    f"Send `{TAGGED}` for it.",
    f"```\n{TAGGED}\n```\nLike so.",
    f"```xml\n{qwen('weather', city='Oslo')}\n```",
    f'<invoke name="fs/write"><parameter name="text">{TAGGED}</parameter></invoke>',
    f"<reasoning>{TAGGED}</reasoning>",
    f"{BARE} is the request.",
    "The tag <function=weather> starts a call.",
)
def test_a_blocked_unknown_quoted_or_drafted_call_never_starts(text):
    live = Live(text, blocked_tools=["run"])
    assert (live.calls, live.aborted) == ([], [])


def test_a_repeat_never_starts_and_a_call_that_differs_does():
    again = hermes("write", '{"text":"b","path":"a"}')
    calls = [hermes("write", json.dumps({"path": path, "text": "b"})) for path in "ac"]
    live = Live(calls[0] + again + calls[1], dedupe_calls=True)
    assert (len(live.calls), live.aborted) == (2, [])
    assert live.early == ['{"path": "a", "text": "b"', '{"path": "c", "text": "b"']


def test_a_call_that_breaks_is_given_up_at_every_split():
    text = hermes("write", '{"path": "a", "text": "the "Big" one"}')
    for at in range(len(text)):
        assert len(Live([text[:at], text[at:]]).aborted) == 1


def test_a_strict_tool_stays_whole():
    strict = tool("weather", ["city"], city="string")
    strict["function"]["strict"] = True
    assert early_text(TAGGED, [strict]) is None


@cases(
    "text, options",
    (hermes("run", '{"cmd": "say "hi" now"}'), {}),
    (hermes("run", '{"cmd": "a", "cmd": "b"}'), {}),
    (hermes("run", '{"cmd": "ls"}, "cmd": "b"'), {}),
    ("<tool_call><function=run><parameter=cmd>ls</parameter>", {"truncated": True}),
    (hermes("run", json.dumps({"cmd": PAGE})), {"max_buffer_bytes": 200}),
)
def test_a_call_that_breaks_or_is_cut_off_is_never_closed(text, options):
    live = Live(text, **options)
    assert (live.calls, len(live.aborted)) == ([], 1)


@cases("format", *FORMATS)
def test_the_limit_may_fall_inside_a_character(format):
    text = WRITERS[format].write([("run", {"cmd": "é：😀" * 40})], None, None)
    for limit in range(250, 259):
        for pieces in (text, [text]):
            assert Live(pieces, max_buffer_bytes=limit).calls == []


def test_the_option_must_be_a_flag():
    with pytest.raises(InvalidRequestError, match="stream_arguments"):
        StreamParser(stream_arguments="yes")
