"""`tooladapter demo`: an ordinary tool loop, on a wrapped client, with each step shown."""

import argparse
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any, ClassVar, NamedTuple

from .._adapter import wrap
from .._errors import ToolAdapterError
from .._eval.command import json_object
from .._extras import require
from .._http.credentials import keys_in_url
from .._json import Json
from .._observer import SILENT_LOGGER
from .._secrets import Secrets
from .._terminal import printable

_MOST_TURNS = 6
_QUESTION = "Track parcel PX-42, and tell me the weather in the city where it is."


class _Tool(NamedTuple):
    """A tool that looks one string up in made-up data."""

    description: str
    parameter: str
    data: dict[str, Json]


_TOOLS = {
    "track_parcel": _Tool(
        "Find the city where a parcel is.", "parcel_id", {"px-42": {"city": "Lisbon"}}
    ),
    "get_weather": _Tool(
        "Get the current weather in a city.",
        "city",
        {"lisbon": {"celsius": 19, "sky": "sunny"}, "oslo": {"celsius": -3, "sky": "snowing"}},
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--base-url", metavar="URL", help="run live against this endpoint")
    parser.add_argument("--model", help="the model to ask there")
    parser.add_argument("--stream", action="store_true", help="stream the replies")
    parser.add_argument(
        "--extra-body", type=json_object, metavar="JSON", help="more fields for each live request"
    )


def run(arguments: argparse.Namespace) -> int:
    openai = require("openai", extra="openai")
    from ..middleware import Middleware

    if (arguments.base_url is None) != (arguments.model is None):
        raise ToolAdapterError("--base-url and --model go together")
    if arguments.extra_body and arguments.base_url is None:
        raise ToolAdapterError("--extra-body is for a live run, with --base-url")

    class Onlooker(Middleware):
        """Shows what passes between the adapter and the model."""

        on_raw_text = True
        is_first_request = True

        def transform_request(self, request: Json) -> Json:
            first, last = request["messages"][0], request["messages"][-1]
            if self.is_first_request and first is not last:
                _show("The tools become a system message", first["content"])
            self.is_first_request = False
            _show("The model is sent", last["content"])
            return request

        def transform_response(self, response: Json, request: Json) -> Json:
            _show("The model writes", response["choices"][0]["message"]["content"] or "")
            return response

        def transform_stream(self, request: Json) -> "_Typist":
            return _Typist()

    with _endpoint(arguments.base_url, arguments.model) as (base_url, model):
        key = os.environ.get("OPENAI_API_KEY") if arguments.base_url else None
        secrets = Secrets(keys_in_url(base_url), [key or ""])
        try:
            with openai.OpenAI(base_url=base_url, api_key=key or "unused") as client:
                fields = {"model": model, "extra_body": arguments.extra_body}
                watched = wrap(
                    client, middleware=[Onlooker()], on_metric=_show_event, logger=SILENT_LOGGER
                )
                _converse(watched, fields, arguments.stream)
        except openai.OpenAIError as error:
            raise ToolAdapterError(secrets.hide_in_report(f"{base_url}: {error}")) from None
    return 0


@contextmanager
def _endpoint(base_url: str | None, model: str | None) -> Iterator[tuple[str, str]]:
    if base_url and model:
        print(f"Running live: {model} at {Secrets(keys_in_url(base_url)).hide(base_url)}")
        yield base_url, model
        return
    from ..testing import Reply, ScriptedEndpoint

    recording = json.loads((files(__package__) / "recording.json").read_text(encoding="utf-8"))
    print(f"Playing replies recorded from {recording['model']}, from a loopback server")
    print("that refuses `tools`. To run live, give --base-url and --model.")
    replies = [Reply(deltas=deltas, delay=0.01) for deltas in recording["replies"]]
    with ScriptedEndpoint(replies) as endpoint:
        yield endpoint.base_url, recording["model"]


def _converse(client: Any, fields: Json, stream: bool) -> None:
    messages: list[Any] = [{"role": "user", "content": _QUESTION}]
    tools = [_definition(name, tool) for name, tool in _TOOLS.items()]
    request = {**fields, "messages": messages, "tools": tools, "temperature": 0}
    _show(f"You ask, offering the tools {' and '.join(_TOOLS)}", _QUESTION)
    for _ in range(_MOST_TURNS):
        message = _ask(client, request, stream)
        if not message.tool_calls:
            _show("You get the answer", message.content or "")
            return
        messages.append(message)
        for call in message.tool_calls:
            _show("You get a real tool call", f"{call.function.name}({call.function.arguments})")
            result = _run(_TOOLS[call.function.name], json.loads(call.function.arguments))
            _show("Your tool, with made-up data, returns", result)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    raise ToolAdapterError(f"the model was still calling tools after {_MOST_TURNS} turns")


def _definition(name: str, tool: _Tool) -> Json:
    properties = {tool.parameter: {"type": "string"}}
    parameters = {"type": "object", "properties": properties, "required": [tool.parameter]}
    function = {"name": name, "description": tool.description, "parameters": parameters}
    return {"type": "function", "function": function}


def _run(tool: _Tool, arguments: Json) -> str:
    key = str(arguments.get(tool.parameter)).lower()
    return json.dumps(tool.data.get(key, {"error": f"unknown {tool.parameter}"}))


def _ask(client: Any, request: Json, stream: bool) -> Any:
    if not stream:
        return client.chat.completions.create(**request).choices[0].message
    with client.chat.completions.stream(**request) as events:
        return events.until_done().current_completion_snapshot.choices[0].message


class _Typist:
    """Prints the model's text as it arrives."""

    is_mid_line: ClassVar[bool] = False
    """The text so far has not been ended, and a notice can interrupt it."""

    def __init__(self) -> None:
        self._heading = "The model writes, streamed"

    def feed(self, chunk: Json) -> list[Json]:
        for choice in chunk.get("choices") or ():
            if text := choice["delta"].get("content"):
                if not _Typist.is_mid_line:
                    print(f"\n{self._heading}:\n    ", end="")
                    self._heading, _Typist.is_mid_line = "The model goes on", True
                print(_indented(text), end="", flush=True)
            if choice.get("finish_reason"):
                self.end_line()
        return [chunk]

    def finish(self) -> list[Json]:
        return []

    @classmethod
    def end_line(cls) -> None:
        if cls.is_mid_line:
            print()
        cls.is_mid_line = False


def _show_event(event: object) -> None:
    from ..metrics import NoticeEvent, Reask

    if isinstance(event, NoticeEvent):
        _show("The adapter gives a notice", f"{event.kind}: {event.message}")
    elif isinstance(event, Reask):
        _show("The adapter asks again", f"{event.reason}: {event.message}")


def _show(heading: str, text: str) -> None:
    _Typist.end_line()
    print(f"\n{heading}:\n    {_indented(text)}", flush=True)


def _indented(text: str) -> str:
    return "\n    ".join(map(printable, text.split("\n")))
