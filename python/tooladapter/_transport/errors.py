"""Our own errors as the OpenAI API would write them.

The SDK takes an exception from the HTTP client for a lost connection, and retries. An error
response with a 4xx status reaches the caller at once, with its message.
"""

from .._errors import InvalidRequestError, ReplyError, ToolChoiceError, UpstreamError
from .._json import Json, dump_bytes, loads
from .._shapes import error_body


def describe(error: InvalidRequestError | ReplyError | UpstreamError) -> Json:
    if isinstance(error, InvalidRequestError):
        return error_body(str(error), "invalid_request_error", param=error.field)
    if isinstance(error, ReplyError):
        kind = "tool_choice_error" if isinstance(error, ToolChoiceError) else "output_format_error"
        body = error_body(f"The model's reply could not be used: {error}.", kind)
        body["error"]["failed_generation"] = error.text
        return body
    try:
        sent = loads(error.body)
    except ValueError:
        sent = None
    if isinstance(sent, dict) and sent.get("error"):
        return sent
    return error_body(f"The endpoint answered with status {error.status_code}.", "server_error")


def refusal(error: InvalidRequestError | ReplyError) -> UpstreamError:
    status = 400 if isinstance(error, InvalidRequestError) else 422
    headers = {"content-type": "application/json", "x-should-retry": "false"}
    return UpstreamError(status, headers, dump_bytes(describe(error)))


def failure(status: int, message: str, code: str | None = None) -> UpstreamError:
    """A fault of the connection or of the HTTP exchange, as if the endpoint had reported it."""
    kind = "invalid_request_error" if 400 <= status < 500 else "server_error"
    body = error_body(message, kind, code)
    return UpstreamError(status, {"content-type": "application/json"}, dump_bytes(body))
