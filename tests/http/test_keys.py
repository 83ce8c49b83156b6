"""A key goes only to the endpoint that it is for, and is quoted nowhere."""

import base64
import json
import logging
import socket

import openai
import pytest
from chatting import chunk, completion, sse
from serving import served
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
from test_server import CHAT, PLAIN, POSTS, markup
from test_server_config import MESSAGES, refused, routed

import tooladapter
from tooladapter._cli import main
from tooladapter.testing import Reply, ScriptedEndpoint

HELD, IN_URL, PROXYS = "sk-secret/held+0123456789", "secret-url", "secret-proxy"


def quoting(text, request):
    """Each way in which an endpoint can put `text` in an error."""
    error = {"error": {"message": f"Bad key: {text}."}}
    escaped = json.dumps(error).replace("/", "\\/").replace("+", "\\u002b").encode()
    yield Reply(status=401, body=error, headers={"www-authenticate": f"Bearer {text}"})
    yield Reply(status=403, body=[escaped], headers={"content-type": "application/json"})
    yield Reply(status=502, body=[f"<p>{text}</p>".encode()], headers={"content-type": "text/html"})
    yield Reply(body=error)
    if request.get("stream"):
        event = b"data: " + escaped
        yield Reply(body=[sse([chunk("Hi")])[0], event[:45], event[45:] + b"\n\n"], delay=0.002)
        yield Reply(body=[event])


@pytest.mark.parametrize("stream", [False, True])
def test_no_answer_log_or_trace_quotes_a_key_that_the_proxy_holds(stream, caplog):
    caplog.set_level(logging.DEBUG, "tooladapter")
    lines, script = [], []
    with ScriptedEndpoint(lambda _: script[-1]) as endpoint:
        models = {"*": {"upstream": f"{endpoint.base_url}?key={IN_URL}", "api_key": HELD}}
        with routed(models=models, api_key=PROXYS, trace=lines.append) as client:
            client.headers["x-api-key"] = PROXYS
            for path, body in [*POSTS, MESSAGES, ("/chat/completions", PLAIN)]:
                body = body | {"model": "m", "stream": stream, "metadata": {"user_id": PROXYS}}
                for reply in quoting(f"{HELD} {IN_URL} {HELD[:14]}…", body):
                    script.append(reply)
                    response = client.post(path, json=body)
                    said = f"{response.headers.raw} {response.text}".replace(PROXYS, "")
                    assert "secret" not in said, (path, reply)
    assert "Bad key: [hidden] [hidden] [hidden]…" in json.dumps(lines, ensure_ascii=False)
    assert "secret" not in f"{lines} {caplog.text}"


def test_a_success_hides_a_held_key_unless_the_caller_wrote_it():
    echo = json.dumps(completion("Hi") | {"debug": HELD}).encode()
    bytewise = [bytes([byte]) for byte in echo]
    script = [Reply(body=bytewise, headers={"content-type": "application/json"}), markup(city=HELD)]
    with (
        ScriptedEndpoint(script) as endpoint,
        routed(endpoint.base_url, models={"*": {"api_key": HELD}}) as client,
    ):
        assert client.post("/chat/completions", json=PLAIN).json()["debug"] == "[hidden]"
        request = CHAT | {"messages": [{"role": "user", "content": f"Save {HELD}"}]}
        message = client.post("/chat/completions", json=request).json()["choices"][0]["message"]
    assert json.loads(message["tool_calls"][0]["function"]["arguments"]) == {"city": HELD}


@pytest.mark.parametrize("stream", [False, True])
def test_a_wrapped_clients_keys_are_in_no_error_or_trace(stream):
    lines, request = [], CHAT | {"stream": stream}
    basic = base64.b64encode(b"me:secret-password").decode()
    script = list(quoting(f"{HELD} {IN_URL} secret-password {basic} secret-header", request))
    with ScriptedEndpoint(script) as endpoint:
        sdk = openai.OpenAI(
            base_url=endpoint.base_url.replace("//", "//me:secret-password@"),
            api_key=HELD,
            default_query={"api_key": IN_URL},
            default_headers={"x-gateway-token": "secret-header"},
            max_retries=0,
        )
        with tooladapter.wrap(sdk, trace=lines.append) as client:
            for _ in script:
                try:
                    said = list(client.chat.completions.create(**request))
                except openai.APIStatusError as error:
                    said = error.response.text
                except openai.APIError as error:
                    said = error
                assert "[hidden]" in str(said)
                assert "secret" not in str(said) and basic not in str(said)
    assert "secret" not in str(lines) and basic not in str(lines)


def test_the_list_of_models_sends_a_callers_key_only_if_one_endpoint_could_want_it():
    seen = []

    async def models(request):
        if "mine" in f"{request.headers} {request.url}":
            seen.append(request.path_params["name"])
        return JSONResponse({"data": []})

    with served(Starlette(routes=[Route("/{name}/models", models)])) as origin:
        tables = {"b*": {"upstream": f"{origin}/b?key=own"}}
        for more, expected in (({}, ["a"]), ({"c*": {"upstream": f"{origin}/c"}}, [])):
            with routed(f"{origin}/a", models=tables | more) as client:
                response = client.get("/models?key=mine", headers={"authorization": "Bearer mine"})
            assert (response.status_code, seen) == (200, expected)
            seen.clear()


def test_the_proxys_key_is_not_sent_on_wherever_the_caller_repeats_it():
    headers = {"authorization": f"Bearer {PROXYS}", "x-other": f"Token {PROXYS}"}
    with ScriptedEndpoint(["Hi"]) as endpoint, routed(endpoint.base_url, api_key=PROXYS) as client:
        client.post(f"/chat/completions?k={PROXYS}&v=1", json=PLAIN, headers=headers)
    assert endpoint.paths == ["/v1/chat/completions?v=1"]
    assert "secret" not in str(endpoint.headers)


def test_a_timeout_while_connecting_logs_no_url(caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}/v1?key={IN_URL}"
        with routed(url, timeout=0.05) as client:
            assert client.post("/chat/completions", json=PLAIN).status_code == 504
    assert "upstream failed" in caplog.text
    assert "secret" not in caplog.text


def test_a_key_in_upstream_is_served_beyond_loopback_only_behind_a_key(capsys):
    flags = ["--upstream", f"http://localhost/v1?key={IN_URL}"]
    assert refused(capsys, *flags, "--host", "0.0.0.0", saying="give --api-key-env")
    assert refused(capsys, *flags, saying="cannot listen")


@pytest.mark.parametrize("command", ["probe", "demo", "eval --suite agent --items 1"])
@pytest.mark.parametrize("status", [400, 401])
def test_no_command_prints_or_keeps_the_key(command, status, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", HELD)
    error = {"message": f"Bad key: {HELD}", "type": "some_type", "code": "some_code"}
    reply = Reply(status=status, body={"error": error})
    with ScriptedEndpoint(lambda _: reply, refuse_tools=False) as endpoint:
        main([*command.split(), "--base-url", endpoint.base_url, "--model", "m"])
    said = "".join([*capsys.readouterr(), *(file.read_text() for file in tmp_path.iterdir())])
    assert "[hidden]" in said
    assert "secret" not in said
    assert command != "probe" or "some_" not in said
