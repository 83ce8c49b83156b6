"""Anthropic's own SDK, wrapped and through the proxy, against an endpoint that speaks only chat."""

import asyncio
import json
from contextlib import ExitStack, contextmanager

import anthropic
import httpx
import openai
import pytest
from chatting import LISBON, OSLO, ask, chunk, completion, markup, sse
from messaging import (
    WEATHER,
    asking,
    assistant,
    message_of,
    read_events,
    result,
    text,
    tool_use,
    user,
)
from pydantic import BaseModel
from serving import closed_port, proxied, served
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
from turns import Turn
from wrapping import HTTP, connect, either_way, http_client

import tooladapter
from tooladapter.middleware import DefaultSettings, Retry
from tooladapter.server import create_app
from tooladapter.testing import Reply, ScriptedEndpoint


def anthropic_client(base_url, kind=anthropic.Anthropic, **settings):
    """It raises on any reply or event that does not fit the SDK's types."""
    http = http_client(openai.OpenAI if kind is anthropic.Anthropic else openai.AsyncOpenAI)
    settings = {"api_key": "key", "max_retries": 0, "http_client": http} | settings
    client = kind(base_url=base_url, **settings)
    return strict(client)


def strict(client):
    client._strict_response_validation = True
    return client


@pytest.fixture(params=["wrap", "proxy"])
def serve(request):
    """Gives a client whose model plays a script, and the endpoint behind it."""

    def client_for(script, kind=anthropic.Anthropic, *, has_tools=False, **options):
        endpoint = stack.enter_context(ScriptedEndpoint(script, refuse_tools=not has_tools))
        if request.param == "wrap":
            plain = anthropic_client(endpoint.base_url.removesuffix("/v1"), kind)
            client = strict(tooladapter.wrap(plain, **options))
        else:
            origin = stack.enter_context(served(create_app(endpoint.base_url, **options)))
            client = anthropic_client(origin, kind)
        return stack.enter_context(client) if kind is anthropic.Anthropic else client, endpoint

    with ExitStack() as stack:
        yield client_for


def create(client, request, stream):
    if not stream:
        return client.messages.create(**request)
    with client.messages.stream(**request) as events:
        return events.get_final_message()


def inputs_of(message):
    return [block.input for block in message.content if block.type == "tool_use"]


def get_weather(city: str) -> str:
    """The weather in a city now."""
    if city == "Atlantis":
        raise ValueError("no such city")
    return f"{city}: sunny"


STEPS = [
    f"<think>Two cities.</think>Looking.\n{LISBON}\n{OSLO}",
    markup("get_weather", city="Atlantis"),
    "Both are sunny.",
]


def check_loop(messages, endpoint):
    assert [message.stop_reason for message in messages] == ["tool_use", "tool_use", "end_turn"]
    kinds = [block.type for block in messages[0].content]
    assert kinds == ["thinking", "text", "tool_use", "tool_use"]
    assert messages[-1].content[0].text == "Both are sunny."
    _, _, first, results, _, failure = endpoint.requests[-1]["messages"]
    assert first["reasoning_content"] == "Two cities."
    assert results["content"].index("Lisbon: sunny") < results["content"].index("Oslo: sunny")
    assert "Error: " in failure["content"] and "no such city" in failure["content"]


@either_way
def test_the_tool_runner(serve, stream):
    client, endpoint = serve(STEPS)
    request = asking(tools=[anthropic.beta_tool(get_weather)], stream=stream)
    steps = client.beta.messages.tool_runner(**request)
    check_loop([step.get_final_message() if stream else step for step in steps], endpoint)
    assert set(endpoint.paths) == {"/v1/chat/completions"}


@either_way
def test_the_async_tool_runner(serve, stream):
    @anthropic.beta_async_tool(name="get_weather")
    async def weather(city: str) -> str:
        return get_weather(city)

    async def run():
        async with client:
            steps = client.beta.messages.tool_runner(**asking(tools=[weather], stream=stream))
            return [await step.get_final_message() if stream else step async for step in steps]

    client, endpoint = serve(STEPS, anthropic.AsyncAnthropic)
    check_loop(asyncio.run(run()), endpoint)


def test_a_thread_is_not_continued_without_its_history(serve):
    client, endpoint = serve(["B"])
    first = client.beta.messages.create(**asking(), thread={"type": "create"})
    with pytest.raises(anthropic.BadRequestError, match="no conversation is stored") as caught:
        thread = {"type": "continue", "previous_message_id": first.id}
        client.beta.messages.create(**asking(), thread=thread)
    assert caught.value.body["error"]["details"] == {"error_code": "thread_not_found"}
    assert len(endpoint.requests) == 1


def native_model(request):
    """Calls the tool natively, and answers once it has the result as a tool message."""
    has_result = any(message["role"] == "tool" for message in request["messages"])
    turn = Turn("Sunny.") if has_result else Turn("", [("get_weather", '{"city": "Oslo"}')])
    if request.get("stream"):
        return Reply(body=sse(turn.chunks()))
    usage = {"prompt_tokens": len(json.dumps(request)) // 4, "completion_tokens": 1}
    return Reply(body=turn.completion() | {"usage": usage})


def prompted_model(request):
    return "Sunny." if "Oslo: sunny" in str(request) else OSLO


@either_way
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (native_model, {"mode": "native"}),
        (native_model, {"mode": "auto"}),
        (native_model, {"adapt_tools": False}),
        (prompted_model, {"mode": "auto"}),
        (prompted_model, {"middleware": [Retry(1), DefaultSettings(temperature=0)]}),
    ],
)
def test_a_loop_in_every_mode(serve, stream, model, options):
    client, endpoint = serve(model, has_tools=model is native_model, **options)
    request = asking(tools=[anthropic.beta_tool(get_weather)], stream=stream, max_iterations=3)
    steps = client.beta.messages.tool_runner(**request)
    call, answer = (step.get_final_message() if stream else step for step in steps)
    assert (inputs_of(call), answer.content[0].text) == ([{"city": "Oslo"}], "Sunny.")
    assert ("tools" in endpoint.requests[-1]) == (model is native_model)


@pytest.mark.parametrize("mode", ["prompt", "native"])
@pytest.mark.parametrize("tools", [[], [WEATHER]])
def test_a_late_system_message_stays_in_place(serve, mode, tools):
    client, endpoint = serve(["Yes."], has_tools=True, mode=mode)
    turns = [("user", "A"), ("assistant", "B"), ("user", "C"), ("system", "Late")]
    messages = [{"role": role, "content": content} for role, content in turns]
    client.messages.create(**asking(*messages, system="Early", tools=tools))
    opening, *sent = endpoint.requests[0]["messages"]
    assert opening["content"].startswith("Early") and "Late" not in opening["content"]
    assert sent == [*messages[:2], {"role": "user", "content": "C\n\nLate"}]


def test_parse(serve):
    class Forecast(BaseModel):
        celsius: int

    client, endpoint = serve(['{"celsius": 21}'])
    message = client.messages.parse(**asking(tools=[]), output_format=Forecast)
    assert message.parsed_output == Forecast(celsius=21)
    assert endpoint.requests[0]["response_format"]["type"] == "json_schema"


@either_way
def test_usage_has_the_last_trys_context_and_all_the_output(serve, stream):
    def costing(words, prompt, cached):
        details = {"prompt_tokens_details": {"cached_tokens": cached}}
        usage = {"usage": {"prompt_tokens": prompt, "completion_tokens": 5, **details}}
        chunks = [chunk(words), chunk(reason="stop"), chunk() | {"choices": []} | usage]
        return Reply(body=sse(chunks) if stream else completion(words) | usage)

    client, _ = serve([costing("No.", 100, 20), costing(OSLO, 130, 100)])
    message = create(client, asking(tool_choice={"type": "any"}), stream)
    usage = message.usage
    assert (usage.input_tokens, usage.cache_read_input_tokens, usage.output_tokens) == (30, 100, 10)
    assert inputs_of(message) == [{"city": "Oslo"}]


@pytest.mark.parametrize("options", [{}, {"mode": "native"}, {"adapt_tools": False}])
def test_count_tokens_measures_the_prompt_without_asking(serve, options):
    client, endpoint = serve(["Hi"], has_tools=True, **options)
    request = asking()
    del request["max_tokens"]
    count = client.messages.count_tokens(**request).input_tokens
    assert count > client.beta.messages.count_tokens(**request | {"tools": []}).input_tokens > 0
    assert endpoint.requests == []
    start, *_ = client.messages.create(**asking(), stream=True)
    assert start.message.usage.input_tokens == count


def test_the_key_becomes_a_bearer_token(serve):
    client, endpoint = serve(["A", "B"])
    headers = {"x-claude-code-session-id": "s", "x-own": "kept"}
    message = client.beta.messages.create(
        **asking(), betas=["b"], extra_headers=headers, extra_query={"own": "1"}
    )
    client.messages.create(**asking(), extra_headers={"authorization": "Bearer token"})
    first, second = endpoint.headers
    assert (first["authorization"], second["authorization"]) == ("Bearer key", "Bearer token")
    assert not any(name.startswith(("anthropic", "x-api", "x-claude")) for name in first | second)
    assert (first["x-own"], endpoint.paths[0]) == ("kept", "/v1/chat/completions?own=1")
    assert message._request_id == "req_1"


@pytest.mark.parametrize("options", [{}, {"adapt_tools": False}])
def test_max_tokens_can_be_capped(serve, options):
    client, endpoint = serve(["A", "B"], max_tokens_cap=50, **options)
    for asked in (4000, 7):
        client.messages.create(**asking(max_tokens=asked, tools=[]))
    assert [request["max_tokens"] for request in endpoint.requests] == [50, 7]


@pytest.mark.parametrize("options", [{}, {"adapt_tools": False}])
def test_the_cap_applies_to_chat_too(options):
    with ScriptedEndpoint(["A"]) as endpoint, connect(openai.OpenAI, endpoint) as plain:
        client = tooladapter.wrap(plain, max_tokens_cap=50, **options)
        client.chat.completions.create(model="m", messages=[], max_completion_tokens=99)
    assert endpoint.requests[0]["max_completion_tokens"] == 50
    assert (
        tooladapter.Adapter(max_tokens_cap=5).transform_request(ask(max_tokens=9))["max_tokens"]
        == 5
    )


TOO_DEEP = {"name": "deep", "input_schema": json.loads('{"not":' * 150 + "{}" + "}" * 150)}
OVERFLOW = {"type": "exceed_context_size_error", "n_prompt_tokens": 9, "n_ctx": 8}


@either_way
@pytest.mark.parametrize(
    ("reply", "raised", "kind", "message"),
    [
        (
            Reply(status=500, body={"error": OVERFLOW}),
            anthropic.BadRequestError,
            "invalid_request_error",
            "prompt is too long: 9 tokens > 8 maximum",
        ),
        (
            Reply(status=429, headers={"retry-after": "3"}, body={"error": {"message": "Wait"}}),
            anthropic.RateLimitError,
            "rate_limit_error",
            "Wait",
        ),
        (
            Reply(status=502, headers={"content-type": "text/html"}, body=[b"<p>Down</p>"]),
            anthropic.InternalServerError,
            "api_error",
            "<p>Down</p>",
        ),
    ],
)
def test_an_error_status_has_anthropics_shape(serve, stream, reply, raised, kind, message):
    client, _ = serve([reply])
    with pytest.raises(raised) as caught:
        create(client, asking(), stream)
    assert caught.value.body == {"type": "error", "error": {"type": kind, "message": message}}
    headers = caught.value.response.headers
    assert headers.get("retry-after") == reply.headers.get("retry-after")
    assert (headers["content-type"], caught.value.request_id) == ("application/json", "req_1")


@either_way
@pytest.mark.parametrize(
    ("script", "kind", "words"),
    [
        (["No.", "Still no."], "api_error", "requires a call"),
        ([Reply(body={"error": OVERFLOW})], "invalid_request_error", "prompt is too long"),
        ([Reply(body={"choices": [1]})], "api_error", "malformed"),
    ],
)
def test_a_reply_that_fails(serve, stream, script, kind, words):
    client, _ = serve(script)
    with pytest.raises(anthropic.APIStatusError, match=words) as caught:
        create(client, asking(tool_choice={"type": "any"}), stream)
    assert caught.value.body["error"]["type"] == kind


def test_a_connection_that_breaks_within_a_call_delivers_none(serve):
    client, _ = serve([Reply(body=sse([chunk("So. "), chunk(LISBON[:-16])]), cut_after=420)])
    seen = []
    with pytest.raises(anthropic.APIStatusError, match="api_error"):
        for event in client.messages.create(**asking(), stream=True):
            seen.append(event.to_json())
    assert "So." in str(seen) and "tool_use" not in str(seen)


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        (
            {
                "tools": [{"type": "web_search_20250305", "name": "web_search"}],
                "tool_choice": {"type": "any"},
            },
            "tool_choice",
        ),
        ({"extra_body": {"max_tokens": None}}, "max_tokens"),
        ({"tools": [WEATHER | {"defer_loading": True}, TOO_DEEP]}, "tools[1].input_schema"),
    ],
)
def test_bad_input_gets_a_400_that_names_the_field(serve, fields, field):
    client, endpoint = serve([])
    with pytest.raises(anthropic.BadRequestError) as caught:
        client.messages.create(**asking(**fields))
    assert caught.value.body["error"]["message"].startswith(field)
    assert endpoint.requests == []


def test_a_calls_numbers_keep_every_digit(serve):
    numbers = ("1e999", "0.12345678901234567890123")
    call = markup("f", a=[0]).replace("0", ", ".join(numbers))
    client, _ = serve([call])
    request = asking(tools=[{"name": "f", "input_schema": {"type": "object"}}])
    body = client.messages.with_raw_response.create(**request).http_response.text
    assert all(number in body for number in numbers)


@pytest.mark.parametrize(
    ("base", "sent"),
    [("", "/v1"), ("/llm", "/llm/v1"), ("/v1", "/v1"), ("/v1beta/openai/", "/v1beta/openai")],
)
def test_a_base_url_may_have_its_version(base, sent):
    with ScriptedEndpoint(["Hi"]) as endpoint:
        plain = anthropic_client(endpoint.base_url.removesuffix("/v1") + base)
        with tooladapter.wrap(plain) as client:
            assert type(client) is anthropic.Anthropic
            client.messages.create(**asking())
    assert endpoint.paths == [f"{sent}/chat/completions"]


def test_a_threads_messages_are_not_taken_for_this_api():
    with ScriptedEndpoint([Reply(body={"id": "m"})]) as endpoint:
        with tooladapter.wrap_http_client(HTTP.Client(verify=False)) as client:
            answer = client.post(f"{endpoint.base_url}/threads/t/messages", json={"role": "user"})
        assert (answer.json(), endpoint.paths) == ({"id": "m"}, ["/v1/threads/t/messages"])


def test_the_proxy_pings_while_a_call_is_held():
    times = iter(range(10**6))
    with proxied([Reply(LISBON, delay=0.002)], clock=lambda: next(times)) as (url, _):
        answer = httpx.post(f"{url}/messages", json=asking(stream=True), verify=False)
    events = read_events(answer.text)
    assert events[1] == {"type": "ping"}
    (block,) = message_of(events)["content"]
    assert block == tool_use(block["id"])


def test_listing_models_takes_the_same_key():
    async def models(request):
        return JSONResponse({"data": [{"id": request.headers["authorization"]}]})

    with (
        served(Starlette(routes=[Route("/v1/models", models)])) as upstream,
        served(create_app(f"{upstream}/v1")) as origin,
        anthropic.Anthropic(base_url=origin, api_key="key") as client,
    ):
        assert [model.id for model in client.models.list().data] == ["Bearer key"]


def test_the_proxys_key_is_checked_and_upstream_gets_its_own():
    with ScriptedEndpoint(["Hi"]) as endpoint:
        table = {"upstream": endpoint.base_url, "model": "local", "api_key": "own"}
        with served(create_app(models={"claude-*": table}, api_key="key")) as origin:
            request = asking(model="claude-haiku")
            with anthropic_client(origin) as client:
                assert client.messages.create(**request).model == "claude-haiku"
                with pytest.raises(anthropic.NotFoundError, match="not_found_error"):
                    client.messages.create(**asking())
                with pytest.raises(anthropic.AuthenticationError, match="authentication_error"):
                    client.with_options(api_key="wrong").messages.create(**request)
    assert endpoint.requests[0]["model"] == "local"
    assert endpoint.headers[0]["authorization"] == "Bearer own"
    assert "x-api-key" not in endpoint.headers[0]


@contextmanager
def proxy_of_nothing():
    with closed_port() as port:
        app = create_app(f"http://127.0.0.1:{port}/v1", max_body_bytes=1000)
        with served(app) as origin, httpx.Client(base_url=origin, verify=False) as client:
            yield client


def test_the_proxys_own_errors_have_anthropics_shape():
    with proxy_of_nothing() as client:
        answers = [
            client.post("/v1/messages", json=asking()),
            client.post("/v1/messages", content=b"{"),
            client.post("/v1/messages/count_tokens", json=asking(user(text("a" * 1000)))),
        ]
    assert {answer.json()["type"] for answer in answers} == {"error"}
    assert [(answer.status_code, answer.json()["error"]["type"]) for answer in answers] == [
        (502, "api_error"),
        (400, "invalid_request_error"),
        (413, "request_too_large"),
    ]


@pytest.mark.parametrize("stream", [False, True])
def test_a_native_call_does_not_repeat_an_id_of_the_history(serve, stream):
    call = {"id": "a", "function": {"name": WEATHER["name"], "arguments": '{"city": "Oslo"}'}}
    reply = Reply(body={"choices": [{"message": {"tool_calls": [call]}}]})
    client, _ = serve([reply], has_tools=True, mode="native")
    history = [user(text("Hi")), assistant(tool_use("a")), user(result("a", "Mild."))]
    [block] = create(client, asking(*history), stream).content
    assert block.input == {"city": "Oslo"}
    assert block.id != "a"
