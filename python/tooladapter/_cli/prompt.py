"""`tooladapter prompt`."""

import argparse
import json

from .._adapter import Adapter
from .._errors import ToolAdapterError
from .._files import read_json, read_tools, tools_in
from .._json import Json
from .._shapes import is_text
from .._terminal import printable
from .flags import add_options, given_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "request", nargs="?", help="a JSON file of a chat request, or - for standard input"
    )
    parser.add_argument("--tools", metavar="FILE", help="a JSON file of tools to use instead")
    parser.add_argument("--message", metavar="TEXT", help="a user message to add at the end")
    parser.add_argument("--model", help="the model whose profile to use (default: the request's)")
    parser.add_argument("--json", action="store_true", help="print the whole request as JSON")
    add_options(
        parser,
        *("protocol", "prompt_template", "after_results", "tool_style", "system_role"),
        *("worked_example", "blocked_tools", "trusted_tools"),
    )


def run(arguments: argparse.Namespace) -> int:
    upstream = Adapter(**given_options(arguments)).transform_request(_request(arguments))
    if arguments.json:
        print(json.dumps(upstream, indent=2, ensure_ascii=False))
    else:
        print("\n\n".join(map(_shown, upstream["messages"])))
    return 0


def _request(arguments: argparse.Namespace) -> Json:
    request: Json = {"messages": []}
    if arguments.request is not None:
        found = read_json(arguments.request)
        is_request = isinstance(found, dict) and "messages" in found
        request = found if is_request else request | {"tools": tools_in(found, arguments.request)}
    elif arguments.tools is None:
        raise ToolAdapterError("give a request, or --tools")
    if arguments.tools is not None:
        request["tools"] = read_tools(arguments.tools)
    if arguments.model is not None:
        request["model"] = arguments.model
    if arguments.message is not None and isinstance(request["messages"], list):
        request["messages"].append({"role": "user", "content": arguments.message})
    return request


def _shown(message: object) -> str:
    if not isinstance(message, dict):
        raise ToolAdapterError("each of the messages must be an object")
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(map(_part, content))
    lines = [f"[{message.get('role')}]", *str(content).split("\n")]
    return "\n".join(map(printable, lines))


def _part(part: object) -> str:
    if isinstance(part, dict):
        return str(part.get("text")) if is_text(part) else f"({part.get('type')})"
    return str(part)
