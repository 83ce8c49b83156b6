"""Translates between OpenAI's Responses API and chat completions, for a proxy of your own.

It does no I/O, writes no prompt and does not look for calls in text. `wrap` and `tooladapter serve`
already serve this API, so you need none of this to use it.
"""

from ._builder import from_chat_completion
from ._request import to_chat_request
from ._stream import ResponsesStreamAdapter

__all__ = ["ResponsesStreamAdapter", "from_chat_completion", "to_chat_request"]
