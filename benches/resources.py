"""Memory, threads and import time. Each is measured in a process of its own, on Linux."""

import multiprocessing
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from results import Cost, Overhead, Row, table
from turn_server import PROXY, RELAY, Server
from turn_workload import PATHS, reply_events, request_body
from workloads import WRITERS, large_call, prose, small_calls, tools

import tooladapter

_TOOLSET = tooladapter.Toolset(tools(5))
_LARGEST = 8 << 20
_OPEN_STREAMS = 20


def rows() -> Iterator[Row]:
    for api, path in PATHS.items():
        held = Cost(_open_stream(PROXY, api), "× its body")
        yield [f"An open stream with 1,000 past calls, in the proxy's `/{path}`", held]
    yield ["The same, in a pass-through relay", Cost(_open_stream(RELAY, "chat"), "× its body")]
    yield ["An idle `StreamParser`", Cost(_alone(_idle_parser), " B")]
    yield ["Peak memory while streaming an 8 MB call", Cost(_alone(_peak), "× the call")]
    yield ["Growth over a million replies", Cost(_alone(_growth) / 1024, " KB")]
    yield ["Two threads parsing 4 MB replies", Cost(_alone(_two_threads), "× one thread's speed")]
    programs = ("pass", "import tooladapter", "from tooladapter import Adapter")
    empty, *others = map(min, *([*map(_start_up, programs)] for _ in range(10)))
    for program, seconds in zip(programs[1:], others, strict=True):
        yield [f"Starting Python with `{program}`", Overhead(seconds, empty)]


def resources_table(rows: list[Row]) -> str:
    return table(["Resource", "Result"], rows)


def _open_stream(command: list[str], api: str) -> float:
    """The first few streams fill the allocator's free lists, so they are not counted."""
    body, first_event, sizes = request_body(api, 1000), reply_events()[0], []
    with ExitStack() as stack:
        server = Server(stack, command)
        for count in (5, _OPEN_STREAMS):
            for _ in range(count):
                server.leave_open(PATHS[api], body, first_event)
            sizes.append(server.resident_bytes())
    return (sizes[1] - sizes[0]) / (_OPEN_STREAMS * len(body))


def _alone(measure: Callable[[], float]) -> float:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(measure)


def _memory(field: str = "VmRSS") -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])


def _idle_parser() -> float:
    before = _memory()
    parsers = [tooladapter.StreamParser(_TOOLSET) for _ in range(100_000)]
    for parser in parsers:
        parser.feed("Some text, and ")
    return (_memory() - before) / len(parsers)


def _peak() -> float:
    opening, closing = WRITERS["Hermes"]([("write_file", {"path": "a", "content": "@"})]).split("@")
    piece, parser, before = prose(1024), tooladapter.StreamParser(_TOOLSET), _memory()
    parser.feed(opening)
    for _ in range(_LARGEST // len(piece)):
        parser.feed(piece)
    (call,) = [*parser.feed(closing), *parser.finish()]
    assert isinstance(call, tooladapter.ToolCall)
    return (_memory("VmHWM") - before) / len(call.arguments)


def _growth() -> float:
    def read(replies: range) -> None:
        for n in replies:
            text = f"Reply {n}.\n{WRITERS['Hermes'](small_calls(1, str(n)))}"
            parser = tooladapter.StreamParser(_TOOLSET)
            events = [*parser.feed(text[:30]), *parser.feed(text[30:]), *parser.finish()]
            assert len(events) > len(tooladapter.parse(text, _TOOLSET).tool_calls) == 1

    read(range(10_000))
    before = _memory()
    read(range(500_000))
    return _memory() - before


def _two_threads() -> float:
    text = WRITERS["Hermes"](large_call(4 << 20))

    def seconds(threads: int) -> float:
        with ThreadPoolExecutor(threads) as pool:
            start = time.perf_counter()
            calls = pool.map(lambda _: len(tooladapter.parse(text, _TOOLSET).tool_calls), range(40))
            assert sum(calls) == 40
            return time.perf_counter() - start

    return min(seconds(1) for _ in range(5)) / min(seconds(2) for _ in range(5))


def _start_up(program: str) -> float:
    code = f"{program}; import time; print(time.process_time())"
    return float(subprocess.check_output([sys.executable, "-c", code]))
