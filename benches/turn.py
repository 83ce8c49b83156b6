"""What a whole agent turn costs in CPU, beside the same turn without tooladapter."""

import gc
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

import httpx2
import openai
import orjson
from results import Cost, Overhead, Row, table
from turn_server import LITELLM, PROXY, RELAY, Server
from turn_workload import ARGUMENTS, LENGTHS, PATHS, PROSE, RESULT_MARK, reply_events, request_body
from workloads import Json

import tooladapter
from tooladapter.middleware import DefaultSettings, Middleware

Name = TypeVar("Name")
Contender = Callable[[], Sequence[float]]
"""Runs one turn, checks it, and gives the CPU seconds of each of its parts."""

_SECONDS = float(os.environ.get("BENCH_SECONDS", "3"))
"""How long each comparison is repeated for."""
_QUERY = str(ARGUMENTS["query"]).encode()
"""Only a whole call has this in one piece."""
_API_NAMES = {"chat": "chat", "responses": "Responses", "messages": "Messages"}


def rows() -> Iterator[Row]:
    yield ["`wrap`", "The bare SDK", *map(_wrap, LENGTHS)]
    yield ["Three middleware", "`wrap`", *map(_middleware, LENGTHS)]
    yield ["`transform_request`", "`orjson`", *map(_request, LENGTHS)]
    yield from _proxy_rows()


def turn_table(rows: list[Row]) -> str:
    return table(["CPU", "Over", *(f"{length:,} calls" for length in LENGTHS)], rows)


def litellm_rows(python: str) -> Iterator[Row]:
    """`python` has LiteLLM, whose proxy only passes on an endpoint's native calls."""
    path, times = PATHS["chat"], []
    with on_one_core() as stack:
        ours, theirs = Server(stack, PROXY), Server(stack, LITELLM, python)
        for length in LENGTHS:
            body, native = request_body("chat", length), reply_events(is_native=True)
            turns = {
                ours: partial(ours.turn, path, body, reply_events(), _QUERY),
                theirs: partial(theirs.turn, path, body, native, b'"operation_3"'),
            }
            times.append(least_seconds(turns))
        for name, server in {"tooladapter": ours, "LiteLLM": theirs}.items():
            memory = Cost(server.resident_bytes() / 1e6, " MB")
            yield [name, *(Cost(1000 * seconds[server], " ms") for seconds in times), memory]


def litellm_table(rows: list[Row]) -> str:
    return table(["Proxy", *(f"{length:,} calls" for length in LENGTHS), "Memory"], rows)


def least_seconds(contenders: Mapping[Name, Contender], share: float = 1) -> dict[Name, float]:
    """They take turns for `share` of the usual time, and the least time of each part counts."""
    gc.collect()
    least = {name: contender() for name, contender in contenders.items()}
    deadline, rounds = time.monotonic() + share * _SECONDS, 0
    while rounds < 3 or time.monotonic() < deadline:
        for name, contender in contenders.items():
            least[name] = list(map(min, least[name], contender()))
        rounds += 1
    return {name: sum(parts) for name, parts in least.items()}


@contextmanager
def on_one_core() -> Iterator[ExitStack]:
    """A wake-up then costs every contender the same. Servers that are started inherit this."""
    with ExitStack() as stack:
        cores = os.sched_getaffinity(0)
        stack.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, {max(cores)})
        yield stack


def _compared(ours: Contender, baseline: Contender) -> Overhead:
    return Overhead(*least_seconds({"ours": ours, "baseline": baseline}).values())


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


def sdk(events: list[bytes]) -> openai.OpenAI:
    """A client whose endpoint is in memory, and has no route that describes it."""

    def answer(request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET":
            return httpx2.Response(404)
        headers = {"content-type": "text/event-stream"}
        return httpx2.Response(200, headers=headers, content=iter(events))

    endpoint = httpx2.MockTransport(answer)
    http_client = httpx2.Client(transport=endpoint)
    return openai.OpenAI(base_url="http://localhost/v1", api_key="-", http_client=http_client)


def sdk_turn(client: Any, body: bytes, said: str = PROSE) -> list[float]:
    request, start = orjson.loads(body), time.thread_time()
    stream = client.chat.completions.create(**request)
    sent = time.thread_time()
    deltas = [chunk.choices[0].delta for chunk in stream]
    end = time.thread_time()
    calls = [call for delta in deltas for call in delta.tool_calls or ()]
    assert "".join(delta.content or "" for delta in deltas) == said
    arguments = "".join(call.function.arguments for call in calls)
    assert "tools" not in request or json.loads(arguments).keys() == ARGUMENTS.keys()
    return [sent - start, end - sent]


def _wrap(length: int) -> Overhead:
    clients = tooladapter.wrap(sdk(reply_events())), sdk(reply_events(is_native=True))
    body = request_body("chat", length)
    return _compared(*(partial(sdk_turn, client, body) for client in clients))


class _Labelling(Middleware):
    def transform_request(self, request: Json) -> Json:
        return request | {"user": "someone"}


def _middleware(length: int) -> Overhead:
    layers = [_Labelling(), DefaultSettings(temperature=0.2), _Labelling()]
    clients = [tooladapter.wrap(sdk(reply_events()), middleware=some) for some in (layers, [])]
    body = request_body("chat", length)
    return _compared(*(partial(sdk_turn, client, body) for client in clients))


def _proxy_rows() -> Iterator[Row]:
    events, overheads = reply_events(), {api: [] for api in PATHS}
    with on_one_core() as stack:
        relay, proxy = Server(stack, RELAY), Server(stack, PROXY)
        for length in LENGTHS:
            bodies = {api: request_body(api, length) for api in PATHS}
            contenders = {
                api: partial(proxy.turn, path, bodies[api], events, _QUERY)
                for api, path in PATHS.items()
            }
            contenders["relay"] = partial(
                relay.turn, PATHS["chat"], bodies["chat"], events, b"[DONE]"
            )
            seconds = least_seconds(contenders)
            for api in PATHS:
                overheads[api].append(Overhead(seconds[api], seconds["relay"]))
    for api, name in _API_NAMES.items():
        yield [f"Proxy, {name}", "A relay", *overheads[api]]
