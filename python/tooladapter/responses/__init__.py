"""The Responses API over chat completions.

This package only translates: it does no I/O, renders no prompt and reads no markup.
"""

from ._builder import from_chat_completion
from ._request import to_chat_request
from ._stream import ResponsesStreamAdapter

__all__ = ["ResponsesStreamAdapter", "from_chat_completion", "to_chat_request"]
