"""`tooladapter probe`: what an endpoint does, and the settings that follow from it."""

import argparse
import glob
import json
import textwrap
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

from .._chat.errors import describe
from .._errors import ToolAdapterError, UpstreamError
from .._eval.command import add_endpoint_arguments
from .._extras import require
from .._http.credentials import keys_in_url
from .._http.messages import target_of
from .._io.runtime import run_now
from .._json import Json
from .._secrets import Secrets
from .coding_agents import coding_agent_settings
from .flags import key_from

if TYPE_CHECKING:
    from .._endpoint.probe import Result

_WIDTH = 96
_DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"
_KEY_ADVICE = f"Put the endpoint's key in {_DEFAULT_KEY_VARIABLE}, or give --api-key-env."
_ADVICE_FOR_STATUS = {
    401: _KEY_ADVICE,
    403: _KEY_ADVICE,
    404: "Check --model, and --base-url, which usually ends in /v1.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_endpoint_arguments(parser)
    parser.add_argument(
        "--api-key-env",
        metavar="NAME",
        help=f"the variable that holds the endpoint's key (default: {_DEFAULT_KEY_VARIABLE})",
    )


def run(arguments: argparse.Namespace) -> int:
    openai = require("openai", extra="openai")
    from .._endpoint.probe import Probe, quoted
    from .._eval.endpoint import connect

    key = key_from(arguments.api_key_env, "--api-key-env") if arguments.api_key_env else None
    with connect(arguments.base_url, arguments.timeout, key) as client:
        # A refusal with the status 500 is an answer, and not worth asking again.
        once = client.with_options(max_retries=0)
        ask = partial(_ask, openai, once, arguments.base_url)
        probe = Probe(
            partial(_send, openai, once), ask, arguments.extra_body | {"model": arguments.model}
        )
        try:
            options = run_now(probe.run(_show))
        except UpstreamError as error:
            said = describe(error)["error"]
            message = quoted(str(said.get("message") if isinstance(said, dict) else said))
            advice = _ADVICE_FOR_STATUS.get(error.status_code, "")
            raise ToolAdapterError(f"{error}: {message}. {advice}".strip()) from None
    length, can_shorten = probe.facts.context_length, options["mode"] != "native"
    print(f"\n{coding_agent_settings(arguments.model, length, can_shorten=can_shorten)}")
    print(f"\nIn Python:\n\n{_as_python(options)}")
    print(f"\nIn a file for `tooladapter serve --config`:\n\n{_as_toml(arguments, options)}")
    return 0


async def _send(openai: Any, client: Any, request: Json) -> Json:
    reply = _answer(openai, client, partial(client.post, "/chat/completions", body=request))
    if not (reply.get("choices") or reply.get("error")):
        raise ToolAdapterError(f"the reply is not a chat completion. {_ADVICE_FOR_STATUS[404]}")
    return reply


async def _ask(
    openai: Any, client: Any, base_url: str, route: str, body: Json | None, patience: float
) -> Json:
    base = urlsplit(base_url)
    path, query = target_of(route, base.path.rstrip("/"))
    url = base._replace(path=path, query="&".join(filter(None, (base.query, query.decode()))))
    options = {"follow_redirects": False, "timeout": min(patience, client.timeout)}
    method = partial(client.post, body=body) if body else client.get
    return _answer(openai, client, partial(method, url.geturl(), options=options))


def _answer(openai: Any, client: Any, request: Callable[..., object]) -> Json:
    """It is empty if the endpoint's answer is not a JSON object."""
    from .._eval.endpoint import secrets_of

    secrets = secrets_of(client)
    try:
        reply = request(cast_to=object)
    except openai.APIStatusError as error:
        response = error.response
        body = secrets.hide_in_error(response.content)
        raise UpstreamError(response.status_code, response.headers, body) from None
    except openai.APITimeoutError:
        raise ToolAdapterError("the endpoint took too long. Raise --timeout.") from None
    except openai.APIConnectionError as error:
        problem = f"cannot reach the endpoint: {error.__cause__ or error}. Check --base-url."
        raise ToolAdapterError(problem) from None
    except json.JSONDecodeError:
        reply = None
    return cast(Json, secrets.hide_in_report(reply)) if isinstance(reply, dict) else {}


def _show(subject: str, result: "Result") -> None:
    indent = " " * 4
    lines = textwrap.wrap(
        result.explanation, _WIDTH, initial_indent=indent, subsequent_indent=indent
    )
    print(f"{subject}: {result.verdict}", *lines, sep="\n", flush=True)


def _as_python(options: Json) -> str:
    values = {name: f'"{it}"' if isinstance(it, str) else it for name, it in options.items()}
    keywords = ", ".join(f"{name}={value}" for name, value in values.items())
    return f"client = tooladapter.wrap(client, {keywords})"


def _as_toml(arguments: argparse.Namespace, options: Json) -> str:
    given = {"api_key_env": arguments.api_key_env, "extra_body": arguments.extra_body}
    upstream = Secrets(keys_in_url(arguments.base_url)).hide(arguments.base_url)
    table = {"upstream": upstream} | {key: it for key, it in given.items() if it} | options
    lines = (f"{key} = {_toml_value(value)}" for key, value in table.items())
    return "\n".join([f"[models.{_toml_value(glob.escape(arguments.model))}]", *lines])


def _toml_value(value: object) -> str:
    """TOML writes strings, numbers and booleans as JSON does. It has no null."""
    if isinstance(value, dict):
        members = ((key, it) for key, it in value.items() if it is not None)
        return (
            f"{{ {', '.join(f'{_toml_value(key)} = {_toml_value(it)}' for key, it in members)} }}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_toml_value, value))}]"
    return json.dumps(value, ensure_ascii=False)
