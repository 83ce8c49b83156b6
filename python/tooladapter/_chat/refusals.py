"""Recognises what an endpoint has refused, from the words of its error.

Statuses tell little: the same refusal is a 400, a 404, a 422 or a 500, depending on the server.
docs/endpoints.md lists the wording of each.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from .._errors import ToolAdapterError, UpstreamError
from .._json import loads

# An error inside a reply, or one that a function raises, may have no status of its own.
_STATUSES = (400, 404, 422, 500, 501, 502, None)
# These members quote the request or the model, or only classify the error.
_SKIPPED_KEYS = ("input", "failed_generation", "type", "status")
_LONGEST_BODY = 1 << 20
_LONGEST_COMPLAINT = 4000


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


def _unsupported(subject: str) -> str:
    """The ways of saying that `subject`, a pattern, is not supported."""
    subject = rf"\b(?:{subject})(?![\w\[]|\.\w)"
    return (
        rf"{subject}\W{{0,2}} (?:(?:is|are) )?(?:currently )?"
        r"(?:unsupported|not (?:supported|enabled|allowed)|extra inputs)"
        rf"|(?:not|n't) support (?:the )?\W?{subject}"
        r"|(?:unsupported|unknown|unrecognized|unexpected) (?:request |keyword )?"
        rf"(?:parameter|argument|field|name)s?(?: supplied)?\W{{1,3}}{subject}"
    )


TOOLS = _any_of(
    _unsupported(r"(?<!parallel )(?<!custom )(?:tools|tool[ -](?:use|call(?:s|ing))|tool_calls)"),
    _unsupported(r"(?<!parallel )function[ -]call(?:s|ing)"),
    _unsupported(r"tool\W? (?:role|messages?)|role:? \W?tool"),
    r"tools param requires --jinja",  # llama-server
    r"requires --(?:enable-auto-tool-choice|tool-call-parser)",  # vLLM
    r"no endpoints found that support tool use",  # OpenRouter
    r"grammar is not supported",  # TGI, which makes a grammar of the tools
)
TOOL_CHOICE = _any_of(
    _unsupported("tool[_ ]choice"),
    r"tool_choice param requires --jinja",  # llama-server
    r"support the provided \W?tool_choice",  # OpenRouter
)
TOOLS_WITH_FORMAT = _any_of(r"grammar and tools are mutually exclusive")  # TGI
SYSTEM_MESSAGE = _any_of(
    _unsupported(r"(?:system|developer)\W? (?:role|message|prompt|instruction)s?"),
    _unsupported(r"role:? \W?system"),
    r"does not support 'system' with this model",  # OpenAI
)
# Chat templates say these of any role that they do not expect, which may be "system" or "tool".
ROLES = _any_of(
    r"roles must alternate",
    r"only [\w, ']{1,60} roles are supported",
    r"(?:unknown|unexpected|unsupported|invalid) (?:message )?role",
)
CALL_IDS = _any_of(r"tool call ids?\b.{0,200}\blength (?:of )?9\b")  # Mistral and its templates
RESPONSE_FORMAT = _any_of(r"response_format", _unsupported("json_schema|grammar"))
SCHEMA = _any_of(r"grammar|json.schema")
"""The endpoint takes a `response_format`, but could not compile this one."""

_OBJECTION = _any_of(
    r"\b(?:unsupported|unknown|unrecognized|unexpected|extra|additional|invalid)\b",
    r"\bnot (?:supported|permitted|allowed)",
)


def complaint_of(error: Exception) -> str:
    """What the endpoint said, or "" if `error` cannot be its refusal of a part of the request."""
    if status_of(error) not in _STATUSES:
        return ""
    if not isinstance(error, UpstreamError):
        return "" if isinstance(error, ToolAdapterError) else str(error)[:_LONGEST_COMPLAINT]
    body = error.body[:_LONGEST_BODY]
    try:
        return " ".join(_strings_in(loads(body)))[:_LONGEST_COMPLAINT]
    except ValueError:
        return body[:_LONGEST_COMPLAINT].decode(errors="replace")


def is_lasting(error: Exception) -> bool:
    """Whether the same request would be refused again, though the status may be a 500."""
    complaint = complaint_of(error)
    return any(kind.search(complaint) for kind in (TOOLS, TOOL_CHOICE, SYSTEM_MESSAGE, ROLES))


def objects_to(complaint: str, fields: Iterable[str]) -> bool:
    """Whether the complaint is that the request should not have one of `fields`."""
    words = set(re.findall(r"\w+", complaint))
    return not words.isdisjoint(fields) and bool(_OBJECTION.search(complaint))


def status_of(error: Exception) -> int | None:
    """`error` is ours, or that of the SDK or HTTP client inside a callable."""
    status = detail_of(error, "status_code")
    return status if isinstance(status, int) else None


def detail_of(error: Exception, name: str) -> Any:
    """An attribute of the error, or of the response that it holds."""
    return getattr(error, name, None) or getattr(getattr(error, "response", None), name, None)


def _strings_in(value: object) -> Iterator[str]:
    """Error bodies come in many shapes, lists among them, so every string is read."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings_in([item for key, item in value.items() if key not in _SKIPPED_KEYS])
    elif isinstance(value, list):
        for item in value:
            yield from _strings_in(item)
