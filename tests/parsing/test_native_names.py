"""A native call whose name or arguments the endpoint's own parser got slightly wrong."""

from chatting import ask, called, completion
from reading import tool

from tooladapter import Adapter

from .kit import cases

TOOLS = [
    tool("weather", city="string"),
    *(tool(name) for name in ("fs__read", "fs__list", "db__list", "mcp__git__log")),
]


def delivered(name, arguments="{}", **options):
    """The name and arguments of each call that goes out."""
    entries = called(("a", name, arguments))["tool_calls"]
    reply = completion(None, reason="tool_calls", tool_calls=entries)
    adapter = Adapter(drop_rejected=True, **options)
    message = adapter.transform_response(reply, ask(tools=TOOLS))["choices"][0]["message"]
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    return [(function["name"], function["arguments"]) for function in functions]


@cases(
    "written, meant",
    ('weather" string="true', "weather"),
    ("functions.weather<|channel|>commentary", "weather"),
    (" weather\n", "weather"),
    ("read", "fs__read"),
    ("db.list", "db__list"),
    ("git__log", "mcp__git__log"),
)
def test_a_name_that_can_mean_only_one_tool(written, meant):
    assert delivered(written) == [(meant, "{}")]


@cases(
    "written",
    "list",
    "ead",
    "os__read",
    'weather" city="Oslo',
    "weather(city='Oslo')",
    "weather<x>fs__read",
)
def test_a_name_with_two_readings_or_none(written):
    assert delivered(written) == []


@cases("written, blocked", ("read", "fs__read"), ("read", "read"), ("list", "fs__list"))
def test_a_blocked_tool_is_neither_reached_nor_replaced_by_its_namesake(written, blocked):
    assert delivered(written, blocked_tools=[blocked]) == []


def test_null_is_no_arguments():
    assert delivered("weather", "null") == [("weather", "{}")]
