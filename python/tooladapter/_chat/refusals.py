"""Reads what an endpoint has refused from its error: the status, `param` and `code`, and the words.

A status alone tells little: the same refusal is a 400, a 404, a 422 or a 500 on different servers.
"""

import re
from collections.abc import Iterator
from typing import Any

from .._errors import ToolAdapterError, UpstreamError
from .._json import Json, loads
from .._plan import TOOL_FIELDS
from .errors import cause_of, describe
from .overflow import Overflow, overflow_in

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
    r"(?:support (?:the provided|this)|invalid) \W?tool_choice",  # OpenRouter, DeepSeek, LM Studio
    r"tool_choice\W? (?:parameter )?does not support",  # DashScope
)
NATIVE = _any_of(TOOLS.pattern, TOOL_CHOICE.pattern, r"grammar and tools are mutually exclusive")
PARSING = _any_of(r"\b(?:tool|function|grammar|pars[ei]|argument|template|jinja)")
"""The server may have failed on this request's tools or past calls, or on the model's own call."""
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
SYSTEM_MESSAGE_OR_ROLES = _any_of(SYSTEM_MESSAGE.pattern, ROLES.pattern)
CALL_IDS = _any_of(r"tool call ids?\b.{0,200}\blength (?:of )?9\b")  # Mistral and its templates
RESPONSE_FORMAT = _any_of(r"response_format", _unsupported("json_schema|grammar"))
SCHEMA = _any_of(r"grammar|json.schema")
"""The endpoint takes a `response_format`, but could not compile this one."""
EFFORT = _any_of(r"reasoning.effort", _unsupported("thinking|reasoning"))
THINKING = _any_of(r"\b(?:effort|think(?:ing)?)\b")
ATTACHMENTS = _any_of(r"\b(?:image|vision|multi-?modal|audio|video|mmproj)")

# Another form of the request would not help with these, and must not be used to get round them.
_FINAL_CODES = _any_of(r"filter|policy|moderation|safety|key|auth|quota|billing|model_not")


def of_field(name: str) -> re.Pattern[str]:
    """The ways of saying that a request may not have this field."""
    field = re.escape(name)
    # The second is OpenAI's, whose `param` and `code` follow one another.
    return _any_of(_unsupported(field), rf"\b{field} (?:unknown|unsupported)_parameter")


def word(name: str) -> re.Pattern[str]:
    return _any_of(rf"\b{re.escape(name)}\b")


def settings_named(error: Exception, sent: Json) -> set[str]:
    """The fields of the request `sent` that the error names, apart from its model and messages."""
    # A short name, such as `user` or `stop`, may be just a word of the message.
    words = {one for one in re.findall(r"\w+", complaint_of(error)) if len(one) > 4}
    return {*words, str(_fields_of(error).get("param"))} & sent.keys() - {"model", "messages"}


def is_unexplained(error: Exception, sent: Json) -> bool:
    """Whether `error` rejects the request `sent`, and names no cause that the caller must mend."""
    return status_of(error) in (400, 422) and settings_named(error, sent) <= {*TOOL_FIELDS}


def complaint_of(error: Exception) -> str:
    """What the endpoint said, or "" if `error` cannot be its refusal of a part of the request."""
    code = str(_fields_of(error).get("code"))[:100]
    if status_of(error) not in _STATUSES or _FINAL_CODES.search(code) or overflow_of(error):
        return ""
    return _words_of(error)[:_LONGEST_COMPLAINT]


def overflow_of(error: Exception) -> Overflow | None:
    return overflow_in({"message": _words_of(error)} | _fields_of(error), status_of(error) or 400)


def _words_of(error: Exception) -> str:
    if not isinstance(error, UpstreamError):
        return "" if isinstance(error, ToolAdapterError) else str(error)
    try:
        return " ".join(_strings_in(loads(error.body[:_LONGEST_BODY]))) or "(no words)"
    except ValueError:
        return error.body[:_LONGEST_COMPLAINT].decode(errors="replace") or "(no words)"


def _fields_of(error: Exception) -> Json:
    """The error's `param`, `code` and so on. The SDK's errors have them as their `body`."""
    fields = getattr(error, "body", None)
    if isinstance(error, UpstreamError):
        return cause_of(describe(error))
    return fields if isinstance(fields, dict) else {}


def is_lasting(error: Exception) -> bool:
    """Whether the same request would be refused again, though the status may be a 500."""
    return any(kind.search(complaint_of(error)) for kind in (NATIVE, SYSTEM_MESSAGE_OR_ROLES))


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
