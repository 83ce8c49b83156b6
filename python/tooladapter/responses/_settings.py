"""A request's settings: everything but its input and its tools."""

from .._json import Json
from .._translation.fields import Fields, OnNotice, dropped
from ._items import Change

_WHOLE_HISTORY = "send the whole conversation in `input`, earlier output items included"

# Fields that need a server with a memory, and what to send instead.
_REFUSED = {
    "previous_response_id": f"no responses are stored; {_WHOLE_HISTORY}",
    "conversation": f"no conversations are stored; {_WHOLE_HISTORY}",
    "prompt": "no prompts are stored; send its text in `instructions` or `input`",
    "background": "no responses are stored to be fetched later; leave it out and use `stream`",
}

# Fields that would have changed the reply, so that losing one is worth a notice.
_DROPPED = ("access_programs", "context_management", "image", "moderation")

# Fields that say nothing to the model.
_IGNORED = (
    "background_options",
    "client_metadata",
    "max_tool_calls",  # It counts built-in tools alone.
    "metadata",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "safety_identifier",
    "service_tier",
    "storage_routing",
    "store",
    "stream_options",
)

_SAME_IN_CHAT = {"model": str, "stream": bool, "temperature": float, "top_p": float, "user": str}

_TRANSLATED = (
    "include",
    "input",
    "instructions",
    "max_output_tokens",
    "parallel_tool_calls",
    "reasoning",
    "text",
    "tool_choice",
    "tools",
    "top_logprobs",
    "truncation",
)

_KNOWN = frozenset({*_REFUSED, *_DROPPED, *_IGNORED, *_SAME_IN_CHAT, *_TRANSLATED})


def refuse_stored_state(request: Fields) -> None:
    """Raise if the request leans on something that an earlier one left on the server."""
    for key, problem in _REFUSED.items():
        if request.data.get(key):
            raise request.error(key, problem)


def chat_settings(request: Fields, changes: list[Change], on_notice: OnNotice) -> Json:
    """The settings under their chat names."""
    for key in _DROPPED:
        if request.data.get(key):
            on_notice(dropped(key, "this setting"))
    if request.get("truncation", str) == "auto":
        on_notice(dropped("truncation", "this setting"))

    # Any other field is meant for the endpoint itself, as `top_k` or `seed` in `extra_body` is.
    settings = {key: value for key, value in request.data.items() if key not in _KNOWN}
    settings |= request.pick(**_SAME_IN_CHAT)
    renamed = {
        # More endpoints know this name than `max_completion_tokens`.
        "max_tokens": request.get("max_output_tokens", int),
        "reasoning_effort": _latest(request, changes, "reasoning", "effort").get("effort", str),
        "verbosity": request.child("text").get("verbosity", str),
        "response_format": _response_format(text_format(request, changes)),
        "stream_options": {"include_usage": True} if settings.get("stream") else None,
    }
    settings |= {key: value for key, value in renamed.items() if value is not None}
    return settings | _logprobs(request)


def null_settings(request: Json) -> Json:
    """The settings given as null, under their chat names. `chat_settings` leaves them out."""
    names = {"temperature": "temperature", "top_p": "top_p", "max_output_tokens": "max_tokens"}
    return {name: None for key, name in names.items() if request.get(key, ...) is None}


def text_format(request: Fields, changes: list[Change]) -> Fields:
    """The `text.format` in force; an empty object if there is none."""
    return _latest(request, changes, "text", "format").child("format")


def _latest(request: Fields, changes: list[Change], group: str, key: str) -> Fields:
    """The last `group` object to set `key`: an update in the input overrides the request."""
    for item_type, item in reversed(changes):
        if item_type == "configuration_update" and item.child(group).has(key):
            return item.child(group)
    return request.child(group)


def _response_format(format: Fields) -> Json | None:
    kind = format.one_of("type", ("text", "json_object", "json_schema")) if format.data else "text"
    if kind == "text":
        return None
    if kind == "json_object":
        return {"type": kind}
    schema = {"name": format.name(), "schema": format.require("schema", dict)}
    return {"type": kind, "json_schema": schema | format.pick(description=str, strict=bool)}


def _logprobs(request: Fields) -> Json:
    include = request.data.get("include") or []
    if not isinstance(include, (list, tuple)):
        raise request.error("include", "must be a list")
    alternatives = request.pick(top_logprobs=int)
    if "message.output_text.logprobs" in include or alternatives.get("top_logprobs"):
        return {"logprobs": True, **alternatives}
    return {}
