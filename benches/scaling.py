"""Time and memory of requests and replies, at a usual size and at ten times it.

Run `python benches/scaling.py`, on Linux. Linear work shows as a ratio of about ten or less.
"""

import json
import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from results import Row, figure, table
from timing import Work, microseconds
from workloads import WRITERS, Json, deltas, large_call, markdown, prose, small_calls, tools

from tooladapter import Adapter, StreamParser, Toolset, parse
from tooladapter.responses import to_chat_request

_ADAPTER, _TOOLSET, _HERMES = Adapter(), Toolset(tools(5)), WRITERS["Hermes"]
_QUESTION = {"role": "user", "content": "What is the weather in Lisbon?"}
# Memory comes from the system in pages, so a ratio to less than this would be noise.
_LEAST_KB = 64


def _request(messages: list[Json], offered: list[Json]) -> Work:
    request = {"model": "m", "messages": messages, "tools": offered}
    return lambda: _ADAPTER.transform_request(request)


def _chat_history(rounds: int) -> Work:
    messages: list[Json] = [_QUESTION]
    for n in range(rounds):
        function = {"name": "get_weather", "arguments": json.dumps({"city": f"Lisbon {n}"})}
        call = {"id": f"call_{n}", "type": "function", "function": function}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"call_{n}", "content": prose(2000)})
    return _request(messages, tools(5))


def _responses_history(rounds: int) -> Work:
    items: list[Json] = [_QUESTION]
    for n in range(rounds):
        call = {"name": "get_weather", "arguments": json.dumps({"city": f"Lisbon {n}"})}
        items.append({"type": "function_call", "call_id": f"call_{n}", **call})
        items.append(
            {"type": "function_call_output", "call_id": f"call_{n}", "output": prose(2000)}
        )
    offered = [{"type": "function", **tool["function"]} for tool in tools(5)]
    request = {"model": "m", "input": items, "tools": offered}
    return lambda: _ADAPTER.transform_request(to_chat_request(request))


def _strict_call(properties: Json, arguments: Json, **definitions: Json) -> Work:
    """Lists a strict tool, compiles its schema, and validates one call to it in full."""
    parameters = {"type": "object", "properties": properties, "$defs": definitions}
    offered = [{"name": "f", "parameters": parameters, "strict": True}]
    reply = _HERMES([("f", arguments)])

    def work() -> None:
        _ADAPTER.build_tool_prompt(offered)
        turn = parse(reply, offered)
        assert (len(turn.tool_calls), len(turn.notices)) == (1, 0)

    return work


def _shared_enum(size: int) -> Work:
    optional_code = {"anyOf": [{"$ref": "#/$defs/Code"}, {"type": "null"}]}
    properties = {f"field_{n}": optional_code for n in range(size)}
    code = {"enum": [f"code_{n}" for n in range(size)]}
    return _strict_call(properties, dict.fromkeys(properties, "code_0"), Code=code)


def _shared_base(size: int) -> Work:
    base = {"properties": {f"field_{n}": {"type": "string"} for n in range(size)}}
    kinds = [{"$ref": "#/$defs/Base", "properties": {"kind": {"const": n}}} for n in range(size)]
    return _strict_call({"event": {"oneOf": kinds}}, {"event": {"kind": 0}}, Base=base)


def _patterns(count: int) -> Work:
    properties = {f"name_{n}": {"pattern": rf"^\p{{L}}{{1,100}}{n}$"} for n in range(count)}
    return _strict_call(properties, {f"name_{n}": f"Zoë{n}" for n in range(count)})


def _lookaheads(size: int) -> Work:
    password = {"pattern": r"(?=.*[A-Z])(?=.*\d).{8,}"}
    return _strict_call({"password": password}, {"password": "a" * size + "\nPassw0rd"})


def _whole(reply: str) -> Work:
    return lambda: parse(reply, _TOOLSET)


def _streamed(reply: str, *, is_live: bool = False) -> Work:
    pieces = deltas(reply)

    def work() -> None:
        parser = StreamParser(_TOOLSET, stream_arguments=is_live)
        for piece in pieces:
            parser.feed(piece)
        parser.finish()

    return work


# Each has a description, the usual size that fills its blank, and what makes the work for a size.
_CASES: list[tuple[str, int, Callable[[int], Work]]] = [
    ("A request with {} tools", 100, lambda count: _request([_QUESTION], tools(count))),
    ("A chat history of {} calls, with 2 KB results", 100, _chat_history),
    ("The same history through the Responses API", 100, _responses_history),
    ("A strict tool: {0} properties share an enum of {0}", 300, _shared_enum),
    ("A strict tool: {0} alternatives share {0} properties", 50, _shared_base),
    ("A strict tool: {} Unicode patterns", 10, _patterns),
    ("A strict tool: two lookaheads on {} KB", 20, lambda size: _lookaheads(size << 10)),
    ("A reply of {} KB of Markdown", 64, lambda size: _whole(markdown(size << 10))),
    ("A reply of {} calls", 12, lambda count: _whole(_HERMES(small_calls(count)))),
    ("A reply with a {} KB argument", 64, lambda size: _whole(_HERMES(large_call(size << 10)))),
    ("The same reply, streamed", 64, lambda size: _streamed(_HERMES(large_call(size << 10)))),
    (
        "The same, with `stream_arguments`",
        64,
        lambda size: _streamed(_HERMES(large_call(size << 10)), is_live=True),
    ),
]


def kilobytes(field: str, process: int | str = "self") -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0])


def _peak_kilobytes(case: int, size: int) -> int:
    """How far one run raises the resident memory of this process, which must be a fresh one."""
    make = _CASES[case][2]
    # A new thread has a heap of its own, so it cannot reuse what making the input has freed.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(make(1)).result()
        work = make(size)
        Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
        before = kilobytes("VmRSS")
        thread.submit(work).result()
        return max(0, kilobytes("VmHWM") - before)


def _row(case: int) -> Row:
    description, usual, make = _CASES[case]
    times = microseconds({"usual": make(usual), "tenfold": make(10 * usual)})
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        small, large = (pool.apply(_peak_kilobytes, (case, size)) for size in (usual, 10 * usual))
    return [
        description.format(usual),
        times["usual"] / 1000,
        f"{figure(times['tenfold'] / times['usual'])}×",
        f"{small:,}",
        f"{large:,}" + (f" ({figure(large / small)}×)" if small >= _LEAST_KB else ""),
    ]


if __name__ == "__main__":
    headings = ["Usual size", "ms", "Time at ten times", "KB", "KB at ten times"]
    print(table(headings, map(_row, range(len(_CASES)))))
