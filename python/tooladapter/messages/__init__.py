"""Translates between Anthropic's Messages API and chat completions, for a proxy of your own.

It does no I/O, writes no prompt and does not look for calls in text. `wrap` and `tooladapter serve`
already serve this API, so you need none of this to use it.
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
