"""`mode`, and `blocked_tools` under `adapt_tools=False`."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from chatting import (
    IN_LISBON,
    IN_OSLO,
    LISBON,
    STRICT,
    TIME,
    TOOLS,
    WEATHER,
    Answer,
    Notices,
    answer_of,
    ask,
    called,
    calling,
    gathered,
    result,
    run,
    user,
)
from servers import Server, native_call, raw_refusal, refusal
from serving import served
from wrapping import connect, create, either_client, either_way, wrapped

from tooladapter import Adapter, InvalidRequestError, Toolset, wrap
from tooladapter.middleware import Retry
from tooladapter.server import create_app

NATIVE_LISBON = native_call("get_weather", {"city": "Lisbon"})
NATIVE_OSLO = native_call("get_weather", {"city": "Oslo"}, "c2")
HISTORY = [user(), called(("c0", "get_time", {})), result("c0", "noon")]


def answer(server, request=None, stream=False, kind=openai.OpenAI, **options):
    with server.running() as endpoint:
        return create(wrapped(endpoint, kind, **options), request or ask(), stream)


def when_tools(reply):
    return lambda request: reply if "tools" in request else None


@either_way
def test_native_sends_the_request_as_it_is(stream):
    server = Server([{"tool_calls": [NATIVE_LISBON]}])
    system = {"role": "system", "content": "Be kind."}
    request = ask(system, *HISTORY, model="gemma-3", tool_choice="required", top_p=1)
    assert answer(server, request, stream, mode="native") == calling(IN_LISBON)
    assert (server.asked, server.checks) == ([request | {"stream": stream}], [])


@either_way
@pytest.mark.parametrize(
    ("reply", "options", "expected"),
    [
        (LISBON, {}, calling(IN_LISBON)),
        ({"content": LISBON, "tool_calls": [NATIVE_LISBON]}, {}, calling(IN_LISBON)),
        ({"tool_calls": [native_call("get_weather", "{'city': 'Oslo',}")]}, {}, calling(IN_OSLO)),
        ({"tool_calls": [NATIVE_LISBON, NATIVE_OSLO]}, {"max_calls": 1}, calling(IN_LISBON)),
        (
            {"tool_calls": [NATIVE_LISBON, NATIVE_OSLO]},
            {"policy": "stop_on_first"},
            calling(IN_LISBON),
        ),
        (
            {"tool_calls": [native_call("nope", {}), NATIVE_OSLO]},
            {"drop_rejected": True},
            calling(IN_OSLO),
        ),
    ],
)
def test_native_and_leaked_calls_meet_the_same_rules(stream, reply, options, expected):
    server = Server([reply])
    assert answer(server, None, stream, mode="native", **options) == expected
    assert len(server.asked) == 1


@either_way
@pytest.mark.parametrize(
    ("first", "fields"),
    [
        ({"tool_calls": [native_call("nope", {})]}, {}),
        ({"tool_calls": [native_call("get_weather", "Lisbon, please")]}, {}),
        ({"tool_calls": [native_call("get_weather", {})]}, {"tools": STRICT}),
        ("Probably.", {"tool_choice": "required"}),
    ],
)
def test_a_native_fault_is_asked_again_natively(stream, first, fields):
    server = Server([first, {"tool_calls": [NATIVE_OSLO]}])
    request = ask(*HISTORY, **fields)
    assert answer(server, request, stream, mode="native") == calling(IN_OSLO)
    again = server.asked[1]
    assert (again["tools"], again["messages"][:3]) == (request["tools"], HISTORY)
    assert [message["role"] for message in again["messages"][3:]] == ["assistant", "user"]


@either_way
def test_a_native_call_to_an_unknown_tool_ends_as_text(stream):
    server = Server([{"content": "Now.", "tool_calls": [native_call("nope", {})]}])
    text = 'Now.\n<tool_call>\n{"name": "nope", "arguments": {}}\n</tool_call>'
    assert answer(server, None, stream, mode="native", max_reasks=0) == Answer(text)


@either_way
@pytest.mark.parametrize("options", [{"mode": "native", "max_reasks": 0}, {"adapt_tools": False}])
def test_blocked_tools_are_neither_offered_nor_called(stream, options):
    options = options | {"blocked_tools": ["get_time"]}
    blocked = native_call("get_time", {})
    server, notices = Server([{"tool_calls": [blocked, NATIVE_OSLO]}]), Notices()
    assert answer(server, None, stream, on_metric=notices, **options) == calling(IN_OSLO)
    assert server.asked[0]["tools"] == [WEATHER]
    assert ["get_time" in notice.message for notice in notices] == [True]

    server = Server([{"tool_calls": [blocked]}])
    assert answer(server, ask(tools=[TIME], tool_choice="auto"), stream, **options) == Answer()
    assert server.asked[0].keys().isdisjoint({"tools", "tool_choice"})


@either_way
def test_blocking_a_tool_does_not_turn_adaptation_on(stream):
    options = {"adapt_tools": False, "blocked_tools": ["get_time"]}
    assert answer(Server([LISBON]), None, stream, **options) == Answer(LISBON)


def test_native_without_io():
    adapter = Adapter(mode="native")
    assert adapter.transform_request(ask(*HISTORY)) == ask(*HISTORY)
    assert adapter.transform_request(ask(tools=Toolset(TOOLS)))["tools"][1] == TIME
    assert "<tools>" in adapter.build_prompt([user()], TOOLS)


def test_an_option_that_cannot_apply_is_not_ignored_in_silence():
    notices = Notices()
    upstream = Adapter(mode="auto", on_metric=notices).transform_request(ask())
    assert upstream == Adapter().transform_request(ask())
    assert ["auto" in notice.message for notice in notices] == [True]
    with pytest.raises(InvalidRequestError, match="adapt_tools"):
        wrap(openai.OpenAI(api_key="key"), mode="auto", adapt_tools=False)


@either_client
@either_way
def test_auto_keeps_tools_that_work(kind, stream):
    server = Server([{"tool_calls": [NATIVE_LISBON]}])
    assert answer(server, ask(*HISTORY, seed=7), stream, kind, mode="auto") == calling(IN_LISBON)
    assert server.asked == [ask(*HISTORY, seed=7, stream=stream)]
    assert [check.keys() & {"seed", "stream"} for check in server.checks] == [set()] * 4


REFUSALS = [
    refusal(400, "registry.ollama.ai/library/smol:latest does not support tools"),
    refusal(500, "tools param requires --jinja flag"),
    refusal(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'),
    refusal(400, 'tool_choice=function "x" requires --tool-call-parser to be set'),
    refusal(404, 'No endpoints found that support tool use. Try disabling "x".'),
    refusal(400, "`tool calling` is not supported with this model"),
    raw_refusal(400, [{"error": {"message": "Function calling is not enabled for models/g"}}]),
    refusal(400, "deepseek-reasoner does not support Function Calling"),
    raw_refusal(400, {"message": "This model doesn't support tool use"}),
    raw_refusal(400, {"message": "This model doesn't support tool use in streaming mode."}),
    raw_refusal(422, {"error": "Input validation error: grammar is not supported"}),
    raw_refusal(
        422, {"detail": [{"loc": ["body", "tools"], "msg": "Extra inputs are not permitted"}]}
    ),
    refusal(400, "Unrecognized request argument supplied: tools"),
    refusal(200, "This model does not support tools."),
]


@pytest.mark.parametrize("refused", REFUSALS)
@pytest.mark.parametrize("passes_check", [False, True])
def test_auto_meets_a_refusal_once(refused, passes_check):
    def refuses(request):
        return None if passes_check and "max_tokens" in request else when_tools(refused)(request)

    server = Server([LISBON], refuses)
    with server.running() as endpoint, wrapped(endpoint, mode="auto") as client:
        stream = client.chat.completions.create(**ask(), stream=True)
        assert gathered(stream) == calling(IN_LISBON)
        endpoint.requests.clear()
        assert answer_of(client.chat.completions.create(**ask())) == calling(IN_LISBON)
        assert endpoint.requests == [Adapter().transform_request(ask())]


@pytest.mark.parametrize(
    "fault",
    [
        {"drops": ("tools", "calls")},
        {"drops": ("calls",)},
        {"drops": ("tool",)},
        {"counts_tokens": False},
        {
            "refuses": lambda request: (
                request["messages"][-1]["role"] == "tool"
                and refusal(500, "Conversation roles must alternate user/assistant/...")
            )
        },
    ],
)
def test_auto_catches_a_silent_drop_once_for_each_model(fault):
    server, notices = Server([LISBON], **fault), Notices()
    with server.running() as endpoint, wrapped(endpoint, mode="auto", on_metric=notices) as client:
        counts = []
        for model in ("a", "a", "b", "a", "b"):
            reply = client.chat.completions.create(**ask(model=model))
            assert answer_of(reply) == calling(IN_LISBON)
            counts.append(len(server.checks))
    assert counts == [counts[0] * times for times in (1, 1, 2, 2, 2)]
    assert not any("tools" in request for request in server.asked)
    assert notices.kinds == ["unsupported"] * 2


@pytest.mark.parametrize(
    "error",
    [
        refusal(401, "Your plan does not support tools"),
        refusal(429, "Slow down"),
    ],
)
def test_auto_passes_other_errors_on_and_learns_nothing(error):
    server = Server([{"tool_calls": [NATIVE_LISBON]}], when_tools(error))
    with server.running() as endpoint, wrapped(endpoint, mode="auto") as client:
        with pytest.raises(openai.APIStatusError) as raised:
            client.chat.completions.create(**ask())
        assert (raised.value.status_code, raised.value.body) == (error.status, error.body["error"])
        server.refuses = lambda request: None
        assert answer_of(client.chat.completions.create(**ask())) == calling(IN_LISBON)
    assert all("tools" in request for request in server.asked)


def test_a_check_that_cannot_be_made_is_given_up():
    error = refusal(400, "Could not finish the message because max_tokens was reached")
    server = Server(refuses=lambda request: "max_tokens" in request and error)
    with server.running() as endpoint, wrapped(endpoint, mode="auto") as client:
        for _ in range(5):
            client.chat.completions.create(**ask())
    assert (len(server.checks), server.asked) == (2, [Adapter().transform_request(ask())] * 5)


def test_the_check_uses_the_newer_name_of_the_limit_if_it_must():
    error = refusal(
        400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    )
    server = Server(refuses=lambda request: "max_tokens" in request and error, drops=("calls",))
    answer(server, mode="auto")
    assert "tools" not in server.asked[0]


def test_a_refused_tool_choice_costs_only_the_requests_that_have_one():
    error = refusal(404, "No endpoints found that support the provided 'tool_choice' value.")
    server = Server([LISBON], lambda request: "tool_choice" in request and error)
    with server.running() as endpoint, wrapped(endpoint, mode="auto") as client:
        for fields in ({"tool_choice": "required"}, {}, {"tool_choice": "required"}):
            client.chat.completions.create(**ask(**fields))
    assert ["tools" in request for request in server.asked] == [True, False, True, False]


def test_auto_leaves_alone_what_its_check_says_nothing_of():
    server = Server()
    custom = {"type": "custom", "custom": {"name": "shell"}}
    for request in (
        ask(tools=[]),
        ask(tools=[custom]),
        ask(tools=[], functions=[TIME["function"]]),
    ):
        answer(server, request, mode="auto")
    assert not server.checks
    assert all(request.keys().isdisjoint({"tools", "functions"}) for request in server.asked)


def test_concurrent_first_calls_share_one_check():
    async def tasks(client):
        async with client:
            await asyncio.gather(*(client.chat.completions.create(**ask()) for _ in range(6)))

    server = Server()
    with server.running() as endpoint:
        run(tasks(wrapped(endpoint, openai.AsyncOpenAI, mode="auto")))
        with wrapped(endpoint, mode="auto") as client, ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda _: client.chat.completions.create(**ask()), range(6)))
    assert (len(server.checks), server.asked) == (8, [ask()] * 12)


def test_each_endpoint_is_judged_by_itself():
    good, bad = Server(), Server(drops=("tools",))
    with good.running() as first, bad.running() as second, wrapped(first, mode="auto") as client:
        client.with_options(base_url=second.base_url).chat.completions.create(**ask())
        client.chat.completions.create(**ask())
    assert ["tools" in server.asked[0] for server in (good, bad)] == [True, False]


def test_the_memory_is_bounded():
    refused = []

    def model(request):
        if "tools" in request:
            refused.append(request["model"])
            raise ValueError("this model does not support tools")
        return {"choices": []}

    complete = Adapter(mode="auto").wrap_callable(model)
    for number in (*range(1100), 1099, 0):
        complete(ask(model=str(number)))
    assert (refused.count("1099"), refused.count("0")) == (1, 2)


def test_retry_does_not_repeat_a_refusal_that_has_the_status_500():
    server = Server(refuses=when_tools(REFUSALS[1]))
    with pytest.raises(openai.InternalServerError):
        answer(server, mode="native", middleware=[Retry(initial_delay=0)])
    assert len(server.asked) == 1


def test_the_proxy_takes_the_mode():
    server = Server([LISBON], drops=("calls",))
    with server.running() as endpoint, served(create_app(endpoint.base_url, mode="auto")) as origin:
        endpoint.base_url = f"{origin}/v1"
        for _ in range(2):
            assert create(connect(openai.OpenAI, endpoint), ask()) == calling(IN_LISBON)
    assert len(server.checks) == 3
    assert "<tools>" in json.dumps(server.asked[1]["messages"])
