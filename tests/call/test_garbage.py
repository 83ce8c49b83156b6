"""A finished call is freed at once. In a cycle, its request would wait for the collector."""

import gc
from contextlib import contextmanager

import httpx
import pytest
from chatting import LISBON, ask
from serving import served, wait_until

import tooladapter
from tooladapter.middleware import DefaultSettings
from tooladapter.server import create_app
from tooladapter.testing import ScriptedEndpoint

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
REQUESTS = {
    "chat/completions": ask(),
    "responses": {
        "model": "m",
        "input": "Hello",
        "tools": [{"type": "function", "name": "get_weather", "parameters": SCHEMA}],
    },
    "messages": {
        "model": "m",
        "max_tokens": 99,
        "messages": [{"role": "user", "content": "Hello"}],
        "tools": [{"name": "get_weather", "input_schema": SCHEMA}],
    },
}
OPTIONS = {
    "defaults": {},
    "others": {
        "nudges": ["repeated"],
        "policy": "drain_all",
        "middleware": [DefaultSettings(temperature=0)],
    },
}
# The first reply is asked for again.
SCRIPT = ['<tool_call>{"name": "unknown", "arguments": {}}</tool_call>', f"I will look.\n{LISBON}"]


@contextmanager
def leaves_no_cycles():
    # Only new objects count, since an earlier test's thread may still be letting go of old ones.
    gc.freeze()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        yield
        gc.collect()
        kinds = {type(found) for found in gc.garbage}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.unfreeze()
    assert not {kind for kind in kinds if kind.__module__.startswith("tooladapter.")}


def post_to_every_route(client):
    for path, request in REQUESTS.items():
        for stream in (False, True):
            assert "Lisbon" in client.post(path, json=request | {"stream": stream}).text


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_a_wrapped_client(options):
    with (
        ScriptedEndpoint(SCRIPT * 6) as endpoint,
        httpx.Client(base_url=endpoint.base_url, verify=False) as bare,
    ):
        client = tooladapter.wrap_http_client(bare, **options)
        with leaves_no_cycles():
            post_to_every_route(client)


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_the_proxy(options):
    with (
        ScriptedEndpoint(SCRIPT * 6) as endpoint,
        served(create_app(endpoint.base_url, **options)) as origin,
        httpx.Client(base_url=f"{origin}/v1", verify=False) as client,
        leaves_no_cycles(),
    ):
        post_to_every_route(client)
        wait_until(lambda: "open_requests 0.0" in client.get(f"{origin}/metrics").text)
