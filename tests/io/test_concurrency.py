"""One adapter among threads, tasks and processes."""

import asyncio
import copy
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from chatting import (
    LISBON,
    TOOLS,
    answer_of,
    ask,
    calling,
    chunks,
    completion,
    decoded,
    drained,
    flowing,
    gathered,
    markup,
    run,
    sse,
    user,
    ways,
)
from reading import tool
from wrapping import wrapped

from tooladapter import Adapter, InvalidRequestError, NarrativeRepair, ToolChoiceError, Toolset
from tooladapter.testing import ScriptedEndpoint


def case(number):
    """A request, the pieces of its reply, and its answer, none like any other's."""
    name = f"tool{number}"
    text = f"Say {number}. {markup(name, n=number)}"
    request = ask(user(text), tools=[tool(name, n="integer")])
    pieces = [text[at : at + 30] for at in range(0, len(text), 30)]
    return request, pieces, calling((name, {"n": number}), content=f"Say {number}.")


def in_32_threads(work):
    barrier, interval = threading.Barrier(32), sys.getswitchinterval()

    def together(number):
        barrier.wait(60)
        work(*case(number))

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(32) as pool:
            list(pool.map(together, range(32)))
    finally:
        sys.setswitchinterval(interval)


def test_32_threads_share_an_adapter():
    adapter = Adapter(dedupe_paragraphs=True, on_metric=lambda event: None)

    def work(request, pieces, expected):
        assert adapter.transform_request(request) == Adapter().transform_request(request)
        assert [way() for way in ways(adapter, request, pieces) * 3] == [expected] * 15

    in_32_threads(work)


def test_32_threads_share_a_wrapped_client():
    def echo(request):
        return request["messages"][-1]["content"]

    def work(request, pieces, expected):
        assert answer_of(client.chat.completions.create(**request)) == expected

    with ScriptedEndpoint(echo) as endpoint, wrapped(endpoint) as client:
        in_32_threads(work)


def test_1000_tasks_share_an_adapter():
    adapter = Adapter()

    async def work(number):
        request, pieces, expected = case(number)
        if number % 2:
            out = await drained(adapter.transform_stream(flowing(chunks(pieces)), request))
        else:
            out = decoded(
                await drained(adapter.transform_sse(flowing(sse(chunks(pieces))), request))
            )
        assert gathered(out) == expected
        return out[-2]["choices"][0]["delta"]["tool_calls"][0]["id"]

    async def main():
        return await asyncio.gather(*map(work, range(1000)))

    assert len(set(run(main()))) == 1000


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_ids_stay_unique_after_a_fork():
    script = f"""
import os, tooladapter
def report():
    for _ in range(100):
        id = tooladapter.parse({LISBON!r}).tool_calls[0].id
        os.write(1, f"{{id}} {{tooladapter.new_call_id()}} ".encode())
report()
os.fork(), os.fork()
report()
"""
    ids = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True
    ).stdout.split()
    # Their random ends must differ too, or only the clock has kept them apart.
    assert len({id[-12:] for id in ids}) == len(ids) == 1000


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_adapters_toolsets_and_errors_pickle(duplicate):
    adapter = Adapter(protocol="xml", policy="drain_all", narrative_repair=NarrativeRepair("sh"))
    upstream = adapter.transform_request(ask())
    twin = duplicate(adapter)
    assert twin == adapter
    assert twin.transform_request(ask(tools=duplicate(Toolset(TOOLS)))) == upstream
    assert answer_of(twin.transform_response(completion(f"Hi {LISBON}"), ask())).content is None
    assert duplicate(InvalidRequestError("tools", "is bad")).field == "tools"
    assert duplicate(ToolChoiceError("no call", "Hi")).text == "Hi"
