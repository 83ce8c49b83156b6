"""The tools and the calls that these tests share."""

import pytest
from reading import read, tool

from tooladapter import Toolset

TOOLS = Toolset(
    [
        tool("weather", ["city"], city="string", days="integer"),
        tool("write", ["path", "text"], path="string", text="string"),
        tool("run", ["cmd"], cmd="string"),
        tool("search", ["query"], query="string"),
        tool("ping"),
        tool("user", ["name"], name="string", id="integer", type="string"),
        tool("calc", input="string", x="number", on="boolean", items="array", map="object"),
    ]
)

OSLO, PING, LS = ("weather", {"city": "Oslo"}), ("ping", {}), ("run", {"cmd": "ls"})
BARE = '{"name": "weather", "arguments": {"city": "Oslo"}}'
TAGGED = f"<tool_call>{BARE}</tool_call>"
TAGGED_PING = '<tool_call>{"name": "ping"}</tool_call>'


def hermes(name, arguments):
    return f'<tool_call>{{"name": "{name}", "arguments": {arguments}}}</tool_call>'


def qwen(name, /, **values):
    body = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in values.items())
    return f"<tool_call>\n<function={name}>\n{body}</function>\n</tool_call>"


def invoke(name, **values):
    body = "".join(f'<parameter name="{key}">{value}</parameter>' for key, value in values.items())
    return f'<invoke name="{name}">{body}</invoke>'


def cases(names, *rows):
    """Runs a test on each row of a table."""
    return pytest.mark.parametrize(names, rows, ids=_short)


def _short(value):
    return f"{value[:50]}...{value[-50:]}" if isinstance(value, str) and len(value) > 120 else None


def check(text, *calls, content=None, reasoning=None, notices=(), tools=TOOLS, **options):
    """Asserts all that is read from `text`, whole and at every split. `notices` is of kinds."""
    got = read(text, tools, **options)
    assert (got.calls, got.content, got.reasoning) == (list(calls), content, reasoning)
    assert set(got.kinds) == set(notices)
    return got


def check_text(text, tools=TOOLS, **options):
    """Asserts that `text` holds no call and comes back as it is."""
    got = read(text, tools, **options)
    assert (got.calls, got.content, got.reasoning) == ([], text, None)
    return got


def check_rejected(text, **options):
    """As `check_text`, and a notice must say why."""
    assert set(check_text(text, **options).kinds) == {"rejected"}
