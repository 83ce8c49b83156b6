"""A streamed response: a reply's updates in, numbered Responses events out."""

import time
from collections.abc import Callable
from functools import cached_property
from itertools import count

from .._chat.wire import DONE
from .._json import Encoded, Json, dump_bytes
from .._translation.fields import JsonObject, OnNotice
from .._translation.stream import EventEncoder, StreamAdapter
from ._builder import ResponseBuilder
from ._request import Request


class ResponsesEncoder(EventEncoder):
    builder: ResponseBuilder

    def __init__(
        self,
        request: Request | None,
        on_notice: OnNotice | None,
        clock: Callable[[], float],
        interval: float = 1.0,
        model: str | None = None,
    ) -> None:
        super().__init__(clock, interval)
        self.endings = map(b',"sequence_number":%d}\n\n'.__mod__, count())
        self.builder = ResponseBuilder(
            request, model=model, emit=self.events.append, on_notice=on_notice
        )
        self.events += [self._announcement("created"), self.idle_event()]

    def idle_event(self) -> Json:
        return self._announcement("in_progress")

    def closing_frames(self) -> list[bytes]:
        return [self.frame(self._announcement(self.builder.response["status"])), DONE]

    def open_frame(self, event: Json) -> bytes:
        if "response" in event:
            event = event | {"response": event["response"] | {"tools": self._tools}}
        return super().open_frame(event)

    @cached_property
    def _tools(self) -> Encoded:
        """They are most of a response, which a stream repeats at least three times."""
        return Encoded(dump_bytes(self.builder.response["tools"]))

    def _announcement(self, stage: str) -> Json:
        return {"type": f"response.{stage}", "response": self.builder.response}


class ResponsesStreamAdapter(StreamAdapter):
    """Turns one chat completion stream into one Responses stream.

    Each method returns a list of whole SSE frames to send, which may be empty. Whichever is called
    first opens the stream. It ends with exactly one of `response.completed`, `response.incomplete`
    and `response.failed`, then `[DONE]`; after that every method returns nothing.

    `request` is the Responses request being answered; without it every call is a plain function
    call. `model` defaults to the request's. A truncated call is dropped and reported to
    `on_notice`, or else logged. When `feed` has had nothing to send for `keep_alive_interval`
    seconds by `clock`, it repeats `response.in_progress`.
    """

    def __init__(
        self,
        *,
        model: str | None = None,
        request: JsonObject | None = None,
        on_notice: OnNotice | None = None,
        keep_alive_interval: float = 1.0,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        read = None if request is None else Request(request)
        super().__init__(ResponsesEncoder(read, on_notice, clock, keep_alive_interval, model))
