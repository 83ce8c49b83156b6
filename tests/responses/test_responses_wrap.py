"""`client.responses` through `wrap` and through the proxy, sync and async."""

import asyncio
import inspect
import json
import threading
from contextlib import ExitStack
from pathlib import Path

import openai
import pytest
from chatting import chunks, sse
from pydantic import BaseModel
from serving import PATIENCE, served
from test_responses_reply import read

import tooladapter
from tooladapter.server import create_app
from tooladapter.testing import Reply, ScriptedEndpoint

CASES = Path(__file__).parents[1] / "cases" / "requests"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [
    {"type": "function", "name": "weather", "parameters": SCHEMA},
    {"type": "custom", "name": "sql"},
    {
        "type": "namespace",
        "name": "crm",
        "description": "",
        "tools": [{"type": "function", "name": "find"}],
    },
]
ASK = {"model": "m", "input": "Hi", "tools": TOOLS}


class City(BaseModel):
    city: str


def markup(name="weather", **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


CALL = markup(city="Oslo")


class Caller:
    """Gives sync and async clients one face."""

    def __init__(self, kind, stack):
        self._kind, self._stack = kind, stack
        self._loop = asyncio.new_event_loop()
        stack.callback(self._loop.close)
        stack.callback(lambda: self.wait(self._loop.shutdown_asyncgens()))

    def connect(self, script, **options):
        refuses = options.get("adapt_tools", True)
        endpoint = self._stack.enter_context(ScriptedEndpoint(script, refuse_tools=refuses))
        url = endpoint.base_url
        if self._kind == "proxy":
            url = self._stack.enter_context(served(create_app(url, **options))) + "/v1"
        make = openai.AsyncOpenAI if self._kind == "async" else openai.OpenAI
        client = make(base_url=url, api_key="key", max_retries=0)
        self._stack.callback(lambda: self.wait(client.close()))
        adapted = client if self._kind == "proxy" else tooladapter.wrap(client, **options)
        self.responses = adapted.responses
        return endpoint

    def wait(self, result):
        return self._loop.run_until_complete(result) if inspect.isawaitable(result) else result

    def each(self, items):
        if not hasattr(items, "__aiter__"):
            yield from items
            return
        iterator = aiter(items)
        while (item := self.wait(anext(iterator, None))) is not None:
            yield item

    def create(self, **request):
        return self.wait(self.responses.create(**request))

    def parse(self, **request):
        return self.wait(self.responses.parse(**request))

    def stream(self, **request):
        manager = self.responses.stream(**request)
        stream = self.wait((getattr(manager, "__aenter__", None) or manager.__enter__)())
        *_, last = self.each(stream)
        return last.response

    def events(self, **request):
        """A stream's own bytes, checked against the SDK's strict types."""
        raw = self.wait(self.responses.with_raw_response.create(**request | {"stream": True}))
        http = raw.http_response
        text = self.wait(http.aread() if self._kind == "async" else http.read()).decode()
        assert http.headers["content-type"].startswith("text/event-stream")
        return read([f"{frame}\n\n" for frame in text.split("\n\n")[:-1]])


@pytest.fixture(params=["sync", "async", "proxy"])
def caller(request):
    with ExitStack() as stack:
        yield Caller(request.param, stack)


def test_a_tool_loop(caller):
    endpoint = caller.connect([f"<think>Hm.</think>Looking. {CALL}", "It is mild."] * 2)
    for ask in (caller.create, caller.stream):
        first = ask(**ASK, instructions="Be brief.")
        reasoning, message, call = first.output
        assert (reasoning.content[0].text, message.content[0].text.strip()) == ("Hm.", "Looking.")
        assert (call.name, json.loads(call.arguments)) == ("weather", {"city": "Oslo"})

        result = {"type": "function_call_output", "call_id": call.call_id, "output": "12 °C"}
        history = [{"role": "user", "content": "Hi"}, *first.output, result]
        second = ask(**ASK | {"input": history})
        assert (second.status, second.output_text) == ("completed", "It is mild.")
        assert second.usage.output_tokens > 0
        assert "12 °C" in endpoint.requests[-1]["messages"][-1]["content"]
    assert set(endpoint.paths) == {"/v1/chat/completions"}
    assert endpoint.headers[0]["authorization"] == "Bearer key"


def test_a_structured_answer_beside_tools(caller):
    caller.connect([markup("City", city="Oslo"), '```json\n{"city": "Bergen"}\n```'] * 2)
    request = ASK | {"tools": [openai.pydantic_function_tool(City)], "text_format": City}
    for ask in (caller.parse, caller.stream):
        assert ask(**request).output[0].parsed_arguments == City(city="Oslo")
        assert ask(**request).output_parsed == City(city="Bergen")


def test_a_request_without_tools_gains_nothing(caller):
    endpoint = caller.connect([CALL])
    response = caller.create(model="m", input="Hi", max_output_tokens=9)
    assert (response.output_text, response._request_id) == (CALL, "req_1")
    messages = [{"role": "user", "content": "Hi"}]
    assert endpoint.requests == [{"model": "m", "max_tokens": 9, "messages": messages}]


def test_custom_and_namespaced_calls_come_back_as_declared(caller):
    caller.connect([markup("sql", input='SELECT "a"\n') + markup("crm__find", id=1000)])
    custom, namespaced = caller.events(**ASK)[-1]["response"]["output"]
    assert (custom["type"], custom["input"]) == ("custom_tool_call", 'SELECT "a"\n')
    assert (namespaced["namespace"], namespaced["name"]) == ("crm", "find")
    assert namespaced["arguments"].replace(" ", "") == '{"id":1000}'


def test_requests_that_real_clients_sent(caller):
    paths = [*CASES.glob("codex_*"), *CASES.glob("*_responses.json")]
    caller.connect(lambda request: "Done.")
    assert paths
    for path in paths:
        request = json.loads(path.read_text(encoding="utf-8")) | {"tool_choice": "auto"}
        events = caller.events(extra_body=request | {"stream": True})
        response = events[-1]["response"]
        if (request.get("text") or {}).get("format", {}).get("strict"):
            assert "JSON Schema of response_format" in response["error"]["message"]
        else:
            assert response["output"][0]["content"][0]["text"] == "Done."


def test_a_forced_call_is_asked_for_again_and_then_refused(caller):
    caller.connect(["No.", CALL, *["No."] * 4])
    request = ASK | {"tool_choice": {"type": "function", "name": "weather"}}
    assert [item.type for item in caller.stream(**request).output] == ["function_call"]
    with pytest.raises(openai.UnprocessableEntityError):
        caller.create(**request)
    response = caller.events(**request)[-1]["response"]
    assert (response["status"], response["output"]) == ("failed", [])


def test_a_reply_cut_inside_a_call_is_incomplete(caller):
    caller.connect([Reply(CALL[:-20], finish_reason="length")] * 2)
    for ask in (caller.create, caller.stream):
        response = ask(**ASK)
        assert (response.incomplete_details.reason, response.output) == ("max_output_tokens", [])


def test_errors_before_the_reply(caller):
    error = {"message": "No such model.", "code": "model_not_found"}
    endpoint = caller.connect([Reply(status=400, body={"error": error})] * 2)
    for ask in (caller.create, caller.stream):
        with pytest.raises(openai.BadRequestError, match="whole conversation") as refused:
            ask(**ASK, previous_response_id="resp_1")
        assert refused.value.param == "previous_response_id"
        with pytest.raises(openai.BadRequestError) as passed_on:
            ask(**ASK)
        assert passed_on.value.body == error
    assert len(endpoint.requests) == 2


def test_a_whole_reply_that_is_no_completion_is_a_502(caller):
    bodies = [{"choices": []}, {"error": {"message": "Busy."}}, [b"<html>"]]
    caller.connect([Reply(body=body) for body in bodies])
    for said in ("no choices", "Busy", "not a JSON object"):
        with pytest.raises(openai.InternalServerError, match=said) as caught:
            caller.create(**ASK)
        assert (caught.value.status_code, caught.value.type) == (502, "server_error")


def test_a_stream_that_breaks_ends_in_response_failed(caller):
    hello = b'data: {"choices": [{"index": 0, "delta": {"content": "Hello"}}]}\n\n'
    too_long = b'data: {"error": {"message": "Long.", "code": "context_length_exceeded"}}\n\n'
    replies = [
        Reply(body=[hello]),
        Reply(body=[hello, hello], cut_after=len(hello) + 9),
        Reply(body=[hello, too_long]),
    ]
    caller.connect(replies * 2)
    for request in (ASK, {"model": "m", "input": "Hi"}):
        for code in ("server_error", "server_error", "context_length_exceeded"):
            response = caller.events(**request)[-1]["response"]
            assert (response["status"], response["error"]["code"]) == ("failed", code)
            assert response["output"][0]["content"][0]["text"] == "Hello"


def test_an_endpoint_that_ignores_stream(caller):
    choice = {"index": 0, "message": {"content": CALL}, "finish_reason": "stop"}
    caller.connect([Reply(body={"choices": [choice]})])
    assert [item.name for item in caller.stream(**ASK).output] == ["weather"]


def test_native_tools_need_only_the_bridge(caller):
    call = {"id": "call_1", "function": {"name": "crm__find", "arguments": "{}"}}
    reply = Reply(body={"choices": [{"message": {"tool_calls": [call]}}]})
    endpoint = caller.connect([reply], adapt_tools=False)
    [item] = caller.create(**ASK).output
    assert (item.call_id, item.namespace, item.name) == ("call_1", "crm", "find")
    assert len(endpoint.requests[0]["tools"]) == len(TOOLS)


def test_a_native_call_takes_neither_its_id_nor_its_kind_from_the_history(caller):
    call = {"id": "a", "function": {"name": "retired", "arguments": "{}"}}
    reply = Reply(body={"choices": [{"message": {"tool_calls": [call]}}]})
    caller.connect([reply], adapt_tools=False)
    history = [
        {"type": "custom_tool_call", "call_id": "a", "name": "retired", "input": "x"},
        {"type": "custom_tool_call_output", "call_id": "a", "output": "Done."},
    ]
    [item] = caller.create(**ASK | {"input": history}).output
    assert (item.type, item.name) == ("function_call", "retired")
    assert item.call_id != "a"


def test_native_tools_get_one_result_for_each_call(caller):
    endpoint = caller.connect(["Hi"], adapt_tools=False)
    call = {"type": "function_call", "call_id": "a", "name": "weather", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": "a", "output": "Done."}
    caller.create(**ASK | {"input": [call, output, output]})
    assert endpoint.requests[0]["messages"][1:] == [
        {"role": "tool", "tool_call_id": "a", "content": "Done."},
        {"role": "user", "content": "More from call a:\nDone."},
    ]


def test_a_call_is_sent_before_the_reply_ends(caller):
    heard = threading.Event()

    def slow():
        yield sse(chunks([f"<think></think>{CALL}"]))[1]
        heard.wait(PATIENCE)
        yield b"data: [DONE]\n\n"

    caller.connect([Reply(body=slow())])
    tools = [TOOLS[0] | {"strict": False}]
    events = caller.each(caller.create(**ASK | {"tools": tools}, stream=True))
    done = next(event for event in events if event.type == "response.output_item.done")
    heard.set()
    assert (done.item.name, [event.type for event in events][-1]) == (
        "weather",
        "response.completed",
    )


def test_in_progress_is_repeated_while_a_call_is_held_and_closing_reaches_upstream(caller):
    def long_call():
        text = '<tool_call>{"name": "weather", "arguments": {"city": "'
        for _ in range(PATIENCE * 100):
            yield b"data: %s\n\n" % json.dumps({"choices": [{"delta": {"content": text}}]}).encode()
            text = "a"

    endpoint = caller.connect([Reply(body=long_call(), delay=0.01)])
    stream = caller.create(**ASK, stream=True)
    events = caller.each(stream)
    assert [next(events).type for _ in range(3)] == [
        "response.created",
        *["response.in_progress"] * 2,
    ]
    caller.wait(stream.close())
    assert endpoint.disconnected.wait(PATIENCE)


@pytest.mark.parametrize("caller", ["async", "proxy"], indirect=True)
def test_in_progress_is_repeated_while_upstream_is_silent(caller):
    heard = threading.Event()

    def late():
        heard.wait(PATIENCE)
        yield from sse(chunks(["Hi."]))

    caller.connect([Reply(body=late())])
    events = caller.each(caller.create(**ASK, stream=True))
    assert [next(events).type for _ in range(3)][1:] == ["response.in_progress"] * 2
    heard.set()
    assert [event.type for event in events][-1] == "response.completed"


def test_azure_gets_the_deployment_in_its_path():
    with ScriptedEndpoint([CALL]) as endpoint:
        origin = endpoint.base_url.removesuffix("/v1")
        with openai.AzureOpenAI(azure_endpoint=origin, api_key="key", api_version="1") as azure:
            assert tooladapter.wrap(azure).responses.create(**ASK).output[0].name == "weather"
    assert endpoint.paths == ["/openai/deployments/m/chat/completions?api-version=1"]
