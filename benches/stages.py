"""The stages of an agent's turn, each timed alone, to show what bounds the whole."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

import orjson
from results import Row, figure, table
from timing import Work, microseconds
from turn_workload import reply_events, request_body
from workloads import Json

import tooladapter
from tooladapter import messages, responses

Stage = Callable[[Json], object]

_ADAPTER = tooladapter.Adapter()
_FEW, _MANY = 1, 1001
"""The past calls of two requests. The difference between them leaves out the fixed costs."""


def rows() -> Iterator[Row]:
    yield _tools()
    yield from _past_calls()
    yield _chunk()


def stages_table(rows: list[Row]) -> str:
    return table(["Stage", "For", "µs", "Python functions run"], rows)


def _python_calls(work: Work) -> int:
    events: list[str] = []
    sys.setprofile(lambda _frame, event, _argument: events.append(event))
    try:
        work()
    finally:
        sys.setprofile(None)
    return events.count("call")


def _tools() -> Row:
    work = partial(_ADAPTER.transform_request, orjson.loads(request_body("chat", _FEW)))
    time = microseconds({"tools": work})["tools"]
    return ["`transform_request`", "40 tools and one past call", time, str(_python_calls(work))]


def _past_calls() -> Iterator[Row]:
    stages: dict[str, tuple[str, Stage]] = {
        "`transform_request`": ("chat", _ADAPTER.transform_request),
        "Translating Responses into chat": ("responses", responses.to_chat_request),
        "Translating Messages into chat": ("messages", messages.to_chat_request),
    }
    reading, writing = _for_each_past_call("chat", orjson.dumps)
    yield ["`orjson.loads` and `dumps`", "Each past call", reading + writing, "0"]
    for name, (api, stage) in stages.items():
        few, many = (
            _python_calls(partial(stage, orjson.loads(request_body(api, length))))
            for length in (_FEW, _MANY)
        )
        _, time = _for_each_past_call(api, stage)
        yield [name, "Each past call", time, figure((many - few) / (_MANY - _FEW))]


def _for_each_past_call(api: str, stage: Stage) -> tuple[float, float]:
    """The microseconds for parsing, and for `stage`.

    The body is parsed anew for each run, since a string that has been encoded keeps its UTF-8.
    """
    works: dict[str, Work] = {}
    for length in (_FEW, _MANY):
        parse = works[f"parsed {length}"] = partial(orjson.loads, request_body(api, length))
        works[f"both {length}"] = lambda parse=parse: stage(parse())
    times = microseconds(works)
    parsed, both = (
        (times[f"{part} {_MANY}"] - times[f"{part} {_FEW}"]) / (_MANY - _FEW)
        for part in ("parsed", "both")
    )
    return parsed, both - parsed


def _chunk() -> Row:
    events, request = reply_events(), orjson.loads(request_body("chat", _FEW))

    def read() -> None:
        deque(_ADAPTER.transform_sse(events, request), 0)

    time, calls = microseconds({"reply": read})["reply"], _python_calls(read)
    return ["`transform_sse`", "Each chunk", time / len(events), figure(calls / len(events))]
