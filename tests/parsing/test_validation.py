"""Arguments are validated as JSON Schema says, and a strict tool supplies what it can."""

import json
import re

import jsonschema
import pytest
from budget import costly
from hypothesis import assume, given
from hypothesis import strategies as st

from tooladapter import parse

from .kit import cases, check, check_rejected, check_text, hermes, qwen

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
DRAFTS = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2020-12/schema",
]


def taking(schema, strict=True, **rest):
    parameters = {"type": "object", "properties": {"k": schema}, "required": ["k"], **rest}
    return [{"name": "f", "parameters": parameters, "strict": strict}]


def notices(schema, written, **more):
    turn = parse(hermes("f", f'{{"k": {written}}}'), taking(schema, **more))
    return {notice.kind: notice.message for notice in turn.notices}


def is_valid(schema, value, **more):
    found = notices(schema, json.dumps(value), **more)
    assert all("breaks its schema: arguments" in message for message in found.values()), found
    return not found


# No string here spells a number, and no key is a keyword, so few values are mended.
keys, numbers = st.sampled_from("abc"), st.sampled_from([-1, 0, 1, 1.0, 1.5, 2, 3, 2**70])
scalars = st.none() | st.booleans() | numbers | st.text("abé", max_size=3)
values = st.recursive(
    scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(keys, v), max_leaves=5
)
types = st.sampled_from(["string", "integer", "number", "array", "object", "boolean"])
patterns, names = st.sampled_from(["^a", "b$", "[bc]"]), st.lists(keys, unique=True)
ASSERTIONS = {
    "type": types | st.lists(types, min_size=1, unique=True),
    "enum": st.lists(values, min_size=1, max_size=3),
    "const": values,
    "required": names,
    "dependentRequired": st.dictionaries(keys, names),
    "pattern": patterns,
    "uniqueItems": st.booleans(),
    "multipleOf": st.sampled_from([2, 0.5]),
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], numbers),
    **{
        end + what: st.integers(0, 2)
        for end in ("min", "max")
        for what in ("Length", "Items", "Properties", "Contains")
    },
}


def some_of(keywords):
    chosen = st.lists(st.sampled_from(list(keywords)), unique=True, min_size=1, max_size=4)
    return chosen.flatmap(lambda keys: st.fixed_dictionaries({k: keywords[k] for k in keys}))


def applying(inner):
    single = "items contains not if then else additionalProperties propertyNames"
    several = st.lists(inner, min_size=1, max_size=3)
    return some_of(
        {
            **dict.fromkeys([*single.split(), "unevaluatedItems", "unevaluatedProperties"], inner),
            **dict.fromkeys(["anyOf", "oneOf", "allOf", "prefixItems"], several),
            **dict.fromkeys(["properties", "dependentSchemas"], st.dictionaries(keys, inner)),
            **{key: ASSERTIONS[key] for key in ("required", "minContains", "maxContains")},
            "patternProperties": st.dictionaries(patterns, inner),
        }
    )


schemas = st.recursive(st.booleans() | some_of(ASSERTIONS), applying, max_leaves=6)


@costly
@given(schemas, st.lists(values, min_size=8, max_size=8), st.booleans())
def test_what_is_delivered_is_judged_as_another_validator_judges_it(schema, instances, strict):
    tools = taking(schema, strict)
    reference = jsonschema.Draft202012Validator(tools[0]["parameters"])
    for value in instances:
        turn = parse(hermes("f", json.dumps({"k": value})), tools)
        kinds = {notice.kind for notice in turn.notices}
        delivered = [json.loads(call.arguments) for call in turn.tool_calls]
        if delivered and reference.is_valid(delivered[0]):
            assert kinds <= {"repaired"}
        elif strict:
            assert (delivered, kinds) == ([], {"rejected"})
        else:
            assert kinds - {"repaired"} == {"invalid_arguments"}
        if reference.is_valid({"k": value}):
            assert delivered == [{"k": value}]
            assert not kinds or "1.0" in json.dumps(value)


def composed(inner):
    forms = ["{}{}", "(?:{}|{})", "({})*{}", "(?:{}){{1,2}}{}", "(?:{})?{}", "(?={}){}", "(?!{}){}"]
    return st.builds(str.format, st.sampled_from(forms), inner, inner)


atoms = ["a", "b", "é", ".", "^", "$", r"\b", r"\d", r"\W", "[^a]", "[a-b1]+", "(?<=ab)", "(?<!a)"]


@given(
    st.recursive(st.sampled_from(atoms), composed, max_leaves=6),
    st.lists(st.text("ab1é ", max_size=5), min_size=5, max_size=5),
)
def test_a_pattern_matches_where_another_engine_says_so(pattern, texts):
    assume(pattern.count("(?") <= 32)
    for text in texts:
        assert is_valid({"pattern": pattern}, text) == bool(re.search(pattern, text, re.ASCII))


@cases(
    "pattern, good, bad",
    (r"^(?=.*[A-Z])(?=.*\d).{8,}$", "Passw0rd", "passw0rd"),
    (
        r"^(?!\.)(?!.*\.\.)[\w'+\-\.]*[\w+-]@([a-z0-9][a-z0-9\-]*\.)+[a-z]{2,}$",
        "a@b.no",
        "a..b@c.no",
    ),
    (r"(?<=^a+)b", "aab", "cab"),
    (r"^\p{L}{1,100}$", "Ærø", "R2"),
    (r"^\d+$", "12", "١٢"),
    (r"^\s$", "\ufeff", "\x85"),
    (r"^[\S]$", "\x85", "\ufeff"),
    (r"^a$", "a", "a\n"),
    (r"^[\w-.]+$", "a-b.c", "a,b"),
    (r"^[.-\d]+$", "1-.", "/"),
    (r"^[+--[&&~~]+$", ",[&~", "a"),
    (r"^[^]$|[]", "\n", "ab"),
    (r"^{\w+}\/\<$", "{a}/<", "a/"),
    (r"^\cJ\0[\b]\x41[\u00e0-\u00ff]$", "\n\0\bAé", "cJ0bAé"),
    (r"^(?<year>\d{4})(?P<dash>-)(?!00)\d\d$", "2025-01", "2025-00"),
    (r"(?i)\A[^a]b\Z", "cB", "AB"),
    (r"^[\s\S]{0,65535}$", "a" * 65535, "a" * 65536),
)
def test_patterns_are_ecmascripts(pattern, good, bad):
    assert [is_valid({"pattern": pattern}, text) for text in (good, bad)] == [True, False]


def punycode(*labels):
    return [f"xn--{label.encode('punycode').decode()}.example" for label in labels]


FORMATS = {
    "date-time": (
        ["2024-02-29T23:59:60Z", "2025-01-31t09:30:00.5+05:30"],
        ["2025-01-31", "2025-01-31T09:30:00", "2025-01-31 09:30:00Z"],
    ),
    "date": (["2000-02-29"], ["1900-02-29", "2025-04-31", "2025-1-01", "+025-01-01", "today"]),
    "time": (["09:30:00Z", "15:59:60-08:00"], ["09:30", "24:00:00Z", "09:30:60Z", "09:30:00.Z"]),
    "duration": (
        ["P1Y2M3DT4H5M6S", "PT90M", "P2W"],
        ["P", "P1DT", "P1D2Y", "P1H", "P1W2D", "1h", "P1Y2D", "PT1H2S"],
    ),
    "email": (["a.b+c@example.com", '"a b"@[192.0.2.1]'], ["a", "a@", "a..b@c.no", "a b@c.no"]),
    "hostname": (
        [
            "localhost",
            "a-1.example.com",
            *punycode("blåbær", "東京・大阪", "col·lecció", "क्\u200dत"),
        ],
        [
            *("", "-a.com", "a_b.com", "a" * 64, "xn--9.no"),
            *punycode("\u0301a", "a·b", "a\u200db", "a・b", "Ærø", "ab--ø", "٣۳"),
        ],
    ),
    "ipv4": (["192.0.2.1"], ["192.0.2", "192.0.2.256", "192.0.02.1"]),
    "ipv6": (["::1", "::ffff:192.0.2.1"], ["192.0.2.1", "1::2::3"]),
    "uuid": (["123E4567-e89b-12d3-a456-426614174000"], ["123e4567e89b12d3a456426614174000", "é"]),
}


@pytest.mark.parametrize("draft", [None, *DRAFTS])
@pytest.mark.parametrize("name", FORMATS)
def test_a_strict_tool_enforces_nine_formats_under_any_draft(name, draft):
    good, bad = FORMATS[name]
    more = {"$schema": draft} if draft else {}
    assert [text for text in good + bad if is_valid({"format": name}, text, **more)] == good
    assert all(is_valid({"format": name}, text, strict=False, **more) for text in bad)


@pytest.mark.parametrize("strict", [True, False])
@cases(
    "schema, good, bad",
    ({"maximum": 2**64}, 2**64, 2**64 + 1),
    ({"exclusiveMinimum": -(10**30)}, 1 - 10**30, -(10**30)),
    ({"enum": [2**70]}, 2**70, 2**70 + 1),
    ({"const": [10**400]}, "[1e400]", "[1e401]"),
    ({"multipleOf": 3}, 3 * 10**40, 10**40),
    ({"multipleOf": 0.01}, "19.99", "19.999"),
    ({"multipleOf": 1024}, "1e999999999999999999999", "1e9"),
    ({"uniqueItems": True}, [2**64, 2**64 + 1], "[100, 1e2]"),
    (INTEGER, "1.5e400", "1.00000000000000000001"),
    ({"minimum": 1, "exclusiveMinimum": True}, "1.1", 1),
    ({"maxLength": 2}, '"😀\\ud800"', '"abc"'),
    ({"items": [INTEGER], "additionalItems": False}, [1], [1, 2]),
    ({"dependencies": {"a": ["b"]}}, '{"b": 1}', '{"a": 1}'),
    ({"minimum": None, "maximum": 1}, -1, 2),
)
def test_numbers_are_exact_and_older_spellings_are_read(schema, good, bad, strict):
    assert notices(schema, good, strict=strict) == {}
    assert list(notices(schema, bad, strict=strict)) == [
        "rejected" if strict else "invalid_arguments"
    ]


def test_keywords_beside_a_reference_count_from_draft_2019_on():
    schema = {"$ref": "#/definitions/a", "maximum": 1}
    found = [is_valid(schema, 2, definitions={"a": INTEGER}, **{"$schema": d}) for d in DRAFTS]
    assert found == [True, True, False]


@pytest.mark.parametrize("strict", [True, False])
@cases(
    "schema",
    {**STRING, "nullable": True},
    {**STRING, "enum": ["a"], "nullable": True},
    {"$ref": "#/$defs/a", "nullable": True},
    {"allOf": [STRING], "nullable": True},
    {"oneOf": [STRING, {"type": "array"}], "nullable": True},
    {"type": ["string", "null"], "enum": ["a"]},
)
def test_a_nullable_parameter_takes_null_and_keeps_its_other_rules(schema, strict):
    more = {"strict": strict, "$defs": {"a": STRING}}
    assert [is_valid(schema, value, **more) for value in (None, "a", 1)] == [True, True, False]
    check(qwen("f", k="null"), ("f", {"k": None}), tools=taking(schema, **more))


@cases(
    "schema, written, words",
    ({"maximum": 3}, 4, "arguments.k must be at most 3"),
    ({"anyOf": [{**INTEGER, "exclusiveMinimum": 0}, NULL]}, 0, "arguments.k must be more than 0"),
    ({"items": {"minLength": 1}}, '["a", ""]', "arguments.k[1] must have at least 1 character"),
    ({"pattern": "^\\d+\n"}, '"secret"', "arguments.k must match the pattern ^\\d+\\n"),
    ({"format": "date"}, '"secret"', "arguments.k must have the format date, as 2025-01-31 does"),
    ({"dependentRequired": {"a": ["b"]}}, '{"a": 1}', "arguments.k.b is required"),
)
def test_a_notice_gives_the_path_and_the_rule_and_not_the_value(schema, written, words):
    assert notices(schema, written)["rejected"].endswith(f"breaks its schema: {words}")


@cases(
    "unusable, cause",
    ({"$ref": "#/$defs/missing"}, "reference"),
    ({"pattern": r"(a)\1"}, "backreference"),
    ({"pattern": "("}, "invalid"),
    ({"type": "text"}, "type"),
    ({"minLength": "3"}, "keyword"),
)
def test_a_rule_that_cannot_be_applied_withholds_only_a_strict_call(unusable, cause):
    for schema in (unusable, {"not": unusable}, {"oneOf": [unusable, {}]}):
        ((kind, message),) = notices(schema, '"a"').items()
        assert (kind, cause in message) == ("rejected", True)
        assert notices(schema, '"a"', strict=False) == {}
        others = {"allOf": [schema, {"maxLength": 0}]}
        assert list(notices(others, '"a"', strict=False)) == ["invalid_arguments"]
    assert is_valid({"anyOf": [unusable, STRING]}, "a")


def test_up_to_draft_7_an_id_beside_a_reference_does_not_move_it():
    schema = {"$id": "https://example.com/", "$ref": "size"}
    named = {
        "outer": {"$id": "https://example.com/size", **STRING},
        "inner": {"$id": "size", **INTEGER},
    }
    root = {"$id": "https://example.com/tools/", "definitions": named}
    assert [is_valid(schema, 1, **root, **{"$schema": draft}) for draft in DRAFTS[1:]] == [
        True,
        False,
    ]


def exactly(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


DAYS, NOTE = {**INTEGER, "default": 3}, {"anyOf": [STRING, NULL]}
CAT, DOG = exactly(kind={"const": "cat"}, days=DAYS), exactly(kind={"const": "dog"}, note=NOTE)


@cases(
    "schema, written, value",
    (DAYS, "{}", 3),
    (DAYS, "{'k': None, }", 3),
    (NOTE, "{ }", None),
    ({**STRING, "nullable": True}, "{}", None),
    ({"type": ["string", "null"], "enum": ["a"]}, "{}", None),
    ({**NOTE, "default": "a"}, "{}", "a"),
    ({"$ref": "#/$defs/days"}, "{}", 3),
    ({"type": "array", "default": [{"a": 2**70}]}, "{}", [{"a": 2**70}]),
    (exactly(a=INTEGER, b=DAYS, c=NOTE), '{"k": {"a": "1"}}', {"a": 1, "b": 3, "c": None}),
    (exactly(a=DAYS, b=exactly(c=DAYS)), '{"k": {"a": null, "b": {}}}', {"a": 3, "b": {"c": 3}}),
    ({"items": exactly(a=DAYS)}, '{"k": [{}, {"a": 1}, {}]}', [{"a": 3}, {"a": 1}, {"a": 3}]),
    ({"anyOf": [CAT, DOG]}, '{"k": {"kind": "dog"}}', {"kind": "dog", "note": None}),
)
def test_a_strict_tool_supplies_a_default_or_null(schema, written, value):
    tools = taking(schema, **{"$defs": {"days": DAYS}})
    got = check(hermes("f", written), ("f", {"k": value}), notices=["repaired"], tools=tools)
    assert any("default" in notice.message for notice in got.notices)


@cases(
    "tools, arguments, kinds",
    (taking(DAYS, strict=False), {}, ["invalid_arguments"]),
    (taking(STRING), {}, ["invalid_arguments"]),
    (taking({"description": "Anything"}), {}, ["invalid_arguments"]),
    (taking({**STRING, "default": None}), {}, ["invalid_arguments"]),
    (taking(DAYS), {"k": "many"}, ["invalid_arguments"]),
    (taking({"anyOf": [exactly(a=DAYS), exactly(b=DAYS)]}), {"k": {}}, ["invalid_arguments"]),
    (taking(DAYS, required=[]), {}, []),
    (taking({**NOTE, "default": "a"}), {"k": None}, []),
)
def test_nothing_else_is_supplied(tools, arguments, kinds):
    text = hermes("f", json.dumps(arguments))
    if kinds and tools[0]["strict"]:
        check_rejected(text, tools=tools)
    else:
        check(text, ("f", arguments), notices=kinds, tools=tools)


@cases("text", '{"name": "f"}', "<f></f>")
def test_a_default_does_not_make_a_call_of_text(text):
    check_text(text, taking(DAYS))
