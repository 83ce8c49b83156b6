"""The values of a chat reply, in the shapes that Responses gives them."""

from .._chat.overflow import overflow_in
from .._json import Json
from .._translation.fields import Fields
from .._translation.usage import TokenCounts

# A response's error code comes from a fixed list. The SDK's lacks the first, but Codex acts on it.
_CODES = ("context_length_exceeded", "invalid_prompt", "rate_limit_exceeded")
# Other ways of saying the same things.
_CODE_BY_STATUS = {"429": "rate_limit_exceeded"}


def error_of(error: object) -> tuple[str, str | None]:
    """The message and the code of a chat reply's `error`."""
    if not isinstance(error, dict):
        error = {"message": error}
    message = str(error.get("message") or "The upstream endpoint reported an error.")
    code = "context_length_exceeded" if overflow_in(error) else str(error.get("code") or "")
    if code in _CODES:
        return message, code
    return message, _CODE_BY_STATUS.get(code)


def logprobs_of(logprobs: object) -> list[Json]:
    """The log probabilities of the visible text."""
    return [
        {**_logprob(token), "top_logprobs": list(map(_logprob, token.children("top_logprobs")))}
        for token in Fields(logprobs, "logprobs").children("content")
    ]


def usage_of(counts: TokenCounts) -> Json:
    return {
        "input_tokens": counts.prompt,
        "input_tokens_details": {
            "cached_tokens": counts.cache_read,
            "cache_write_tokens": counts.cache_write,
        },
        "output_tokens": counts.completion,
        "output_tokens_details": {"reasoning_tokens": counts.reasoning},
        "total_tokens": counts.total,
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
