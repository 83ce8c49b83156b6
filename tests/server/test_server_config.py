"""Several models behind one proxy: routing, keys, the list of models, and the file."""

import os
import socket
from contextlib import ExitStack, contextmanager
from dataclasses import fields

import pytest
from serving import closed_port, serve_command, served
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
from test_server import CHAT, POSTS, client_of, error_of, markup

from tooladapter import Adapter, NarrativeRepair, Profile
from tooladapter._cli import main
from tooladapter._cli.config import read_config
from tooladapter._cli.flags import OPTION_NAMES
from tooladapter.server import create_app
from tooladapter.testing import ScriptedEndpoint

TWO_CALLS = markup(n=1) + markup(n=2)
MESSAGES = ("/messages", {"max_tokens": 9, "messages": CHAT["messages"]})


@pytest.fixture
def endpoints():
    with ExitStack() as stack:
        yield [stack.enter_context(ScriptedEndpoint(lambda _: TWO_CALLS)) for _ in range(2)]


@contextmanager
def routed(*upstream, **options):
    with served(create_app(*upstream, **options)) as origin, client_of(f"{origin}/v1") as client:
        yield client


def call_count(client, model):
    reply = client.post("/chat/completions", json=CHAT | {"model": model}).json()
    return len(reply["choices"][0]["message"]["tool_calls"])


def test_the_command_serves_a_file(endpoints, tmp_path):
    first, second = endpoints
    (tmp_path / "prompt.txt").write_text("My tools: {tools}")
    (tmp_path / "proxy.toml").write_text(f"""
        [models."qwen2.5*"]
        upstream = "{first.base_url}"
        model = "real-name"
        api_key_env = "TOOLADAPTER_UPSTREAM_KEY"
        extra_body = {{ top_k = 20, temperature = 0 }}
        prompt_template = "prompt.txt"
        max_calls = "none"

        [models."q*"]
        upstream = "{second.base_url}"

        [models."qwen3"]
        upstream = "{first.base_url}"
    """)
    keys = {"TOOLADAPTER_UPSTREAM_KEY": "upstream-key", "TOOLADAPTER_API_KEY": "proxy-key"}
    env = os.environ | keys | {"TOOLADAPTER_SERVICE_HOST": "set by Kubernetes"}
    flags = ["--config", str(tmp_path / "proxy.toml"), "--api-key-env", "TOOLADAPTER_API_KEY"]
    flags += ["--max-calls", "1", "--trace", str(tmp_path / "trace.jsonl")]
    with serve_command(*flags, env=env) as (url, process), client_of(url) as client:
        assert "TOOLADAPTER_SERVICE_HOST" in process.stderr.readline()
        assert "'qwen3' is never used" in process.stderr.readline()
        assert client.post("/chat/completions", json=CHAT).status_code == 401
        client.headers["authorization"] = "Bearer proxy-key"
        assert [call_count(client, model) for model in ("Qwen2.5-7B", "qwen3")] == [2, 1]
        assert error_of(client.post("/chat/completions", json=CHAT)) == (404, "model_not_found")
    (sent,) = first.requests
    assert (sent["model"], sent["top_k"], sent["temperature"]) == ("real-name", 20, 0)
    assert sent["messages"][0]["content"].startswith("My tools: ")
    assert first.headers[0]["authorization"] == "Bearer upstream-key"
    assert (second.requests[0]["model"], second.headers[0].get("authorization")) == ("qwen3", None)
    assert (tmp_path / "trace.jsonl").read_text().count('"real-name"') == 1


def test_a_callers_key_never_goes_to_an_upstream_that_has_its_own(endpoints):
    default, keyed = endpoints
    models = {"paid": {"upstream": keyed.base_url, "api_key": "own", "model": "real"}}
    sent = {"authorization": "Bearer mine", "x-api-key": "mine", "api-key": "mine"}
    with routed(default.base_url, models=models) as client:
        for path, body in [*POSTS, MESSAGES]:
            for model in ("paid", "other"):
                client.post(f"{path}?key=mine&v=1", json=body | {"model": model}, headers=sent)
        client.post(
            MESSAGES[0], json=MESSAGES[1] | {"model": "paid"}, headers={"x-api-key": "mine"}
        )
    assert [request["model"] for request in keyed.requests] == ["real"] * (len(POSTS) + 2)
    assert {headers["authorization"] for headers in keyed.headers} == {"Bearer own"}
    assert "mine" not in f"{keyed.headers} {keyed.paths}"
    assert {headers["authorization"] for headers in default.headers} == {"Bearer mine"}


def test_the_profile_follows_the_name_that_upstream_is_sent(endpoints):
    with routed(endpoints[0].base_url, models={"fast": {"model": "gemma-2-9b"}}) as client:
        client.post("/chat/completions", json=CHAT | {"model": "fast"})
    assert [message["role"] for message in endpoints[0].requests[0]["messages"]] == ["user"]


def test_an_unmatched_model_is_a_404_in_the_shape_of_its_api(endpoints):
    with routed(models={"a*": {"upstream": endpoints[0].base_url}}) as client:
        for model in ("b", None, 7):
            for path, body in POSTS:
                response = client.post(path, json=body | {"model": model})
                assert error_of(response) == (404, "model_not_found")
        error = client.post(MESSAGES[0], json=MESSAGES[1] | {"model": "b"}).json()["error"]
    assert (error["type"], "a*" in error["message"]) == ("not_found_error", True)


def listing(*names, key=None):
    async def models(request):
        if key and request.headers.get("authorization") != f"Bearer {key}":
            return JSONResponse({"error": "No."}, 401)
        return JSONResponse({"data": [{"id": name, "object": "model"} for name in names]})

    return served(Starlette(routes=[Route("/models", models)]))


def test_the_list_has_each_model_that_can_be_asked_for(caplog):
    with (
        listing("qwen-a", "qwen-b", "hidden", key="own") as first,
        listing("qwen-c", "llama") as second,
        closed_port() as port,
    ):
        models = {
            "fast": {"upstream": first, "api_key": "own", "model": "hidden"},
            "qwen*": {"upstream": first, "api_key": "own"},
            "down*": {"upstream": f"http://127.0.0.1:{port}"},
        }
        with routed(second, models=models) as client:
            listed = [entry["id"] for entry in client.get("/models").json()["data"]]
            assert client.get("/models/fast").json()["id"] == "fast"
    assert listed == ["fast", "qwen-a", "qwen-b", "llama"]
    assert f"{port} did not list its models" in caplog.text


def test_ready_asks_each_upstream():
    def ready(upstream, **models):
        with routed(upstream, models=models) as client:
            assert client.get(client.base_url.join("/health")).status_code == 200
            response = client.get(client.base_url.join("/ready"))
        return response.status_code, response.json()["answering"]

    with listing("m", key="own") as url, closed_port() as port:
        assert ready(url) == (200, 1)  # It wants each caller's key, but it is there.
        assert ready(url, a={"api_key": "own"}) == (200, 2)
        assert ready(url, a={"api_key": "wrong"}) == (503, 1)
        assert ready(url, a={"upstream": f"http://127.0.0.1:{port}"}) == (503, 1)


# The file


def table(tmp_path, text, encoding="utf-8"):
    (tmp_path / "proxy.toml").write_bytes(f"[models.m]\n{text}".encode(encoding))
    return read_config(str(tmp_path / "proxy.toml")).models["m"]


def test_every_option_that_text_can_hold_has_a_flag():
    in_python_or_tables = {"profiles", "clock", "on_metric", "logger"}
    assert {option.name for option in fields(Adapter)} - in_python_or_tables == set(OPTION_NAMES)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('blocked_tools = ["a", "b"]', ["a", "b"]),
        ('blocked_tools = "a, b"', ["a", "b"]),
        ("system_role = false", False),
        ('system_role = "existing"', "existing"),
        ('starts_in_reasoning = "none"', None),
        ("prompt_template = '''\r\nTools:\r\n{tools}'''", "Tools:\n{tools}"),
        ('narrative_repair = "shell:cmd"', NarrativeRepair("shell", "cmd")),
        ('narrative_repair = { tool = "shell" }', NarrativeRepair("shell")),
        ('profiles."a*" = { protocol = "xml" }', {"a*": Profile(protocol="xml")}),
    ],
)
def test_an_option_is_a_toml_value_or_its_flags_text(text, value, tmp_path):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        settings = table(tmp_path, text, encoding)
        assert list(settings.values()) == [value]
    Adapter(**settings)


URL = 'upstream = "http://localhost/v1"\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            f"[models.m]\n{URL}protocl = 'xml'",
            'models."m".protocl: is not a setting; did you mean p',
        ),
        (f"[models.m]\n{URL}max-calls = 1", "did you mean max_calls?"),
        (f"[models.m]\n{URL}max_calls = 'few'", 'models."m".max_calls: expected N|none'),
        (f"[models.m]\n{URL}max_calls = -1", 'models."m".max_calls: must be'),
        (f"[models.m]\n{URL}api_key = 'sk-secret'", "use api_key_env"),
        (f"[models.m]\n{URL}api_key_env = 'sk-secret'", "not a key"),
        (f"[models.m]\n{URL}api_key_env = 'UNSET_KEY'", "UNSET_KEY is not set"),
        (f"[models.m]\n{URL}extra_body = {{ stream = true }}", "extra_body.stream"),
        (f"[models.m]\n{URL}extra_body = {{ day = 2020-01-01 }}", "only JSON"),
        (f"[models.qwen2.5]\n{URL}", "a dot needs quotes"),
        (f"[models.qwen*]\n{URL}", "line 1"),
        (f"[model.m]\n{URL}", "model: is not known"),
        (f"{URL}[models.m]", "upstream: is outside any table"),
        (f"[[models]]\n{URL}", "must have a table for each model"),
        ("[models.m]", 'models."m".upstream: must be given'),
        ("", "must have a table for each model"),
    ],
)
def test_a_mistake_in_the_file_is_named(text, said, tmp_path, capsys):
    (tmp_path / "proxy.toml").write_text(text)
    assert refused(capsys, "--config", str(tmp_path / "proxy.toml"), saying=said)


def refused(capsys, *flags, saying):
    """The port is taken, so a proxy that should not have started fails too, but differently."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status = main(["serve", "--port", str(taken.getsockname()[1]), *flags])
    message = capsys.readouterr().err
    assert saying in message
    return status == 1 and "secret" not in message


def test_a_misspelt_variable_is_named(monkeypatch, capsys):
    monkeypatch.setenv("TOOLADAPTER_UPSTREM", "http://localhost/v1")
    said = "TOOLADAPTER_UPSTREM is not a setting; did you mean TOOLADAPTER_UPSTREAM?"
    assert refused(capsys, saying=said)


@pytest.mark.parametrize(
    "text", [f"{URL}api_key_env = 'KEY'", "upstream = 'http://localhost/v1?key=secret'"]
)
def test_keys_are_held_beyond_loopback_only_behind_a_key(text, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("KEY", "secret")
    (tmp_path / "proxy.toml").write_text(f"[models.m]\n{text}")
    flags = ["--config", str(tmp_path / "proxy.toml")]
    assert refused(capsys, *flags, "--host", "192.0.2.1", saying="give --api-key-env")
    assert refused(capsys, *flags, "--api-key-env", "UNSET_KEY", saying="UNSET_KEY is not set")
    assert refused(capsys, *flags, saying="cannot listen")
    assert refused(capsys, *flags, "--host=192.0.2.1", "--api-key-env=KEY", saying="cannot listen")
