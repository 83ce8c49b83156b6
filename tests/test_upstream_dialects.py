"""Upstream's own calls, and its less common ways of streaming, failing and being cut off."""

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
    event,
    gathered,
    sse,
)
from wrapping import create, either_client, wrapped

from tooladapter import Adapter, ToolChoiceError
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
    out = list(adapter.transform_stream(chunks, request))
    entries = [e for item in out for e in item["choices"][0]["delta"].get("tool_calls") or ()]
    assert [entry["index"] for entry in entries] == [at // 2 for at in range(len(entries))]
    calls = [(entry["function"]["name"], {}) for entry in entries[::2]]
    return Answer(None, calls, out[-1]["choices"][0]["finish_reason"])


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
