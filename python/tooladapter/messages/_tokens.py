"""Token counts: upstream's in Anthropic's terms, and estimates where it has given none."""

import math

from .._json import Json, dicts, dump_bytes, size_of
from .._shapes import split_content
from .._translation.fields import Fields, JsonObject
from .._translation.usage import TokenCounts

_BYTES_PER_TOKEN = 4
# What a chat template puts round each message.
_TOKENS_PER_MESSAGE = 4
# An image or a file, whose encoded size says little about its cost.
_TOKENS_PER_ATTACHMENT = 1500


def estimate_tokens(chat_request: JsonObject) -> int:
    """Estimate the tokens in a chat request's prompt, from its size and without a tokenizer."""
    request = Fields(chat_request).data
    size, tokens = _json_size(request.get("tools")), 0
    for message in dicts(request.get("messages")):
        text, attachments = split_content(message.get("content"))
        size += size_of(text)
        tokens += _TOKENS_PER_MESSAGE + _TOKENS_PER_ATTACHMENT * len(attachments)
        if reasoning := message.get("reasoning_content"):
            size += size_of(split_content(reasoning)[0])
        if calls := message.get("tool_calls"):
            size += _json_size(calls)
    return tokens + tokens_in(size)


def tokens_in(size: int) -> int:
    """An estimate for `size` bytes of text."""
    return math.ceil(size / _BYTES_PER_TOKEN)


def usage_of(counts: TokenCounts) -> Json:
    """Clients add the three input counts up, so cached tokens are not among `input_tokens`."""
    usage: Json = {
        "input_tokens": max(counts.prompt - counts.cache_read - counts.cache_write, 0),
        "cache_read_input_tokens": counts.cache_read,
        "cache_creation_input_tokens": counts.cache_write,
        "output_tokens": counts.completion,
    }
    if counts.reasoning:
        usage["output_tokens_details"] = {"thinking_tokens": counts.reasoning}
    return usage


def _json_size(value: object) -> int:
    return len(dump_bytes(value)) if value else 0
