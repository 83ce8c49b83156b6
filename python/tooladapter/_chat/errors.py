"""Errors as the OpenAI API writes them.

The SDK takes an exception from the HTTP client for a lost connection, and retries. An error
response with a 4xx status reaches the caller at once, with its message.
"""

from contextlib import suppress

from .._errors import InvalidRequestError, ReplyError, ToolChoiceError, UpstreamError
from .._json import Json, dump_bytes, loads
from .._shapes import error_body

DESCRIBED = (InvalidRequestError, ReplyError, UpstreamError)
"""The errors that `describe` can write."""

MODEL_ERRORS = ("tool_choice_error", "output_format_error")
"""These have a 4xx status, so that clients do not retry them, but they are the model's mistakes."""

# A body that is not JSON may be a gateway's whole web page.
_LONGEST_TEXT = 500
_MOST_WRAPPERS = 8

_JSON = {"content-type": "application/json"}
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "tool_choice_error": 422,
    "output_format_error": 422,
    "rate_limit_error": 429,
}


class ReportedError(UpstreamError):
    """An error inside a reply whose status was 200: an error event, or a body that is only that."""

    def __init__(self, report: Json) -> None:
        super().__init__(_status(report["error"]), dict(_JSON), b"")
        self.report = report
        with suppress(ValueError):  # A caller's own dicts may hold anything.
            self.body = dump_bytes(report)

    def __str__(self) -> str:
        return f"the reply holds an error, which stands for status {self.status_code}"


def _status(error: object) -> int:
    if not isinstance(error, dict):
        return 502
    code = str(error.get("code"))
    if len(code) == 3 and code.isdecimal() and code[0] in "45":
        return int(code)
    return _STATUSES.get(str(error.get("type")), 502)


def describe(error: InvalidRequestError | ReplyError | UpstreamError) -> Json:
    """The body or chunk that reports `error`."""
    if isinstance(error, ReportedError):
        return error.report
    if isinstance(error, InvalidRequestError):
        return error_body(str(error), "invalid_request_error", param=error.field)
    if isinstance(error, ReplyError):
        kind = "tool_choice_error" if isinstance(error, ToolChoiceError) else "output_format_error"
        body = error_body(f"The model's reply could not be used: {error}.", kind)
        body["error"]["failed_generation"] = error.text
        return body
    with suppress(ValueError):
        sent = loads(error.body)
        if isinstance(sent, list) and sent:  # Gemini's OpenAI route.
            sent = sent[0]
        if isinstance(sent, dict) and sent.get("error"):
            return sent
        if isinstance(sent, dict) and isinstance(sent.get("message"), str):  # SGLang, Mistral.
            return {"error": sent}
    return error_body(f"The endpoint answered with status {error.status_code}.", "server_error")


def cause_of(body: object) -> Json:
    """The object with an error's `message`, however servers and gateways have wrapped it.

    `body` is an error body, parsed or not. Members of the wrappers fill in for those that it lacks.
    """
    cause: Json = {}
    for _ in range(_MOST_WRAPPERS):
        if isinstance(body, (str, bytes)):
            body = _parsed(body if isinstance(body, str) else body.decode(errors="replace"))
        if isinstance(body, list) and body:  # Gemini's OpenAI route.
            body = body[0]
        if not isinstance(body, dict):
            return cause | {"message": str(body)} if body else cause
        cause |= {key: value for key, value in body.items() if value}
        # OpenRouter's own message is only "Provider returned error".
        raw = body["metadata"].get("raw") if isinstance(body.get("metadata"), dict) else None
        inner = body.get("error") or body.get("detail")
        # Beside a message, a string is only the name of the status.
        is_label = body.get("message") and not isinstance(inner, dict)
        if "msg" in body:  # A validator's complaint, whose `loc` has the field.
            return cause | {"message": f"{body.get('loc', '')} {body['msg']}".strip()}
        body = raw or (None if is_label else inner)
    return cause


def _parsed(text: str) -> object:
    with suppress(ValueError):
        if isinstance(value := loads(text), (dict, list)):
            return value
    return text.strip()[:_LONGEST_TEXT]


def refusal(error: InvalidRequestError | ReplyError) -> UpstreamError:
    """The caller's mistake or the model's, as an HTTP answer that the SDK does not retry."""
    status = 400 if isinstance(error, InvalidRequestError) else 422
    return UpstreamError(status, _JSON | {"x-should-retry": "false"}, dump_bytes(describe(error)))


def http_error(status: int, message: str, code: str | None = None) -> UpstreamError:
    """A fault of the connection or of the HTTP exchange, as if the endpoint had reported it."""
    kind = "invalid_request_error" if 400 <= status < 500 else "server_error"
    return UpstreamError(status, dict(_JSON), dump_bytes(error_body(message, kind, code)))
