"""What a whole agent turn costs in CPU, beside the same turn without tooladapter."""

import gc
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import httpx2
import openai
import orjson
from results import Overhead, Row, table
from turn_server import PROXY, RELAY, Server
from turn_workload import ARGUMENTS, LENGTHS, PATHS, PROSE, RESULT_MARK, reply_events, request_body
from workloads import Json

import tooladapter
from tooladapter.middleware import DefaultSettings, Middleware

Contender = Callable[[], Sequence[float]]
"""Runs one turn, checks it, and gives the CPU seconds of each of its parts."""

_SECONDS = float(os.environ.get("BENCH_SECONDS", "5"))
"""How long each comparison is repeated for."""
_API_NAMES = {"chat": "chat", "responses": "Responses", "messages": "Messages"}


def rows() -> Iterator[Row]:
    yield _row("`transform_request`", "`orjson.loads` and `dumps`", list(map(_request, LENGTHS)))
    yield _row("`wrap`", "The bare SDK", list(map(_wrap, LENGTHS)))
    yield _row("Three middleware", "`wrap` with none", list(map(_middleware, LENGTHS)))
    yield from _proxy_rows()


def turn_table(rows: list[Row]) -> str:
    sizes = (f"{n:,} past calls, {len(request_body('chat', n)) / 1000:,.0f} KB" for n in LENGTHS)
    return table(["CPU for one turn", "Compared with", *sizes], rows)


def _row(name: str, baseline: str, overheads: list[Overhead]) -> Row:
    return [name, baseline, *overheads]


def _least_seconds(contenders: Mapping[str, Contender]) -> dict[str, float]:
    """They take turns, and the least time of each part counts."""
    gc.collect()
    least = {name: contender() for name, contender in contenders.items()}
    deadline, rounds = time.monotonic() + _SECONDS, 0
    while rounds < 3 or time.monotonic() < deadline:
        for name, contender in contenders.items():
            least[name] = list(map(min, least[name], contender()))
        rounds += 1
    return {name: sum(parts) for name, parts in least.items()}


def _compared(ours: Contender, baseline: Contender) -> Overhead:
    return Overhead(*_least_seconds({"ours": ours, "baseline": baseline}).values())


def _request(length: int) -> Overhead:
    body = request_body("chat", length)

    def round_trip(change: Callable[[Json], Json]) -> list[float]:
        start = time.thread_time()
        sent = orjson.dumps(change(orjson.loads(body)))
        seconds = time.thread_time() - start
        assert sent.count(RESULT_MARK) == length
        return [seconds]

    transform = tooladapter.Adapter().transform_request
    return _compared(partial(round_trip, transform), partial(round_trip, lambda same: same))


def _sdk(*, is_native: bool = False) -> openai.OpenAI:
    """A client whose endpoint is in memory."""
    events, headers = reply_events(is_native=is_native), {"content-type": "text/event-stream"}
    endpoint = httpx2.MockTransport(
        lambda _: httpx2.Response(200, headers=headers, content=iter(events))
    )
    http_client = httpx2.Client(transport=endpoint)
    return openai.OpenAI(base_url="http://localhost/v1", api_key="-", http_client=http_client)


def _sdk_turn(client: Any, body: bytes) -> list[float]:
    request, start = orjson.loads(body), time.thread_time()
    stream = client.chat.completions.create(**request)
    sent = time.thread_time()
    deltas = [chunk.choices[0].delta for chunk in stream]
    end = time.thread_time()
    calls = [call for delta in deltas for call in delta.tool_calls or ()]
    assert "".join(delta.content or "" for delta in deltas) == PROSE
    assert json.loads("".join(call.function.arguments for call in calls)) == ARGUMENTS
    return [sent - start, end - sent]


def _wrap(length: int) -> Overhead:
    body, clients = request_body("chat", length), (tooladapter.wrap(_sdk()), _sdk(is_native=True))
    return _compared(*(partial(_sdk_turn, client, body) for client in clients))


class _Labelling(Middleware):
    def transform_request(self, request: Json) -> Json:
        return request | {"user": "someone"}


def _middleware(length: int) -> Overhead:
    layers = [_Labelling(), DefaultSettings(temperature=0.2), _Labelling()]
    clients = (tooladapter.wrap(_sdk(), middleware=layers), tooladapter.wrap(_sdk()))
    body = request_body("chat", length)
    return _compared(*(partial(_sdk_turn, client, body) for client in clients))


def _proxy_rows() -> Iterator[Row]:
    events, overheads = reply_events(), {api: [] for api in PATHS}
    with ExitStack() as stack:
        # On one core, a wake-up costs every contender the same. The servers inherit this.
        cores = os.sched_getaffinity(0)
        stack.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, {max(cores)})
        relay, proxy = Server(stack, RELAY), Server(stack, PROXY)
        for length in LENGTHS:
            bodies = {api: request_body(api, length) for api in PATHS}
            query = str(ARGUMENTS["query"]).encode()  # Only a whole call has it in one piece.
            contenders = {
                api: partial(proxy.turn, path, bodies[api], events, query)
                for api, path in PATHS.items()
            }
            contenders["relay"] = partial(
                relay.turn, PATHS["chat"], bodies["chat"], events, b"[DONE]"
            )
            seconds = _least_seconds(contenders)
            for api in PATHS:
                overheads[api].append(Overhead(seconds[api], seconds["relay"]))
    for api, name in _API_NAMES.items():
        yield _row(f"The proxy, {name}", "A pass-through relay", overheads[api])
