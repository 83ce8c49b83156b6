"""HTTP as the exchange sees it, whichever library carries it."""

import io
from collections.abc import AsyncIterator, Iterable, Mapping
from typing import NamedTuple, Protocol

from .._chat.door import Headers as Headers
from .._chat.errors import http_error
from .._errors import UpstreamError
from .._events import MIB, FrameEncoder, TooLargeError, UpdateStream
from .._json import Json, loads
from .._secrets import Secrets

# These describe a body as it was on the wire, and not the one that takes its place.
_OF_THE_BODY = frozenset(
    b"content-length content-encoding transfer-encoding etag content-md5".split()
)

_MOST_ERROR_BYTES = MIB
# HTTP allows no body with these, so they can be neither a reply nor an error that explains itself.
_BODILESS_STATUSES = (204, 205, 304)


class Outgoing(NamedTuple):
    """A request for upstream. Its URL, and any other headers, are those of the caller's own."""

    content: bytes
    """If it is empty the method is GET, and otherwise POST."""
    model: object
    default_headers: Mapping[str, str]
    """These give way to the caller's headers."""
    extra_headers: Mapping[str, str]
    """These override the caller's headers."""
    seconds_left: float
    """What remains of the caller's timeout. In a stream it bounds only the wait for the headers."""
    is_streamed: bool
    path: str | None = None
    """Another route of the same endpoint, as `Routes` names them. It may have a query."""
    is_shared: bool = False
    """Other callers will rely on the answer, so nothing of this one's but its keys may shape it."""

    @property
    def method(self) -> str:
        return "POST" if self.content else "GET"

    def headers(self, callers: Headers) -> Headers:
        headers = overlaid(encoded(self.default_headers), without(_OF_THE_BODY, callers))
        return overlaid(headers, encoded(self.extra_headers))


class Body(Protocol):
    """The bytes of a reply, with any compression undone."""

    def __aiter__(self) -> AsyncIterator[bytes]: ...
    async def aclose(self) -> None: ...


class Incoming(NamedTuple):
    """Upstream's reply, whose body is still to be read."""

    status: int
    headers: Mapping[str, str]
    """They are looked up without regard to case."""
    body: Body

    async def raise_for_status(self, secrets: Secrets) -> None:
        """Unless this is a success, closes the body and raises it, with `secrets` hidden."""
        status = self.status
        if not 200 <= status < 600 or status in _BODILESS_STATUSES:
            await self.body.aclose()
            message = f"The upstream endpoint answered with the unusable status {status}."
            raise http_error(502, message, "upstream_malformed")
        if status >= 300:
            try:
                content = await self.read(_MOST_ERROR_BYTES)
            except TooLargeError as error:
                # The status and `Retry-After` still tell the caller what to do.
                headers = {name.lower(): value for name, value in self.headers.items()}
                headers["content-type"] = "application/json"
                raise UpstreamError(status, headers, error.body) from None
            raise UpstreamError(status, self.headers, secrets.hide_in_error(content))

    async def read(self, limit: float) -> bytes:
        """The whole body. Raises `TooLargeError` as soon as it is over `limit` bytes."""
        content = io.BytesIO()
        try:
            async for piece in self.body:
                if content.tell() + len(piece) > limit:
                    what = f"The upstream endpoint's body, with status {self.status},"
                    raise TooLargeError(f"{what} is over the limit of {limit} bytes.")
                content.write(piece)
        finally:
            await self.body.aclose()
        return content.getvalue()


class Sender(Protocol):
    """Sends to upstream on behalf of one request of a caller's."""

    @property
    def headers(self) -> Headers:
        """The headers of the caller's request, with any key that upstream is sent."""

    @property
    def secrets(self) -> Secrets:
        """The keys that upstream is sent, and any others that must not be quoted."""

    @property
    def timeout(self) -> float | None:
        """The seconds for which the caller will wait."""

    async def send(self, outgoing: Outgoing) -> Incoming: ...


class StreamedBody(NamedTuple):
    """An answer's updates and their encoder. Whoever sends them also keeps the encoder's time."""

    updates: UpdateStream
    encoder: FrameEncoder


class Answer(NamedTuple):
    """What the caller is sent."""

    status: int
    headers: Headers
    body: bytes | StreamedBody


def target_of(route: str, base_path: str) -> tuple[str, bytes]:
    """The path and the query of one of `Routes`, at an endpoint whose base URL has `base_path`."""
    path, _, query = route.partition("?")
    before = base_path.removesuffix("/v1") if path.startswith("/") else f"{base_path}/"
    return before + path, query.encode()


def object_in(content: bytes) -> Json | None:
    try:
        value = loads(content)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def error_answer(error: UpstreamError) -> Answer:
    return Answer(error.status_code, for_new_body(error.headers), error.body)


def for_new_body(headers: Mapping[str, str]) -> Headers:
    return without(_OF_THE_BODY, encoded(headers))


def encoded(headers: Mapping[str, str]) -> Headers:
    """httpx's headers keep their own bytes, and any name that is repeated."""
    raw: Headers | None = getattr(headers, "raw", None)
    return raw or [(name.encode(), value.encode()) for name, value in headers.items()]


def without(names: frozenset[bytes], headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def overlaid(under: Headers, over: Headers) -> Headers:
    """Both lists, with `over` winning wherever they share a name."""
    if not (under and over):
        return under + over
    return without(frozenset(name.lower() for name, _ in over), under) + over
