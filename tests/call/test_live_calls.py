"""`stream_arguments=True` through each API, as the SDKs' stream helpers see it."""

import json
import threading

import anthropic
import instructor
import openai
import pydantic
import pytest
from budget import costly
from chatting import (
    IN_LISBON,
    IN_OSLO,
    LISBON,
    OSLO,
    POLICIES,
    STRICT,
    TOOLS,
    ask,
    calling,
    chunk,
    chunks,
    markup,
    sse,
    under,
)
from hypothesis import given
from hypothesis import strategies as st
from reading import tool
from turns import (
    DIALECTS,
    Turn,
    as_messages_request,
    as_responses_request,
    of_chunks,
    split,
    the_answer,
)
from wrapping import wrapped

import tooladapter
from tooladapter import Adapter, OutputFormatError, Profile
from tooladapter.testing import Reply, ScriptedEndpoint

REQUEST = ask(tools=[tool("write", ["text"], path="string", text="string"), *TOOLS])
ARGUMENTS = {"path": "a.md", "text": "One line.\n" * 40}
WRITE = markup("write", **ARGUMENTS)
CUT = Reply(WRITE[:200], finish_reason="length")
BROKEN = WRITE[:200] + '"oops" ' + WRITE[200:]
LIVE = {"stream_arguments": True, "starts_in_reasoning": False}


class Halting:
    """A reply that stops halfway, until the client has shown that it saw the first half."""

    def __init__(self, text):
        self.go_on, self.has_waited = threading.Event(), False
        self._events = sse(chunks(split(text, 4)))

    def __iter__(self):
        half = len(self._events) // 2
        yield from self._events[:half]
        self.has_waited = self.go_on.wait(20)
        yield from self._events[half:]


def chat_stream(endpoint):
    return wrapped(endpoint, **LIVE).chat.completions.stream(**REQUEST)


def responses_stream(endpoint):
    return wrapped(endpoint, **LIVE).responses.stream(**as_responses_request(REQUEST))


def claude(endpoint):
    client = anthropic.Anthropic(base_url=endpoint.base_url, api_key="key", max_retries=0)
    return tooladapter.wrap(client, **LIVE)


def messages_stream(endpoint):
    return claude(endpoint).messages.stream(**as_messages_request(REQUEST))


def chat_arguments(stream):
    return stream.get_final_completion().choices[0].message.tool_calls[0].function.arguments


# For each API: how to open its helper, the event of a piece, that piece, and the final arguments.
APIS = {
    "chat": (chat_stream, "tool_calls.function.arguments.delta", "arguments_delta", chat_arguments),
    "responses": (
        responses_stream,
        "response.function_call_arguments.delta",
        "delta",
        lambda stream: stream.get_final_response().output[-1].arguments,
    ),
    "messages": (
        messages_stream,
        "input_json",
        "partial_json",
        lambda stream: json.dumps(stream.get_final_message().content[-1].input),
    ),
}


@pytest.mark.parametrize("api", APIS)
def test_argument_events_arrive_before_the_model_has_finished(api):
    open_stream, piece_type, field, final_arguments = APIS[api]
    reply, pieces = Halting(f"Saving.\n{WRITE}"), []
    with ScriptedEndpoint([Reply(body=reply)]) as endpoint, open_stream(endpoint) as stream:
        for event in stream:
            pieces += [getattr(event, field)] if event.type == piece_type else []
            if "One line." in "".join(pieces):
                reply.go_on.set()
        assert "".join(pieces) == final_arguments(stream) == json.dumps(ARGUMENTS)
    assert reply.has_waited


class Note(pydantic.BaseModel):
    title: str
    lines: list[str]


def test_instructors_partial_objects_arrive_before_the_model_has_finished():
    note = Note(title="Shopping", lines=[f"Item {number}" for number in range(20)])
    reply, lengths = Halting(markup("PartialNote", **note.model_dump())), set()
    with ScriptedEndpoint([Reply(body=reply)]) as endpoint:
        client = instructor.from_openai(wrapped(endpoint, stream_arguments=True))
        for partial in client.create_partial(Note, model="m", messages=ask()["messages"]):
            lengths.add(len(partial.lines or ()))
            if partial.title == "Shopping" and partial.lines:
                reply.go_on.set()
    assert reply.has_waited
    assert (partial.model_dump(), lengths) == (note.model_dump(), set(range(21)))


def assert_unfinished(pieces):
    assert "One line." in "".join(pieces)
    with pytest.raises(json.JSONDecodeError):
        json.loads("".join(pieces))


def test_a_cut_chat_call_ends_with_length_and_is_not_valid_json():
    with ScriptedEndpoint([CUT]) as endpoint, chat_stream(endpoint) as stream:
        *_, last = (event.snapshot for event in stream if event.type == "chunk")
        with pytest.raises(openai.LengthFinishReasonError):
            stream.get_final_completion()
    assert last.choices[0].finish_reason == "length"
    assert_unfinished([last.choices[0].message.tool_calls[0].function.arguments])


def test_a_broken_chat_call_is_an_error_and_is_not_asked_for_again():
    seen = []
    with ScriptedEndpoint([BROKEN, WRITE]) as endpoint, chat_stream(endpoint) as stream:
        with pytest.raises(openai.APIError, match="an unescaped quote in `text`"):
            seen.extend(stream)
        assert len(endpoint.requests) == 1
    assert "tool_calls.function.arguments.done" not in {event.type for event in seen}
    assert_unfinished([getattr(event, "arguments_delta", "") for event in seen])


@pytest.mark.parametrize(("reply", "status"), [(CUT, "incomplete"), (BROKEN, "failed")])
def test_an_unfinished_responses_call_is_never_done_or_in_the_output(reply, status):
    with ScriptedEndpoint([reply]) as endpoint, responses_stream(endpoint) as stream:
        events = list(stream)
        with pytest.raises(RuntimeError):
            stream.get_final_response()
    assert (events[-1].response.status, events[-1].response.output) == (status, [])
    assert not [event for event in events if event.type.endswith(".done")]
    assert_unfinished([getattr(event, "delta", "") for event in events])


def test_a_cut_tool_use_block_is_never_stopped():
    with ScriptedEndpoint([CUT]) as endpoint, messages_stream(endpoint) as stream:
        events = list(stream)
        assert stream.get_final_message().stop_reason == "max_tokens"
    assert "content_block_stop" not in {event.type for event in events}
    assert_unfinished([event.partial_json for event in events if event.type == "input_json"])


def test_a_broken_tool_use_block_ends_in_an_error():
    seen = []
    with (
        ScriptedEndpoint([BROKEN]) as endpoint,
        messages_stream(endpoint) as stream,
        pytest.raises(anthropic.APIStatusError, match="an unescaped quote"),
    ):
        seen.extend(stream)
    assert "content_block_stop" not in {event.type for event in seen}


def test_anthropics_tool_runner_does_not_run_a_cut_call():
    ran = []

    @anthropic.beta_tool
    def write(path: str, text: str = "") -> str:
        """Writes a file."""
        ran.append(path)
        return "Done."

    with ScriptedEndpoint([CUT]) as endpoint:
        request = as_messages_request(REQUEST) | {"tools": [write], "stream": True}
        assert (
            claude(endpoint).beta.messages.tool_runner(**request).until_done().stop_reason
            == "max_tokens"
        )
    assert ran == []


def call_pieces(stream, request=REQUEST, **options):
    """For each call of an adapted stream, how many chunks it came in."""
    adapted = Adapter(stream_arguments=True, **options).transform_stream(stream, request)
    deltas = [one["choices"][0]["delta"] for one in adapted if one["choices"]]
    indexes = [entry["index"] for delta in deltas for entry in delta.get("tool_calls", ())]
    return [indexes.count(index) for index in sorted(set(indexes))]


def test_a_strict_tools_call_stays_whole():
    assert call_pieces(chunks(LISBON), ask(tools=STRICT)) == [1]


def test_a_profiles_nudges_give_way_to_the_option():
    assert call_pieces(chunks(LISBON), profiles={"m": Profile(nudges=["guessed"])})[0] > 3


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({"parallel_tool_calls": False}, {}),
        ({}, {"max_calls": 1}),
        ({}, {"policy": "stop_on_first"}),
    ],
)
def test_a_call_that_will_be_dropped_never_starts(fields, options):
    (count,) = call_pieces(chunks(LISBON + WRITE), REQUEST | fields, **options)
    assert count > 3


@pytest.mark.parametrize("policy", ["allow_mixed", "collect_then_stop"])
def test_a_call_that_outgrows_a_limit_after_its_start_is_an_error(policy):
    with pytest.raises(OutputFormatError, match="limit"):
        call_pieces(chunks(WRITE), max_collect_bytes=100, policy=policy)


def test_a_fault_before_any_call_has_begun_is_still_asked_for_again():
    with ScriptedEndpoint([markup("get_wether", city="Oslo"), LISBON]) as endpoint:
        client = wrapped(endpoint, stream_arguments=True)
        assert of_chunks(client.chat.completions.create(**ask(), stream=True)) == calling(IN_LISBON)


def test_legacy_functions_stream_too():
    request = {"model": "m", "messages": [], "functions": [TOOLS[0]["function"]]}
    adapted = Adapter(stream_arguments=True).transform_stream(chunks(LISBON), request)
    first, *rest = filter(
        None, (one["choices"][0]["delta"].get("function_call") for one in adapted)
    )
    assert first == {"name": "get_weather", "arguments": ""}
    assert "".join(piece["arguments"] for piece in rest) == '{"city": "Lisbon"}'


@pytest.mark.parametrize("dialect", DIALECTS)
def test_native_calls_stream_too(dialect):
    calls = [("write", ARGUMENTS), IN_OSLO]
    turn = Turn(native_calls=[(name, json.dumps(given)) for name, given in calls], dialect=dialect)
    assert the_answer(turn._replace(size=90), REQUEST, stream_arguments=True) == calling(*calls)
    assert (call_pieces(turn.chunks())[0] > 100) == (dialect != "one piece")


def test_a_cut_native_call_is_left_unfinished():
    turn = Turn(native_calls=[("write", json.dumps(ARGUMENTS)[:100])], reason="tool_calls")
    *pieces, last, _ = Adapter(stream_arguments=True).transform_stream(turn.chunks(), REQUEST)
    assert last["choices"][0]["finish_reason"] == "length"
    entries = [one["choices"][0]["delta"].get("tool_calls") for one in pieces]
    assert_unfinished([entry["function"]["arguments"] for (entry,) in filter(None, entries)])


def test_a_live_native_call_that_is_also_left_in_the_text_is_delivered_once():
    *fragments, finish, _ = Turn(native_calls=[("get_weather", '{"city": "Oslo"}')]).chunks()
    stream = [*fragments, *map(chunk, OSLO), finish]
    adapted = Adapter(stream_arguments=True).transform_stream(stream, ask())
    assert of_chunks(adapted) == calling(IN_OSLO)


def test_reasoning_in_the_middle_of_a_call_does_not_close_its_block():
    stream = chunks(split(WRITE, 9))
    stream.insert(20, chunk(reasoning_content="Hm."))
    with (
        ScriptedEndpoint([Reply(body=sse(stream))]) as endpoint,
        messages_stream(endpoint) as events,
    ):
        call, thought = events.get_final_message().content
    assert (call.input, thought.thinking) == (ARGUMENTS, "Hm.")


TEXTS = [LISBON, OSLO, "[get_time()]", markup("unknown"), "<think>Hm</think>", "So. ", "\n"]
TEXTS += ["<function=get_time>\n<parameter=zone>\nUTC\n</parameter>\n</function>"]


@costly
@given(
    st.lists(st.sampled_from(TEXTS), max_size=4).map("".join),
    st.sampled_from([[], [("get_weather", '{"city": "Oslo"}')]]),
    st.sampled_from([1, 7, 30]),
    st.sampled_from([policy for policy in POLICIES if policy != "drain_all"]),
)
def test_every_entry_point_and_front_door_agrees(text, native_calls, size, policy):
    turn, options = Turn(text, native_calls, size=size), under(policy, 9999)
    whole = Adapter(**options).transform_response(turn.completion(), ask())
    live = the_answer(turn, ask(), stream_arguments=True, **options)
    assert len(live.calls) == len(whole["choices"][0]["message"]["tool_calls"] or ())
