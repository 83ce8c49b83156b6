"""Markup that no format reads, round an offered tool's name and arguments, gets a notice."""

from .kit import BARE, cases, check_rejected, check_text


@cases(
    "markup",
    '[Calling tool: run with arguments: {"cmd": "ls"}]',
    "[Calling ping with {}]",
    "[[tool run cmd=ls]]",
    '<run cmd="ls"/>',
    '<<run(cmd="ls")>>',
    '@@call run {"cmd":"ls"}@@',
    '%% use tool run {"cmd": "ls"}',
    '/call run {"cmd": "ls"}',
    '{"name": "hammer", "arguments": {"w": 1}}',
    '{"tool": "shell", "args": {"cmd": "ls"}}',
    '```tool_call\n{"tool": "hammer", "args": {"w": 1}}\n```',
    '<use tool="run" cmd="ls"/>',
    "<act><tool>run</tool><with><cmd>ls</cmd></with></act>",
    '<|call_start|>run<|args|>{"cmd": "ls"}<|call_end|>',
    '>>>run\n{"cmd": "ls"}',
    '⟦run⟧ {"cmd": "ls"}',
    'TOOL: functions.run\nARGS: {"cmd": "ls"}',
    'run({"cmd": "ls"})',
    '{"recipient": "run", "with": {"cmd": "ls"}}',
    '[Calling tool: write with arguments: {"text": "%s"}]' % ("é " * 200),
)
def test_an_unknown_format_is_not_passed_off_as_an_answer(markup):
    check_rejected(markup)
    check_rejected(f"One moment.\n{markup}\n")


@cases(
    "text",
    'The weather is: {"city": "Oslo", "sky": "clear"}',
    'Call run with {"cmd": "ls"} to list them.',
    f"I will not send {BARE} today.",
    '{"weather": {"city": "Oslo"}}',
    '{"kind": "search", "query": "cats"}',
    "[search](https://example.com/?query=cats)",
    "[Note] I ran the search with query: cats.",
    "[weather]\ncity=Oslo",
    '| Tool | Arguments |\n|---|---|\n| search | {"query": "x"} |',
    '|search|{"query": "x"}|',
    '{"tool": "hammer", "args": {"w": 1}}',
    '```json\n{"function": "sin", "parameters": {"angle": 1}}\n```',
    '<search class="wide"><input name="query"></search>',
    "<p>The weather by city: fine</p>",
    '```\n[Calling tool: run with arguments: {"cmd": "ls"}]\n```',
    '[Calling tool: other with arguments: {"cmd": "ls"}]',
)
def test_prose_code_and_data_get_no_notice(text):
    assert check_text(text).notices == []
