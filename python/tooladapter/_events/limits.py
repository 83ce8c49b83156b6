"""Bounds what is kept of a reply, since upstream can send without end."""

from .._errors import UpstreamError
from .._json import count_structure, dump_bytes, size_of
from .._shapes import error_body
from .types import PROSE, Call, CallFragment, Event, Logprobs, Opaque, Refusal

MIB = 1 << 20

# About what it costs to keep one more piece of a text, and one more text or call.
_PIECE_BYTES, _BLOCK_BYTES = 16, 512
_MOST_CONTAINERS = MIB
_TEXTS = (*PROSE, Refusal)


class TooLargeError(UpstreamError):
    """Upstream's reply is past a limit. Another try would cost as much again, so none is asked."""

    def __init__(self, message: str) -> None:
        headers = {"content-type": "application/json", "x-should-retry": "false"}
        body = error_body(message, "server_error", "upstream_too_large")
        super().__init__(502, headers, dump_bytes(body))
        self.args = (message,)

    def __str__(self) -> str:
        return str(self.args[0])


class KeptSize:
    """Adds up the events that something keeps, and raises `TooLargeError` past a limit.

    The default is millions of tokens. It is low because a reply that is kept is written out again,
    by the Responses API four times over.
    """

    def __init__(self, limit: int = 16 * MIB) -> None:
        self._limit, self._size = limit, 0
        self._last_text: type | None = None

    def add(self, event: Event) -> None:
        if isinstance(event, _TEXTS):
            is_new, self._last_text = type(event) is not self._last_text, type(event)
            self.add_bytes(size_of(event.text) + (_BLOCK_BYTES if is_new else _PIECE_BYTES))
        elif isinstance(event, (Call, CallFragment)):
            size = size_of(event.id + event.name) + size_of(event.arguments)
            size += json_size(event.extra) if event.extra else 0
            self.add_bytes(size + (_BLOCK_BYTES if event.name else _PIECE_BYTES))
        elif isinstance(event, (Opaque, Logprobs)):
            self.add_bytes(json_size(event[-1]) + _PIECE_BYTES)

    def add_bytes(self, size: int) -> None:
        self._size += size
        if self._size > self._limit:
            limit = f"{self._limit // MIB} MiB"
            raise TooLargeError(f"The upstream reply is over the {limit} that can be kept of one.")


def check_structure(document: bytes, size_limit: float = 0) -> None:
    """Refuses JSON that is mostly empty objects or lists, which parsing would enlarge 25-fold.

    `size_limit` is the limit on the document's bytes, if the user can raise that.
    """
    most = max(_MOST_CONTAINERS, size_limit / 64)
    if len(document) > most and count_structure(document)[0] > most:
        raise TooLargeError(f"The upstream reply has over {most:.0f} JSON objects and lists.")


def json_size(value: object) -> int:
    try:
        return len(dump_bytes(value))
    except ValueError:  # A caller's own chunks may hold anything.
        return _BLOCK_BYTES
