"""What can be wrong with a choice."""

from typing import NamedTuple

from .._errors import OutputFormatError, ReplyError, ToolChoiceError
from .._events import Call
from .nudges import Nudge

LOOK_UP = "look_up"
YIELD_TO_A_CALL = ("rejected", LOOK_UP)
"""The reasons that a good call in the same choice cancels."""

_ERRORS: dict[str, type[ReplyError]] = {
    "allowed_tools": ToolChoiceError,
    "required_call": ToolChoiceError,
    "strict_schema": OutputFormatError,
    "strict_format": OutputFormatError,
    "broken_call": OutputFormatError,
}


class Fault(NamedTuple):
    """Something that asking again might put right."""

    reason: str
    message: str
    text: str = ""
    """What the model wrote."""
    nudges: tuple[Nudge, ...] = ()
    """The doubts, if the reply is well formed."""
    calls: tuple[Call, ...] = ()
    """With nudges, all the calls of the reply."""

    @property
    def is_look_up(self) -> bool:
        """The model has asked to see some tools, and `message` is its query."""
        return self.reason == LOOK_UP

    @property
    def error(self) -> ReplyError | None:
        """What to raise if it is not put right. Other faults leave a choice that can be used."""
        error = _ERRORS.get(self.reason)
        return error(self.message, self.text) if error else None
