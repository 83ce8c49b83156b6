"""The proxy's time and memory for a reply, at a usual size and at ten times it.

Run `python benches/scaling_proxy.py`, on Linux. Each size is served by a fresh `tooladapter serve`.
"""

import gzip
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path

import httpx
from results import Row, figure, table
from scaling import kilobytes
from workloads import WRITERS, Json, large_call, prose, tools

from tooladapter.testing import Reply, ScriptedEndpoint

_QUESTION = [{"role": "user", "content": "Hi"}]
_FUNCTIONS = [tool["function"] for tool in tools(5)]
_REQUESTS: dict[str, Json] = {
    "chat/completions": {"messages": _QUESTION, "tools": tools(5)},
    "responses": {"input": "Hi", "tools": [{"type": "function", **one} for one in _FUNCTIONS]},
    "messages": {
        "messages": _QUESTION,
        "max_tokens": 1,
        "tools": [{"name": one["name"], "input_schema": one["parameters"]} for one in _FUNCTIONS],
    },
}
_GZIP = {"content-type": "application/json", "content-encoding": "gzip"}
_ROUNDS = 3


def _stream(piece: str, count: int) -> Reply:
    chunk = {"id": "chatcmpl-1", "choices": [{"index": 0, "delta": {"content": piece}}]}
    event = b"data: %b\n\n" % json.dumps(chunk).encode()
    return Reply(body=[*repeat(event, count), b"data: [DONE]\n\n"])


def _compressed(megabytes: int, status: int) -> Reply:
    """JSON that expands a thousandfold. A gzip file may be several joined together."""
    middle = repeat(gzip.compress(b" " * 1_000_000), megabytes)
    members = chain([gzip.compress(b'{"padding": "')], middle, [gzip.compress(b'"}')])
    return Reply(status=status, headers=_GZIP, body=[b"".join(members)])


def _text(size: int) -> Reply:
    return Reply(deltas=[prose(size << 10)])


def _call(size: int) -> Reply:
    return Reply(deltas=[WRITERS["Hermes"](large_call(size << 10))])


def _tokens(count: int) -> Reply:
    return _stream(" word", count)


def _megabytes(count: int) -> Reply:
    return _stream("word " * 2000, 100 * count)


# Each has a description, the usual size that fills its blank, what makes upstream's reply for a
# size, the route, and whether the caller asks for a stream.
_CASES: list[tuple[str, int, Callable[[int], Reply], str, bool]] = [
    ("A whole reply of {} KB", 256, _text, "chat/completions", False),
    ("A whole reply with a {} KB argument, to Responses", 256, _call, "responses", False),
    ("A stream of {:,} tokens", 4000, _tokens, "chat/completions", True),
    ("The same, to Responses", 4000, _tokens, "responses", True),
    ("The same, to Messages", 4000, _tokens, "messages", True),
    ("A stream of {} MB", 10, _megabytes, "chat/completions", True),
    ("The same, to Responses (refused at ten times)", 10, _megabytes, "responses", True),
    (
        "Gzip that expands to {} MB (refused)",
        100,
        lambda n: _compressed(n, 200),
        "responses",
        False,
    ),
    ("The same as an error's body", 100, lambda n: _compressed(n, 500), "responses", False),
]


@contextmanager
def _proxy(upstream: str) -> Iterator[tuple[str, int]]:
    command = [sys.executable, "-m", "tooladapter", "serve", "--upstream", upstream, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.stderr.readline().split()[1], process.pid
        finally:
            process.terminate()


def _cost(small: Reply, reply: Reply, route: str, is_stream: bool) -> tuple[float, int]:
    """The least CPU time in milliseconds, and the rise in peak memory in kilobytes."""
    request = _REQUESTS[route] | {"model": "m", "stream": is_stream}
    with (
        ScriptedEndpoint([small, *repeat(reply, _ROUNDS)]) as endpoint,
        _proxy(endpoint.base_url) as (url, pid),
        httpx.Client(timeout=None) as client,
    ):

        def cpu_nanoseconds() -> int:
            return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])

        def milliseconds() -> float:
            before = cpu_nanoseconds()
            with client.stream("POST", f"{url}/{route}", json=request) as response:
                assert response.status_code not in (400, 404), response.read()
                for _ in response.iter_raw():
                    pass
            return (cpu_nanoseconds() - before) / 1e6

        milliseconds()  # The first request loads code.
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # This resets the peak.
        resident = kilobytes("VmRSS", pid)
        times = [milliseconds()]
        rise = max(0, kilobytes("VmHWM", pid) - resident)
        return min(times + [milliseconds() for _ in range(_ROUNDS - 1)]), rise


def _row(description: str, usual: int, make: Callable[[int], Reply], *asked: object) -> Row:
    (time, memory), (tenfold_time, tenfold_memory) = (
        _cost(Reply("Hi"), make(size), *asked) for size in (usual, 10 * usual)
    )
    ratio = f"{figure(tenfold_time / time)}×"
    return [description.format(usual), time, ratio, memory / 1024, tenfold_memory / 1024]


if __name__ == "__main__":
    headings = ["Usual size", "ms", "Time at ten times", "MB", "MB at ten times"]
    print(table(headings, (_row(*case) for case in _CASES)))
