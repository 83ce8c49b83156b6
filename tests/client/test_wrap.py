"""`wrap` with the real SDK against a loopback endpoint that refuses tools.

This file needs only pytest, hypothesis and openai, and passes on each major version of openai.
"""

import asyncio
import gc
import gzip
import json
import threading

import openai
import pydantic
import pytest
from chatting import (
    DONE,
    IN_LISBON,
    IN_OSLO,
    LISBON,
    OSLO,
    Answer,
    answer_of,
    ask,
    calling,
    chunk,
    chunks,
    completion,
    decoded,
    drained,
    event,
    gathered,
    markup,
    result,
    run,
    sse,
    user,
)
from wrapping import HTTP, connect, create, either_client, either_way, http_client, wrapped

import tooladapter
from tooladapter.testing import Reply, ScriptedEndpoint


@either_client
@either_way
def test_real_calls_come_back(kind, stream):
    with ScriptedEndpoint([f"I will look.\n{LISBON}\n{OSLO}"]) as endpoint:
        client = wrapped(endpoint, kind)
        assert type(client) is kind
        assert create(client, ask(), stream) == calling(IN_LISBON, IN_OSLO, content="I will look.")
    assert endpoint.headers[0]["authorization"] == "Bearer key"


def test_the_original_is_left_alone():
    with ScriptedEndpoint([]) as endpoint:
        tooladapter.wrap(original := openai.OpenAI(base_url=endpoint.base_url, api_key="key"))
        gc.collect(0)
        with pytest.raises(openai.BadRequestError, match="does not support tools"):
            create(original, ask())


@either_way
def test_several_turns(stream):
    with ScriptedEndpoint([LISBON, OSLO, "Both are wet."]) as endpoint, wrapped(endpoint) as client:
        completions, messages = client.chat.completions, [user()]
        tools = [openai.pydantic_function_tool(Weather, name="get_weather")]
        for _ in range(3):
            if stream:
                with completions.stream(**ask(*messages, tools=tools)) as events:
                    message = events.get_final_completion().choices[0].message
            else:
                message = completions.create(**ask(*messages, tools=tools)).choices[0].message
            results = [
                result(call.id, f"Rain {len(messages)}") for call in message.tool_calls or ()
            ]
            messages += [message, *results]
    assert message.content == "Both are wet."
    seen = endpoint.requests[-1]["messages"]
    assert [turn["role"] for turn in seen] == ["system", *["user", "assistant"] * 2, "user"]
    for turn, word in zip(seen[2:], ["Lisbon", "Rain 1", "Oslo", "Rain 3"], strict=True):
        assert word in turn["content"]


class Weather(pydantic.BaseModel):
    city: str


class Verdict(pydantic.BaseModel):
    is_wet: bool


def test_parse():
    request = ask(tools=[openai.pydantic_function_tool(Weather)], response_format=Verdict)
    script = [markup("Weather", city="Oslo"), '```json\n{"is_wet": true}\n```']
    with ScriptedEndpoint(script) as endpoint, wrapped(endpoint) as client:
        call, answer = (client.chat.completions.parse(**request).choices[0].message for _ in script)
    assert call.tool_calls[0].function.parsed_arguments == Weather(city="Oslo")
    assert answer.parsed == Verdict(is_wet=True)


def test_the_stream_helper_async():
    async def main(endpoint):
        request = ask(tools=[openai.pydantic_function_tool(Weather, name="get_weather")])
        client = wrapped(endpoint, openai.AsyncOpenAI)
        async with client, client.chat.completions.stream(**request) as events:
            return [e.parsed_arguments async for e in events if e.type.endswith("ents.done")]

    with ScriptedEndpoint([LISBON + OSLO]) as endpoint:
        assert run(main(endpoint)) == [Weather(city="Lisbon"), Weather(city="Oslo")]


@either_way
def test_raw_responses(stream):
    with ScriptedEndpoint([LISBON]) as endpoint, wrapped(endpoint) as client:
        raw = client.chat.completions.with_raw_response.create(**ask(), stream=stream)
        assert (gathered if stream else answer_of)(raw.parse()) == calling(IN_LISBON)
        assert (raw.status_code, raw.request_id) == (200, "req_1")
        assert raw.elapsed.total_seconds() > 0
        assert stream or raw.parse()._request_id == "req_1"
        assert stream or int(raw.headers["content-length"]) == len(raw.content)


def test_streaming_responses():
    with ScriptedEndpoint([LISBON] * 2) as endpoint, wrapped(endpoint) as client:
        completions = client.chat.completions.with_streaming_response
        with completions.create(**ask(), stream=True) as response:
            assert gathered(decoded(response.iter_bytes())) == calling(IN_LISBON)
        with completions.create(**ask()) as response:
            assert answer_of(response.json()) == calling(IN_LISBON)
        assert response.is_closed


@either_way
def test_a_compressed_reply(stream):
    body = b"".join(sse(chunks([LISBON]))) if stream else json.dumps(completion(LISBON)).encode()
    headers = {"content-encoding": "gzip"} | (
        {} if stream else {"content-type": "application/json"}
    )
    with ScriptedEndpoint([Reply(body=[gzip.compress(body)], headers=headers)]) as endpoint:
        assert create(wrapped(endpoint), ask(), stream) == calling(IN_LISBON)


def test_with_options_and_extra_fields():
    with ScriptedEndpoint([LISBON]) as endpoint:
        client = wrapped(endpoint).with_options(timeout=30, default_headers={"x-a": "1"})
        request = ask(extra_body={"top_k": 3}, extra_query={"q": "1"})
        assert create(client, request) == calling(IN_LISBON)
    assert (endpoint.headers[0]["x-a"], endpoint.requests[0]["top_k"]) == ("1", 3)
    assert endpoint.paths == ["/v1/chat/completions?q=1"]


@pytest.mark.parametrize("kind", [openai.AzureOpenAI, openai.AsyncAzureOpenAI])
@either_way
def test_azure(kind, stream):
    with ScriptedEndpoint([LISBON]) as endpoint:
        root = endpoint.base_url.removesuffix("/v1")
        client = tooladapter.wrap(kind(azure_endpoint=root, api_key="key", api_version="v"))
        assert type(client) is kind
        assert create(client, ask(), stream) == calling(IN_LISBON)
    assert endpoint.paths == ["/openai/deployments/m/chat/completions?api-version=v"]
    assert endpoint.headers[0]["api-key"] == "key"


@either_client
@either_way
def test_wrap_http_client(kind, stream):
    own = http_client(kind, headers={"x-own": "1"})
    adapted = tooladapter.wrap_http_client(own, policy="stop_on_first")
    with ScriptedEndpoint([LISBON + OSLO]) as endpoint:
        client = connect(kind, endpoint, adapted)
        assert not client.is_closed()
        assert create(client, ask(), stream) == calling(IN_LISBON)
    assert endpoint.headers[0]["x-own"] == "1"
    assert client.is_closed()
    assert own.is_closed


def test_the_adapted_http_client_works_alone_and_keeps_its_hooks():
    seen = []
    own = HTTP.Client(event_hooks={"request": [seen.append]})
    with ScriptedEndpoint([LISBON]) as endpoint, tooladapter.wrap_http_client(own) as http:
        response = http.post(f"{endpoint.base_url}/chat/completions", json=ask())
    assert answer_of(response.json()) == calling(IN_LISBON)
    assert len(seen) == 1


@either_way
def test_wrapping_twice_adapts_once(stream):
    with ScriptedEndpoint([LISBON] * 2) as endpoint:
        for client in (wrapped(endpoint), tooladapter.wrap(wrapped(endpoint))):
            assert create(client, ask(), stream) == calling(IN_LISBON)
    assert endpoint.requests[0] == endpoint.requests[1]


def test_no_wrap_or_copy_lifts_a_block():
    with ScriptedEndpoint(lambda _: LISBON) as endpoint:
        blocking = wrapped(endpoint, blocked_tools=["get_weather"])
        with pytest.raises(tooladapter.InvalidRequestError, match="already wrapped with blocked"):
            tooladapter.wrap(blocking)
        other = http_client(openai.OpenAI)
        copied = blocking.with_options(timeout=9).with_options(http_client=other)
        assert create(copied, ask()).calls == []
    assert "get_weather" not in str(endpoint.requests[0])


@either_way
def test_everything_else_passes_untouched(stream):
    request = {"model": "m", "messages": [user(), user()]}
    with ScriptedEndpoint([LISBON]) as endpoint:
        client = wrapped(endpoint)
        assert [model.id for model in client.models.list()] == ["scripted"]
        assert create(client, request, stream) == Answer(LISBON)
    assert endpoint.requests == [request | {"stream": stream}]


def test_adapt_tools_false_leaves_tools_to_the_model():
    with ScriptedEndpoint([LISBON], refuse_tools=False) as endpoint:
        assert create(wrapped(endpoint, adapt_tools=False), ask()) == Answer(LISBON)
    assert endpoint.requests[0]["tools"] == ask()["tools"]


def test_what_is_not_a_client_is_named():
    with pytest.raises(tooladapter.InvalidRequestError, match=r"^client"):
        tooladapter.wrap("client")
    with pytest.raises(tooladapter.InvalidRequestError, match=r"^http_client"):
        tooladapter.wrap_http_client(openai.OpenAI(api_key="key"))


@either_client
def test_a_bad_request_is_a_400_and_is_not_sent(kind):
    with ScriptedEndpoint([]) as endpoint, pytest.raises(openai.BadRequestError) as raised:
        create(wrapped(endpoint, kind), ask(tools=[{"type": "function", "function": {}}]))
    assert raised.value.param == "tools[0].function.name"
    assert endpoint.requests == []


@either_client
@either_way
def test_an_error_status_reaches_the_caller_and_the_sdk_still_retries(kind, stream):
    busy = Reply(status=429, headers={"retry-after-ms": "1"}, body={"error": {"code": "busy"}})
    with ScriptedEndpoint([busy, busy, LISBON]) as endpoint:
        with pytest.raises(openai.RateLimitError) as raised:
            create(wrapped(endpoint, kind), ask(), stream)
        client = wrapped(endpoint, kind).with_options(max_retries=1)
        assert create(client, ask(), stream) == calling(IN_LISBON)
    assert raised.value.code == "busy"


@pytest.mark.parametrize("choice", ["auto", "required"])
@pytest.mark.parametrize("ending", ["error", "silence", "drop"])
def test_a_failed_stream_is_an_error_after_the_text_that_was_held(ending, choice):
    body = sse(chunks(["Is a", " <"]))[:-2]
    body += [event({"error": {"message": "overloaded"}}), DONE] if ending == "error" else []
    reply = Reply(body=body, cut_after=len(b"".join(body)) if ending == "drop" else None)
    out = []
    with ScriptedEndpoint([reply]) as endpoint, wrapped(endpoint) as client:
        stream = client.chat.completions.create(**ask(tool_choice=choice), stream=True)
        with pytest.raises((openai.APIError, HTTP.TransportError)):
            out.extend(stream)
    assert gathered(out) == Answer("Is a <", reason=None)


class Live:
    """A reply that stops after its opening until `proceed` is set, and then never ends."""

    def __init__(self, *opening):
        self.proceed = threading.Event()
        self.reply = Reply(body=self._body(opening))

    def _body(self, opening):
        yield from sse(chunks(opening))[:-2]
        self.proceed.wait(60)
        while True:
            yield event(chunk(" and on" * 1000))


def test_a_stream_is_live():
    live = Live("Let", " me", LISBON)
    with ScriptedEndpoint([live.reply]) as endpoint:
        client = wrapped(endpoint, starts_in_reasoning=False)
        with client.chat.completions.create(**ask(), stream=True, timeout=30) as stream:
            out = [next(stream) for _ in range(4)]
        live.proceed.set()
    assert gathered(out) == Answer("Let me", [IN_LISBON], None)


@either_client
@pytest.mark.parametrize("by_hand", [False, True])
def test_cancel_upstream_closes_the_connection(kind, by_hand):
    live = Live(LISBON)
    live.proceed.set()
    with ScriptedEndpoint([live.reply]) as endpoint:
        adapter, client = tooladapter.Adapter(policy="stop_on_first"), connect(kind, endpoint)
        request = adapter.transform_request(ask()) if by_hand else ask()
        completions = (client if by_hand else adapter.wrap(client)).chat.completions

        async def read():
            source = completions.create(**request, stream=True)
            source = source if kind is openai.OpenAI else await source
            stream = adapter.transform_stream(source, ask()) if by_hand else source
            out = list(stream) if kind is openai.OpenAI else await drained(stream)
            assert await asyncio.to_thread(endpoint.disconnected.wait, 30)
            return out

        assert gathered(run(read())) == calling(IN_LISBON)


ONE = HTTP.Limits(max_connections=1)


@pytest.mark.parametrize("reads", [0, 2])
@pytest.mark.parametrize("how", ["closed", "abandoned"])
def test_a_stream_that_is_left_frees_its_connection(how, reads):
    live = Live("It")
    with ScriptedEndpoint([live.reply, LISBON]) as endpoint:
        own = connect(openai.OpenAI, endpoint, http_client(openai.OpenAI, limits=ONE))
        client = tooladapter.wrap(own)
        stream = client.chat.completions.create(**ask(), stream=True)
        for _ in range(reads):
            next(stream)
        if how == "closed":
            stream.close()
        else:
            del stream
            gc.collect()
        assert create(client, ask()) == calling(IN_LISBON)
        live.proceed.set()
        assert endpoint.disconnected.wait(30)


@pytest.mark.parametrize("options", [{}, {"policy": "collect_then_stop", "collect_window": 600}])
@pytest.mark.parametrize("how", ["closed", "abandoned", "cancelled"])
def test_an_async_stream_that_is_left_frees_its_connection(how, options):
    async def main(endpoint):
        own = connect(openai.AsyncOpenAI, endpoint, http_client(openai.AsyncOpenAI, limits=ONE))
        async with tooladapter.wrap(own, **options) as client:
            stream = await client.chat.completions.create(**ask(), stream=True)
            await anext(stream)
            if how == "closed":
                await stream.close()
            elif how == "cancelled":
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(drained(stream), 0.01)
            else:
                del stream
                gc.collect()
            return answer_of(await client.chat.completions.create(**ask()))

    live = Live("It")
    with ScriptedEndpoint([live.reply, LISBON]) as endpoint:
        assert run(main(endpoint)) == calling(IN_LISBON)
        live.proceed.set()
        assert endpoint.disconnected.wait(30)
