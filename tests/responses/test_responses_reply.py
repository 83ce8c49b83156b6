"""A chat reply as a response, whole and streamed."""

import copy
import json
import re
from itertools import pairwise
from pathlib import Path

import pytest
from budget import costly
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from tooladapter.responses import ResponsesStreamAdapter, from_chat_completion, to_chat_request

CASES = Path(__file__).parents[1] / "cases" / "requests"
EVENT = TypeAdapter(ResponseStreamEvent)
DONE = "data: [DONE]\n\n"
REQUEST = {
    "model": "m",
    "input": "Hi",
    "tools": [
        {"type": "function", "name": "f"},
        {"type": "custom", "name": "patch"},
        {"type": "tool_search", "execution": "client"},
        {
            "type": "namespace",
            "name": "n",
            "description": "",
            "tools": [{"type": "function", "name": "g"}, {"type": "custom", "name": "exec"}],
        },
    ],
}

PART = r"content_part.added (output_text|refusal).delta (\S+.delta )*\S+.done content_part.done "
BODY = rf"(({PART})+|((reasoning_text|\w+_call_\w+).delta )+\S+.done )?"
GRAMMAR = re.compile(rf"created (output_item.added {BODY}output_item.done )*(\w+)")


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def scored(text, **fields):
    logprobs = {"content": [{"token": text, "logprob": -1.0, **fields}]}
    return {"choices": [{"index": 0, "delta": {"content": text}, "logprobs": logprobs}]}


def completion(finish_reason="stop", **message):
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def call(name="f", arguments="{}", **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


def piece(name=None, arguments=None, **fields):
    return chunk(tool_calls=[call(name, arguments, **fields)])


def sse(*chunks):
    return "".join(f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n" for chunk in chunks)


def read(frames):
    """The events of a whole stream, checked against every rule that a client relies on."""
    assert frames[-1] == DONE
    events = []
    for number, frame in enumerate(frames[:-1]):
        name, data = re.fullmatch(r"event: (\S+)\ndata: ([^\r\n]+)\n\n", frame).groups()
        event = json.loads(data)
        assert (event["type"], event["sequence_number"]) == (name, number)
        EVENT.validate_python(with_a_listed_code(event), strict=True)
        events.append(event)

    response = events[-1]["response"]
    kinds = [event["type"].removeprefix("response.") for event in events]
    assert kinds[1] == "in_progress"
    assert GRAMMAR.fullmatch(" ".join(kind for kind in kinds if kind != "in_progress"))
    assert kinds[-1] == response["status"] in ("completed", "incomplete", "failed")
    assert {event["response"]["id"] for event in events if "response" in event} == {response["id"]}
    assert kinds.count("output_item.added") == len(response["output"])
    for index, item in enumerate(response["output"]):
        added, *body, done = (event for event in events if event.get("output_index") == index)
        assert (added["item"]["id"], added["item"]["status"]) == (item["id"], "in_progress")
        assert done["item"] == item
        assert all(event["item_id"] == item["id"] for event in body)
        if item["type"] != "tool_search_call":
            assert "".join(event.get("delta", "") for event in body) == text_of(item)
    return events


def with_a_listed_code(event):
    """The SDK's list of error codes lacks ones that OpenAI itself sends and clients act on."""
    if event["type"] != "response.failed":
        return event
    event = copy.deepcopy(event)
    if event["response"]["error"]["code"] == "context_length_exceeded":
        event["response"]["error"]["code"] = "server_error"
    return event


def text_of(item):
    if "content" in item:
        return "".join(part.get("text", part.get("refusal")) for part in item["content"])
    return item.get("arguments", item.get("input"))


def stream(*chunks, request=REQUEST, **options):
    adapter = ResponsesStreamAdapter(model="m", request=request, **options)
    frames = adapter.start()
    for each in chunks:
        frames += adapter.feed(each)
    frames += adapter.finish()
    assert adapter.finished
    return read(frames)[-1]["response"]


def whole(body, request=REQUEST, **options):
    before = copy.deepcopy((body, request))
    response = from_chat_completion(body, request, **options)
    assert (body, request) == before
    Response.model_validate(response, strict=True)
    return response


def summary(response):
    return [(item["type"], text_of(item)) for item in response["output"]]


def without_identity(response):
    output = [{**item, "id": None} for item in response["output"]]
    return {**response, "id": None, "created_at": None, "completed_at": None, "output": output}


# Items


def test_reasoning_text_and_calls_come_in_that_order():
    response = whole(completion(reasoning="Hm.", content="Look.", tool_calls=[call(id="a")]))
    assert response["status"] == "completed"
    assert summary(response) == [
        ("reasoning", "Hm."),
        ("message", "Look."),
        ("function_call", "{}"),
    ]
    assert response["output"][1]["phase"] == "commentary"
    assert response["output"][2]["call_id"] == "a"


def test_text_after_a_call_is_a_new_message():
    response = stream(chunk(content="a"), piece("f", "{}"), chunk("tool_calls", content="b"))
    assert summary(response) == [("message", "a"), ("function_call", "{}"), ("message", "b")]
    assert [item.get("phase") for item in response["output"]] == ["commentary", None, "commentary"]


def test_each_call_is_sent_when_it_is_complete():
    adapter = ResponsesStreamAdapter(model="m")
    pieces = [
        piece("f", '{"a": 1}', index=0),
        piece("g", '{"b"', index=1),
        piece(None, ": 2}", index=1),
        piece("h", "", index=2),
        chunk("tool_calls"),
    ]
    done = ["".join(adapter.feed(one)).count("event: response.output_item.done") for one in pieces]
    # Only what follows a call shows that the token limit did not cut it.
    assert done == [0, 1, 0, 1, 1]


def test_text_is_not_held():
    adapter = ResponsesStreamAdapter(model="m")
    adapter.feed(chunk(content="a"))
    [frame] = adapter.feed(chunk(content=" "))
    assert '"delta":" "' in frame


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("f", '{"n": 1e3}', {"type": "function_call", "name": "f", "arguments": '{"n": 1e3}'}),
        ("f", "", {"arguments": "{}"}),
        ("f", {"n": 1}, {"arguments": '{"n":1}'}),
        ("n__g", "{}", {"type": "function_call", "namespace": "n", "name": "g"}),
        ("n__unknown", "{}", {"type": "function_call", "namespace": None, "name": "n__unknown"}),
        ("patch", '{"input": " a\\n"}', {"type": "custom_tool_call", "input": " a\n"}),
        ("patch", '{"other": "a"}', {"input": '{"other": "a"}'}),
        ("patch", "if (a) {", {"input": "if (a) {"}),
        (
            "n__exec",
            '{"input": ""}',
            {"type": "custom_tool_call", "namespace": "n", "name": "exec"},
        ),
        ("tool_search", '{"q": 1}', {"type": "tool_search_call", "arguments": {"q": 1}}),
    ],
)
def test_a_call_is_turned_back_by_lookup(name, arguments, expected):
    [item] = stream(piece(name, arguments), chunk("tool_calls"))["output"]
    assert {key: item.get(key) for key in expected} == expected


@pytest.mark.parametrize(
    "path", [*CASES.glob("codex_*"), *CASES.glob("*_responses.json")], ids=lambda path: path.stem
)
def test_every_tool_of_a_captured_request_makes_the_round_trip(path):
    request = json.loads(path.read_text())
    names = [tool["function"]["name"] for tool in to_chat_request(request)["tools"]]
    calls = [call(name, '{"input":"x"}', id=name, type="function") for name in names]
    response = stream(chunk("tool_calls", tool_calls=calls), request=request)
    assert response["status"] == "completed"

    request["input"] += response["output"]
    assert to_chat_request(request)["messages"][-1]["tool_calls"] == calls


def test_whitespace_before_a_call_is_no_message():
    assert summary(stream(chunk(content="\n"), piece("f", "{}"), DONE)) == [("function_call", "{}")]
    assert summary(stream(chunk(content="\n"), chunk("stop", content="a"))) == [("message", "\na")]
    assert summary(stream(chunk("stop", content="\n"))) == [("message", "\n")]


def test_a_refusal_is_a_part_of_the_message():
    [message] = stream(chunk(content="Well,"), chunk("stop", refusal="no."))["output"]
    assert message["content"][1] == {"type": "refusal", "refusal": "no."}


def test_content_may_be_a_list_of_parts():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    response = whole(completion(content=[thinking, {"type": "text", "text": "Hi"}]))
    assert summary(response) == [("reasoning", "Hm."), ("message", "Hi")]


def test_a_part_of_the_answer_that_is_not_translated_has_one_notice(caplog):
    stream(chunk(content="a", images=[{}], audio=None), chunk("stop", images=[{}]))
    assert [record.getMessage().count("field images") for record in caplog.records] == [1]


def test_logprobs_are_kept():
    first = chunk("stop", content="a")
    token = {"token": "a", "logprob": -0.5, "bytes": None}
    first["choices"][0]["logprobs"] = {"content": [{**token, "top_logprobs": [token]}]}
    [logprob] = stream(first)["output"][0]["content"][0]["logprobs"]
    assert logprob["logprob"] == logprob["top_logprobs"][0]["logprob"] == -0.5


def test_sse_in_the_middle_of_a_text_is_read_as_closely_as_dicts():
    other = chunk(content="x")
    other["choices"][0]["index"] = 1
    chunks = [chunk(content="a"), chunk(content=""), chunk(content="b"), other, scored("c")]
    assert without_identity(stream(sse(*chunks), DONE)) == without_identity(stream(*chunks, DONE))


def test_only_the_first_choice_is_read():
    other = {"choices": [{"index": 1, "delta": {"content": "b"}, "finish_reason": "length"}]}
    response = stream({"choices": []}, chunk("stop", content="a"), other)
    assert (response["status"], summary(response)) == ("completed", [("message", "a")])


def test_a_choice_with_both_a_message_and_a_delta():
    both = {"choices": [{"message": {"content": "ab"}, "delta": {"content": "b"}}]}
    assert summary(whole(both)) == summary(stream(chunk(content="a"), both, DONE))


def test_usage():
    usage = {
        "prompt_tokens": 5,
        "completion_tokens": 2,
        "prompt_tokens_details": {"cached_tokens": 4},
    }
    assert stream(chunk("stop"))["usage"] is None
    assert stream(chunk("stop"), {"choices": [], "usage": usage})["usage"] == {
        "input_tokens": 5,
        "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 0},
        "output_tokens": 2,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 7,
    }


def test_the_response_repeats_the_settings():
    settings = {"instructions": "Go", "temperature": 0.5, "metadata": {"a": "b"}, **REQUEST}
    response = whole(completion(content="Hi"), settings)
    del settings["input"]
    assert {key: response[key] for key in settings} == settings


def test_the_request_may_be_left_out():
    response = whole({**completion(tool_calls=[call("n__g")]), "model": "theirs"}, None)
    assert (response["model"], response["output"][0]["name"]) == ("theirs", "n__g")


def test_sdk_objects_are_read_like_dicts():
    common = {"id": "c", "created": 1, "model": "m"}
    delta = {"role": "assistant", "content": "Hi", "reasoning_content": "Hm."}
    unary = ChatCompletion(**common, object="chat.completion", **completion(**delta))
    streamed = ChatCompletionChunk(
        **common, object="chat.completion.chunk", **chunk("stop", **delta)
    )
    expected = [("reasoning", "Hm."), ("message", "Hi")]
    assert summary(whole(unary)) == summary(stream(streamed)) == expected


# Fragments of calls


@pytest.mark.parametrize(
    "pieces",
    [
        pytest.param(
            [
                piece("f", "", index=0, id="a"),
                piece("gg", '{"y"', index=1, id="b"),
                piece(None, '{"x":1}', index=0),
                piece(None, ":2}", index=1),
            ],
            id="interleaved",
        ),
        pytest.param(
            [
                piece("f", '{"x"', index=0, id="a"),
                piece("f", ":1}", index=0, id="a"),
                piece("gg", '{"y":2}', index=1, id="b"),
                piece("", "", index=2),
            ],
            id="repeated name and id, and an empty entry",
        ),
        pytest.param(
            [piece("f", '{"x":1}', index=0, id="a"), piece("gg", '{"y":2}', index=0, id="b")],
            id="one index for all",
        ),
        pytest.param(
            [piece("f", '{"x"'), piece(None, ":1}"), piece("gg", '{"y":2}')], id="no index or id"
        ),
    ],
)
def test_fragments_are_put_together(pieces):
    output = stream(*pieces, chunk("tool_calls"))["output"]
    assert [(item["name"], item["arguments"]) for item in output] == [
        ("f", '{"x":1}'),
        ("gg", '{"y":2}'),
    ]


def test_a_name_may_be_split():
    [item] = stream(piece("n__", index=0), piece("g", "{}", index=0), DONE)["output"]
    assert (item["namespace"], item["name"]) == ("n", "g")


def test_call_ids_are_unique_in_the_conversation():
    past = {"type": "function_call", "call_id": "old", "name": "f", "arguments": "{}"}
    calls = [call(id="new"), call(id="new"), call(id="old"), call()]
    ids = [i["call_id"] for i in whole(completion(tool_calls=calls), {"input": [past]})["output"]]
    assert ids[0] == "new"
    assert len({*ids, "old", ""}) == 6


@pytest.mark.parametrize("name", ["f", "patch", "tool_search"])
@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ([chunk("length")], "incomplete"),
        ([chunk("content_filter")], "incomplete"),
        ([chunk("tool_calls")], "incomplete"),
        ([DONE], "incomplete"),
        ([{"error": {"message": "Down."}}], "failed"),
        ([], "incomplete"),
        ([sse(chunk())], "failed"),
    ],
)
def test_a_cut_off_call_is_never_shown(name, ending, status):
    notices = []
    cut = '{"input": "rm -rf /tmp/\\"}'
    pieces = [piece("f", "{}", index=0), piece(name, cut, index=1)]
    response = stream(*pieces, *ending, on_notice=notices.append)
    assert (response["status"], summary(response)) == (status, [("function_call", "{}")])
    assert [(notice.kind, notice.raw) for notice in notices] == [("truncated", cut)]


def test_a_call_cut_before_its_arguments_does_not_get_empty_ones(caplog):
    response = whole(completion("length", tool_calls=[call("secret", "")]))
    assert response["output"] == []
    assert response["incomplete_details"] == {"reason": "max_output_tokens"}
    assert "truncated" in caplog.text
    assert "secret" not in caplog.text


def test_finished_but_invalid_arguments_are_left_for_the_client_to_refuse():
    notices = []
    response = whole(completion(tool_calls=[call("f", "{'x': 1}")]), on_notice=notices.append)
    assert (response["status"], summary(response)) == ("completed", [("function_call", "{'x': 1}")])
    assert [notice.kind for notice in notices] == ["invalid_arguments"]


# How a stream ends


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ([chunk("stop")], "completed"),
        ([DONE], "completed"),
        (["[DONE]"], "completed"),
        ([b"data:[DONE]"], "completed"),
        ([sse(chunk("stop")), 'data: {"usa'], "completed"),
        ([chunk("length")], "incomplete"),
        ([], "completed"),
        ([sse(chunk())], "failed"),
        (['data: {"choi'], "failed"),
        ([sse(chunk(""))], "failed"),
        ([chunk("max_tokens")], "incomplete"),
        (["event: error\n", 'data: {"message": "Down."}', DONE], "failed"),
        ([chunk("abort"), DONE], "failed"),
        (["data: <html>\n\n", DONE], "failed"),
        (["data: null\n\n", DONE], "completed"),
        ([chunk(content=3), DONE], "failed"),
        ([{"choices": [None]}, DONE], "failed"),
        ([scored("!", bytes="!"), DONE], "failed"),
        ([scored("!", bytes=[None]), DONE], "failed"),
    ],
)
def test_endings(ending, status):
    response = stream(chunk(content="Hi"), *ending)
    assert (response["status"], summary(response)) == (status, [("message", "Hi")])
    assert (response["output"][0]["status"] == "completed") == (status == "completed")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (
            {"error": {"message": "No.", "code": "context_length_exceeded"}},
            "context_length_exceeded",
        ),
        (
            {"error": {"message": "No.", "code": 400, "type": "exceed_context_size_error"}},
            "context_length_exceeded",
        ),
        ({"error": {"message": "No.", "code": 429}}, "rate_limit_exceeded"),
        ({"error": {"message": "No.", "code": "invalid_prompt"}}, "invalid_prompt"),
        ({"error": {"message": "No.", "code": "in_no_list"}}, "server_error"),
        ({"error": "No."}, "server_error"),
        ({"object": "error", "message": "No.", "code": 500}, "server_error"),
    ],
)
def test_an_upstream_error_keeps_its_message_and_code(body, code):
    responses = stream(body), stream(sse(body) + DONE), from_chat_completion(body, REQUEST)
    for response in responses:
        assert (response["status"], response["error"]) == (
            "failed",
            {"code": code, "message": "No."},
        )


def test_a_completion_without_choices_is_a_failure():
    assert whole({"choices": []})["status"] == "failed"


def test_a_stream_opens_once_and_ends_once():
    adapter = ResponsesStreamAdapter(model="m")
    assert not adapter.finished
    assert read(adapter.fail("Down."))[-1]["response"]["error"]["message"] == "Down."
    assert adapter.finished
    later = adapter.start(), adapter.feed(DONE), adapter.keep_alive(), adapter.fail("Again.")
    assert not any([*later, adapter.finish()])


@pytest.mark.parametrize("line", ["data: {}", "data:{}\n", "data: {}\r\n", "{}"])
@pytest.mark.parametrize("between", [[], [""], ["\n"], [": ping", ""], ["event: message"]])
def test_sse_may_come_as_lines_or_as_the_data_alone(line, between):
    adapter = ResponsesStreamAdapter(model="m")
    frames = []
    for data in (*(json.dumps(chunk(content=text)) for text in "ab"), "[DONE]"):
        frames += [frame for part in (*between, line.format(data)) for frame in adapter.feed(part)]
    assert frames[-2].startswith("event: response.completed")
    assert summary(json.loads(frames[-2].partition("data: ")[2])["response"]) == [("message", "ab")]
    assert adapter.finish() == []


def test_a_call_with_only_a_name_is_not_made_unless_upstream_ends_the_reply():
    assert stream(piece("f", "", index=0))["output"] == []
    assert summary(stream(piece("f", "", index=0), DONE)) == [("function_call", "{}")]


def test_custom_and_legacy_chat_calls_are_translated():
    custom = {"id": "c", "type": "custom", "custom": {"name": "patch", "input": "a{"}}
    pieces = [{"index": 0, **custom}, {"index": 0, "custom": {"input": "b"}}]
    chunks = [chunk(tool_calls=[part]) for part in pieces]
    assert summary(whole(completion(tool_calls=[custom]))) == [("custom_tool_call", "a{")]
    assert summary(stream(*chunks, DONE)) == [("custom_tool_call", "a{b")]
    assert summary(stream(*chunks, chunk("length"))) == []

    legacy = [{"name": "f", "arguments": "{"}, {"arguments": "}"}]
    assert summary(stream(*(chunk(function_call=part) for part in legacy), DONE)) == [
        ("function_call", "{}")
    ]


def test_nothing_is_read_after_done():
    assert summary(stream(sse(chunk(content="a")) + DONE + sse(chunk(content="b")))) == [
        ("message", "a")
    ]


def test_done_inside_an_event_is_text():
    pieces = sse(chunk("stop", content="[DONE]")).partition("[DONE]")
    assert summary(stream(*pieces)) == [("message", "[DONE]")]


def test_a_lone_surrogate_survives():
    adapter = ResponsesStreamAdapter(model="m")
    frames = adapter.feed(sse(chunk(content="\ud83d")) + DONE)
    assert '"delta":"\\ud83d"' in "".join(frames).encode().decode()


# Keeping the client waiting


@pytest.mark.parametrize("quiet", [": ping\n\n", "", {"choices": []}, piece(None, " ", index=0)])
def test_in_progress_is_repeated_while_there_is_nothing_to_send(quiet):
    now = 0
    adapter = ResponsesStreamAdapter(model="m", keep_alive_interval=5, clock=lambda: now)
    frames = adapter.feed(piece("f", "{}", index=0))
    sent_at = []
    for now in range(12):
        if repeated := adapter.feed(quiet):
            frames += repeated
            sent_at.append(now)
    assert sent_at == [5, 10]
    frames += adapter.keep_alive() + adapter.feed(DONE)
    assert [event["type"] for event in read(frames)].count("response.in_progress") == 4


def test_a_bad_interval_is_refused():
    with pytest.raises(ValueError, match="keep_alive_interval"):
        ResponsesStreamAdapter(model="m", keep_alive_interval=-1)


# Whole and streamed agree

TEXT = st.lists(st.sampled_from([" ", "\n", "a", "é", "😀", '"', "}", "\\", "[DONE]"])).map("".join)
ARGUMENTS = TEXT.map(lambda text: json.dumps({"input": text}, ensure_ascii=False))
CALLS = st.tuples(
    st.sampled_from(["f", "patch", "tool_search", "n__g", "n__exec"]),
    ARGUMENTS | ARGUMENTS.map(lambda text: text[:-2]) | TEXT,
)


def split(data, value):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(value)), max_size=6)))
    return [value[start:end] for start, end in pairwise([0, *cuts, len(value)])]


@costly
@given(
    texts=st.tuples(TEXT, TEXT, TEXT),
    calls=st.lists(CALLS, max_size=3),
    finish_reason=st.sampled_from(["stop", "tool_calls", "length", "content_filter", None]),
    newline=st.sampled_from(["\n", "\r\n"]),
    data=st.data(),
)
def test_whole_and_streamed_agree_at_any_split(texts, calls, finish_reason, newline, data):
    texts = dict(zip(["reasoning_content", "content", "refusal"], texts, strict=True))
    usage = {"usage": {"prompt_tokens": 3, "completion_tokens": 4}}
    tool_calls = [call(*each, id=f"call_{index}") for index, each in enumerate(calls)]
    expected = whole(completion(finish_reason, **texts, tool_calls=tool_calls) | usage)

    chunks = [chunk(**{key: part}) for key, text in texts.items() for part in split(data, text)]
    for index, (name, arguments) in enumerate(calls):
        chunks.append(piece(name, index=index, id=f"call_{index}"))
        chunks += [piece(None, part, index=index) for part in split(data, arguments)]
    chunks += [chunk(finish_reason), {"choices": [], **usage}]
    wire = (sse(*chunks) + DONE).replace("\n", newline).encode()

    assert without_identity(stream(*chunks, DONE)) == without_identity(expected)
    assert without_identity(stream(*split(data, wire))) == without_identity(expected)


def test_a_stream_may_come_byte_by_byte():
    wire = (sse(chunk(content="é😀"), piece("f", "{}")) + DONE).encode()
    response = stream(*(wire[at : at + 1] for at in range(len(wire))))
    assert summary(response) == [("message", "é😀"), ("function_call", "{}")]
