"""Upstream's own calls, and its less common ways of streaming, failing and being cut off."""

import openai
import pytest
from chatting import (
    DONE,
    IN_LISBON,
    LISBON,
    OSLO,
    Answer,
    Notices,
    answer_of,
    ask,
    calling,
    chunk,
    chunks,
    completion,
    decoded,
    drained,
    event,
    flowing,
    gathered,
    run,
    sse,
)
from turns import Observer
from wrapping import create, either_client, wrapped

from tooladapter import Adapter, InvalidRequestError, ToolChoiceError
from tooladapter.middleware import ExtractReasoning, Retry, SimulateStreaming
from tooladapter.testing import Reply, ScriptedEndpoint


def native(name, arguments="{}"):
    return {"id": name, "type": "function", "function": {"name": name, "arguments": arguments}}


def whole(adapter, request, *names):
    reply = completion(None, reason="tool_calls", tool_calls=list(map(native, names)))
    return answer_of(adapter.transform_response(reply, request))


def streamed(adapter, request, *names):
    pieces = [
        {"index": index} | piece
        for index, name in enumerate(names)
        for piece in (native(name, ""), {"function": {"arguments": "{}"}})
    ]
    chunks = [*(chunk(tool_calls=[piece]) for piece in pieces), chunk(reason="tool_calls")]
    return gathered(adapter.transform_stream(chunks, request))


@pytest.mark.parametrize("read", [whole, streamed])
def test_a_native_call_must_obey_tool_choice(read):
    request = ask(tool_choice={"type": "function", "function": {"name": "get_time"}})
    assert read(Adapter(), request, "get_time") == calling(("get_time", {}))
    for choice in (request, ask(tool_choice="none")):
        with pytest.raises(ToolChoiceError, match="get_weather"):
            read(Adapter(), choice, "get_weather")


@pytest.mark.parametrize("read", [whole, streamed])
def test_a_native_call_to_a_blocked_tool_is_dropped(read):
    adapter = Adapter(blocked_tools=["get_weather"], on_metric=(notices := Notices()))
    assert read(adapter, ask(), "get_weather", "get_time") == calling(("get_time", {}))
    assert notices.kinds == ["rejected"]
    assert read(adapter, ask(), "get_weather") == Answer()


@pytest.mark.parametrize(
    "failure",
    [
        b'event: error\ndata: {"message": "Down."}\n\n',
        b"event:error\r\ndata: Down.\r\n\r\n",
        b'error: {"code": 500, "message": "Down."}\n\n',
        b'data: {"object": "error", "message": "Down."}\n\n',
    ],
)
def test_every_form_of_error_event_is_an_error(failure):
    pieces = [event(chunk("Hi <to")), failure, DONE]
    *before, last = decoded(Adapter().transform_sse(pieces, ask()))
    assert gathered(before) == Answer("Hi <to", reason=None)
    assert last["error"]["message"] == "Down."


@pytest.mark.parametrize("reason", ["max_tokens", "model_length"])
def test_every_name_for_the_token_limit_is_a_cut(reason):
    adapter = Adapter()
    reply = adapter.transform_response(completion(LISBON + OSLO[:-25], reason=reason), ask())
    assert answer_of(reply) == Answer(None, [IN_LISBON], reason)


@either_client
def test_a_stream_that_is_labelled_as_json(kind):
    reply = Reply(body=sse(chunks([LISBON])), headers={"content-type": "application/json"})
    with ScriptedEndpoint([reply]) as endpoint:
        assert create(wrapped(endpoint, kind), ask(), stream=True) == calling(IN_LISBON)


@either_client
def test_a_stream_that_was_not_asked_for_is_read(kind):
    cut = Reply(body=sse(chunks([LISBON]))[:-2])
    with ScriptedEndpoint([Reply(body=sse(chunks(LISBON))), cut]) as endpoint:
        assert create(wrapped(endpoint, kind), ask()) == calling(IN_LISBON)
        with pytest.raises(openai.InternalServerError, match="before the reply was complete"):
            create(wrapped(endpoint, kind), ask())


MIDDLEWARE = [[], [ExtractReasoning("why")], [Observer(), Retry(0)], [SimulateStreaming()]]


@pytest.mark.parametrize("middleware", MIDDLEWARE)
@pytest.mark.parametrize("tools", [ask()["tools"], None])
@pytest.mark.parametrize("second_choice", [[], [chunk("b", index=1)]])
def test_a_stream_that_is_cut_in_any_choice_is_an_error(middleware, tools, second_choice):
    body = sse([*chunks(["a"]), *second_choice])[:-1]
    with ScriptedEndpoint([Reply(body=body)]) as endpoint, pytest.raises(openai.APIError):
        create(wrapped(endpoint, middleware=middleware), ask(n=2, tools=tools), stream=True)


@pytest.mark.parametrize("middleware", MIDDLEWARE)
def test_comments_survive_middleware(middleware):
    first, *others = sse(chunks(["a", "b"]))
    with (
        ScriptedEndpoint([Reply(body=[b": one\n\n", first, b": two\n\n", *others])]) as endpoint,
        wrapped(endpoint, middleware=middleware) as client,
        client.chat.completions.with_streaming_response.create(**ask(), stream=True) as response,
    ):
        lines = list(response.iter_lines())
    assert [line for line in lines if line.startswith(":")] == [": one", ": two"]


class BothWays:
    """As litellm's stream does, it has both protocols, and only one of them works."""

    def __init__(self, items, is_async):
        self._items, self._is_async = iter(items), is_async

    def __iter__(self):
        assert not self._is_async
        return self._items

    def __aiter__(self):
        assert self._is_async
        return flowing(self._items)


def test_a_source_of_both_kinds_is_read_as_the_caller_iterates_it():
    def transformed(is_async):
        return Adapter().transform_stream(BothWays(chunks(LISBON), is_async), ask())

    async def in_context():
        async with transformed(True) as stream:
            return await drained(stream)

    with transformed(False) as stream:
        outs = [list(stream), list(transformed(False)), run(drained(transformed(True)))]
    assert list(map(gathered, [*outs, run(in_context())])) == [calling(IN_LISBON)] * 4


@pytest.mark.parametrize("field", ["tools", "functions"])
def test_tools_as_a_generator_are_refused_by_name(field):
    request = ask(tools=None) | {field: iter(ask()["tools"])}
    with pytest.raises(InvalidRequestError) as raised:
        Adapter().transform_request(request)
    assert raised.value.field == field
