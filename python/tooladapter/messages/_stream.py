"""A streamed message: a reply's updates in, Messages events out."""

import time
from collections.abc import Callable

from .._json import Json
from .._translation.fields import JsonObject, OnNotice
from .._translation.stream import EventEncoder, StreamAdapter
from ._builder import MessageBuilder


class MessagesEncoder(EventEncoder):
    def __init__(
        self,
        request: JsonObject | None,
        on_notice: OnNotice | None,
        clock: Callable[[], float],
        interval: float = 1.0,
        *,
        model: str | None = None,
        chat_request: Json | None = None,
    ) -> None:
        super().__init__(clock, interval)
        self.builder = MessageBuilder(
            request,
            emit=self.events.append,
            on_notice=on_notice,
            model=model,
            chat_request=chat_request,
        )
        self.events.append(self.builder.start_event())

    def idle_event(self) -> Json:
        return {"type": "ping"}


class MessagesStreamAdapter(StreamAdapter):
    """Turns one chat completion stream into one Messages stream.

    Each method returns a list of whole SSE frames to send, which may be empty. Whichever is called
    first opens the stream. It ends with either `message_stop` or `error`; after that every method
    returns nothing.

    `request` is the Messages request being answered. `model` defaults to the request's. A truncated
    call is dropped and reported to `on_notice`, or else logged. When `feed` has had nothing to send
    for `keep_alive_interval` seconds by `clock`, it sends a `ping`.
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
        encoder = MessagesEncoder(request, on_notice, clock, keep_alive_interval, model=model)
        super().__init__(encoder)
