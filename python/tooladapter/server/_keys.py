"""Keeps the keys that the proxy holds out of a successful reply, should upstream echo them."""

from collections.abc import AsyncIterator, Collection

from .._http.messages import Body
from .._secrets import HIDDEN, spellings

# A shorter key may be a placeholder from some server's manual, which a model can write by itself.
_SHORTEST_KEY = 20


def searched_for(keys: Collection[str]) -> list[bytes]:
    """The spellings of `keys` that a reply must not hold, longest first."""
    found = {form.encode() for key in keys if len(key) >= _SHORTEST_KEY for form in spellings(key)}
    return sorted(found, key=len, reverse=True)


class BodyWithoutKeys:
    """A body with `keys` hidden, however its reads split them."""

    def __init__(self, body: Body, keys: list[bytes]) -> None:
        self._body, self._keys = body, keys

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held = b""
        async for piece in self._body:
            data = held + piece
            for key in self._keys:
                data = data.replace(key, HIDDEN.encode())
            # No key holds a line break, so the end of an event is never held back.
            end = max(data.rfind(b"\n") + 1, data.rfind(b"\r") + 1, len(data) - len(self._keys[0]))
            held = data[end:]
            if end:
                yield data[:end]
        if held:
            yield held

    async def aclose(self) -> None:
        await self._body.aclose()
