"""Every kind of tool definition."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel
from reading import tool, whole

from tooladapter import InvalidRequestError, Toolset, types

from .kit import cases, check, hermes, qwen

CHAT = tool("Label", ["code"], code="string", copies="integer")
SCHEMA = CHAT["function"]["parameters"]
TEXT, CALL = qwen("Label", code="12", copies="3"), ("Label", {"code": "12", "copies": 3})


class Label(BaseModel):
    code: str
    copies: int | None = None


@cases(
    "definition",
    CHAT,
    CHAT["function"],
    {"type": "function", "name": "Label", "parameters": SCHEMA},
    {"name": "Label", "input_schema": SCHEMA},
    types.Tool.model_validate(CHAT),
    Label,
)
def test_a_definition_gives_its_name_and_its_types(definition):
    check(TEXT, CALL, tools=[definition])
    check(TEXT, CALL, tools=Toolset([definition]))


@cases("definition", "Label", {"name": "Label"}, {"name": "Label", "parameters": None})
def test_without_a_schema_a_raw_value_is_json_if_it_can_be(definition):
    check(qwen("Label", a="12", b="012"), ("Label", {"a": 12, "b": "012"}), tools=[definition])


@cases(
    "definition", {"type": "custom", "name": "sql"}, {"type": "custom", "custom": {"name": "sql"}}
)
def test_a_custom_tool_takes_one_string(definition):
    check(qwen("sql", input="12"), ("sql", {"input": "12"}), tools=[definition])


@cases("collect", list, tuple, set, iter, Toolset, lambda names: dict.fromkeys(names).keys())
def test_any_iterable_of_definitions_will_do(collect):
    tools = Toolset(collect(["a", "b"]))
    assert (sorted(tools.names), len(tools), "a" in tools, "c" in tools) == (
        ["a", "b"],
        2,
        True,
        False,
    )


def test_a_hosted_tool_is_not_offered():
    assert Toolset([{"type": "web_search"}, "a"]).names == ("a",)


@cases(
    "definition, field",
    (5, "tools[1]"),
    (len, "tools[1]"),
    ("", "tools[1].name"),
    ("first", "tools[1].name"),
    ({"type": "function"}, "tools[1].function"),
    ({"type": "function", "function": {"name": 3}}, "tools[1].function.name"),
    ({"name": "a", "parameters": "string"}, "tools[1].parameters"),
    ({"name": "a", "parameters": {"maximum": 10**5000}}, "tools[1].parameters.maximum"),
)
def test_a_bad_definition_is_named(definition, field):
    with pytest.raises(InvalidRequestError, match=f"^{re.escape(field)}:"):
        Toolset(["first", definition])


def test_a_toolset_does_not_follow_later_changes_to_its_definitions():
    definition = tool("Label", code="string", copies="integer")
    tools = Toolset([definition])
    definition["function"]["parameters"]["properties"]["code"]["type"] = "integer"
    check(TEXT, CALL, tools=tools)


def test_a_toolset_can_be_pickled():
    check(TEXT, CALL, tools=pickle.loads(pickle.dumps(Toolset([CHAT]))))


def test_threads_share_a_toolset():
    tools = Toolset([CHAT])
    texts = [hermes("Label", f'{{"code": "{n}"}}') for n in range(200)]
    with ThreadPoolExecutor(4) as pool:
        calls = list(pool.map(lambda text: whole(text, tools).calls, texts))
    assert calls == [[("Label", {"code": str(n)})] for n in range(200)]
