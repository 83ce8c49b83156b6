"""The public strategies give what they promise. The tests in parsing/ put them to use."""

import json
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Network, IPv6Address
from typing import Annotated, Any, Literal
from uuid import UUID

import openai
import pytest
from hypothesis import HealthCheck, find, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from openai.types.responses import FunctionTool
from pydantic import (
    UUID4,
    AwareDatetime,
    BaseModel,
    Field,
    HttpUrl,
    Json,
    NaiveDatetime,
    ValidationError,
    field_validator,
)
from reading import whole

from tooladapter import InvalidRequestError, parse
from tooladapter.testing import strategies

# The suite turns hypothesis's health checks off, but users have them on.
AS_A_USER = settings(max_examples=20, suppress_health_check=[HealthCheck.too_slow])


class Task(BaseModel, strict=True, extra="forbid"):
    title: str
    level: Literal["low", "high"]
    kind: Literal["task"]
    hours: float | None = None
    parts: list["Task"] = []


TASK = {"type": "function", "name": "plan", "parameters": Task.model_json_schema()}


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(ge=1, le=9)


class Dog(BaseModel):
    kind: Literal["dog"]
    friend: "Cat | Dog | None"


class Formats(BaseModel):
    id: UUID
    token: UUID4
    day: date
    moment: datetime
    clock: time
    wait: timedelta
    link: HttpUrl
    host: IPv6Address
    network: IPv4Network
    embedded: Json[list[int]]
    price: Decimal = Field(gt=0, max_digits=6, decimal_places=2)


class Limits(BaseModel, extra="forbid"):
    code: str = Field(pattern=r"^[A-Z]{2}-\d+$", min_length=12, max_length=14)
    name: str = Field(pattern=r"^\p{Lu}[\p{L} ]*$")
    note: str = Field(min_length=40, max_length=41)
    count: int = Field(gt=1000, lt=1030, multiple_of=7)
    share: float = Field(gt=0, lt=0.001)
    step: float = Field(ge=-3, le=3, multiple_of=0.25)
    colours: set[Colour] = Field(min_length=2)
    tags: list[str] = Field(min_length=5, max_length=6)


class Shapes(BaseModel):
    point: tuple[int, str, bool]
    counts: dict[str, int] = Field(min_length=1)
    by_number: dict[int, Colour]
    by_colour: dict[Colour, float]
    by_code: dict[Annotated[str, Field(pattern="^x[0-9]$")], bool]
    pet: Cat | Dog = Field(discriminator="kind")


class Unions(BaseModel):
    either: int | str
    maybe: str | None
    day: date | None
    mixed: Literal[1, "1", "one"]
    anything: Any = None


class Validated(BaseModel):
    even: int
    also_even: int = Field(alias="alsoEven")

    @field_validator("even", "also_even")
    @classmethod
    def is_even(cls, number):
        assert number % 2 == 0
        return number


MODELS = [Task, Formats, Limits, Shapes, Unions, Validated, Dog]
BY_HAND = {
    "$id": "https://example.com/tool",
    "definitions": {"a/b": {"type": "integer", "minimum": 5}},
    "properties": {
        "both": {"allOf": [{"$ref": "#/definitions/a~1b"}, {"type": "number", "maximum": 6}]},
        "one": {"oneOf": [{"type": "integer"}, {"type": "number"}]},
        "other": {"type": "boolean", "not": {"const": True}},
        "mail": {"type": "string", "format": "email"},
        "has": {"type": "array", "contains": {"const": 3}},
        "never": False,
        "again": {"$ref": "#"},
    },
    "required": ["both", "one", "other", "mail", "has"],
}


def strict(name, schema):
    return [{"name": name, "strict": True, "parameters": schema}]


def check(schema, arguments):
    """The notices that a strict tool gives."""
    text = f"<tool_call>{json.dumps({'name': 'f', 'arguments': arguments})}</tool_call>"
    turn = parse(text, strict("f", schema))
    return [notice.kind for notice in turn.notices]


@pytest.mark.parametrize("model", MODELS)
@AS_A_USER
@given(data=st.data())
def test_arguments_pass_the_model_and_the_strict_check(model, data):
    arguments = data.draw(strategies.arguments(model))
    model.model_validate_json(json.dumps(arguments))
    assert check(model.model_json_schema(), arguments) == []


@AS_A_USER
@given(strategies.arguments({"name": "f", "input_schema": BY_HAND}))
def test_arguments_pass_another_validator(arguments):
    checker = Draft202012Validator.FORMAT_CHECKER
    assert Draft202012Validator(BY_HAND, format_checker=checker).is_valid(arguments)


@pytest.mark.parametrize(
    "tool",
    [
        {"type": "function", "function": {"name": "f", "parameters": Cat.model_json_schema()}},
        {"name": "f", "inputSchema": Cat.model_json_schema()},
        FunctionTool(type="function", name="f", parameters=Cat.model_json_schema(), strict=False),
    ],
)
def test_a_tool_may_have_any_shape(tool):
    assert find(strategies.arguments(tool), bool) == {"kind": "cat", "lives": 1}


@AS_A_USER
@given(strategies.arguments(openai.pydantic_function_tool(Validated)))
def test_the_sdks_tool_keeps_its_models_validators(arguments):
    assert arguments["even"] % 2 == arguments["alsoEven"] % 2 == 0


def test_a_tool_without_parameters_gets_none():
    assert find(strategies.replies([{"name": "f"}]), bool).calls == [("f", {})]


@pytest.mark.parametrize("model", [Formats, Shapes, Unions])
@AS_A_USER
@given(data=st.data())
def test_a_reply_with_a_models_arguments_is_read_back(model, data):
    sample = data.draw(strategies.replies([model]))
    assert sample.tools[0]["function"]["name"] == model.__name__
    assert json.dumps(whole(sample.text, sample.tools).calls) == json.dumps(sample.calls)


@pytest.mark.parametrize("model", MODELS)
@AS_A_USER
@given(data=st.data())
def test_an_invalid_call_is_refused_and_not_repaired(model, data):
    call = data.draw(strategies.invalid_calls(model))
    with pytest.raises(ValidationError) as caught:
        model.model_validate_json(json.dumps(call.arguments))
    assert {error["loc"][0] for error in caught.value.errors()} == {call.path[0]}
    turn = parse(call.text, strict(call.name, model.model_json_schema()))
    assert not turn.tool_calls and turn.notices


def test_an_invalid_call_has_only_the_stated_defect_and_each_kind_is_drawn():
    schema = Limits.model_json_schema()
    del schema["properties"]["name"]["pattern"]  # Python's `re` cannot read it.
    seen = set()

    @settings(max_examples=100)
    @given(strategies.invalid_calls({"name": "f", "parameters": schema}))
    def run(call):
        [error] = Draft202012Validator(schema).iter_errors(call.arguments)
        is_of_member = call.keyword in ("required", "additionalProperties")
        assert error.validator == call.keyword
        assert tuple(error.path) == (call.path[:-1] if is_of_member else call.path)
        seen.add(call.keyword)

    run()
    assert seen >= {"type", "required", "enum", "pattern", "maxLength", "minItems", "multipleOf"}


@pytest.mark.parametrize(
    ("member", "field"),
    [
        ({"type": "text"}, "a.type"),
        ({"type": "integer", "minimum": "1"}, "a.minimum"),
        ({"type": "integer", "exclusiveMinimum": 1, "exclusiveMaximum": 2}, "a"),
        ({"type": "string", "minLength": 3, "maxLength": 2}, "a"),
        ({"type": "array", "items": {"pattern": "("}}, "a.items.pattern"),
        ({"$ref": "#/$defs/gone"}, "a.$ref"),
        ({"$ref": "https://example.com/schema"}, "a.$ref"),
        ({"$ref": "#/properties/a"}, "a"),
        ({"enum": []}, "a"),
        ("string", "a"),
    ],
)
def test_a_bad_schema_is_named_by_its_field(member, field):
    tool = {"name": "f", "parameters": {"properties": {"a": member}, "required": ["a"]}}
    with pytest.raises(InvalidRequestError) as caught:
        strategies.replies([Cat, tool])
    assert caught.value.field == f"tools[1].parameters.properties.{field}"


@pytest.mark.parametrize(
    ("tool", "field"),
    [({}, "tool.name"), ({"type": "web_search"}, "tool"), ({"name": "f"}, "tool.parameters")],
)
def test_a_tool_that_cannot_serve_is_named(tool, field):
    with pytest.raises(InvalidRequestError) as caught:
        strategies.invalid_calls(tool)
    assert caught.value.field == field


@settings(max_examples=10)
@given(strategies.replies([TASK], formats=["hermes", "qwen"]))
def test_replies_use_the_tools_and_formats_given(sample):
    assert sample.tools == [TASK]
    assert sample.format in ("hermes", "qwen")
    assert whole(sample.text, sample.tools).calls == sample.calls


@given(st.text(), st.data())
def test_splits_join_to_the_text(text, data):
    assert "".join(data.draw(strategies.splits(text))) == text


@pytest.mark.parametrize(
    "is_awkward",
    [
        lambda title: "<" in title,
        lambda title: title != title.strip(),
        lambda title: not title.isascii(),
    ],
)
def test_arguments_are_awkward(is_awkward):
    assert is_awkward(find(strategies.arguments(TASK), lambda a: is_awkward(a["title"]))["title"])


@pytest.mark.parametrize(
    "option", [{"formats": ["nope"]}, {"formats": "qwen"}, {"tools": []}, {"tools": Task}]
)
def test_a_bad_argument_is_named(option):
    with pytest.raises(InvalidRequestError, match=next(iter(option))):
        strategies.replies(**option)


def test_only_the_strategies_need_hypothesis():
    program = (
        "import sys; sys.modules['hypothesis'] = None\n"
        "from tooladapter.testing import ScriptedEndpoint; print('imported')\n"
        "import tooladapter; tooladapter.testing.strategies"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "imported\n"
    assert "tooladapter[testing]" in done.stderr


class Times(BaseModel):
    naive: NaiveDatetime
    aware: AwareDatetime
    nested: list[dict[str, NaiveDatetime] | NaiveDatetime] = Field(min_length=1)


@AS_A_USER
@given(strategies.arguments(Times))
def test_a_time_has_no_offset_where_the_model_forbids_one(arguments):
    assert Times.model_validate_json(json.dumps(arguments)).naive.tzinfo is None
    text = f"<tool_call>{json.dumps({'name': 'Times', 'arguments': arguments})}</tool_call>"
    assert parse(text, [Times]).tool_calls


class MaybeNaive(BaseModel):
    moment: NaiveDatetime | None


@AS_A_USER
@given(strategies.arguments(openai.pydantic_function_tool(MaybeNaive)))
def test_a_strict_tool_is_given_no_time_without_an_offset(arguments):
    assert arguments == {"moment": None}
