"""The errors: the caller's mistakes and the model's are different types."""

from collections.abc import Mapping


class ToolAdapterError(Exception):
    """The base of every error that tooladapter raises."""


class InvalidRequestError(ToolAdapterError, ValueError):
    """The caller's mistake. `field` is where, such as `tools[2].function.name`."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


class ReplyError(ToolAdapterError):
    """The model's mistake. `text` is what it wrote; the message holds none of it."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self.text = text


class ToolChoiceError(ReplyError):
    """The reply does not obey `tool_choice`. `text` is what the model wrote."""


class OutputFormatError(ReplyError):
    """The reply breaks `strict_format` or a strict tool's schema. `text` is the model's text."""


class UpstreamError(ToolAdapterError):
    """The endpoint answered with an error status. If no middleware catches this, the caller gets
    that answer as it came."""

    def __init__(self, status_code: int, headers: Mapping[str, str], body: bytes) -> None:
        super().__init__(status_code, headers, body)
        self.status_code = status_code
        self.headers = headers
        self.body = body

    def __str__(self) -> str:
        return f"the endpoint answered with status {self.status_code}"
