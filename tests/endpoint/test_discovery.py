"""What `mode="auto"` and `tooladapter probe` learn by asking an endpoint about itself."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from chatting import IN_LISBON, LISBON, Answer, answer_of, ask, calling, completion, user
from rendering import (
    CONTEXT,
    DROPS_CALLS,
    SERVERS,
    TEMPLATE,
    UNMARKED,
    Hosted,
    LlamaServer,
    Ollama,
    Sglang,
    Vllm,
    error,
    own_call,
)
from serving import served
from wrapping import HTTP, connect, create, either_way, wrapped

from tooladapter import wrap
from tooladapter._cli import main
from tooladapter.server import create_app

OWN_LISBON = own_call("get_weather", city="Lisbon")
NO_TOOLS = DROPS_CALLS.replace("if tools", "if false")


def routes_taken(server):
    chats = ["native" if "tools" in chat else "prompt" for chat in server.chats]
    return chats + ["template"] * len(server.prompts)


def gets(server, path="/v1/models"):
    return [request for request in server.seen if request.path == path]


@pytest.mark.parametrize(
    ("kind", "template", "route"),
    [
        (LlamaServer, TEMPLATE, "native"),
        (LlamaServer, DROPS_CALLS, "template"),
        (LlamaServer, NO_TOOLS, "prompt"),
        (LlamaServer, UNMARKED, "prompt"),
        (Ollama, DROPS_CALLS, "template"),
        (Vllm, TEMPLATE, "template"),
        (Sglang, TEMPLATE, "template"),
        (Hosted, TEMPLATE, "prompt"),
    ],
)
def test_auto_chooses_from_evidence(kind, template, route):
    server = kind(LISBON, template=template)
    with server.running() as endpoint:
        assert create(wrapped(endpoint, mode="auto"), ask()) == calling(IN_LISBON)
    assert routes_taken(server) == [route]


def test_the_default_asks_nothing():
    server = LlamaServer(LISBON)
    with server.running() as endpoint:
        create(wrapped(endpoint), ask())
    assert [request.path for request in server.seen] == ["/v1/chat/completions"]


@either_way
def test_a_parser_that_fails_is_bypassed(stream):
    def chat(request):
        return "max_tokens" not in request.body and error(500, "Failed to parse input at pos 9")

    server = LlamaServer(OWN_LISBON, overrides={"/v1/chat/completions": chat})
    with server.running() as endpoint:
        assert create(wrapped(endpoint, mode="auto"), ask(), stream) == calling(IN_LISBON)
    assert routes_taken(server) == ["template"]


def test_the_template_outranks_the_name():
    server = LlamaServer("Hi.")
    with server.running() as endpoint:
        request = ask(model="qwen3-coder", logprobs=True)
        assert create(wrapped(endpoint, mode="template"), request) == Answer("Hi.")
    instructions = server.chats[0]["messages"][0]["content"]
    assert ("<|tool_call|>" in instructions, "<function=" in instructions) == (True, False)


def test_the_endpoint_is_asked_once_an_hour():
    server, now = Vllm(OWN_LISBON), [0]
    with (
        server.running() as endpoint,
        wrapped(endpoint, mode="auto", clock=lambda: now[0]) as client,
        ThreadPoolExecutor(6) as pool,
    ):
        for now[0], count in ((0, 1), (3599, 1), (3601, 2)):
            list(pool.map(lambda _: client.chat.completions.create(**ask()), range(6)))
            assert len(gets(server)) == count
    assert routes_taken(server) == ["template"] * 18


@pytest.mark.parametrize(
    "junk",
    [
        [b"<html>"],
        [b"[1]"],
        {"data": [{"id": "m", "owned_by": ["vllm"], "aliases": 1, "meta": 2}, 3], "version": 1},
        {"chat_template": 1, "data": "x"},
        error(404, "Invalid URL for this model"),
        error(403, "Missing Authentication Token"),
        error(500, "Oops"),
    ],
)
def test_junk_means_unknown(junk):
    paths = ("/v1/models", "/props", "/api/version")
    server = Hosted(LISBON, overrides=dict.fromkeys(paths, lambda _: junk))
    with server.running() as endpoint, wrapped(endpoint, mode="auto") as client:
        for _ in range(2):
            assert answer_of(client.chat.completions.create(**ask())) == calling(IN_LISBON)
    assert (len(gets(server)), routes_taken(server)) == (1, ["prompt"] * 2)


def test_a_key_follows_no_redirect():
    elsewhere = LlamaServer("Hi.")
    with elsewhere.running() as other:
        moved = 307, {}, {"location": f"{other.base_url}/models"}
        server = Hosted(LISBON, overrides={"/v1/models": lambda _: moved})
        with server.running() as endpoint:
            client = openai.OpenAI(base_url=endpoint.base_url, api_key="key")
            assert create(wrap(client, mode="auto"), ask()) == calling(IN_LISBON)
    assert not elsewhere.seen


@pytest.mark.parametrize("mode", ["auto", "template"])
def test_one_caller_cannot_spoil_what_is_learned(mode):
    def guarded(request):
        return request.headers["authorization"] != "Bearer key" and error(401, "Invalid API key")

    paths = ("/v1/models", "/props", "/api/version", "/v1/chat/completions")
    server = LlamaServer(OWN_LISBON, template=DROPS_CALLS, overrides=dict.fromkeys(paths, guarded))
    with server.running() as endpoint, served(create_app(endpoint.base_url, mode=mode)) as origin:
        endpoint.base_url = f"{origin}/v1"
        with connect(openai.OpenAI, endpoint) as client:
            with pytest.raises(openai.AuthenticationError):
                client.with_options(api_key="wrong").chat.completions.create(**ask())
            extras = {"extra_headers": {"range": "bytes=0-1"}, "extra_query": {"model": "other"}}
            client.chat.completions.create(**ask(user("A secret"), seed=3), **extras)
    assert routes_taken(server) == ["template"]
    shared = [it for it in server.seen[:-2] if it.path != "/v1/chat/completions"]
    assert not any(word in str(shared) for word in ("bytes=0-1", "other'", "secret", "seed"))


def test_a_route_that_never_answers_leaves_time_for_the_call():
    def handle(request):
        if request.method == "GET":
            waits.append(request.extensions["timeout"]["read"])
            raise HTTP.ReadTimeout("silent")
        return HTTP.Response(200, json=completion(LISBON))

    waits, http = [], HTTP.Client(transport=HTTP.MockTransport(handle))
    client = openai.OpenAI(
        base_url="http://127.0.0.1/v1", api_key="k", timeout=20, http_client=http
    )
    assert create(wrap(client, mode="auto"), ask()) == calling(IN_LISBON)
    assert [wait <= 5 for wait in waits] == [True]


@pytest.mark.parametrize("kind", SERVERS)
def test_probe_shows_what_is_learned(kind, capsys):
    with kind("4").running() as endpoint:
        assert main(["probe", "--base-url", endpoint.base_url, "--model", "m"]) == 0
    shown = capsys.readouterr().out
    expected = [f"Context: {CONTEXT:,} tokens", "Dialect: learned", "<|tool_call|>"]
    expected += ["Size: 8.0B", 'mode="native"'] if kind.has_tools else ['mode="template")']
    assert [line for line in expected if line not in shown] == []
