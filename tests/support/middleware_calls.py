"""Makes one call through the real SDK in any of four ways: sync or async, whole or streamed."""

import asyncio
import json
from dataclasses import dataclass

import openai
import pytest

import tooladapter
from tooladapter.testing import Reply

MESSAGES = [{"role": "user", "content": "Hello"}]
WEATHER = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Today's weather.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
    },
}
CALL = '<tool_call>\n{"name": "get_weather", "arguments": {"city": "Lisbon"}}\n</tool_call>'
EMBEDDING = {"object": "list", "data": [{"object": "embedding", "index": 0, "embedding": [0.5]}]}
IMAGE = {"created": 0, "data": [{"b64_json": "aGk="}]}


@dataclass
class Way:
    is_async: bool
    streams: bool

    def __str__(self):
        return f"{'async' if self.is_async else 'sync'}-{'stream' if self.streams else 'whole'}"

    def run(self, endpoint, middleware, call, seen=None, sdk_retries=0, **options):
        """The result of `call(client)` as a dict. A stream's items are added to `seen`."""
        seen = [] if seen is None else seen
        settings = {"base_url": endpoint.base_url, "api_key": "key", "max_retries": sdk_retries}

        def run_sync():
            # The endpoint is plain HTTP, and loading certificates is most of a client's cost.
            http = openai.DefaultHttpxClient(verify=False)
            with openai.OpenAI(http_client=http, **settings) as client:
                result = call(tooladapter.wrap(client, middleware=middleware, **options))
                if not isinstance(result, openai.Stream):
                    return as_dict(result)
                for item in result:
                    seen.append(as_dict(item))
                return seen

        async def run_async():
            http = openai.DefaultAsyncHttpxClient(verify=False)
            async with openai.AsyncOpenAI(http_client=http, **settings) as client:
                result = await call(tooladapter.wrap(client, middleware=middleware, **options))
                if not isinstance(result, openai.AsyncStream):
                    return as_dict(result)
                async for item in result:
                    seen.append(as_dict(item))
                return seen

        return asyncio.run(run_async()) if self.is_async else run_sync()

    def chat(self, endpoint, middleware, seen=None, options=None, **fields):
        request = {"model": "m", "messages": MESSAGES} | fields
        if self.streams:
            request["stream"] = True

        def call(client):
            return client.chat.completions.create(**request)

        return self.run(endpoint, middleware, call, seen, **(options or {}))

    def respond(self, endpoint, middleware, **fields):
        """The final response of the Responses API."""
        request = {"model": "m", "input": "Hello", "stream": self.streams} | fields
        result = self.run(endpoint, middleware, lambda client: client.responses.create(**request))
        return result[-1]["response"] if self.streams else result


WAYS = [Way(is_async, streams) for is_async in (False, True) for streams in (False, True)]
every_way = pytest.mark.parametrize("way", WAYS, ids=str)
streamed = pytest.mark.parametrize("way", [way for way in WAYS if way.streams], ids=str)
whole = pytest.mark.parametrize("way", [way for way in WAYS if not way.streams], ids=str)


def as_dict(model):
    return model.model_dump(exclude_unset=True, warnings=False)


def parts(result, index=0):
    """One choice's message, or its deltas."""
    return [
        choice.get("message") or choice.get("delta") or {}
        for body in ([result] if isinstance(result, dict) else result)
        for choice in body.get("choices", ())
        if choice["index"] == index
    ]


def text(result, field="content", index=0):
    return "".join(part.get(field) or "" for part in parts(result, index))


def calls(result):
    functions = [c["function"] for part in parts(result) for c in part.get("tool_calls") or ()]
    return [(function["name"], json.loads(function["arguments"])) for function in functions]


def chunk(finish_reason=None, index=0, **delta):
    entry = {"index": index, "delta": delta, "finish_reason": finish_reason}
    return {"id": "c", "object": "chat.completion.chunk", "model": "m", "choices": [entry]}


def completion(content, **message):
    message = {"role": "assistant", "content": content} | message
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return {"id": "c", "object": "chat.completion", "model": "m", "choices": [choice]}


def frames(*chunks):
    return [f"data: {json.dumps(one)}\n\n".encode() for one in chunks]


def sse(*chunks):
    return Reply(body=[*frames(*chunks), b"data: [DONE]\n\n"])


def dropped_after(*chunks):
    """A stream whose connection is lost once these chunks have been sent."""
    body = frames(*chunks)
    return Reply(body=body, cut_after=sum(map(len, body)))


def failure(status, message="No.", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(status=status, body={"error": {"message": message}}, headers=headers)
