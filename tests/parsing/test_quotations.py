"""Rule 3: a quotation is not a call."""

from .kit import BARE, OSLO, PING, TAGGED, cases, check, check_rejected, check_text


@cases(
    "text",
    f"Send `{TAGGED}` to get it.",
    f"Send ``{TAGGED}`` to get it.",
    f"`{TAGGED}` is how it looks.",
    f"It looks like `{BARE}`.",
    "Write `[ping()]` or `<ping/>`.",
    f'It looks like "{TAGGED}".',
    f'"{TAGGED}" is how it looks.',
    f"> {TAGGED}",
    f"> {BARE}",
)
def test_inline_code_quotation_marks_and_block_quotes(text):
    check_text(text)


@cases(
    "marks",
    *('"%s"', "'%s'", "“%s”", "‘%s’", "„%s“", "”%s”", "«%s»", "« %s »", "»%s«", "「%s」", "『%s』"),
    *("<code>%s</code>", "<pre>\n%s\n</pre>", "<kbd>%s</kbd>", "<!-- %s -->", "~~%s~~", "`%s`"),
    *('"""\n%s\n"""', "'''\n%s\n'''"),
)
@cases("words", "%s", "please run %s now", "Hello. %s")
def test_a_call_in_any_quotation_marks(marks, words):
    call = TAGGED.replace(">{", ">\n{")
    assert check_text(f"It says {marks % (words % call)}, but I won't.").notices == []


@cases(
    "text",
    f"- > {TAGGED}",
    f"1. * > So: {TAGGED}",
    f"- ```\n  {TAGGED}\n  ```\n- Send it.",
    f"1. ~~~xml\n   {TAGGED}\n   ~~~",
    f"| Call | Use |\n|---|---|\n| {TAGGED} | Weather |",
    f"For example:\n\n    {TAGGED}\n\nI have not run it.",
)
def test_a_call_in_nested_markdown(text):
    check_text(text)


@cases("before", 'I "think so. ', "In the '90s it’s ", "“Go” it is. ", "<code>ls</code> ")
def test_a_quotation_that_is_not_round_a_call_leaves_it_one(before):
    check(f"{before}{TAGGED} That's all.", OSLO, content=f"{before} That's all.")


def test_a_decade_opens_no_quotation():
    before, after = "Back in the '90s it worked.\n", "\nI'll check the users' files next."
    check(before + TAGGED + after, OSLO, content=before + after)


@cases(
    "before, after",
    ("'Tis done.", "I'll check the users' files."),
    ("Get 'em.", "then the users' files."),
    ('He said "hi.', 'and the 5" disk.'),
    ('He said "hi.', 'and "a" is next.'),
    ("Running “rm now.", "Then “b” follows."),
    ("The <code> tag is open.", "I will add </code> to it."),
)
@cases("gap", " ", "\n")
def test_a_call_between_marks_that_may_not_be_a_pair_is_doubtful(before, after, gap):
    check_rejected(gap.join([before, TAGGED, after]))


def test_the_strings_of_one_quoted_call_do_not_end_the_quotation():
    check_text(f"It says “Run {TAGGED} Then {TAGGED} too”, but I won't.")


@cases("quote", "> A quotation.\n", "- > One\nand two\n", "> One\n>\n> Two\nSo ")
def test_a_call_in_the_paragraph_of_a_block_quote_is_doubtful(quote):
    check_rejected(quote + TAGGED)


def test_a_marked_call_between_a_colon_and_another_paragraph_is_doubtful():
    check_rejected(f"For example:\n\n{TAGGED}\n\nI have not run it.")
    check_rejected(f"For example:\r\n\r\n{TAGGED}\r\n{TAGGED}\r\n\r\nI have run neither.")
    check_rejected(f"Either:\n\n{TAGGED}\n\nOr:\n\n{TAGGED}")
    check(f"Both:\n\n{TAGGED}\n\n{TAGGED}", OSLO, OSLO, content="Both:")
    check(f"{TAGGED} Once more. {TAGGED}", OSLO, OSLO, content="Once more.")


@cases(
    "text",
    f"```xml\n{TAGGED}\n```",
    f"So:\n~~~html\n  {TAGGED}\n~~~\nDone.",
    "```text\n[TOOL_CALLS]ping[ARGS]{}\n```",
    f"```py\nprint(1)```\n{TAGGED}",
    f"```py\nprint(1)```\nNow: {TAGGED}",
    f"```py\nprint(1)```\n{BARE}",
)
def test_a_call_that_a_fence_hides_is_doubtful(text):
    check_rejected(text)


@cases(
    "code", f"text = '{TAGGED}'", TAGGED.replace("weather", "other"), BARE, "<weather>a</weather>"
)
def test_other_code_in_a_fence_gets_no_notice(code):
    assert check_text(f"```python\n{code}\n```").notices == []


@cases(
    "shown",
    *(f"```{label}\n{BARE}\n```" for label in ("json", "", "tool_call")),
    *(f"`{BARE}`", BARE, "[weather(city='Oslo')]", "<weather><city>Oslo</city></weather>"),
    'Action: weather\nAction Input: {"city": "Oslo"}',
)
def test_an_unmarked_call_with_prose_after_it_is_doubtful(shown):
    check_rejected(f"You can use this:\n{shown}\nI have not run it.")
    check_rejected(f"Either:\n{shown}\nOr:\n{shown}")
    check(f"Checking:\n{shown}", OSLO, content="Checking:")
    check_rejected(f"{shown}\n\nThat is what you would send.")
    check(f"Checking:\n{shown}\n{shown}", OSLO, OSLO, content="Checking:")


@cases("label", "xml", "text", "python", "js", "markdown", "jsonc")
@cases("call", TAGGED, BARE, "[ping()]", "<ping></ping>", "[TOOL_CALLS]ping[ARGS]{}")
def test_a_fence_of_another_language(label, call):
    check_text(f"```{label}\n{call}\n```")


@cases(
    "text",
    f"~~~xml\n{TAGGED}\n~~~",
    f"```xml\r\n{TAGGED}\r\n```\r\n",
    f"```xml\n{TAGGED}",
    f"Like this: ```xml\n{TAGGED}\n```",
    f"1. Write it.\n   ```xml\n   {TAGGED}\n   ```\n2. Send it.",
    f"````markdown\n```json\n{BARE}\n```\n````",
    f"```markdown\n# Guide\n```json\n{{}}\n```\n{TAGGED}\n```",
    f"```\nThe model writes:\n{TAGGED}\n```",
    f"```\n{TAGGED}\nand so on\n```",
    f"```json\n// an example\n{BARE}\n```",
    f'```json\n{BARE}\n{{"a": 1}}\n```',
    "```tool_code\nanswer = ping()\n```",
    "```tool_code\nping().status\n```",
)
def test_a_fence_that_is_not_all_calls(text):
    check_text(text)


@cases(
    "text",
    f"I will not send {BARE} today.",
    f"I will not send {BARE}",
    f"{BARE} is the request.",
    f"{BARE} // like so",
    f"Send this: {BARE} and wait.",
    f"- {BARE}",
    "Then call [ping()]",
    "Call this: [ping()]",
    "[ping()](https://example.com)",
    "[ping() for _ in hosts]",
    "ping()",
    "Use <search><query>a</query></search>",
    "<search><query>a</query></search> is the element.",
    "The next Action: ping\nAction Input: {}",
    "Action: ping\nAction Input: {} or nothing",
)
def test_an_unmarked_form_that_shares_its_line(text):
    check_text(text)


@cases(
    "text",
    "Calls go between <tool_call> and </tool_call> tags.",
    "Use <tool_call></tool_call> tags.",
    "The tag <function=ping> starts a call.",
    'Write <invoke name="ping"> and then the parameters.',
    "[TOOL_CALLS] comes first.",
    "Results come back in <tool_response> tags.",
    "Put it in <final_answer> tags.",
    "Action: ping",
    "<search>\n  <form></form>\n</search>",
    "<search>\nwords\n</search>",
)
def test_a_marker_that_is_only_mentioned(text):
    assert check_text(text).notices == []


@cases(
    "text",
    '{"name": "John"}',
    '{"name": "weather"}',
    '{"name": "weather", "version": "1.2.0"}',
    '{"name": "weather", "city": 3}',
    '{"name": "weather", "description": "Gets the weather."}',
    '{"name": "weather", "input_schema": {"type": "object"}}',
    '{"name": "ping", "description": "Pings.", "parameters": {}}',
    '{"type": "function", "function": {"name": "ping", "parameters": {"type": "object"}}}',
    '{"role": "tool", "name": "weather", "content": "Sunny"}',
    '[{"name": "ping"}, {"name": "John"}]',
    f'{{"example":\n{BARE}\n}}',
    f'{{"count": 1, "log": [\n{BARE}\n]}}',
    f'{{\n  // the last request\n  "request": {BARE}\n}}',
    f'[\n{{"a": 1}},\n{BARE}\n]',
    f"calls = [\n{BARE}\n]",
    '{"log": "<function=ping></function>"}',
    '["<function=ping></function>"]',
    "<config>\n  <search>\n    <query>a</query>\n  </search>\n</config>",
)
def test_data_and_echoed_definitions(text):
    check_text(text)


@cases(
    "text, content",
    (f"  {BARE}  ", None),
    (f"`{BARE}`", None),
    (f"```\n{BARE}\n```", None),
    (f"```JSON\r\n{BARE}\r\n```\r\n", None),
    (f"```tool_call\n{BARE}\n```", None),
    (f"```\n{TAGGED}\n```", None),
    (f"Checking.\n{BARE}", "Checking."),
    (f"Let me check:\n{TAGGED}\nI will report.", "Let me check:\n\nI will report."),
    (f"Let me check:\n\n{TAGGED}\n\n", "Let me check:"),
    (f"I will check.\n\n{TAGGED}\n\nWait.", "I will check.\n\n\n\nWait."),
    (f"Calling: {BARE}", "Calling:"),
    (f"**Call:** {BARE}", "**Call:**"),
    (f"调用：{BARE}", "调用："),
    (f"Let me look. {TAGGED}", "Let me look."),
)
def test_on_the_other_side_of_the_line_it_is_a_call(text, content):
    check(text, OSLO, content=content)


@cases(
    "before",
    "Run `ls` first. ",
    "A stray ` tick\n",
    "It`s easy. ",
    'You said "go"',
    "> A quotation.\n\n",
    "```py\n>>> 1\n```\n",
    "Take x in [0, 1).\n",
    "An open { brace.\n",
    'A 5" disk. ',
    "If a < b, then ",
    "```python\nx = 1\n```\n",
    "```ls``` lists.\n",
    "Calls begin with <tool_call> here.\n",
    "I think in <think> tags.\n",
    '{"a": 1}\n',
)
def test_what_came_before_does_not_hide_a_call(before):
    check(f'{before}<tool_call>\n{{"name": "ping"}}\n</tool_call>', PING, content=before.rstrip())
