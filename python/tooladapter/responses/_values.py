"""The values of a chat reply, in the shapes that Responses gives them."""

from .._chat.errors import cause_of, refusal
from .._chat.overflow import overflow_in
from .._errors import InvalidRequestError, ReplyError, UpstreamError
from .._json import Json
from .._translation.fields import Fields
from .._translation.usage import TokenCounts

OVERFLOW_CODE = "context_length_exceeded"
"""The SDK's list of codes lacks this one, but Codex acts on it."""

# The endpoint's codes that stand for one on the fixed list of a response's.
_CODES = {
    "invalid_prompt": "invalid_prompt",
    "rate_limit_exceeded": "rate_limit_exceeded",
    "429": "rate_limit_exceeded",
}


def error_of(error: InvalidRequestError | ReplyError | UpstreamError) -> tuple[str, str | None]:
    """The message and the code that a failed response has for `error`."""
    answer = error if isinstance(error, UpstreamError) else refusal(error)
    cause = cause_of(answer.body)
    message = str(cause.get("message") or "The upstream endpoint reported an error.")
    if (overflow := overflow_in(cause, answer.status_code)) and not overflow.needs_less_output:
        return message, OVERFLOW_CODE
    return message, _CODES.get(str(cause.get("code")))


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
