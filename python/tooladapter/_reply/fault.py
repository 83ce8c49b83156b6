"""What can be wrong with a choice."""

from typing import NamedTuple

from .._errors import OutputFormatError, ReplyError, ToolChoiceError
from .._settings.checks import NUDGES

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

    @property
    def is_nudge(self) -> bool:
        """The reply is well formed, and `message` is advice to the model."""
        return self.reason in NUDGES

    @property
    def is_look_up(self) -> bool:
        """The model has asked to see some tools, and `message` is its query."""
        return self.reason == LOOK_UP

    @property
    def outlasts_a_cut(self) -> bool:
        """It lies in a whole call, so it is not the token limit's doing."""
        return self.is_nudge or self.is_look_up

    @property
    def error(self) -> ReplyError | None:
        """What to raise if it is not put right. Other faults leave a choice that can be used."""
        error = _ERRORS.get(self.reason)
        return error(self.message, self.text) if error else None
