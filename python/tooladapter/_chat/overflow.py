"""Recognises the error of a request that does not fit the model's context.

Agents compact their history on this error, but only if it comes in their own API's words. Each
server has its own wording, and some give it the status 500.
"""

import re
from typing import NamedTuple

_CODES = ("context_length_exceeded", "exceed_context_size_error")
_WORDING = re.compile(
    r"maximum context length"  # OpenAI, vLLM, SGLang, OpenRouter, DeepSeek
    r"|context length is only"  # vLLM
    r"|(?:longer|greater|larger) than the (?:model's |max )?context"  # SGLang, Together, LM Studio
    r"|exceeds? the (?:available )?context (?:size|window|length)"  # llama.cpp, OpenAI
    r"|`inputs` (?:tokens \+|must have less than)"  # TGI
    r"|prompt is too long|exceed context limit",  # Anthropic
    re.IGNORECASE,
)
# A message may go on to quote the whole prompt.
_LONGEST_MESSAGE = 2000


def _any_of(*patterns: str) -> re.Pattern[str]:
    """A pattern in which `#` stands for the count."""
    return re.compile("|".join(patterns).replace("#", r"\b(\d{1,12})\b"))


_LIMIT = _any_of(
    r"context (?:length|size|window)(?: is only| is| of)? \(?#",
    r"must (?:be <=|have less than) #",
    r"> # maximum",
    r"\+ \d{1,12} > #",
)
_PROMPT = _any_of(
    # "At least N" is only the limit less the output, which says nothing of the prompt.
    r"(?<!at least )# (?:input tokens|in the messages|tokens from the input|of text input)",
    r"(?:request|input) \(# tokens",
    r"(?:resulted in|Given:|too long:|context limit:) #",
)
_OUTPUT = _any_of(
    r"# (?:output tokens|in the completion|in the output|tokens for the completion|`max_new)",
    r"is too large: #",
    r"\+ # >",
)
_TOTAL = _any_of(r"(?:you requested(?: about)?|a total of(?: at least)?) # tokens")


class Overflow(NamedTuple):
    """The token counts that the error states. Each is None if it does not."""

    limit: int | None
    prompt: int | None
    output: int | None
    """The room that the request asked to have for the reply."""
    total: int | None
    """The prompt and the output together."""


def overflow_in(error: object) -> Overflow | None:
    """`error` is the `error` member of an error body, which some servers make a plain string."""
    fields = error if isinstance(error, dict) else {"message": error}
    message = str(fields.get("message"))[:_LONGEST_MESSAGE]
    has_code = fields.get("code") in _CODES or fields.get("type") in _CODES
    if not (has_code or _WORDING.search(message)):
        return None
    return Overflow(
        _count(fields.get("n_ctx"), _LIMIT, message),
        _count(fields.get("n_prompt_tokens"), _PROMPT, message),
        _count(None, _OUTPUT, message),
        _count(None, _TOTAL, message),
    )


def _count(field: object, pattern: re.Pattern[str], message: str) -> int | None:
    """llama.cpp has fields for the counts. Other servers have them only in the message."""
    if type(field) is int:
        return field
    match = pattern.search(message)
    return int(match[match.lastindex or 0]) if match else None
