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
    messages = dicts(request.get("messages"))
    size, tokens = _json_size(request.get("tools")), _TOKENS_PER_MESSAGE * len(messages)
    for message in messages:
        text = message.get("content")
        if type(text) is not str:
            text, attachments = split_content(text)
            tokens += _TOKENS_PER_ATTACHMENT * len(attachments)
        size += size_of(text)
        if "reasoning_content" in message:
            size += size_of(split_content(message["reasoning_content"])[0])
        if "tool_calls" in message:
            size += _json_size(message["tool_calls"])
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
