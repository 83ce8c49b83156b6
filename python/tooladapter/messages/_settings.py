"""A request's settings: everything but its conversation and its tools."""

from .._errors import InvalidRequestError
from .._json import Json
from .._translation.fields import Fields, OnNotice, dropped

THREAD_FIELD = "thread.previous_message_id"
"""The field that is refused in a request which goes on from a conversation on the server."""

# Fields that say nothing to the model.
_IGNORED = (
    "anthropic_beta",
    "anthropic_version",
    "betas",
    "billing_policy",
    "cache_control",
    "diagnostics",
    "inference_geo",
    "metadata",
    "resumption",
    "server_timeout_minutes",
    "service_tier",
    "speed",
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

_READ = (
    "compaction",
    "container",
    "context_management",
    "max_tokens",
    "mcp_servers",
    "messages",
    "model",
    "output_config",
    "output_format",
    "stop_sequences",
    "system",
    "thinking",
    "thread",
    "tool_choice",
    "tools",
)

_KNOWN = frozenset({*_IGNORED, *_SAME_IN_CHAT, *_FOR_UPSTREAM, *_READ})


def chat_settings(request: Fields, on_notice: OnNotice) -> Json:
    """The settings under their chat names, other than `output_settings`."""
    if request.data.get("compaction"):
        problem = "the server cannot compact; ask for a summary in an ordinary message"
        raise request.error("compaction", problem)
    if request.child("thread").data.get("type") not in (None, "create"):
        problem = "no conversation is stored; send the whole of it in `messages`"
        raise InvalidRequestError(THREAD_FIELD, problem)
    if unknown := [str(key) for key in request.data if key not in _KNOWN and request.has(key)]:
        on_notice(dropped(", ".join(unknown), "an unknown setting"))
    if request.child("output_config").has("task_budget"):
        on_notice(dropped("output_config.task_budget", "this setting"))
    for edit in request.child("context_management").children("edits"):
        if edit.data.get("keep") not in ("all", {"type": "all"}):
            on_notice(dropped(edit.path, "an edit that the server would make to the history"))
    if (request.get("max_tokens", int) or 0) < 0:
        raise request.error("max_tokens", "must not be negative")

    settings = {"model": request.name("model"), **request.pick(max_tokens=int, **_SAME_IN_CHAT)}
    if stop := stop_sequences(request):
        settings["stop"] = stop
    if settings.get("stream"):
        settings["stream_options"] = {"include_usage": True}
    return settings | {key: request.data[key] for key in _FOR_UPSTREAM if request.has(key)}


def output_settings(request: Fields, messages: list[Fields]) -> Json:
    """What `output_config` and `thinking` say, under their chat names."""
    is_off = request.child("thinking").get("type", str) == "disabled"
    settings = {
        # Ollama and hosted APIs take the first switch; vLLM, SGLang and llama-server the second.
        "reasoning_effort": "none" if is_off else _effort(request, messages),
        "chat_template_kwargs": {"enable_thinking": False} if is_off else None,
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
            return effort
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
