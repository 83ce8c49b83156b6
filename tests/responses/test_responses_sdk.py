"""The SDK's own helpers, against an in-process endpoint that is nothing but the translation."""

import importlib
import json

import openai
import pytest
from pydantic import BaseModel

from tooladapter.responses import ResponsesStreamAdapter, from_chat_completion, to_chat_request

httpx = importlib.import_module("httpx2" if int(openai.__version__.split(".")[0]) >= 3 else "httpx")


class City(BaseModel):
    name: str


def model(chat):
    """Calls the first tool, then answers with that tool's result."""
    last = chat["messages"][-1]
    if last["role"] == "tool":
        return {"content": json.dumps({"name": last["content"]})}
    function = {"name": chat["tools"][0]["function"]["name"], "arguments": '{"name": "Oslo"}'}
    return {"reasoning_content": "Hm.", "tool_calls": [{"id": "call_1", "function": function}]}


def endpoint(http_request):
    request = json.loads(http_request.content)
    completion = {
        "choices": [{"message": model(to_chat_request(request)), "finish_reason": "stop"}]
    }
    if not request.get("stream"):
        return httpx.Response(200, json=from_chat_completion(completion, request))
    adapter = ResponsesStreamAdapter(request=request)
    frames = adapter.start() + adapter.feed(completion) + adapter.keep_alive() + adapter.finish()
    return httpx.Response(200, text="".join(frames), headers={"content-type": "text/event-stream"})


@pytest.mark.parametrize("streamed", [False, True])
def test_a_tool_loop_ends_in_a_structured_answer(streamed):
    http_client = httpx.Client(transport=httpx.MockTransport(endpoint))
    client = openai.OpenAI(
        api_key="unused", base_url="http://localhost/v1", http_client=http_client
    )
    options = {"model": "m", "tools": [openai.pydantic_function_tool(City)], "text_format": City}

    def ask(history):
        if not streamed:
            return client.responses.parse(input=history, **options)
        with client.responses.stream(input=history, **options) as events:
            return events.get_final_response()

    history = [{"role": "user", "content": "Which city is next to Oslo?"}]
    reasoning, call = ask(history).output
    assert reasoning.content[0].text == "Hm."
    assert call.parsed_arguments == City(name="Oslo")

    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Drammen"}
    assert ask([*history, reasoning, call, result]).output_parsed == City(name="Drammen")
