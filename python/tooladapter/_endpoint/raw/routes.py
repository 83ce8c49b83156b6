"""How one call reaches the endpoint's other routes, whichever library or function carries it."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ..._json import Json
from .reply import AsChat

NO_RAW_ROUTE = "The endpoint does not take a raw prompt"
"""How the error begins if the route of a raw request is not there."""


class RawRequest(NamedTuple):
    path: str
    body: Json
    reply: AsChat


class Routes:
    """A path that begins with a slash is from the server's root, any other from the base URL."""

    has_chat = True
    """If not, the endpoint takes nothing but prompts, so every request goes raw."""
    write_raw: Callable[[Json], Awaitable[RawRequest | None]] | None = None
    """While it is set, the sender passes each chat request to it and sends what it gives, if any.

    This happens below middleware and the trace, so they see chat whatever the route.
    """

    def credentials(self, request: Json) -> int:
        """A digest of the keys that the endpoint is sent with `request`."""
        raise NotImplementedError

    async def ask(self, request: Json, path: str, body: Json | None, patience: float) -> Json:
        """As `fetch`, for an answer that all callers will share, so with no header but the keys.

        It waits for `patience` seconds at most.
        """
        raise NotImplementedError

    async def fetch(self, request: Json, path: str, body: Json | None = None) -> Json:
        """Gets a JSON object on behalf of the chat request `request`, or raises `UpstreamError`."""
        raise NotImplementedError
