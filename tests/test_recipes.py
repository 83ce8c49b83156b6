"""The recipes run as they are written. `check_recipes.py` has those that need large packages."""

import json
import re
import shlex

import pytest
from manual import blocks, pointed_at, run_page, weather_model
from servers import Server, refusal
from serving import serve_command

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
