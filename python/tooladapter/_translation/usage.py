"""A chat reply's token counts."""

from typing import NamedTuple

from .fields import Fields


class TokenCounts(NamedTuple):
    """The SDKs require these, so a count that upstream left out is zero."""

    prompt: int = 0
    """The whole prompt, including what was read from a cache or written to one."""
    cache_read: int = 0
    cache_write: int = 0
    completion: int = 0
    reasoning: int = 0
    total: int = 0


def token_counts(chat_usage: object) -> TokenCounts:
    usage = Fields(chat_usage, "usage")
    prompt, completion = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    cache = usage.child("prompt_tokens_details")
    return TokenCounts(
        prompt=prompt,
        cache_read=_count(cache, "cached_tokens"),
        cache_write=_count(cache, "cache_write_tokens"),
        completion=completion,
        reasoning=_count(usage.child("completion_tokens_details"), "reasoning_tokens"),
        total=_count(usage, "total_tokens") or prompt + completion,
    )


def _count(counts: Fields, key: str) -> int:
    # A strange count is not worth failing a whole reply for.
    value = counts.data.get(key)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) is int else 0
