"""The endpoint under test: the requests it gets, and which of its failures end a run."""

import json
import os
from collections.abc import Container
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import urlsplit

import openai
from openai.types.chat import ChatCompletion

from .._errors import ToolAdapterError
from .._http.credentials import keys_in_url
from .._json import Json
from .._secrets import Secrets
from .first_token import TimingClient

# These would befall every item, so going on would measure nothing.
_ADVICE_FOR_STATUS: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "Set OPENAI_API_KEY to the endpoint's key.",
    HTTPStatus.FORBIDDEN: "Check that OPENAI_API_KEY may use this model.",
    HTTPStatus.NOT_FOUND: "Check --model, and --base-url, which usually ends in /v1.",
    HTTPStatus.TOO_MANY_REQUESTS: "Lower --concurrency, or wait; the same command resumes.",
}


class RefusedError(Exception):
    """One request got an error response. The run goes on."""


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    model: str
    temperature: float
    max_tokens: int
    force_calls: bool
    extra_body: Json = field(default_factory=dict, repr=False)
    other_tools: int | None = field(default=None, repr=False)
    """How many tools a task's own are hidden among. If it is given, first tokens are timed."""

    def request(self, messages: list[Json], tools: list[Json], needs_call: bool = False) -> Json:
        request = {
            "model": self.model,
            "messages": messages,
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            **self.extra_body,
            "tools": tools,
        }
        if self.force_calls and needs_call:
            request["tool_choice"] = "required"
        return request


def connect(
    base_url: str, timeout: float, key: str | None = None, *, is_timed: bool = False
) -> openai.OpenAI:
    if not _is_http_url(base_url):
        raise ToolAdapterError("--base-url must be a URL such as http://localhost:8080/v1")
    # The SDK insists on a key, which a local server does not have.
    key = key or os.environ.get("OPENAI_API_KEY") or "none"
    http_client = TimingClient() if is_timed else None
    return openai.OpenAI(base_url=base_url, api_key=key, timeout=timeout, http_client=http_client)


def secrets_of(client: openai.OpenAI) -> Secrets:
    """The client's keys, which an endpoint's error may quote."""
    return Secrets(sent=[client.api_key, *keys_in_url(str(client.base_url))])


def complete(client: openai.OpenAI, request: Json, *, expected: Container[int] = ()) -> Json:
    """Raises `RefusedError` if this request failed, and `ToolAdapterError` if all would.

    An `expected` status concerns this request alone.
    """
    try:
        completion = client.post("/chat/completions", body=request, cast_to=ChatCompletion)
    except openai.APITimeoutError as error:
        raise ToolAdapterError(
            "the endpoint took too long. Raise --timeout or lower --concurrency; "
            "the same command resumes."
        ) from error
    except openai.APIConnectionError as error:
        raise ToolAdapterError(
            f"cannot reach the endpoint: {error.__cause__ or error}. Check --base-url."
        ) from error
    except openai.APIStatusError as error:
        detail = error.body.get("message") if isinstance(error.body, dict) else None
        said = secrets_of(client).hide_in_report(detail or error.message)
        problem = f"HTTP {error.status_code}: {said}"
        advice = _ADVICE_FOR_STATUS.get(error.status_code)
        if advice and error.status_code not in expected:
            raise ToolAdapterError(f"the endpoint answered {problem}\n{advice}") from error
        raise RefusedError(problem) from error
    except json.JSONDecodeError as error:
        raise RefusedError("The response is not JSON.") from error
    # The SDK does not check a successful response: it may be any page that a server has.
    if not isinstance(completion, ChatCompletion) or not completion.choices:
        raise RefusedError("The response is not a chat completion.")
    return completion.to_dict(warnings=False)


def _is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
