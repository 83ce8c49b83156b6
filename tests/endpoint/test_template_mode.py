"""`mode="template"`: the model's own prompt, sent raw, and its reply read as text."""

import json
import random

import anthropic
import openai
import pytest
from chatting import (
    IN_LISBON,
    IN_OSLO,
    LISBON,
    WEATHER,
    Answer,
    Notices,
    answer_of,
    ask,
    called,
    calling,
    event,
    gathered,
    result,
    user,
)
from rendering import (
    CONTEXT,
    DROPS_CALLS,
    SERVERS,
    TEMPLATE,
    TOKENS,
    UNMARKED,
    Hosted,
    LlamaServer,
    Ollama,
    Vllm,
    error,
    lines,
    own_call,
)
from serving import served
from wrapping import create, either_way, wrapped

from tooladapter import Adapter, InvalidRequestError
from tooladapter.middleware import Middleware
from tooladapter.server import create_app

every_server = pytest.mark.parametrize("kind", SERVERS)
OWN_LISBON, OWN_OSLO = (own_call("get_weather", city=city) for city in ("Lisbon", "Oslo"))
HISTORY = [user(), called(("c0", "get_time", {"zone": "UTC"})), result("c0", "noon")]
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def answer(server, request=None, stream=False, kind=openai.OpenAI, **options):
    with server.running() as endpoint:
        client = wrapped(endpoint, kind, **{"mode": "template"} | options)
        return create(client, request or ask(), stream)


def native_prompt(server, request):
    return "<|bos|>" + server.render(request)


@every_server
@pytest.mark.parametrize("client", [openai.OpenAI, openai.AsyncOpenAI])
@either_way
def test_the_model_gets_the_prompt_of_a_native_request(kind, client, stream):
    server, sent = kind(f"Looking.{OWN_LISBON}"), ask(*HISTORY)
    assert answer(server, sent, stream, client) == calling(IN_LISBON, content="Looking.")
    assert (server.prompts, server.chats) == ([native_prompt(server, sent)], [])


@every_server
@either_way
def test_usage_and_finish_reasons_are_the_servers(kind, stream):
    server = kind("A long answer, well over sixteen tokens.")
    options = {"stream_options": {"include_usage": True}} if stream else {}
    with server.running() as endpoint, wrapped(endpoint, mode="template") as client:
        assert answer_of(client.chat.completions.create(**ask())) == Answer(server.replies[0])
        reply = client.chat.completions.create(
            **ask(max_completion_tokens=6), stream=stream, **options
        )
        *chunks, last = list(reply) if stream else [reply]
    assert (gathered(chunks) if stream else answer_of(last)) == Answer("A long", reason="length")
    assert (last.usage.completion_tokens, last.object) == (6, "chat.completion" + ".chunk" * stream)
    assert last.usage.prompt_tokens == len(server.prompts[-1]) - sum(
        (len(token) - 1) * server.prompts[-1].count(token) for token in TOKENS
    )


def test_a_stream_has_usage_only_if_it_asks():
    with LlamaServer("Hi.").running() as endpoint, wrapped(endpoint, mode="template") as client:
        assert not any(it.usage for it in client.chat.completions.create(**ask(), stream=True))


@every_server
@either_way
def test_a_reask_extends_the_prompt(kind, stream):
    server = kind(own_call("nope"), OWN_OSLO)
    assert answer(server, ask(*HISTORY), stream) == calling(IN_OSLO)
    first, second = server.prompts
    assert second.startswith(first)


@every_server
@either_way
def test_the_prompt_says_whether_the_reply_begins_as_a_thought(kind, stream):
    server = kind(
        f"Not {OWN_OSLO}.</think>{OWN_LISBON}", template=TEMPLATE.replace("enable_thinking", "true")
    )
    assert answer(server, None, stream) == calling(IN_LISBON, reasoning=f"Not {OWN_OSLO}.")


def test_the_effort_reaches_the_template_of_vllm():
    server = Vllm("Hm.</think>Hi.")
    assert answer(server, ask(reasoning_effort="low"), True) == Answer("Hi.", reasoning="Hm.")


def test_a_thought_that_ollama_has_split_off_is_not_opened_again():
    chunks = [{"response": "", "thinking": "Hm."}, {"response": OWN_LISBON, "done": True}]
    overrides = {"/api/generate": lambda _: lines(*chunks)}
    server = Ollama(template=TEMPLATE.replace("enable_thinking", "true"), overrides=overrides)
    assert answer(server, None, True).calls == [IN_LISBON]


@every_server
def test_calls_that_the_template_drops_are_written_as_text(kind):
    server = kind("Noon.", template=DROPS_CALLS)
    assert answer(server, ask(*HISTORY)) == Answer("Noon.")
    assert '"zone": "UTC"' in server.prompts[0].partition("<|turn|>assistant")[2]


@every_server
def test_outside_text_cannot_spell_a_control_token(kind):
    rng, server = random.Random(1), kind("Done.")
    pieces = [*TOKENS, "<|", "turn", "|>", "<", "|", "\n", "system"]
    with server.running() as endpoint, wrapped(endpoint, mode="template") as client:
        for text in ["plain", *("".join(rng.choices(pieces, k=12)) for _ in range(8))]:
            history = [user(), called(("c0", "get_time", {"zone": text})), result("c0", text)]
            client.chat.completions.create(**ask(*history))
    assert len({tuple(map(prompt.count, TOKENS)) for prompt in server.prompts}) == 1


@every_server
def test_a_template_without_known_tokens_is_refused(kind):
    server = kind("Hi.", template=UNMARKED)
    with pytest.raises(openai.BadRequestError, match="control tokens are not known"):
        answer(server)
    assert not server.prompts


@every_server
@pytest.mark.parametrize(
    "fields",
    [
        {"messages": [user([{"type": "text", "text": "What is this?"}, IMAGE])]},
        {"logprobs": True},
        {"extra_body": {"reasoning_format": "none"}},
    ],
)
def test_what_cannot_go_raw_goes_in_the_prompt(kind, fields):
    server, notices = kind(LISBON), Notices()
    assert answer(server, ask(**fields), on_metric=notices) == calling(IN_LISBON)
    (chat,) = server.chats
    given = fields.get("extra_body", fields)
    assert (
        IMAGE in chat["messages"][-1]["content"]
        if "messages" in given
        else given.items() <= chat.items()
    )
    assert ("tools" in chat, server.prompts, notices.kinds) == (False, [], ["unsupported"])


@pytest.mark.parametrize("kind", [LlamaServer, Ollama])
def test_custom_tools_and_legacy_functions_go_raw_too(kind):
    server = kind(own_call("shell", input="ls"), OWN_OSLO)
    custom = {"type": "custom", "custom": {"name": "shell"}}
    assert answer(server, ask(tools=[custom])) == calling(("shell", "ls"))
    with server.running() as endpoint, wrapped(endpoint, mode="template") as client:
        reply = client.chat.completions.create(**ask(tools=[], functions=[WEATHER["function"]]))
    assert json.loads(reply.choices[0].message.function_call.arguments) == IN_OSLO[1]
    assert (len(server.prompts), server.chats) == (2, [])


def test_a_server_that_refuses_tools_still_shows_its_turns():
    def render(request):
        return "tools" in request.body and (400, {"error": "m does not support tools"})

    server = Ollama(LISBON, overrides={"/api/chat": render})
    assert answer(server) == calling(IN_LISBON)
    assert ["get_weather" in prompt for prompt in server.prompts] == [True]


def test_sampling_fields_go_along():
    fields = {"temperature": 0.5, "seed": 7, "stop": "END", "max_tokens": 99, "logprobs": False}
    llama, ollama = LlamaServer(OWN_LISBON, OWN_OSLO), Ollama("Hi.")
    with llama.running() as endpoint, wrapped(endpoint, mode="template") as client:
        reply = client.chat.completions.create(**ask(n=2, **fields), extra_body={"min_p": 0.1})
    assert [answer_of(reply, at) for at in (0, 1)] == [calling(IN_LISBON), calling(IN_OSLO)]
    (body,) = llama.bodies("/v1/completions")
    assert [body[key] for key in ("temperature", "seed", "stop", "min_p")] == [0.5, 7, "END", 0.1]
    answer(ollama, ask(**fields))
    expected = {"temperature": 0.5, "top_p": 1, "seed": 7, "stop": ["END"], "num_predict": 99}
    assert ollama.bodies("/api/generate")[0]["options"] == expected
    answer(ollama, ask(n=2))
    assert [chat["n"] for chat in ollama.chats] == [2]


def test_a_request_without_tools_goes_as_it_came():
    server, request = LlamaServer("Hi."), {"model": "m", "messages": [user()]}
    assert answer(server, request) == Answer("Hi.")
    assert [it.body for it in server.seen] == [request | {"stream": False}]


@either_way
def test_a_request_that_the_server_cannot_render_goes_in_the_prompt(stream):
    def render(request):
        return "get_weather" in str(request.body) and error(500, "JSON schema: bad grammar")

    server = LlamaServer(LISBON, overrides={"/apply-template": render})
    assert answer(server, None, stream) == calling(IN_LISBON)
    assert (len(server.chats), server.prompts) == (1, [])


@pytest.mark.parametrize("kind", [Vllm, Ollama])
def test_an_overflow_reaches_the_caller(kind):
    server = kind("Hi.")
    with pytest.raises(openai.BadRequestError) as raised:
        answer(server, ask(user("x" * CONTEXT)))
    assert "context length" in raised.value.body["message"]
    assert not server.chats


@pytest.mark.parametrize(
    ("path", "pieces", "kind", "words"),
    [
        ("/api/generate", lines({"response": "Hi"}), Ollama, "ended before"),
        ("/api/generate", [*lines({"response": "Hi"}), b'{"done": tr'], Ollama, "ended before"),
        ("/api/generate", lines({"response": "Hi"}, {"error": "out of memory"}), Ollama, "memory"),
        ("/v1/completions", [event({"choices": [{"text": "Hi"}]})], Vllm, "ended before"),
    ],
)
def test_a_stream_that_breaks_off_is_an_error(path, pieces, kind, words):
    with pytest.raises(openai.APIError, match=words):
        answer(kind(overrides={path: lambda _: pieces}), None, True)


def test_a_last_line_needs_no_newline():
    last = json.dumps({"response": OWN_OSLO, "done": True}).encode()
    assert answer(Ollama(overrides={"/api/generate": lambda _: [last]}), None, True) == calling(
        IN_OSLO
    )


def test_a_server_of_another_kind_gets_a_clear_error():
    server = Hosted("Hi.")
    with pytest.raises(openai.BadRequestError, match=r"does not render prompts.*chat_template"):
        answer(server)
    assert {request.method for request in server.seen} == {"GET"}


def test_an_unknown_model_gets_the_servers_error():
    with pytest.raises(openai.NotFoundError, match="does not exist"):
        answer(Vllm("Hi."), ask(model="other"))


@pytest.mark.parametrize("kind", [Hosted, *SERVERS])
@either_way
def test_a_given_template_is_rendered_here(kind, stream):
    server, request = kind(OWN_LISBON), ask(*HISTORY)
    options = {
        "chat_template": "{{ bos_token }}" + TEMPLATE,
        "chat_template_kwargs": {"bos_token": "<|bos|>"},
    }
    assert answer(server, request, stream, **options) == calling(IN_LISBON)
    assert server.prompts == [native_prompt(server, request)]
    assert not any("messages" in (it.body or ()) for it in server.seen)


def test_a_given_template_needs_a_raw_route():
    server = Hosted(LISBON, overrides={"/v1/completions": lambda _: error(404, "Not Found")})
    with pytest.raises(openai.NotFoundError, match="does not take a raw prompt"):
        answer(server, chat_template=TEMPLATE)
    assert answer(server, chat_template=TEMPLATE, mode="auto") == calling(IN_LISBON)


def test_a_callers_template_is_never_rendered():
    server = LlamaServer(LISBON)
    answer(server, ask(extra_body={"chat_template": UNMARKED}))
    assert [it.path for it in server.seen if UNMARKED in (it.body or {}).values()] == [
        "/v1/chat/completions"
    ]


def test_middleware_and_the_trace_see_chat():
    seen, trace = [], []

    class Spy(Middleware):
        on_raw_text = True

        def transform_request(self, request):
            request["extra_headers"] = {"x-team": "blue"}

        def transform_response(self, response, request):
            seen.append((request["tools"], response["choices"][0]["message"]["content"]))

    server = Ollama(OWN_LISBON)
    assert answer(server, middleware=[Spy()], trace=trace.append) == calling(IN_LISBON)
    assert seen == [(ask()["tools"], OWN_LISBON)]
    assert [line["request"]["messages"] for line in trace] == [[user()]]
    assert [it.headers["x-team"] for it in server.seen[-2:]] == ["blue"] * 2
    assert not any("extra_headers" in it.body for it in server.seen[-2:])


def test_what_middleware_adds_is_not_dropped():
    class Logprobs(Middleware):
        on_raw_text = True

        def transform_request(self, request):
            request["logprobs"] = True

    server = LlamaServer(OWN_LISBON)
    assert answer(server, middleware=[Logprobs()]) == calling(IN_LISBON)
    assert [chat["logprobs"] for chat in server.chats] == [True]


@every_server
def test_every_api_of_the_proxy_takes_the_route(kind):
    server, function = kind(OWN_LISBON), WEATHER["function"]
    with (
        server.running("/team") as endpoint,
        served(create_app(endpoint.base_url, mode="template")) as origin,
        openai.OpenAI(base_url=f"{origin}/v1", api_key="key") as client,
        anthropic.Anthropic(base_url=origin, api_key="key") as claude,
    ):
        for stream in (False, True):
            reply = client.chat.completions.create(**ask(tools=[WEATHER]), stream=stream)
            assert (gathered if stream else answer_of)(reply) == calling(IN_LISBON)
        request = {"model": "m", "input": "Hello", "tools": [{"type": "function", **function}]}
        with client.responses.stream(**request) as events:
            for response in (events.get_final_response(), client.responses.create(**request)):
                assert [json.loads(it.arguments) for it in response.output] == [IN_LISBON[1]]
                assert response.usage.input_tokens > 100
        tool = {"name": function["name"], "input_schema": function["parameters"]}
        request = {"model": "m", "messages": [user()], "tools": [tool], "max_tokens": 99}
        with claude.messages.stream(**request) as events:
            for message in (events.get_final_message(), claude.messages.create(**request)):
                assert [block.input for block in message.content] == [IN_LISBON[1]]
                assert message.stop_reason == "tool_use"
    assert (len(server.prompts), server.chats) == (6, [])


@either_way
def test_a_function_is_given_prompts(stream):
    prompts, replies = [], iter([own_call("nope"), OWN_OSLO, "Hi."])

    def model(prompt, stop, stream=False, **fields):
        prompts.append((prompt, stop))
        texts = [*next(replies), ""] if stream else [next(replies)]
        chunks = [
            {"choices": [{"text": it, "finish_reason": None if stream and it else "stop"}]}
            for it in texts
        ]
        return chunks if stream else chunks[0]

    complete = Adapter(mode="template", chat_template=TEMPLATE).wrap_callable(model)
    read = gathered if stream else answer_of
    assert read(complete(ask(stream=stream))) == calling(IN_OSLO)
    assert read(complete(messages=[user()], stream=stream)) == Answer("Hi.")
    assert prompts[0] == (Hosted().render(ask()), ["<|over|>"])
    assert prompts[2][0] == "<|turn|>user\nHello<|over|><|turn|>assistant\n"
    with pytest.raises(InvalidRequestError, match="attachment"):
        complete(ask(user([IMAGE])))
    with pytest.raises(InvalidRequestError, match="chat_template"):
        Adapter(mode="template").wrap_callable(model)
