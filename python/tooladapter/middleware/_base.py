"""What a middleware is written against."""

import math
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from .._errors import InvalidRequestError
from .._json import Json

Kind = Literal["language", "embedding", "image"]


@dataclass(frozen=True)
class Sleep:
    """Yield this from `wrap_call` to wait. It blocks a sync caller and suspends an async one."""

    seconds: float

    def __post_init__(self) -> None:
        if not isinstance(self.seconds, (int, float)) or not math.isfinite(self.seconds):
            raise InvalidRequestError("seconds", "must be a finite number")


class StreamTransformer(Protocol):
    """Rewrites the chunks of one stream. `Middleware.transform_stream` returns one.

    If the stream fails, `finish` is not called. A transformer that holds text back can also define
    `fail(error)`, and the chunks that it returns are sent before the error.
    """

    def feed(self, chunk: Json, /) -> Iterable[Json]:
        """The chunks that take the place of `chunk`: none, one or several."""

    def finish(self) -> Iterable[Json]:
        """The chunks to add at the end of a stream that has not failed."""


class Middleware:
    """The base class of middleware. Override any of its four hooks, which run in the order below.

    One instance serves sync and async callers, and many calls at once, so keep the state of a call
    in `wrap_call` or in the stream's transformer. A hook is free to change the dicts it is given.
    """

    kind: Kind = "language"
    """The requests that it applies to. "language" is chat, and Responses and Messages as chat."""
    on_raw_text: bool = False
    """Whether it runs inside the tool adapter, and so sees the prompt and the model's own text."""
    holds_stream: bool = False
    """Whether a stream is read to its end first, so that `wrap_call` and `transform_response` can
    change or replace it like any other response. `transform_stream` is then not used."""

    def transform_request(self, request: Json) -> Json:
        """Returns the request to send on, or None after changing it in place.

        HTTP headers go under `extra_headers`, which overrides the caller's, or `default_headers`,
        which does not.
        """
        return request

    def wrap_call(self, request: Json) -> Generator[Json | Sleep, Any, Json]:
        """Makes the inner call with `response = yield request`, any number of times, or never.

        The `yield` raises what the call raises. `response` is always a whole response: a stream
        flows to the caller while the generator waits, and is put together for it at the end. It is
        then too late to change it or to call again, unless `holds_stream` is set. If the caller
        closes the stream early, the generator is closed. A response that is returned without a call
        is streamed to a caller who asked for a stream.

        An error status or event from the endpoint is an `UpstreamError`. A lost connection is the
        HTTP client's exception, or in the proxy an `UpstreamError` with 502 or 504. A reply that
        cannot be used is a `ToolChoiceError` or an `OutputFormatError`, or in a stream an
        `UpstreamError` with 422.
        """
        response: Json = yield request
        return response

    def transform_response(self, response: Json, request: Json) -> Json:
        """Returns the response for a caller who did not ask for a stream, as `transform_request`
        returns the request."""
        return response

    def transform_stream(self, request: Json) -> StreamTransformer | None:
        """A new transformer for this request's stream, or None to leave the stream alone."""
        return _Unchanged()


class IgnoresResponse:
    """Marks a middleware whose `wrap_call` has no use for a stream's text, which costs memory."""


class _Unchanged:
    def feed(self, chunk: Json) -> list[Json]:
        return [chunk]

    def finish(self) -> list[Json]:
        return []


def overrides(middleware: Middleware, hook: str) -> bool:
    return getattr(getattr(middleware, hook), "__func__", None) is not getattr(Middleware, hook)
