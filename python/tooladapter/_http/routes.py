"""Writes one call's requests for HTTP, and asks the endpoint's other routes."""

import math

from .._call.meter import RequestMeter
from .._chat.errors import cause_of, http_error
from .._endpoint.raw.driver import HEADER_FIELDS
from .._endpoint.raw.routes import NO_RAW_ROUTE, Routes
from .._errors import UpstreamError
from .._events import MIB, TooLargeError, check_structure
from .._io.deadline import Deadline
from .._json import Json, dump_bytes
from .._observer import Observer
from .messages import Outgoing, Sender, object_in

# A rendered prompt is about as large as its request, and some lists of models are megabytes.
_MOST_RENDERED_BYTES, _MOST_SHARED_BYTES = 256 * MIB, 16 * MIB


class HttpRoutes(Routes):
    def __init__(
        self, sender: Sender, observer: Observer, deadline: Deadline, has_middleware: bool
    ) -> None:
        self._sender, self._observer, self._deadline = sender, observer, deadline
        self._has_middleware = has_middleware

    def credentials(self, request: Json) -> int:
        return hash(repr([self._sender.secrets.sent, *map(request.get, HEADER_FIELDS)]))

    def outgoing(self, request: Json, content: bytes, path: str | None = None) -> Outgoing:
        """What sends `content` for the chat request `request`, with its middleware's headers."""
        defaults, overrides = (
            (request.get(key) if self._has_middleware else None) or {} for key in HEADER_FIELDS
        )
        timing = self._deadline.seconds_left(), bool(request.get("stream"))
        return Outgoing(content, request.get("model"), defaults, overrides, *timing, path)

    async def ask(self, request: Json, path: str, body: Json | None, patience: float) -> Json:
        content = dump_bytes(body) if body else b""
        outgoing = self.outgoing(request, content, path)._replace(is_shared=True)
        if patience < math.inf:
            # It is a guess, so its 404 is no error to report, and most of the time is kept back.
            seconds = min(patience, outgoing.seconds_left / 4)
            return await self._object(outgoing._replace(seconds_left=seconds), _MOST_SHARED_BYTES)
        meter = RequestMeter(self._observer, "check")
        try:
            answer = await self._object(outgoing, _MOST_SHARED_BYTES)
        except BaseException as error:
            meter.end(error)
            raise
        meter.end()
        return answer

    async def fetch(self, request: Json, path: str, body: Json | None = None) -> Json:
        outgoing = self.outgoing(request, dump_bytes(body) if body else b"", path)
        try:
            return await self._object(outgoing, _MOST_RENDERED_BYTES)
        except UpstreamError as error:
            raise as_chat_error(error, path) from None

    async def _object(self, outgoing: Outgoing, limit: int) -> Json:
        incoming = await self._sender.send(outgoing._replace(is_streamed=False))
        await incoming.raise_for_status(self._sender.secrets)
        try:
            check_structure(content := await incoming.read(limit), limit)
        except TooLargeError:
            content = b""
        if (answer := object_in(content)) is None:
            raise http_error(502, "The upstream reply is not a JSON object.", "upstream_malformed")
        return answer


def as_chat_error(error: UpstreamError, path: str) -> UpstreamError:
    """The error of a raw route, in the shape and with the cause that a chat's caller needs."""
    said = str(cause_of(error.body).get("message", ""))
    if error.status_code in (404, 405, 501):
        message = f"{NO_RAW_ROUTE} for this model at {path}, which the template route needs. {said}"
        return http_error(404, message.strip())
    is_bare = isinstance((object_in(error.body) or {}).get("error"), str)  # As in Ollama's own API.
    return http_error(error.status_code, said) if is_bare else error
