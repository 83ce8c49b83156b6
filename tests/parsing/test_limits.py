"""No schema makes reading a call hang, and every limit refuses before memory runs out."""

import json
import subprocess
import sys
import threading

import pytest

from tooladapter import Adapter, parse

from .kit import hermes


def holding(schema, **more):
    return {"type": "object", "properties": {"a": schema}, **more}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def linked(count, link):
    definitions = {str(n): link(ref(n + 1)) for n in range(count)} | {str(count): {"minimum": 2}}
    return holding(ref(0), **{"$defs": definitions})


def kinds(parameters, arguments, strict):
    tools = [{"name": "f", "parameters": parameters, "strict": strict}]
    assert Adapter().build_tool_prompt(tools)
    turn = parse(hermes("f", json.dumps(arguments)), tools)
    assert [json.loads(call.arguments) for call in turn.tool_calls] == [arguments]
    return [notice.kind for notice in turn.notices]


def nested(depth, innermost):
    return {"a": nested(depth - 1, innermost)} if depth else innermost


BRANCHES = [holding(ref("tree"), required=["x"]), holding(ref("tree")), {"type": "null"}]
TREE = {**ref("tree"), "$defs": {"tree": {"anyOf": BRANCHES, "maxProperties": 1}}}
KEYS = [f"k{n}" for n in range(30_000)]
COSTLY = {
    "itself": ({"$ref": "#"}, {"a": 1}),
    "doubling": (linked(40, lambda to: {"anyOf": [to, to]}), {"a": 1}),
    "a long chain": (linked(20_000, lambda to: to), {"a": 1}),
    "a deep tree": (TREE, nested(60, None)),
    "many keys": (
        {"properties": {key: {"type": "integer"} for key in KEYS}, "required": KEYS},
        dict.fromkeys(KEYS, 1),
    ),
    "a long enum": (holding({"items": {"enum": list(range(30_000))}}), {"a": [29_999] * 30_000}),
}


@pytest.mark.parametrize("name", COSTLY)
def test_a_costly_schema_gets_the_basic_checks_and_a_strict_tool_says_so(name):
    assert kinds(*COSTLY[name], strict=False) == []
    assert kinds(*COSTLY[name], strict=True) == ["unsupported"]


def test_a_tree_of_ordinary_depth_is_fully_validated():
    assert kinds(TREE, nested(8, None), strict=True) == []
    assert kinds(TREE, nested(8, {"b": 1, "c": 2}), strict=True) == ["invalid_arguments"]


def test_the_longest_chain_that_is_followed_fits_a_thread_s_stack():
    found = []
    thread = threading.Thread(
        target=lambda: found.extend(kinds(linked(255, lambda to: to), {"a": 1}, strict=True))
    )
    thread.start()
    thread.join()
    assert found == ["invalid_arguments"]


@pytest.mark.parametrize(("value", "fits"), [(1.0, True), (-0.0, True), (True, False), ("1", True)])
def test_an_enum_compares_numbers_by_value(value, fits):
    parameters = holding({"enum": [*range(40), "1", False, None]})
    assert kinds(parameters, {"a": value}, strict=False) == ([] if fits else ["invalid_arguments"])


UNDER_A_CAP = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
from tooladapter import *

def refused(work):
    try:
        work()
    except ToolAdapterError:
        return True

# An argument and an SSE line that never end.
parser, megabyte, released = StreamParser(["f"]), "x" * (1 << 20), 0
parser.feed('<function=f><parameter=a>')
for _ in range(20):
    released += sum(len(event.text) for event in parser.feed(megabyte) if isinstance(event, Text))
assert released > 19 << 20
assert refused(lambda: list(Adapter().transform_sse(megabyte.encode() for _ in range(2048))))

shared = ["x" * 1000]
for _ in range(40):
    shared = [shared, shared]
assert refused(lambda: Toolset([{"name": "f", "parameters": {"enum": shared}}]))
assert refused(lambda: Toolset([f"f{n}" for n in range(10_001)]))
assert not parse("[" * 1_000_000, ["f"]).tool_calls
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_limits_refuse_before_memory_runs_out():
    assert subprocess.run([sys.executable, "-c", UNDER_A_CAP], timeout=300).returncode == 0
