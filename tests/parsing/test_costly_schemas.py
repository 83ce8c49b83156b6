"""No schema makes listing a tool or reading a call run out of time, memory or stack.

The cases run in a process of their own, under caps, with this file as its program. The property
test and the fuzzer for the same bounds are in Rust.
"""

import json
import subprocess
import sys
import threading

import pytest

from tooladapter import Adapter, parse


def holding(schema, **definitions):
    return {"type": "object", "properties": {"a": schema}, "$defs": definitions}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def linked(count, link):
    definitions = {str(n): link(ref(n + 1)) for n in range(count)} | {str(count): {"minimum": 2}}
    return holding(ref(0), **definitions)


def nested(depth, inner, wrap):
    for _ in range(depth):
        inner = wrap(inner)
    return inner


def each_of(count, schema, **definitions):
    return {"properties": {f"k{n}": schema(n) for n in range(count)}, "$defs": definitions}


def each(count, value):
    return {f"k{n}": value for n in range(count)}


def tree(depth, leaf):
    return nested(depth, leaf, lambda inner: {"a": inner, "op": "and"})


def node(op):
    return {"type": "object", "properties": {"a": ref("node"), "op": {"const": op}}}


FITS, BREAKS, TOO_COSTLY = None, "schema: arguments", "cannot be checked"
NUMBERS = {"enum": list(range(3000))}
UNION = holding(ref("node"), node={"anyOf": [node("or"), node("and"), {"type": "null"}]})
CLOSED = {"properties": {"b": {}}}

# Each case gives a schema, arguments, and the words with which a strict tool's call is rejected.
CASES = {
    "a type listed twice": lambda: (
        holding(nested(40, {}, lambda inner: {"type": ["array", "array"], "items": inner})),
        {"a": [[1]]},
        BREAKS,
    ),
    "one enum for many properties": lambda: (
        each_of(3000, lambda _: {"anyOf": [ref("e"), {"type": "null"}]}, e=NUMBERS),
        each(3000, 2999),
        FITS,
    ),
    "one enum for many branches": lambda: (
        each_of(30, lambda _: ref("u"), u={"anyOf": [ref("e")] * 500}, e=NUMBERS),
        each(30, 3000),
        BREAKS,
    ),
    "many branches of many branches": lambda: (
        holding(
            {"items": {"anyOf": [{"properties": {"b": ref("u")}}] * 1000}},
            u={"anyOf": [{"const": n} for n in range(1000)]},
        ),
        {"a": [{"b": -1}] * 1000},
        TOO_COSTLY,
    ),
    "nested unevaluatedProperties": lambda: (
        holding(nested(60, CLOSED, lambda s: {"allOf": [s], "unevaluatedProperties": False})),
        {"a": {"b": 1, "c": 2}},
        BREAKS,
    ),
    "lookaheads on a long value": lambda: (
        holding({"pattern": r"(?=.*[A-Z])(?=.*\d).{8,}"}),
        {"a": "a" * 300_000},
        BREAKS,
    ),
    "a pattern that would backtrack": lambda: (
        holding({"pattern": r"^(?=(a+)+$)"}),
        {"a": "a" * 50_000 + "b"},
        BREAKS,
    ),
    "many Unicode patterns": lambda: (
        each_of(100, lambda n: {"pattern": rf"^\p{{L}}{{1,{100 + n}}}$"}),
        each(100, "Ærø"),
        FITS,
    ),
    "a pattern with many live states": lambda: (
        holding({"pattern": "a{5000}b"}),
        {"a": "a" * 50_000},
        TOO_COSTLY,
    ),
    "a huge pattern": lambda: (holding({"pattern": "((a{999}){999}){999}"}), {"a": ""}, TOO_COSTLY),
    "a deep pattern, deep down": lambda: (
        holding({"items": ref("a")}, a={"items": ref("a"), "pattern": "(?=" * 30 + "a" + ")" * 30}),
        {"a": nested(120, "b", lambda inner: [inner])},
        BREAKS,
    ),
    "a chain of nots": lambda: (
        linked(10, lambda to: nested(118, to, lambda inner: {"not": inner})),
        {"a": 1},
        TOO_COSTLY,
    ),
    "a cycle": lambda: ({"$ref": "#"}, {"a": 1}, TOO_COSTLY),
    "a cycle of alternatives": lambda: ({"oneOf": [{"$ref": "#"}] * 2}, {"a": 1}, TOO_COSTLY),
    "doubling": lambda: (linked(40, lambda to: {"anyOf": [to, to]}), {"a": 1}, TOO_COSTLY),
    "a long chain": lambda: (linked(20_000, lambda to: to), {"a": 1}, TOO_COSTLY),
    "the longest chain": lambda: (linked(380, lambda to: to), {"a": 1}, BREAKS),
    "a deep union": lambda: (UNION, {"a": tree(120, None)}, FITS),
    "a deep union with a fault": lambda: (UNION, {"a": tree(120, 1)}, BREAKS),
    "many keys": lambda: (
        each_of(30_000, lambda _: {"type": "integer"}) | {"required": list(each(30_000, 1))},
        each(30_000, 1),
        FITS,
    ),
    "a long enum for many items": lambda: (
        holding({"items": NUMBERS}),
        {"a": [2999] * 30_000},
        FITS,
    ),
    "many unique objects": lambda: (
        holding({"uniqueItems": True}),
        {"a": [{"b": n} for n in range(30_000)]},
        FITS,
    ),
    "many pointers into a long list": lambda: (
        each_of(20_000, lambda n: ref(f"u/anyOf/{n}"), u={"anyOf": [{"type": "null"}] * 20_000}),
        {"k19999": 1},
        BREAKS,
    ),
}


def check(parameters, arguments, expected):
    text = f"<tool_call>{json.dumps({'name': 'f', 'arguments': arguments})}</tool_call>"
    for strict in (True, False):
        tools = [{"name": "f", "parameters": parameters, "strict": strict}]
        listing = Adapter(prompt_template="{tools}").build_tool_prompt(tools)
        assert len(listing) < 256 + 8 * len(json.dumps(tools))
        turn = parse(text, tools)
        delivered = [json.loads(call.arguments) for call in turn.tool_calls]
        assert delivered == ([] if strict and expected else [arguments])
        is_reported = expected == BREAKS or (strict and expected == TOO_COSTLY)
        assert [expected in notice.message for notice in turn.notices] == [True] * is_reported


def check_all():
    for name, case in CASES.items():
        print(name, flush=True)
        check(*case())
    print("done")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")
def test_costly_schemas_stay_within_caps_on_memory_stack_and_processor_time():
    run = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert run.stdout.splitlines()[-1:] == ["done"], run.stderr


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (384 << 20, 384 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    threading.stack_size(512 << 10)
    threading.Thread(target=check_all).start()
