"""The English words and shapes of text that nudges go by. Each is a hint, and may be wrong."""

import re


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_CHANGING_VERBS = (
    "set|update|edit|write|change|move|delete|remove|cancel|close|send|transfer|pay|switch|turn"
    "|create|add"
)
_RELATIVE_VERBS = "increase|decrease|raise|lower|reduce|extend|shorten"

# In a user's message.
CONDITION = _pattern(r"\b(?:if|unless) (?!you\b|possible)")
RELATIVE_CHANGE = _pattern(
    r"\b(?:double|halve|append|prepend|keep the (?:other|rest)|same .{1,40} as"
    rf"|(?:{_RELATIVE_VERBS}) .{{0,80}}\bby\b)"
)
ORDER_TO_CHANGE = _pattern(
    r"(?:^|[.,;] |\b(?:and|then|please) )"
    rf"(?:{_CHANGING_VERBS}|{_RELATIVE_VERBS}|double|halve|save|email|(?:re)?assign) "
)
REFERENCE = re.compile(r"[A-Za-z]+[-_#]\d+|#\d+|[\w/@.-]{2,80}\.[a-z]{2,4}")
"""A whole word that is an id, a file's name or an address."""

# In the model's reply.
PROMISE = _pattern(
    r"\b(?:let me(?! know)|let['’]s|I(?: will|['’]ll| am going to|['’]m going to)(?! need)"
    r"|I (?:first )?need to(?! know)|please wait)\b(?![^.]{0,200} if )"
)
EXCUSE = _pattern(r"\b(?:can['’]t|cannot|unable to|not able to|(?:don['’]t|do not) have)\b")
QUESTION = _pattern(r"\?|\bplease (?:provide|specify|tell)\b")

# In a tool's result.
FAILURE = _pattern(
    r"""\s*(?:\{\s*["']errors?["']\s*:\s*(?!\s|null|false|none|\[\]|"")|\w*error\b)"""
)
"""How a result that reports a failure begins."""
STILL_WORKING = _pattern(r"\b(?:pending|running|queued|in.progress|processing|waiting|not yet)\b")

_READING_NAME = _pattern(
    r"(?:^|[_.-])(?:get|list|find|search|look|read|check|fetch|query|show|view|describe)"
)
_CHANGING_NAME = re.compile(rf"(?:^|[_.-])(?i:{_CHANGING_VERBS})(?![a-z])")
_DESTROYING_VERB = _pattern("delete|remove|cancel")


def is_unasked_removal(tool: str, question: str) -> bool:
    return bool(_DESTROYING_VERB.search(tool)) and not _DESTROYING_VERB.search(question)


def only_reads(tool: str) -> bool:
    return bool(_READING_NAME.search(tool))


def makes_changes(tool: str) -> bool:
    return bool(_CHANGING_NAME.search(tool)) and not only_reads(tool)
