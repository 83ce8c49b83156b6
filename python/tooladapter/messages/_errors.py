"""Errors as the Messages API writes them."""

from .._chat.errors import MODEL_ERRORS, cause_of
from .._chat.overflow import Overflow, overflow_in
from .._json import Json
from ._settings import THREAD_FIELD

# The first status of each type is the one that stands for it.
_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    502: "api_error",
    529: "overloaded_error",
    503: "overloaded_error",
    504: "timeout_error",
}


def from_chat_error(status: int, body: Json | str | bytes) -> tuple[int, Json]:
    """Translate a chat endpoint's error status and body into those of the Messages API.

    The status is kept, unless the request overflowed the model's context. That is always a 400, in
    the words on which clients shorten their history.
    """
    error = cause_of(body)
    message = str(error.get("message") or f"The endpoint answered with status {status}.")
    if overflow := overflow_in(error, status):
        return 400, error_event(_overflow_message(overflow, message), _TYPES[400])
    is_callers_mistake = 400 <= status < 500 and error.get("type") not in MODEL_ERRORS
    event = error_event(message, _TYPES.get(status, _TYPES[400] if is_callers_mistake else None))
    if "failed_generation" in error:
        event["error"]["failed_generation"] = error["failed_generation"]
    if error.get("param") == THREAD_FIELD:
        # On this code, the SDK's threads and its tool runner send their whole history again.
        event["error"]["details"] = {"error_code": "thread_not_found"}
    return status, event


def error_event(message: str, kind: str | None) -> Json:
    """The body of an error answer, which is also the event that fails a stream."""
    return {"type": "error", "error": {"type": kind or "api_error", "message": message}}


def status_of(event: Json) -> int:
    """The status that stands for an error that came without one."""
    return next((status for status, kind in _TYPES.items() if kind == event["error"]["type"]), 502)


def _overflow_message(overflow: Overflow, upstream_message: str) -> str:
    """Claude Code retries with less output on the first wording, and compacts on the others."""
    limit, prompt, output, total = overflow
    if limit and prompt and output and prompt < limit:
        return f"input length and `max_tokens` exceed context limit: {prompt} + {output} > {limit}"
    if overflow.needs_less_output:
        return upstream_message
    if limit and (prompt or total):
        return f"prompt is too long: {prompt or total} tokens > {limit} maximum"
    return f"prompt is too long: {upstream_message.removeprefix('prompt is too long: ')}"
