"""The errors: the caller's mistakes and the model's are different types."""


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
