"""`tooladapter prompt`."""

import argparse
import json
import sys

from .._adapter import Adapter
from .._errors import ToolAdapterError
from .._files import read_json, read_tools, tools_in
from .._json import Json, as_dict, dicts
from .._shapes import is_text
from .._terminal import printable
from .flags import add_options, given_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "request",
        nargs="?",
        help="a JSON file of a request of any API, or - for standard input",
    )
    parser.add_argument("--tools", metavar="FILE", help="a JSON file of tools to use instead")
    parser.add_argument("--message", metavar="TEXT", help="a user message to add at the end")
    parser.add_argument("--model", help="the model whose profile to use (default: the request's)")
    parser.add_argument("--json", action="store_true", help="print the whole request as JSON")
    add_options(
        parser,
        *("protocol", "prompt_template", "after_results", "tool_style", "system_role"),
        *("chat_template", "chat_template_kwargs"),
        *("worked_example", "blocked_tools", "trusted_tools"),
    )


def run(arguments: argparse.Namespace) -> int:
    options, request = given_options(arguments), _request(arguments)
    if "chat_template" in options:
        _print_templated(request, options, as_json=arguments.json)
        return 0
    upstream = Adapter(**options).transform_request(request)
    if arguments.json:
        print(json.dumps(upstream, indent=2, ensure_ascii=False))
    else:
        print("\n\n".join(map(_shown, upstream["messages"])))
    return 0


def _print_templated(request: Json, options: Json, *, as_json: bool) -> None:
    """Into a file or a pipe goes the exact prompt. As JSON, it is a request for a completion."""
    own = as_dict(request.get("chat_template_kwargs") or {}, "chat_template_kwargs")
    given = as_dict(options.get("chat_template_kwargs", {}), "chat_template_kwargs")
    options["chat_template_kwargs"] = own | given
    adapter = Adapter(**options)
    prompt = adapter.build_prompt(
        request["messages"],
        request.get("tools") or request.get("functions"),
        request.get("tool_choice"),
        model=request.get("model"),
        add_generation_prompt=request.get("add_generation_prompt"),
    )
    if as_json:
        completion = {"prompt": prompt, "stop": adapter.stop_strings}
        print(json.dumps(completion, indent=2, ensure_ascii=False))
    elif sys.stdout.isatty():
        print("\n".join(map(printable, prompt.split("\n"))))
    else:
        sys.stdout.write(prompt)


def _request(arguments: argparse.Namespace) -> Json:
    request: Json = {"messages": []}
    if arguments.request is not None:
        found = read_json(arguments.request)
        if isinstance(found, dict) and found.keys() & {"messages", "input"}:
            request = _as_chat(found)
        else:
            request["tools"] = tools_in(found, arguments.request)
    elif arguments.tools is None:
        raise ToolAdapterError("give a request, or --tools")
    if arguments.tools is not None:
        request["tools"] = read_tools(arguments.tools)
    if arguments.model is not None:
        request["model"] = arguments.model
    if arguments.message is not None and isinstance(request["messages"], list):
        request["messages"].append({"role": "user", "content": arguments.message})
    return request


def _as_chat(request: Json) -> Json:
    """A request is taken for one of Messages if it has something that only that API has."""
    from .. import messages, responses

    if "messages" not in request:
        return responses.to_chat_request({"model": "unnamed"} | request)
    parts = (part for one in dicts(request["messages"]) for part in dicts(one.get("content")))
    if request.get("system") or any(part.get("type") == "tool_use" for part in parts):
        return messages.to_chat_request({"model": "unnamed"} | request)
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
