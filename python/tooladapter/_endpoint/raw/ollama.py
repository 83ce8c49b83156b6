"""Ollama, whose raw route is in its own API. Its `/v1/completions` applies the template again.

It renders at `/api/chat`, since only there can it be told not to drop old messages in silence.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from ..._json import Json, dicts, loads
from ..._shapes import error_body, split_content
from .driver import (
    HEADER_FIELDS,
    Driver,
    Fetch,
    Prompt,
    first_count,
    member,
    required,
    texts,
    token_limit,
)

_OPTIONS = (
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop"),
    *("frequency_penalty", "presence_penalty"),
)
# Its OpenAI route samples with these unless it is told otherwise, whatever the Modelfile says.
_USUAL_OPTIONS = {"temperature": 1.0, "top_p": 1.0}
# These only label a request, or are for a Jinja template. They go along, though none is read.
_LABELS = (
    *("user", "metadata", "store", "service_tier", "safety_identifier", "prompt_cache_key"),
    *("prompt_cache_retention", "verbosity", "chat_template_kwargs", "keep_alive"),
)
_CARRIED = {
    *(*_OPTIONS, *_LABELS, *HEADER_FIELDS, "model", "messages", "tools", "reasoning_effort"),
    *("stream", "stream_options", "max_tokens", "max_completion_tokens"),
    *("add_generation_prompt", "continue_final_message"),
}
_WHOLE_PROMPT = {"truncate": False, "shift": False}
_PARAMETER = re.compile(r'^(\w+) +"?(.*?)"?$', re.MULTILINE)


class Ollama(Driver):
    name, path, streams_lines = "Ollama", "/api/generate", True

    async def describe(self, fetch: Fetch) -> None:
        shown = await fetch("/api/show", {"model": self.model})
        # A model in Ollama's cloud has no raw route, and no description of its weights.
        info = required({} if shown.get("remote_host") else shown, "model_info", dict)
        self.source = member(shown, "template", str, "")
        parameters = _PARAMETER.findall(member(shown, "parameters", str, ""))
        self.end_tokens = texts(*(value for name, value in parameters if name == "stop"))
        length = dict(parameters).get("num_ctx", "")[:12]
        self.facts = self.facts._replace(
            context_length=first_count(int(length)) if length.isdecimal() else None,
            parameter_count=first_count(info.get("general.parameter_count")),
        )

    async def describe_loaded(self, fetch: Fetch) -> None:
        """The length that it runs with depends on the machine's memory, and is seldom the most."""
        names = (str(self.model).lower(), f"{self.model}:latest".lower())
        loaded = dicts((await fetch("/api/ps")).get("models"))
        lengths = (
            it.get("context_length") for it in loaded if str(it.get("name")).lower() in names
        )
        length = first_count(*lengths, self.facts.context_length)
        self.facts = self.facts._replace(context_length=length)

    def carries(self, field: str, value: object) -> bool:
        if field in ("response_format", "modalities"):
            return super().carries(field, value)
        return field in _CARRIED or (field, value) == ("n", 1)

    async def render(self, fetch: Fetch, request: Json) -> Prompt:
        body = {"model": request.get("model"), "messages": _messages(request["messages"])}
        if request.get("tools"):
            body["tools"] = request["tools"]
        if effort := request.get("reasoning_effort"):
            body["think"] = effort != "none" and effort
        # A version that does not know the debugging field answers instead, so the limit is low.
        body |= {"_debug_render_only": True, "stream": False, "options": {"num_predict": 1}}
        answer = await fetch("/api/chat", body | _WHOLE_PROMPT)
        return required(member(answer, "_debug_info", dict, {}), "rendered_template", str)

    def completion(self, request: Json, prompt: Prompt, kept_tokens: Sequence[str]) -> Json:
        given = {name: request.get(name) for name in _OPTIONS}
        given["num_predict"] = token_limit(request)
        if isinstance(given["stop"], str):
            given["stop"] = [given["stop"]]
        options = _USUAL_OPTIONS | {name: it for name, it in given.items() if it is not None}
        body = {name: request[name] for name in ("model", *_LABELS) if name in request}
        body |= {"prompt": prompt, "raw": True, "stream": bool(request.get("stream"))}
        return body | _WHOLE_PROMPT | {"options": options}

    def as_completion(self, data: Json) -> Json:
        if isinstance(error := data.get("error"), str):
            return error_body(error, "server_error")
        if "response" not in data:
            return data
        choice: Json = {"index": 0, "text": data["response"], "finish_reason": None}
        if data.get("thinking"):
            choice["reasoning"] = data["thinking"]
        if not data.get("done"):
            return {"choices": [choice]}
        choice["finish_reason"] = data.get("done_reason") or "stop"
        read, written = (member(data, key, int, 0) for key in ("prompt_eval_count", "eval_count"))
        usage = {"prompt_tokens": read, "completion_tokens": written}
        return {"choices": [choice], "usage": usage | {"total_tokens": read + written}}


def _messages(messages: list[Json]) -> list[Json]:
    """Chat messages in Ollama's own shape, as its OpenAI route would convert them."""
    converted, names = [], dict[str, object]()
    for message in messages:
        calls = dicts(message.get("tool_calls"))
        names |= {str(it.get("id")): member(it, "function", dict, {}).get("name") for it in calls}
        call_id = message.get("tool_call_id")
        fields = {
            "thinking": message.get("reasoning") or message.get("reasoning_content"),
            "tool_calls": list(map(_call, calls)),
            "tool_call_id": call_id,
            "tool_name": call_id and (message.get("name") or names.get(str(call_id))),
        }
        *earlier, last = _pieces(message.get("content"))
        converted += [{"role": message.get("role"), "content": text} for text in earlier]
        converted.append(
            {"role": message.get("role"), "content": last}
            | {key: value for key, value in fields.items() if value}
        )
    return converted


def _pieces(content: object) -> list[str]:
    """Each part of a message becomes a message."""
    return [split_content([part])[0] for part in dicts(content)] or [split_content(content)[0]]


def _call(call: Json) -> Json:
    function = member(call, "function", dict, {})
    arguments = function.get("arguments") or {}
    with suppress(ValueError):  # Any that are not an object are Ollama's to refuse.
        arguments = loads(arguments) if isinstance(arguments, str) else arguments
    return {
        "id": call.get("id"),
        "function": {"name": function.get("name"), "arguments": arguments},
    }
