"""The values of a chat reply, in the shapes that Responses gives them."""

from .._json import Json
from .._shapes import split_content
from ._fields import Fields

# A response's error code comes from a fixed list. The SDK's lacks the first, but Codex acts on it.
_CODES = ("context_length_exceeded", "invalid_prompt", "rate_limit_exceeded")
# Other ways of saying the same things.
_CODE_BY_STATUS = {"429": "rate_limit_exceeded"}
_CODE_BY_TYPE = {"exceed_context_size_error": "context_length_exceeded"}  # llama.cpp


def error_of(error: object) -> tuple[str, str | None]:
    """The message and the code of a chat reply's `error`."""
    if not isinstance(error, dict):
        return str(error), None
    message = str(error.get("message") or "The upstream endpoint reported an error.")
    code = str(error.get("code") or "")
    if code in _CODES:
        return message, code
    return message, _CODE_BY_STATUS.get(code) or _CODE_BY_TYPE.get(str(error.get("type")))


def thinking_in(delta: Json) -> str:
    """The reasoning of an endpoint that sends it as thinking parts of the content."""
    parts = Fields(delta, "delta").children("content")
    return "".join(split_content(part.data.get("thinking"))[0] for part in parts)


def logprobs_of(logprobs: object) -> list[Json]:
    """The log probabilities of the visible text."""
    return [
        {**_logprob(token), "top_logprobs": list(map(_logprob, token.children("top_logprobs")))}
        for token in Fields(logprobs, "logprobs").children("content")
    ]


def usage_of(counts: object) -> Json:
    """The token counts. The SDK requires every one, so a missing count is zero."""
    usage = Fields(counts, "usage")
    prompt, completion = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    cache = usage.child("prompt_tokens_details")
    return {
        "input_tokens": prompt,
        "input_tokens_details": {
            "cached_tokens": _count(cache, "cached_tokens"),
            "cache_write_tokens": _count(cache, "cache_write_tokens"),
        },
        "output_tokens": completion,
        "output_tokens_details": {
            "reasoning_tokens": _count(usage.child("completion_tokens_details"), "reasoning_tokens")
        },
        "total_tokens": _count(usage, "total_tokens") or prompt + completion,
    }


def _logprob(token: Fields) -> Json:
    utf8 = token.get("bytes", list) or []
    if any(type(byte) is not int for byte in utf8):
        raise token.error("bytes", "must hold integers")
    return {
        "token": token.require("token", str),
        # JSON has no minus infinity: some endpoints send null for it, and OpenAI sends this.
        "logprob": token.get("logprob", float) if token.has("logprob") else -9999.0,
        "bytes": utf8,
    }


def _count(counts: Fields, key: str) -> int:
    # A strange count is not worth failing a whole reply for.
    value = counts.data.get(key)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) is int else 0
