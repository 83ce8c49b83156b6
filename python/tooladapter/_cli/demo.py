"""`tooladapter demo`: an ordinary tool loop, on a wrapped client, with each step shown."""

import argparse
import json
import os
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

from .._adapter import wrap
from .._errors import ToolAdapterError
from .._extras import require
from .._json import Json

_MOST_TURNS = 4
_QUESTION = "What is the weather like in Lisbon right now?"
_WEATHER = {"lisbon": {"celsius": 19, "sky": "sunny"}, "oslo": {"celsius": -3, "sky": "snowing"}}
_TOOL = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "The current weather in a city.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "description": "The city's name"}},
            "required": ["city"],
        },
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--base-url", metavar="URL", help="run live against this endpoint")
    parser.add_argument("--model", help="the model to ask there")
    parser.add_argument("--stream", action="store_true", help="stream the replies")


def run(arguments: argparse.Namespace) -> int:
    openai = require("openai", extra="openai")
    from ..middleware import Middleware

    if (arguments.base_url is None) != (arguments.model is None):
        raise ToolAdapterError("--base-url and --model go together")

    class Onlooker(Middleware):
        """Shows what passes between the adapter and the model."""

        on_raw_text = True

        def transform_request(self, request: Json) -> Json:
            _show("The model is sent", request["messages"][-1]["content"])
            return request

        def transform_response(self, response: Json, request: Json) -> Json:
            _show("The model writes", response["choices"][0]["message"]["content"] or "")
            return response

        def transform_stream(self, request: Json) -> "_Typist":
            return _Typist()

    with _endpoint(arguments.base_url, arguments.model) as (base_url, model):
        key = os.environ.get("OPENAI_API_KEY") if arguments.base_url else None
        try:
            with openai.OpenAI(base_url=base_url, api_key=key or "unused") as client:
                _converse(wrap(client, middleware=[Onlooker()]), model, arguments.stream)
        except openai.OpenAIError as error:
            raise ToolAdapterError(f"{base_url}: {error}") from None
    return 0


@contextmanager
def _endpoint(base_url: str | None, model: str | None) -> Iterator[tuple[str, str]]:
    if base_url and model:
        print(f"Running live: {model} at {base_url}")
        yield base_url, model
        return
    from ..testing import Reply, ScriptedEndpoint

    recording = json.loads((files(__package__) / "recording.json").read_text(encoding="utf-8"))
    print(f"Playing replies recorded from {recording['model']}, from a loopback server")
    print("that refuses `tools`. To run live, give --base-url and --model.")
    replies = [Reply(deltas=deltas, delay=0.01) for deltas in recording["replies"]]
    with ScriptedEndpoint(replies) as endpoint:
        yield endpoint.base_url, recording["model"]


def _converse(client: Any, model: str, stream: bool) -> None:
    messages: list[Any] = [{"role": "user", "content": _QUESTION}]
    request = {"model": model, "messages": messages, "tools": [_TOOL], "temperature": 0}
    _show("You ask, offering the tool get_weather", _QUESTION)
    for _ in range(_MOST_TURNS):
        message = _ask(client, request, stream)
        if not message.tool_calls:
            _show("You get the answer", message.content or "")
            return
        messages.append(message)
        for call in message.tool_calls:
            _show("You get a real tool call", f"{call.function.name}({call.function.arguments})")
            city = str(json.loads(call.function.arguments).get("city")).lower()
            result = json.dumps(_WEATHER.get(city, {"error": "unknown city"}))
            _show("Your tool, with made-up data, returns", result)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    raise ToolAdapterError(f"the model was still calling tools after {_MOST_TURNS} turns")


def _ask(client: Any, request: Json, stream: bool) -> Any:
    if not stream:
        return client.chat.completions.create(**request).choices[0].message
    with client.chat.completions.stream(**request) as events:
        return events.until_done().current_completion_snapshot.choices[0].message


class _Typist:
    """Prints the model's text as it arrives."""

    def __init__(self) -> None:
        print("\nThe model writes, streamed:\n    ", end="")

    def feed(self, chunk: Json) -> list[Json]:
        for choice in chunk.get("choices") or ():
            text = choice["delta"].get("content") or ""
            print(text.replace("\n", "\n    "), end="", flush=True)
            if choice.get("finish_reason"):
                print()
        return [chunk]

    def finish(self) -> list[Json]:
        return []


def _show(heading: str, text: str) -> None:
    print(f"\n{heading}:\n{textwrap.indent(text, '    ')}", flush=True)
