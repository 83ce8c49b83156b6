"""Memory. Each figure is measured in a process of its own, on Linux."""

import multiprocessing
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from results import Cost, Row, table
from turn_server import PROXY, Server
from turn_workload import PATHS, reply_events, request_body
from workloads import WRITERS, prose, small_calls, tools

import tooladapter

_TOOLSET = tooladapter.Toolset(tools(5))
_LARGEST = 8 << 20
_OPEN_STREAMS = 20


def rows() -> Iterator[Row]:
    yield ["A stream open in the proxy", Cost(_open_stream(), "× its request")]
    yield ["An idle `StreamParser`", Cost(_alone(_idle_parser), " B")]
    yield ["Streaming an 8 MB call", Cost(_alone(_peak), "× the call")]
    yield ["Growth over a million replies", Cost(_alone(_growth) / 1024, " KB")]


def resources_table(rows: list[Row]) -> str:
    return table(["Memory", "Size"], rows)


def _open_stream() -> float:
    """The first few streams fill the allocator's free lists, so they are not counted."""
    body, first_event, sizes = request_body("chat", 1000), reply_events()[0], []
    with ExitStack() as stack:
        server = Server(stack, PROXY)
        for count in (5, _OPEN_STREAMS):
            for _ in range(count):
                server.leave_open(PATHS["chat"], body, first_event)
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
