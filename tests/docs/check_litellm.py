"""`wrap_callable` round the real LiteLLM. Run it with `make litellm`: it is a large install."""

import os
from itertools import product

import pytest
from chatting import IN_LISBON, LISBON, answer_of, ask, calling, drained, gathered, run
from manual import run_page, weather_model
from servers import Server, has_system, native_call, refusal

from tooladapter import Adapter

# Without these, importing LiteLLM fetches its tables from the internet.
TABLES = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"
for table in TABLES.split():
    os.environ[f"LITELLM_LOCAL_{table}"] = "True"
import litellm  # noqa: E402

litellm.telemetry = False

every_way = pytest.mark.parametrize(
    ("function", "stream"), list(product([litellm.completion, litellm.acompletion], [False, True]))
)


def answer(server, function, stream, request, **options):
    async def awaited(replying):
        reply = await replying
        return await drained(reply) if stream else reply

    complete = Adapter(**options).wrap_callable(function)
    with server.running() as endpoint:
        route = {"model": "openai/m", "api_base": endpoint.base_url, "api_key": "key"}
        reply = complete(**request | route, stream=stream, max_retries=0)
        if function is litellm.acompletion:
            reply = run(awaited(reply))
        return gathered(reply) if stream else answer_of(reply)


@every_way
def test_a_call_in_text_after_a_reask(function, stream):
    server = Server(["Probably.", LISBON])
    assert answer(server, function, stream, ask(tool_choice="required")) == calling(IN_LISBON)
    assert ["tools" in request for request in server.asked] == [False, False]


@every_way
def test_auto_keeps_native_tools(function, stream):
    server = Server([{"tool_calls": [native_call("get_weather", {"city": "Lisbon"})]}])
    assert answer(server, function, stream, ask(), mode="auto") == calling(IN_LISBON)
    assert ["tools" in request for request in server.asked] == [True]


@every_way
def test_its_exceptions_are_read_as_refusals(function, stream):
    def refuses(request):
        if "tools" in request:
            return refusal(400, "m does not support tools")
        return has_system(request) and refusal(500, "System role not supported")

    server = Server([LISBON], refuses)
    assert answer(server, function, stream, ask(), mode="auto") == calling(IN_LISBON)
    assert list(map(has_system, server.asked)) == [True, False]


def test_the_recipe(capfd):
    with Server([weather_model], drops=("tools", "calls")).running() as endpoint:
        run_page("docs/recipes/litellm.md", endpoint.base_url)
    assert capfd.readouterr().out == 'get_weather {"city": "Lisbon"}\n'
