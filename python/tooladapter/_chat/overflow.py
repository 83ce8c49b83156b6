"""Recognises the error of a request that does not fit the model's context.

Agents compact their history on this error, but only if it comes in their own API's words. Each
server has its own wording, and some give it the status 500. So the error's status, code, type and
parameter decide where they can. Otherwise its message must speak of the size of the prompt or of
the context, and say that a bound was passed.
"""

import re
from typing import NamedTuple

from .._json import Json
from .errors import MODEL_ERRORS

# A message may go on to quote the whole prompt.
_LONGEST_MESSAGE = 2000
# These concern the caller's account, whatever they say of tokens.
_ACCOUNT_STATUSES = ("401", "402", "429")


def _any_of(*patterns: str) -> re.Pattern[str]:
    """A pattern in which `#` stands for a count."""
    return re.compile("|".join(patterns).replace("#", r"\b(\d{1,12})\b"), re.IGNORECASE)


_ALLOWANCE = _any_of(
    r"rate.?limit|quota|throttl|\bcredits?\b|\b[io]?tp[mdh]\b",
    r"(?:\bper[ _-]|tokens?/)(?:sec|min|hour|day|week|month)|\b(?:hourly|daily|monthly)\b",
)
_OUTPUT_NAME = _any_of(
    r"max[ _]?(?:new|completion|output)?_?tokens|(?:output|completion) (?:tokens?|length)"
)
_PROMPT_PARAMETER = _any_of(r"messages|prompt|inputs?(?:_\w+)?|context\w*")

# The prompt as a whole: not a path into it, an attachment, or "input" as validators use the word.
_THE_PROMPT = (
    r"(?<!invalid )\b(?:prompt|inputs?|messages?|conversation|history)\b"
    r"(?![\[:]|\.\w| (?:validation|should|image|audio|video|file|schema|name|id))"
)
_NEARBY = r"(?:[^\w.:;]+\w+){0,6}?[^\w.:;]+"
_SIZE_OF_PROMPT = _any_of(
    rf"{_THE_PROMPT}{_NEARBY}(?:tokens?|length|long(?:er)?)\b",
    rf"\b(?:tokens?|length){_NEARBY}{_THE_PROMPT}",
    r"\b(?:prompt|input)_(?:tokens|len|too_long)|\brequest (?:has|contains|of) \d+ tokens",
)
_SIZE_OF_CONTEXT = _any_of(
    r"context[ _]?(?:length|size|window|limit|overflow)|(?:model's|max|maximum|available) context",
    r"(?:model|seq(?:uence)?)(?:'s)?[ _](?:len|token limit)",
)
_EXCESS = _any_of(
    r"exceed|overflow|too[ _](?:long|large|big|many)|\b(?:max(?:imum)?|limit|range|reduce|fit)\b",
    r"(?<!must be )(?<!should be )\b(?:longer|greater|larger|more) than",
    r"less than|at most|is (?:only|full)|<=|tokens, but",
)

_LIMIT = _any_of(
    r"(?:context|maximum(?: \w+){1,2}) (?:length|size|window)(?: is only| is| of)? \(?#",
    r"(?:must be <=|must have less than|tokens allowed|limit of|token limit:) \(?#",
    r"should be \[1, #",
    r"> # maximum",
    r"\+ \d{1,12} > #",
)
_PROMPT = _any_of(
    # "At least N" is only the limit less the output, which says nothing of the prompt.
    r"(?<!at least )# (?:input tokens|in the messages|tokens from the input|of text input)",
    r"(?:request|input|prompt) (?:\(|has |contains )# tokens",
    r"(?<!maximum )(?:input|prompt) (?:\(?length|token count(?: of)?) \(?#",
    r"(?:resulted in|Given:|too long:|context limit:) #",
)
_OUTPUT = _any_of(
    r"# (?:output tokens|in the completion|in the output|tokens for the completion|`max_new)",
    r"is too large: #",
    r"\+ # >",
)
_TOTAL = _any_of(r"(?:you requested(?: about)?|a total of(?: at least)?) # tokens")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3}\b)")


class Overflow(NamedTuple):
    """The token counts that the error states. Each is None if it does not."""

    limit: int | None
    prompt: int | None
    output: int | None
    """The room that the request asked to have for the reply."""
    total: int | None
    """The prompt and the output together."""

    @property
    def needs_less_output(self) -> bool:
        """The output alone fills the context and the prompt does not, so compacting cannot help."""
        return bool(self.limit and (self.prompt or 0) < self.limit <= (self.output or 0))


def overflow_in(error: Json, status: int) -> Overflow | None:
    """`error` is what `cause_of` gives."""
    message = _THOUSANDS_SEPARATOR.sub("", str(error.get("message"))[:_LONGEST_MESSAGE])
    if not _is_overflow(error, status, message):
        return None
    return Overflow(
        _count(error.get("n_ctx"), _LIMIT, message),
        _count(error.get("n_prompt_tokens"), _PROMPT, message),
        _count(None, _OUTPUT, message),
        _count(None, _TOTAL, message),
    )


def _is_overflow(error: Json, status: int, message: str) -> bool:
    code, kind, parameter = (
        str(error.get(key) or "")[:_LONGEST_MESSAGE] for key in ("code", "type", "param")
    )
    labels = f"{code}; {kind}"
    is_about_account = str(status) in _ACCOUNT_STATUSES or code in _ACCOUNT_STATUSES
    if is_about_account or _ALLOWANCE.search(labels) or kind in MODEL_ERRORS:
        return False
    if _says_too_long(labels):
        return True
    if _OUTPUT_NAME.fullmatch(parameter):
        message = f"{parameter}: {message}"
    elif parameter and not _PROMPT_PARAMETER.fullmatch(parameter):
        return False
    return _says_too_long(message) and not _ALLOWANCE.search(message)


def _says_too_long(text: str) -> bool:
    """Where the text speaks of the output's size, it must speak of the prompt's as well."""
    text, mentions_output = _OUTPUT_NAME.subn("output", text)
    is_about_size = _SIZE_OF_PROMPT.search(text) or (
        _SIZE_OF_CONTEXT.search(text) and (not mentions_output or re.search(_THE_PROMPT, text))
    )
    return bool(is_about_size and _EXCESS.search(text))


def _count(field: object, pattern: re.Pattern[str], message: str) -> int | None:
    """llama.cpp has fields for the counts. Other servers have them only in the message."""
    if type(field) is int:
        return field
    match = pattern.search(message)
    return int(match[match.lastindex or 0]) if match else None
