"""Three agent frameworks against an endpoint that has only chat completions, and no tools."""

import asyncio
import json
import operator
import runpy
import sys
from functools import reduce
from itertools import product
from pathlib import Path

import agents
import anthropic
import openai
import pydantic_ai
import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider
from serving import served

import tooladapter
from tooladapter.server import create_app
from tooladapter.testing import ScriptedEndpoint

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))
QUESTION = "What is the weather in Lisbon?"


class Forecast(BaseModel):
    city: str
    celsius: int


def get_weather(city: str) -> str:
    """The weather in a city now."""
    return f"{city}: 21 °C and sunny"


def markup(name, **arguments):
    return f"\n<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>\n"


def model(request):
    """Answers only once it has seen the tool's result, and in the form that its prompt asks for."""
    prompt = json.dumps(request, ensure_ascii=False)
    if get_weather("Lisbon") not in prompt:
        return markup("get_weather", city="Lisbon") if "get_weather" in prompt else "No idea."
    for output_tool in ("final_result", "Forecast"):
        if f'"name": "{output_tool}"' in request["messages"][0]["content"]:
            return markup(output_tool, city="Lisbon", celsius=21)
    if "celsius" not in prompt:
        return "It is sunny."
    answer = '{"city": "Lisbon", "celsius": 21}'
    return answer if "response_format" in request else f"```json\n{answer}\n```"


async def with_openai_agents(url, http_client, api, streamed, output_type):
    client = openai.AsyncOpenAI(base_url=url, api_key="key", http_client=http_client)
    kind = agents.OpenAIResponsesModel if api == "responses" else agents.OpenAIChatCompletionsModel
    tools = [agents.function_tool(get_weather)]
    agent = agents.Agent("a", model=kind("m", client), tools=tools, output_type=output_type)
    if not streamed:
        return (await agents.Runner.run(agent, QUESTION)).final_output
    result = agents.Runner.run_streamed(agent, QUESTION)
    async for _ in result.stream_events():
        pass
    return result.final_output


async def with_pydantic_ai(url, http_client, api, streamed, output_type):
    settings = {"base_url": url, "api_key": "key", "http_client": http_client}
    if api == "messages":
        client = anthropic.AsyncAnthropic(**settings)
        llm = AnthropicModel("m", provider=AnthropicProvider(anthropic_client=client))
    else:
        kind = OpenAIResponsesModel if api == "responses" else OpenAIChatModel
        llm = kind("m", provider=OpenAIProvider(openai_client=openai.AsyncOpenAI(**settings)))
    agent = pydantic_ai.Agent(llm, tools=[get_weather], output_type=output_type)
    if not streamed:
        return (await agent.run(QUESTION)).output
    async with agent.run_stream(QUESTION) as result:
        return await result.get_output()


async def with_langchain(url, http_client, api, streamed, output_type):
    settings = {"model": "m", "base_url": url, "api_key": "key", "http_async_client": http_client}
    if api == "messages":
        llm = ChatAnthropic(**settings)
    else:
        llm = ChatOpenAI(**settings, use_responses_api=api == "responses")
    weather, messages = tool(get_weather), [HumanMessage(QUESTION)]

    async def ask(runnable, join):
        if not streamed:
            return await runnable.ainvoke(messages)
        return reduce(join, [piece async for piece in runnable.astream(messages)])

    reply = await ask(llm.bind_tools([weather]), operator.add)
    messages += [reply, *map(weather.invoke, reply.tool_calls)]
    if output_type is str:
        return (await ask(llm.bind_tools([weather]), operator.add)).text
    return await ask(llm.with_structured_output(output_type), lambda _, latest: latest)


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    """Traces would leave the machine."""
    agents.set_tracing_disabled(True)
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


@pytest.fixture(scope="module")
def urls():
    with ScriptedEndpoint(model) as endpoint, served(create_app(endpoint.base_url)) as origin:
        yield {"wrap": endpoint.base_url, "proxy": f"{origin}/v1"}


@pytest.mark.filterwarnings("ignore:Pydantic serializer")  # langchain, on the SDK's `parsed`.
@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("way", ["wrap", "proxy"])
@pytest.mark.parametrize(
    ("framework", "api"),
    [
        *product([with_openai_agents, with_pydantic_ai, with_langchain], ["chat", "responses"]),
        *product([with_pydantic_ai, with_langchain], ["messages"]),
    ],
)
def test_a_tool_loop_ends_in_text_or_in_a_structure(framework, api, way, streamed, urls):
    url = urls[way].removesuffix("/v1") if api == "messages" else urls[way]

    async def run(output_type):
        async with openai.DefaultAsyncHttpxClient() as plain:
            http_client = tooladapter.wrap_http_client(plain) if way == "wrap" else plain
            return await framework(url, http_client, api, streamed, output_type)

    assert asyncio.run(run(str)) == "It is sunny."
    assert asyncio.run(run(Forecast)) == Forecast(city="Lisbon", celsius=21)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_run(example, urls, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example.name, urls["wrap"], "m"])
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out == "city='Lisbon' celsius=21\n"
