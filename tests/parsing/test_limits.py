"""Every limit refuses before memory runs out."""

import subprocess
import sys

import pytest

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
