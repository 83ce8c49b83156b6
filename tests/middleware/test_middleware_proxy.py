"""The same list of middleware on the proxy's ASGI app."""

import asyncio
import json

import httpx
import pytest
from middleware_calls import (
    CALL,
    EMBEDDING,
    MESSAGES,
    WEATHER,
    calls,
    completion,
    failure,
    text,
)

from tooladapter.middleware import (
    DefaultEmbeddingSettings,
    DefaultSettings,
    ExtractReasoning,
    Middleware,
    Retry,
    UpstreamError,
)
from tooladapter.server import create_app
from tooladapter.testing import Reply, ScriptedEndpoint


def post(endpoint, middleware, path, body):
    """The JSON of a successful answer, or of each of its events."""

    async def main():
        app = create_app(endpoint.base_url, middleware=middleware)
        async with (
            app.router.lifespan_context(app),
            httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://proxy") as http,
        ):
            return await http.post(f"/v1/{path}", json=body)

    response = asyncio.run(main()).raise_for_status()
    if not body.get("stream"):
        return response.json()
    events = [line[6:] for line in response.text.splitlines() if line.startswith("data: ")]
    assert events.pop() == "[DONE]"
    return list(map(json.loads, events))


@pytest.mark.parametrize("streams", [False, True])
def test_three_built_ins_round_the_adapter(streams):
    stack = [
        Retry(initial_delay=0),
        DefaultSettings(seed=7, headers={"x-team": "search"}),
        ExtractReasoning(tag="why"),
    ]
    request = {"model": "m", "messages": MESSAGES, "tools": [WEATHER], "stream": streams}
    with ScriptedEndpoint([failure(503), Reply(cut_after=0), f"<why>Hm.</why>{CALL}"]) as endpoint:
        result = post(endpoint, stack, "chat/completions", request)
    assert calls(result) == [("get_weather", {"city": "Lisbon"})]
    assert text(result, "reasoning_content") == "Hm."
    assert (endpoint.requests[2]["seed"], endpoint.headers[2]["x-team"]) == (7, "search")


@pytest.mark.parametrize("streams", [False, True])
def test_an_answer_for_a_failed_call_is_a_success(streams):
    class Apology(Middleware):
        def wrap_call(self, request):
            try:
                return (yield request)
            except UpstreamError:
                return completion("Sorry")

    request = {"model": "m", "messages": MESSAGES, "stream": streams}
    with ScriptedEndpoint([failure(503)]) as endpoint:
        assert text(post(endpoint, [Apology()], "chat/completions", request)) == "Sorry"


def test_embedding_middleware():
    stack = [DefaultSettings(seed=7), DefaultEmbeddingSettings(dimensions=8)]
    with ScriptedEndpoint([Reply(body=EMBEDDING)]) as endpoint:
        assert post(endpoint, stack, "embeddings", {"input": "a"}) == EMBEDDING
    assert endpoint.requests == [{"input": "a", "dimensions": 8}]
