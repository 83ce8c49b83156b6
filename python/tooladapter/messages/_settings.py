"""A request's settings: everything but its conversation and its tools."""

from .._errors import InvalidRequestError
from .._json import Json
from .._translation.fields import Fields, OnNotice, dropped

THREAD_FIELD = "thread.previous_message_id"
"""The field that is refused in a request which goes on from a conversation on the server."""

# Fields that ask Anthropic's servers to do more than generate, and what to do instead.
_REFUSED = {
    "compaction": "the server cannot compact; ask for a summary in an ordinary message",
    "mcp_servers": "no MCP server is contacted; send its tools in `tools`, and run them yourself",
    "container": "no code is run; send a tool with an `input_schema`, and run it yourself",
}

# Fields that say nothing to the model, or that chat completions has no common name for.
_IGNORED = (
    "anthropic_beta",
    "anthropic_version",
    "betas",
    "billing_policy",
    "cache_control",
    "context_management",
    "diagnostics",
    "inference_geo",
    "metadata",
    "resumption",
    "server_timeout_minutes",
    "service_tier",
    "speed",
    "thinking",
    "thread",
    "user_profile_id",
    "workspace_id",
)

_SAME_IN_CHAT = {"stream": bool, "temperature": float, "top_p": float, "top_k": int}

# Chat servers' own settings, which a caller can send in `extra_body`. Other unknown fields are not
# passed on: clients keep adding Anthropic's, and some servers refuse a field that they do not know.
_FOR_UPSTREAM = (
    "chat_template_kwargs",
    "frequency_penalty",
    "logit_bias",
    "min_p",
    "presence_penalty",
    "reasoning_effort",
    "repeat_penalty",
    "repetition_penalty",
    "seed",
)

_TRANSLATED = (
    "max_tokens",
    "messages",
    "model",
    "output_config",
    "output_format",
    "stop_sequences",
    "system",
    "tool_choice",
    "tools",
)

_KNOWN = frozenset({*_REFUSED, *_IGNORED, *_SAME_IN_CHAT, *_FOR_UPSTREAM, *_TRANSLATED})

# Most servers know no effort above "high".
_EFFORTS = {"xhigh": "high", "max": "high"}


def chat_settings(request: Fields, on_notice: OnNotice) -> Json:
    """The settings under their chat names, other than `output_settings`."""
    for key, problem in _REFUSED.items():
        if request.data.get(key):
            raise request.error(key, problem)
    if request.child("thread").data.get("type") not in (None, "create"):
        problem = "no conversation is stored; send the whole of it in `messages`"
        raise InvalidRequestError(THREAD_FIELD, problem)
    if unknown := [str(key) for key in request.data if key not in _KNOWN and request.has(key)]:
        on_notice(dropped(", ".join(unknown), "an unknown setting"))
    request.get("thinking", dict)
    if (request.get("max_tokens", int) or 0) < 0:
        raise request.error("max_tokens", "must not be negative")

    settings = {"model": request.name("model"), **request.pick(max_tokens=int, **_SAME_IN_CHAT)}
    if stop := stop_sequences(request):
        settings["stop"] = stop
    if settings.get("stream"):
        settings["stream_options"] = {"include_usage": True}
    return settings | {key: request.data[key] for key in _FOR_UPSTREAM if request.has(key)}


def output_settings(request: Fields, messages: list[Fields]) -> Json:
    """What `output_config` says, under its chat names."""
    settings = {
        "reasoning_effort": _effort(request, messages),
        "response_format": _response_format(request),
    }
    return {key: value for key, value in settings.items() if value is not None}


def stop_sequences(request: Fields) -> list[str]:
    sequences = request.get("stop_sequences", list) or []
    if not all(isinstance(sequence, str) for sequence in sequences):
        raise request.error("stop_sequences", "must be a list of strings")
    return sequences


def _effort(request: Fields, messages: list[Fields]) -> str | None:
    """A system message can change the effort that the request began with."""
    for holder in (*reversed(messages), request):
        if "output_config" in holder.data and (
            effort := holder.child("output_config").get("effort", str)
        ):
            return _EFFORTS.get(effort, effort)
    return None


def _response_format(request: Fields) -> Json | None:
    format = request.child("output_config").child("format")
    if not format.data:
        format = request.child("output_format")  # Its name before it left beta.
    if not format.data:
        return None
    schema: Json = {"name": "output", "schema": format.require("schema", dict)}
    # Beside tools the format moves into the prompt, and only a strict one is then validated.
    if request.data.get("tools"):
        schema["strict"] = True
    return {"type": format.one_of("type", ("json_schema",)), "json_schema": schema}
