"""The recipes and walk-throughs run as they are written.

`check_recipes.py` has the recipes that need large packages.
"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from manual import blocks, pointed_at, run_page, weather_model
from servers import Server, refusal
from serving import serve_command

from tooladapter._cli import main
from tooladapter.testing import ScriptedEndpoint

CALL = 'get_weather {"city": "Lisbon"}\n'


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusing_tools(message):
    return lambda request: "tools" in request and refusal(400, message)


def test_ollama(capfd):
    words = "registry.ollama.ai/library/gemma3:latest does not support tools"
    with Server([weather_model], refusing_tools(words)).running() as endpoint:
        run_page("docs/recipes/ollama.md", endpoint.base_url)
    assert capfd.readouterr().out == CALL


def test_llama_cpp(capfd):
    server = Server([weather_model], drops=("tools", "calls"))
    with server.running() as endpoint:
        run_page("docs/recipes/llama-cpp.md", endpoint.base_url)
    assert capfd.readouterr().out == CALL
    (request,) = server.asked
    assert "get_weather" in json.dumps(request["response_format"])
    assert request["chat_template_kwargs"] == {"enable_thinking": False}


def test_vllm(capfd):
    def mistral(request):
        text = '[TOOL_CALLS]get_weather[ARGS]{"city": "Lisbon"}'
        return re.sub(r"\[\w+]", "", text) if request.get("skip_special_tokens", True) else text

    words = '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'
    with Server([mistral], refusing_tools(words)).running() as endpoint:
        run_page("docs/recipes/vllm.md", endpoint.base_url)
    assert capfd.readouterr().out == CALL


def test_mcp(capfd):
    with ScriptedEndpoint(weather_model) as endpoint:
        run_page("docs/recipes/mcp.md", endpoint.base_url)
    assert capfd.readouterr().out == "It is sunny.\n"


def test_frameworks(capfd, monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    with ScriptedEndpoint(weather_model) as endpoint:
        run_page("docs/recipes/frameworks.md", endpoint.base_url)
    assert capfd.readouterr().out == "It is sunny.\n" * 2 + "get_weather {'city': 'Lisbon'}\n"


def test_messages_clients(capfd):
    page = "docs/recipes/messages-clients.md"
    with ScriptedEndpoint(weather_model) as endpoint:
        _, _, *flags = shlex.split(pointed_at(blocks(page, "sh")[0], endpoint.base_url))
        with serve_command(*flags) as (url, _):
            run_page(page, endpoint.base_url, proxy=url.removesuffix("/v1"))
    assert capfd.readouterr().out == "It is sunny.\n"
    assert [request["max_tokens"] for request in endpoint.requests] == [8192, 8192]


def test_the_quick_start_on_its_own_stand_in(capfd):
    page = "docs/quickstart.md"
    (script,) = (code for code in blocks(page, "python") if code.startswith("# stand_in.py"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as stand_in:
        run_page(page, stand_in.stdout.readline().strip())
        stand_in.communicate("\n")
    assert capfd.readouterr().out == "No, it is sunny.\n"


def test_two_models_behind_one_proxy_and_why_a_call_was_rejected(capfd):
    (config,) = blocks("docs/proxy.md", "toml")
    (curl,) = (code for code in blocks("docs/proxy.md", "sh") if code.startswith("curl"))
    request = json.loads(shlex.split(curl)[-1])
    call = '<tool_call>{"name": "%s", "arguments": {"city": "Lisbon"}}</tool_call>'
    with (
        ScriptedEndpoint([call % "forecast", call % "get_weather"]) as small,
        ScriptedEndpoint(weather_model) as qwen,
    ):
        config = config.replace("http://localhost:8080/v1", small.base_url)
        Path("models.toml").write_text(pointed_at(config, qwen.base_url), encoding="utf-8")
        with serve_command("--config", "models.toml", "--trace", "trace.jsonl") as (url, _):
            for model in ("small", "qwen3"):
                reply = httpx.post(f"{url}/chat/completions", json=request | {"model": model})
                assert reply.json()["choices"][0]["finish_reason"] == "tool_calls"
    assert (small.requests[-1]["model"], qwen.requests[-1]["model"]) == ("SmolLM3-3B", "qwen3")

    (session,) = blocks("docs/troubleshooting.md", "console")
    command, shown = session.split("\n...\n")
    assert main(shlex.split(command)[2:]) == 0
    assert shown in capfd.readouterr().out
