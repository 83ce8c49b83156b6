"""`Adapter.wrap_callable`, and what cannot be wrapped or read."""

from functools import partial

import anthropic
import openai
import pytest
from chatting import (
    IN_LISBON,
    LISBON,
    Source,
    answer_of,
    ask,
    calling,
    chunk,
    chunks,
    completion,
    drained,
    flowing,
    gathered,
    run,
)
from servers import Server, has_system
from wrapping import connect, either_client, either_way

from tooladapter import Adapter, InvalidRequestError, ToolChoiceError, wrap
from tooladapter.middleware import Middleware

REQUIRED = ask(tool_choice="required")


def read(reply, stream):
    return gathered(reply) if stream else answer_of(reply)


async def read_async(replying, stream):
    reply = await replying
    return read(await drained(reply) if stream else reply, stream)


@either_way
@pytest.mark.parametrize("writes", [completion, chunks])
@pytest.mark.parametrize("is_async", [False, True])
def test_the_whole_flow_runs_round_a_function(stream, writes, is_async):
    requests, texts = [], iter(["Probably.", LISBON])

    def model(request):
        requests.append(request)
        return writes(next(texts))

    async def async_model(request):
        return model(request) if writes is completion else flowing(model(request))

    reply = Adapter().wrap_callable(async_model if is_async else model)(REQUIRED, stream=stream)
    answer = run(read_async(reply, stream)) if is_async else read(reply, stream)
    assert answer == calling(IN_LISBON)
    assert requests[0] == Adapter().transform_request(REQUIRED | {"stream": stream})
    assert "could not be used" in requests[1]["messages"][-1]["content"]


@either_client
@either_way
def test_a_function_that_takes_keywords_is_given_them(kind, stream):
    server = Server([LISBON], drops=("calls",))

    async def through(client):
        async with client:
            return await read_async(complete(**ask(), stream=stream), stream)

    with server.running() as endpoint:
        client = connect(kind, endpoint)
        complete = Adapter(mode="auto").wrap_callable(
            partial(client.chat.completions.create, seed=1)
        )
        if kind is openai.AsyncOpenAI:
            assert run(through(client)) == calling(IN_LISBON)
        else:
            with client:
                assert read(complete(**ask(), stream=stream), stream) == calling(IN_LISBON)
    assert (len(server.checks), server.asked[0]["seed"]) == (3, 1)


@either_way
def test_errors_are_raised_as_themselves(stream):
    def broken(request):
        raise KeyError("weights")

    with pytest.raises(ToolChoiceError) as raised:
        list(Adapter().wrap_callable(lambda _: chunks("No."))(REQUIRED, stream=stream))
    assert raised.value.text == "No."
    with pytest.raises(KeyError):
        Adapter().wrap_callable(broken)(ask(), stream=stream)


@either_way
def test_a_templates_exception_and_an_unknown_keyword_are_refusals(stream):
    def generate(messages, model, stream):
        if has_system({"messages": messages}):
            raise ValueError("System role not supported")
        yield from chunks(LISBON)

    reply = Adapter().wrap_callable(generate)(ask(model="devstral"), stream=stream)
    assert read(reply, stream) == calling(IN_LISBON)


def test_a_stream_that_can_be_iterated_both_ways_suits_a_plain_function():
    class Either(Source):
        def __aiter__(self):
            raise AssertionError("there is no event loop")

    reply = Adapter().wrap_callable(lambda _: Either(chunks(LISBON)))(ask(), stream=True)
    assert gathered(reply) == calling(IN_LISBON)


def test_middleware_applies_and_closing_closes_the_source():
    class Seed(Middleware):
        def transform_request(self, request):
            return request | {"seed": 1}

    source = Source(chunks("Hello there"))
    complete = Adapter().wrap_callable(lambda r: r["seed"] and source, middleware=[Seed()])
    with complete(ask(), stream=True) as stream:
        next(stream)
    assert source.is_closed


@pytest.mark.parametrize(
    "reply",
    [
        {},
        {"object": "response", "output": []},
        chunk("Hi"),
        {"choices": [{"text": "Hi"}]},
        "Hi",
        None,
    ],
)
def test_what_is_no_chat_completion_is_refused(reply):
    for request in (ask(), ask(tools=[])):
        with pytest.raises(InvalidRequestError, match=r"^response: must be"):
            Adapter().transform_response(reply, request)
    with pytest.raises(InvalidRequestError, match=r"^function: must return"):
        Adapter().wrap_callable(lambda _: reply)(ask())


def test_what_cannot_be_adapted_is_refused():
    client = openai.OpenAI(api_key="key")
    vertex = anthropic.AnthropicVertex(region="r", project_id="p", access_token="t")
    for other in (print, openai, client.chat, client._client, vertex):
        with pytest.raises(InvalidRequestError, match=r"^client"):
            wrap(other)
    with pytest.raises(InvalidRequestError, match=r"^function"):
        Adapter().wrap_callable(client)


def test_the_check_goes_where_a_functions_own_fields_say():
    seen = []

    def model(request):
        seen.append((request["api_base"], request["api_key"], request.get("max_tokens")))
        return completion(LISBON)

    complete = Adapter(mode="auto").wrap_callable(model)
    for host, temperature in (("a", 0), ("a", 1), ("b", 0)):
        complete(ask(api_base=host, api_key=f"key-{host}", temperature=temperature))
    checks = [(host, key) for host, key, most_tokens in seen if most_tokens == 1]
    assert checks == [("a", "key-a")] * 2 + [("b", "key-b")] * 2
