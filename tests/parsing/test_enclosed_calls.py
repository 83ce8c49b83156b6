"""A call that is quoted in another call's value is data, whatever is wrong with the outer call."""

from reading import streamed, whole

from .kit import BARE, OSLO, PING, TAGGED, TAGGED_PING, TOOLS, cases, check, invoke, qwen

QUOTED = (
    TAGGED,
    BARE,
    f"```json\n{BARE}\n```",
    invoke("weather", city="Oslo"),
    qwen("weather", city="Oslo"),
    '[weather(city="Oslo")]',
    "<weather>\n<city>Oslo</city>\n</weather>",
    '[TOOL_CALLS]weather[ARGS]{"city": "Oslo"}',
)
SURROUNDINGS = ("@", "Send\n@\nand wait.", "Send @ and wait.", "Once:\n\n@\n\nTwice:\n\n@\n")


@cases(
    "outer",
    '<invoke name=write>\n<parameter name="text">@</parameter>\n</invoke>',
    '<invoke name="fs/write">\n<parameter name="text">@</parameter>\n</invoke>',
    '<invoke tool="write">\n<parameter="text">@</parameter>\n</invoke>',
    "<tool_call>\n<function name=write>\n<parameter name=text>\n@\n</parameter>\n</function>",
    "<function:write>\n<parameter:text>@</parameter>\n</function>",
    '<call tool="make_page">\n<arg name="body">@</arg>\n</call>',
    "<make_page>\n<title>a</title>\n<body>@</body>\n</make_page>",
    "<use_tool>\n<name>write</name>\n<text>@</text>\n</use_tool>",
    "Writing it now. <write><path>a</path><text>@</text></write>",
    '<write path="a">\n@\n</write>',
    '<tool_call>{"name": "write", "arguments": {"text": `@`}}</tool_call>',
    '{"name": "write", "arguments": {"text": "@"}}',
    'Sending {"name": "write", "arguments": {"text": "@"}} now',
    '[write("a", """@""")]',
    'Writing: [write(text="""@""")]',
    'write({path: "a", text: `@`})',
    "Action: write\nAction Input: path=a, text=@",
    "<tool_call>\nname: write\narguments:\n  text: |\n@\n</tool_call>",
    '<|tool_call>call write{text:<|"|>@<|"|>}<tool_call|>',
    '<|python_tag|>open("a", "w").write("""@""")',
    "<|use|>write<|key|>text<|value|>@<|done|>",
)
def test_a_quoted_call_is_never_made(outer):
    for text in (outer.replace("@", s.replace("@", q)) for s in SURROUNDINGS for q in QUOTED):
        got = whole(text, TOOLS)
        assert OSLO not in got.calls, text
        assert streamed(text, TOOLS) == got, text


@cases("tag", "reasoning", "scratchpad", "THINK", "plan")
def test_a_draft_in_a_prompts_own_tag_stays_text(tag):
    draft = f"<{tag}>\nPerhaps\n{TAGGED}\n</{tag}>"
    check(f"{draft}\n{TAGGED_PING}", PING, content=draft, notices=["rejected"])


def test_an_unknown_wrapper_hides_no_call():
    text = f"<step>\n<note>Looking.</note>\n{TAGGED}\n</step>"
    check(text, OSLO, content=text.replace(TAGGED, ""))


@cases("before", "<ul>\n<li>One\n<li>Two\n", "<div>\n<p>Hi</p>\n</div>\n", "<br>\n<hr>\n")
def test_html_before_a_call_does_not_hide_it(before):
    check(before + TAGGED, OSLO, content=before.rstrip())


@cases("fence", "```", "~~~")
@cases("call", TAGGED, qwen("weather", city="Oslo"))
def test_call_markup_in_a_bare_fence_counts_only_at_the_end_of_the_reply(fence, call):
    fenced = f"Like this:\n{fence}\n{call}\n{fence}"
    check(fenced, OSLO, content="Like this:")
    got = check(f"{fenced}\nNot run.", content=f"{fenced}\nNot run.", notices=["rejected"])
    assert "without the fence" in got.notices[0].message
