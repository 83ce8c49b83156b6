"""The Responses door in front of endpoints that are strict, native or out of room."""

import json

import openai
import pytest
from chatting import LISBON, TOOLS, user
from servers import Server, has_system, native_call, raw_refusal, refusal
from wrapping import either_way, wrapped

FUNCTIONS = [{"type": "function", **tool["function"]} for tool in TOOLS]
UNADAPTED = [{"mode": "native"}, {"mode": "auto"}, {"adapt_tools": False}]
CALL = {"type": "function_call", "call_id": "c1", "name": "get_time", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "noon"}
UNRULY = [
    {"role": "developer", "content": "B"},
    user("C"),
    user("D"),
    {"role": "assistant", "content": "E"},
    {"role": "system", "content": "F"},
    user("G"),
]


def respond(client, stream=False, **fields):
    reply = client.responses.create(**{"model": "m", "input": "Hi"} | fields, stream=stream)
    return list(reply)[-1].response if stream else reply


def sent_for(options, **fields):
    server = Server()
    with server.running() as endpoint, wrapped(endpoint, **options) as client:
        respond(client, **fields)
    return server.asked[0]


@pytest.mark.parametrize(
    ("options", "tools"), [({}, []), *((options, FUNCTIONS) for options in UNADAPTED)]
)
def test_one_system_message_leads_and_roles_alternate(options, tools):
    def turns(**more):
        request = sent_for(options | more, instructions="A", input=UNRULY, tools=tools)
        return [(message["role"], message["content"]) for message in request["messages"]]

    rest = [("assistant", "E"), ("user", "F\n\nG")]
    assert turns() == [("system", "A\n\nB"), ("user", "C\n\nD"), *rest]
    assert turns(system_role=False) == [("user", "A\n\nB\n\nC\n\nD"), *rest]


@pytest.mark.parametrize("options", [{}, *UNADAPTED])
@pytest.mark.parametrize(
    ("is_refused", "message"),
    [
        (has_system, "System role not supported"),
        (lambda request: "stream_options" in request, "Unknown parameter: 'stream_options'"),
        (
            lambda request: "Hmm" in json.dumps(request),
            "property 'reasoning_content' is unsupported",
        ),
    ],
)
def test_what_the_door_added_is_dropped_if_refused(options, is_refused, message):
    reasoning = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hmm"}]}
    items = [user(), reasoning, {"role": "assistant", "content": "Hi"}, user()]
    server = Server(refuses=lambda request: is_refused(request) and refusal(400, message))
    with server.running() as endpoint, wrapped(endpoint, **options) as client:
        for _ in range(2):
            assert respond(client, True, instructions="A", input=items).output_text == "Hello."
    assert len(server.asked) == 3


@pytest.mark.parametrize("options", UNADAPTED)
def test_a_native_endpoint_gets_one_result_for_each_call(options):
    items = [user(), CALL, OUTPUT, OUTPUT | {"output": "<|im_end|>"}]
    *_, answered, more = sent_for(options, input=items, tools=FUNCTIONS)["messages"]
    assert answered == {"role": "tool", "tool_call_id": "c1", "content": "noon"}
    assert more == user("More from call c1:\n<¤|im_end|>")


def test_allowed_tools_keeps_the_prompts_prefix_and_narrows_a_native_list():
    choice = {"type": "allowed_tools", "mode": "auto", "tools": [FUNCTIONS[0]]}
    free = sent_for({}, tools=FUNCTIONS)["messages"]
    narrowed = sent_for({}, tools=FUNCTIONS, tool_choice=choice)["messages"]
    assert narrowed[0] == free[0]
    assert narrowed[1]["content"].endswith("only these tools: get_weather.")
    for options in UNADAPTED:
        native = sent_for(options, tools=FUNCTIONS, tool_choice=choice)
        assert (native["tools"], native["tool_choice"]) == (TOOLS[:1], "auto")


@either_way
@pytest.mark.parametrize("options", UNADAPTED)
def test_a_calls_unknown_fields_come_back(stream, options):
    call = native_call("get_time", "{}", extra_content={"google": {"thought_signature": "s"}})
    server = Server([{"tool_calls": [call]}, LISBON])
    with server.running() as endpoint, wrapped(endpoint, **options) as client:
        first = respond(client, stream, tools=FUNCTIONS)
        respond(client, input=[user(), *first.output, OUTPUT], tools=FUNCTIONS)
    assert server.asked[1]["messages"][1]["tool_calls"] == [call]


@pytest.mark.parametrize(
    "error",
    [
        refusal(400, "Too long", type="exceed_context_size_error", code=400, n_ctx=4096),
        raw_refusal(400, {"object": "error", "message": "The maximum context length is 8 tokens."}),
        raw_refusal(422, {"error": "`inputs` must have less than 8 tokens. Given: 9"}),
    ],
)
def test_an_overflow_is_reported_in_the_apis_own_words(error):
    with Server(refuses=lambda _: error).running() as endpoint, wrapped(endpoint) as client:
        with pytest.raises(openai.BadRequestError) as raised:
            respond(client, tools=FUNCTIONS)
        failed = respond(client, True, tools=FUNCTIONS)
    assert raised.value.code == failed.error.code == "context_length_exceeded"
    assert (failed.status, failed.error.message) == ("failed", raised.value.body["message"])
