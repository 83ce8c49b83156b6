"""Anthropic's Messages API over chat completions.

This package only translates: it does no I/O, renders no prompt and reads no markup.
"""

from ._errors import from_chat_error
from ._request import to_chat_request
from ._stream import MessagesStreamAdapter
from ._tokens import estimate_tokens
from ._whole import from_chat_completion

__all__ = [
    "MessagesStreamAdapter",
    "estimate_tokens",
    "from_chat_completion",
    "from_chat_error",
    "to_chat_request",
]
