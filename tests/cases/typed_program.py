"""A user's program for type checkers. Each line that must be refused ends in `# wrong`."""

import anthropic
import httpx
import openai
from anthropic.types import ToolParam
from openai.types.chat import (
    ChatCompletion,
    ChatCompletionChunk,
    ChatCompletionMessageParam,
    ChatCompletionToolParam,
)
from openai.types.responses import FunctionToolParam
from typing_extensions import assert_type

import tooladapter
from tooladapter import Adapter, Profile, StreamParser, ToolPolicy, parse, wrap
from tooladapter.metrics import MetricEvent, UpstreamRequest
from tooladapter.middleware import Retry
from tooladapter.server import create_app
from tooladapter.testing import strategies


def clients(sdk: openai.OpenAI, other: anthropic.AsyncAnthropic, http: httpx.Client) -> None:
    assert_type(wrap(sdk, mode="auto", max_reasks=2, middleware=[Retry()]), openai.OpenAI)
    assert_type(wrap(other, policy=ToolPolicy.DRAIN_ALL), anthropic.AsyncAnthropic)
    assert_type(tooladapter.wrap_http_client(http, nudges=["guessed"]), httpx.Client)
    create_app("http://localhost:8080/v1", timeout=5, protocol="xml", policy="drain_all")
    Adapter(protocol="hermes", profiles={"acme-*": Profile(protocol="glm")}, on_metric=count)
    wrap(sdk, max_reask=2)  # wrong
    wrap(sdk, mode="promt")  # wrong
    wrap(sdk, nudges=["gessed"])  # wrong
    wrap(sdk, middleware=[Retry])  # wrong
    tooladapter.wrap_http_client(http, max_calls="3")  # wrong
    create_app("http://localhost:8080/v1", polcy="drain_all")  # wrong
    Adapter(protocol="hermez")  # wrong
    Adapter(policy="stop_at_first")  # wrong
    Profile(protocol="hermez")  # wrong
    Profile(nudges=["gessed"])  # wrong
    Adapter().parse("", dedupe_call=True)  # wrong
    Adapter().stream_parser(stream_argument=True)  # wrong
    parse("", truncate=True)  # wrong
    StreamParser(blocked_tools=3)  # wrong


def count(event: MetricEvent) -> None:
    if isinstance(event, UpstreamRequest):
        assert_type(event.prompt_tokens, int | None)


def turn(
    sdk: openai.OpenAI,
    messages: list[ChatCompletionMessageParam],
    tools: list[ChatCompletionToolParam],
    others: list[ToolParam | FunctionToolParam],
) -> None:
    adapter, request = Adapter(), {"model": "m", "messages": messages, "tools": tools}
    completion = sdk.chat.completions.create(model="m", messages=messages)
    chunks = sdk.chat.completions.create(model="m", messages=messages, stream=True)
    assert_type(adapter.transform_response(completion, request), ChatCompletion)
    assert_type(next(adapter.transform_stream(chunks, request)), ChatCompletionChunk)
    messages.append(parse(adapter.build_prompt(messages, tools), tools).to_openai_message())
    tooladapter.Toolset(others)
    strategies.replies(tools)
