"""The errors: the caller's mistakes and the model's are different types."""

from collections.abc import Mapping


class ToolAdapterError(Exception):
    """The base of every error that tooladapter raises."""


class InvalidRequestError(ToolAdapterError, ValueError):
    """A request, a tool definition or an option is not valid.

    `field` says where, as in `tools[2].function.name`, and `problem` says what is wrong there.
    """

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


class ReplyError(ToolAdapterError):
    """The model's reply cannot be used. `text` is what it wrote, which the message leaves out."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self.text = text


class ToolChoiceError(ReplyError):
    """The reply does not obey `tool_choice`. `text` is what the model wrote."""


class OutputFormatError(ReplyError):
    """The reply breaks a strict tool's schema, a strict `response_format` or `strict_format`.

    `text` is what the model wrote.
    """


class UpstreamError(ToolAdapterError):
    """The endpoint answered with an error, whose `status_code`, `headers` and `body` this holds.

    Middleware can catch it in `wrap_call`. If none does, the caller gets the endpoint's answer.
    """

    def __init__(self, status_code: int, headers: Mapping[str, str], body: bytes) -> None:
        super().__init__(status_code, headers, body)
        self.status_code = status_code
        self.headers = headers
        self.body = body

    def __str__(self) -> str:
        return f"the endpoint answered with status {self.status_code}"
