"""Rule 7: the schema gives the types. It also tells an echo, and finds invalid arguments."""

import json

from reading import read, tool

from tooladapter import Adapter

from .kit import cases, check, check_rejected, hermes, qwen

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
POINT = {"type": "object", "properties": {"x": INTEGER}, "required": ["x"]}
DEFINITIONS = {"Code": STRING, "Count": INTEGER, "Point": POINT, "Loop": {"$ref": "#/$defs/Loop"}}


def taking(schema):
    parameters = {"properties": {"k": schema}, "required": ["k"], "$defs": DEFINITIONS}
    return [{"name": "f", "parameters": {"type": "object", **parameters}}]


def value_of(reading):
    """As JSON text, in which 1, 1.0 and true differ."""
    ((_, arguments),) = reading.calls
    return json.dumps(arguments["k"])


@cases(
    "schema, raw, value",
    *((STRING, raw, raw) for raw in ("01067", "12", "null", "true", "[1]", '{"a": 1}', '"a"')),
    (INTEGER, "12", 12),
    (INTEGER, " -3 ", -3),
    ({"type": "number"}, "2.5", 2.5),
    ({"type": "boolean"}, "false", False),
    ({"type": "boolean"}, "True", True),
    ({"type": "array"}, '[1, "a"]', [1, "a"]),
    ({"type": "object"}, '{"a": null}', {"a": None}),
    ({"type": ["integer", "null"]}, "null", None),
    ({"type": ["string", "null"]}, "12", "12"),
    ({"type": ["integer", "string"]}, "007", "007"),
    ({"anyOf": [INTEGER, NULL]}, "12", 12),
    ({"anyOf": [STRING, NULL]}, "true", "true"),
    ({"oneOf": [{"$ref": "#/$defs/Point"}, NULL]}, '{"x": 1}', {"x": 1}),
    ({"allOf": [{"$ref": "#/$defs/Code"}]}, "12", "12"),
    ({"$ref": "#/$defs/Code"}, "12", "12"),
    ({"$ref": "#/$defs/Count"}, "12", 12),
    ({"$ref": "#/$defs/Loop"}, "a", "a"),
    ({"enum": ["1", "2"]}, "1", "1"),
    ({"enum": [1, 2]}, "1", 1),
    ({"const": "true"}, "true", "true"),
    ({}, "12", 12),
    ({}, "012", "012"),
)
def test_a_raw_value_takes_the_type_of_its_schema(schema, raw, value):
    got = read(qwen("f", k=raw), taking(schema))
    assert value_of(got) == json.dumps(value)
    assert got.notices == []


@cases(
    "schema, written, value, notices",
    (INTEGER, '"12"', 12, ["repaired"]),
    ({"type": "boolean"}, '"true"', True, ["repaired"]),
    ({"type": "boolean"}, '"True"', True, ["repaired"]),
    ({"enum": [False]}, '"False"', False, ["repaired"]),
    ({"type": ["boolean", "string"]}, '"False"', "False", []),
    (INTEGER, '"True"', "True", ["invalid_arguments"]),
    ({"anyOf": [INTEGER, NULL]}, '"12"', 12, ["repaired"]),
    ({"type": "array", "items": INTEGER}, '["1", 2]', [1, 2], ["repaired"]),
    ({"$ref": "#/$defs/Point"}, '{"x": "1"}', {"x": 1}, ["repaired"]),
    (STRING, '"12"', "12", []),
    ({"type": ["integer", "string"]}, '"12"', "12", []),
    ({}, '"12"', "12", []),
    (INTEGER, '"007"', "007", ["invalid_arguments"]),
    (INTEGER, '"twelve"', "twelve", ["invalid_arguments"]),
    ({"type": "boolean"}, '"yes"', "yes", ["invalid_arguments"]),
    (STRING, "12", 12, ["invalid_arguments"]),
)
def test_a_quoted_value_is_unquoted_only_where_no_string_fits(schema, written, value, notices):
    got = read(hermes("f", f'{{"k": {written}}}'), taking(schema))
    assert (value_of(got), got.kinds) == (json.dumps(value), notices)


@cases(
    "arguments",
    '{"city": {"type": "string"}}',
    '{"city": {"type": "string", "description": "A city.", "default": "Oslo"}}',
    '{"city": "Oslo", "days": {"type": "integer", "minimum": 1}}',
    '{"properties": {"city": {"type": "string"}}}',
    '{"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}',
    "{'city': {'type': 'string',},}",
    '{"city": "string", "days": "integer"}',
)
def test_an_echo_of_the_schema_is_no_call(arguments):
    check_rejected(hermes("weather", arguments))


def test_a_string_may_be_the_name_of_its_type():
    check(hermes("search", '{"query": "string"}'), ("search", {"query": "string"}))


def test_a_parameter_that_is_an_object_may_hold_a_schema():
    check(hermes("calc", '{"map": {"type": "string"}}'), ("calc", {"map": STRING}))


@cases(
    "schema, arguments, path",
    (STRING, {}, "k"),
    (STRING, {"k": None}, "k"),
    (INTEGER, {"k": 1.5}, "k"),
    (INTEGER, {"k": True}, "k"),
    ({"enum": ["a", "b"]}, {"k": "c"}, "k"),
    ({"type": "array", "items": INTEGER}, {"k": [1, "a"]}, "k[1]"),
    ({"$ref": "#/$defs/Point"}, {"k": {}}, "k.x"),
    ({"type": "array", "items": POINT}, {"k": [{"x": []}]}, "k[0].x"),
    ({**POINT, "additionalProperties": False}, {"k": {"x": 1, "y": 2}}, "k.y"),
)
def test_an_invalid_call_is_delivered_with_a_notice_of_the_path(schema, arguments, path):
    text = hermes("f", json.dumps(arguments))
    got = check(text, ("f", arguments), notices=["invalid_arguments"], tools=taking(schema))
    assert path in got.notices[0].message


@cases(
    "schema, written, meant",
    (INTEGER, "4410.0", "4410"),
    (INTEGER, "-4.41e3", "-4410"),
    (INTEGER, '"20.00"', "20"),
    (INTEGER, "-0.0", "0"),
    (INTEGER, "1e400", "1e400"),
    ({"items": {"enum": [1]}}, "[1.0]", "[1]"),
    ({"type": "number"}, "2.0", "2.0"),
)
def test_a_whole_number_is_written_as_an_integer_where_no_fraction_fits(schema, written, meant):
    got = read(hermes("f", f'{{"k": {written}}}'), taking(schema))
    assert got.raw_calls == [("f", f'{{"k": {meant}}}')]
    assert got.kinds == ["repaired"] * (written != meant)


@cases("value, fits", (1.0, True), (-0.0, True), (True, False), ("1", True))
def test_an_enum_compares_numbers_by_value(value, fits):
    tools = taking({"enum": [*range(40), "1", False, None]})
    kinds = read(hermes("f", json.dumps({"k": value})), tools).kinds
    assert ("invalid_arguments" not in kinds) == fits


CODE = {"type": "string", "description": "The postal code"}
BASE = "https://example.com/schemas/"


@cases(
    "reference, rest",
    ("#/$defs/Page%5Bint%5D", {"$defs": {"Page[int]": CODE}}),
    ("#/$defs/Page[int]", {"$defs": {"Page[int]": CODE}}),
    ("#/%24defs/Gr%C3%B6%C3%9Fe", {"$defs": {"Größe": CODE}}),
    ("#/$defs/a%20b", {"$defs": {"a%20b": CODE}}),
    ("#/$defs/a~1b~0", {"$defs": {"a/b~": CODE}}),
    ("#/$defs/a/anyOf/1", {"$defs": {"a": {"anyOf": [INTEGER, CODE]}}}),
    ("#code", {"$defs": {"a": {"$anchor": "code", **CODE}}}),
    ("#code", {"$defs": {"default": {"$dynamicAnchor": "code", **CODE}}}),
    ("#code", {"definitions": {"a": {"$id": "#code", **CODE}}}),
    ("#code", {"examples": [{"$anchor": "code"}], "$defs": {"a": {"$anchor": "code", **CODE}}}),
    ("Code", {"$defs": {"a": {"$id": "Code", **CODE}}}),
    ("urn:example:code", {"$defs": {"a": {"$id": "urn:example:code", **CODE}}}),
    (f"{BASE}code", {"$id": f"{BASE}tool", "$defs": {"a": {"$id": "code", **CODE}}}),
    ("../code#", {"$id": f"{BASE}a/tool", "$defs": {"a": {"$id": f"{BASE}code", **CODE}}}),
    (f"{BASE}tool#/$defs/a", {"$id": f"{BASE}tool", "$defs": {"a": CODE}}),
    ("b#c", {"$defs": {"c": {"$anchor": "c"}, "b": {"$id": "b", "not": {"$anchor": "c", **CODE}}}}),
    # A pointer starts from the nearest `$id`, or failing that from the top.
    ("b", {"$defs": {"a": INTEGER, "b": {"$id": "b", "$ref": "#/$defs/a", "$defs": {"a": CODE}}}}),
    ("b", {"$defs": {"a": CODE, "b": {"$id": "b", "$ref": "#/$defs/a"}}}),
)
def test_every_kind_of_reference_is_listed_typed_and_checked(reference, rest):
    parameters = {"properties": {"k": {"$ref": reference}}, **rest}
    tools = [{"name": "f", "parameters": parameters, "strict": True}]
    assert "The postal code" in Adapter().build_tool_prompt(tools)
    check(qwen("f", k="12"), ("f", {"k": "12"}), tools=tools)
    assert "arguments.k must be string" in read(hermes("f", '{"k": 12}'), tools).notices[0].message


def test_a_parameter_that_is_declared_twice_has_the_types_that_both_allow():
    parts = [{"properties": {"k": {"description": "A code"}}}, {"properties": {"k": STRING}}]
    tools = [{"name": "f", "parameters": {"allOf": parts}}]
    check(qwen("f", k="12"), ("f", {"k": "12"}), tools=tools)


def test_a_bound_does_not_decide_whether_text_is_a_call():
    tools = taking({"type": "integer", "maximum": 3})
    check('{"name": "f", "k": 4}', ("f", {"k": 4}), notices=["invalid_arguments"], tools=tools)


def test_a_recursive_schema_is_followed():
    tools = [tool("f", n="integer", next={"$ref": "#"})]
    text = hermes("f", '{"next": {"next": {"n": "1"}}}')
    check(text, ("f", {"next": {"next": {"n": 1}}}), notices=["repaired"], tools=tools)
