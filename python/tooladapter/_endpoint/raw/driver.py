"""What differs between servers on the raw route. The base class suits any `/completions`."""

from collections.abc import Awaitable, Sequence
from typing import ClassVar, Protocol, TypeVar

from ..._chat.errors import http_error
from ..._json import Json, dicts, plain
from ..._plan import EndpointFacts
from ..._shapes import is_text

T = TypeVar("T")

Prompt = str | list[int]
"""Text, or the ids of its tokens."""

HEADER_FIELDS = ("default_headers", "extra_headers")
"""Middleware sets headers through these keys of a request."""
RENDERED_FIELDS = (
    *("messages", "tools", "chat_template_kwargs", "reasoning_effort"),
    *("add_generation_prompt", "continue_final_message", "add_special_tokens"),
)
"""These shape the prompt, and have done their work once it is rendered."""
# A server acts on these in a chat request, and would ignore or misread them beside a prompt.
_OF_CHAT_ONLY = frozenset(
    (
        *("logprobs", "top_logprobs", "echo", "prediction", "modalities", "audio", "prompt"),
        *("web_search_options", "documents", "chat_template", "enable_thinking", "thinking"),
        *("reasoning", "reasoning_format", "include_reasoning", "separate_reasoning"),
        *("reasoning_budget_tokens", "thinking_budget_tokens", "thinking_token_budget"),
    )
)
# These say nothing unless they are true. For the others, false is a wish too.
_OFF_BY_DEFAULT = ("logprobs", "top_logprobs", "echo", "web_search_options", "documents")
# Without a limit of its own, a request to `/completions` gets 16 tokens.
_USUAL_LIMIT = 4096


class Fetch(Protocol):
    """`Routes.fetch` for one call. With a `body` the method is POST, and otherwise GET."""

    def __call__(self, path: str, body: Json | None = None, /) -> Awaitable[Json]: ...


class Driver:
    """One model at one server. It holds nothing of any caller's."""

    name: ClassVar[str] = ""
    """It is empty for a server that cannot render a prompt itself."""
    path: ClassVar[str] = "completions"
    streams_lines: ClassVar[bool] = False
    """A stream is one JSON object to a line, and not SSE."""

    def __init__(self, model: object, card: Json) -> None:
        """`card` is the model's entry in the endpoint's list of models, and may be empty."""
        self.model = model
        self.source = ""
        """The text of the server's template, if it shows it."""
        self.end_tokens: tuple[str, ...] = ()
        self.other_tokens: tuple[str, ...] = ()
        """With `end_tokens`, the control tokens that the server names."""
        sizes = card | member(card, "meta", dict, {})
        lengths = ("n_ctx", "max_model_len", "context_length", "context_window")
        self.facts = EndpointFacts(
            self.name, first_count(*map(sizes.get, lengths)), first_count(sizes.get("n_params"))
        )

    async def describe(self, fetch: Fetch) -> None:
        """Asks what the list of models does not say."""

    async def describe_loaded(self, fetch: Fetch) -> None:
        """Asks what the server knows only once a request has made it load the model."""

    def cannot_carry(self, request: Json) -> str:
        """The part of a chat request that this route has no place for, or "" if there is none."""
        for field, value in request.items():
            is_unset = value is None or (not value and field in _OFF_BY_DEFAULT)
            if not (is_unset or self.carries(field, value)):
                return f"the field {field!r:.60}"
        contents = (message.get("content") for message in dicts([*map(plain, request["messages"])]))
        parts = (part for content in contents if isinstance(content, list) for part in content)
        return "" if all(is_text(plain(part)) for part in parts) else "an attachment"

    def carries(self, field: str, value: object) -> bool:
        if field == "response_format":
            return bool(plain(value) == {"type": "text"})
        return field not in _OF_CHAT_ONLY or (field, value) == ("modalities", ["text"])

    async def render(self, fetch: Fetch, request: Json) -> Prompt:
        """The prompt that the server's chat route would make of `request`."""
        raise NotImplementedError

    async def encode(self, fetch: Fetch, text: str) -> Prompt:
        """Text that was rendered here, in the form that the server takes."""
        return text

    async def decode(self, fetch: Fetch, prompt: Prompt) -> str:
        assert isinstance(prompt, str), "a driver that renders ids decodes them too"
        return prompt

    def completion(self, request: Json, prompt: Prompt, kept_tokens: Sequence[str]) -> Json:
        """The raw request. `kept_tokens` are the control tokens that the reply must not lose."""
        body = {key: value for key, value in request.items() if key not in _NOT_PASSED_ON}
        limit = token_limit(request)
        limit = self.default_limit(prompt) if limit is None else limit
        return body | {"prompt": prompt} | ({} if limit is None else {"max_tokens": limit})

    def default_limit(self, prompt: Prompt) -> int | None:
        """The `max_tokens` that stands for none, as a chat request may have."""
        context = self.facts.context_length
        return _USUAL_LIMIT if context is None else min(_USUAL_LIMIT, context // 4)

    def as_completion(self, data: Json) -> Json:
        """A reply, or one chunk of it, in the shape of OpenAI's text completions."""
        return data


_NOT_PASSED_ON = {
    *(*RENDERED_FIELDS, *HEADER_FIELDS, *_OF_CHAT_ONLY),
    *("response_format", "max_tokens", "max_completion_tokens"),
}


def token_limit(request: Json) -> object:
    newer = request.get("max_completion_tokens")
    return request.get("max_tokens") if newer is None else newer


def to_render(request: Json) -> Json:
    """The fields of `request` that a route which only renders is sent."""
    return {key: request[key] for key in ("model", *RENDERED_FIELDS) if key in request}


def with_effort_as_variables(request: Json) -> Json:
    """Gives `reasoning_effort` to the template as vLLM's chat route does."""
    request = request.copy()
    if (effort := request.pop("reasoning_effort", None)) is not None:
        variables = {"reasoning_effort": effort, "enable_thinking": effort != "none"}
        given = member(request, "chat_template_kwargs", dict, {})
        request["chat_template_kwargs"] = variables | given
    return request


def member(data: Json, key: str, kind: type[T], default: T) -> T:
    """An endpoint may answer with anything, so a value of another type counts as none."""
    value = data.get(key)
    return value if isinstance(value, kind) else default


def required(data: Json, key: str, kind: type[T]) -> T:
    if not isinstance(value := data.get(key), kind):
        message = f"The endpoint did not render the prompt: its answer has no {key}."
        raise http_error(502, message, "upstream_malformed")
    return value


def first_count(*values: object) -> int | None:
    return next((value for value in values if type(value) is int and value > 0), None)


def texts(*values: object) -> tuple[str, ...]:
    return tuple(value for value in values if isinstance(value, str) and value)
