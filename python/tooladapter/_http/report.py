"""Tells an HTTP caller about its call: the notices if it asks, and the id that its records have.

Notices travel in a field of the body or of an event, whichever API those belong to. Headers would
not do, since a stream's are sent before its reply is read.
"""

import re
from contextlib import suppress

from .._chat.wire import frame
from .._core import sse_data
from .._errors import InvalidRequestError
from .._events import FrameEncoder, Update
from .._json import Json, dump_bytes, loads
from .._observer import Observer
from .._secrets import Secrets
from .._trace import NoticeList, trace_of
from .messages import Answer, Headers, overlaid

_ASKS_FOR_NOTICES = b"x-tooladapter-notices"
_NOTICES_FIELD = "tooladapter_notices"
_REQUEST_ID = b"x-tooladapter-request-id"
# An SSE event, with its blank line.
_EVENT = re.compile(rb".+?(?:\r\n\r\n|\n\n|\r\r|\Z)", re.DOTALL)


class Report:
    def __init__(self, observer: Observer, headers: Headers, secrets: Secrets) -> None:
        """`headers` are those that upstream is sent on the caller's behalf."""
        self._notices: NoticeList | None = None
        self._observer, self._trace = observer, trace_of(observer)
        by_name = {name.lower(): value for name, value in headers}
        self._asked = by_name.get(_ASKS_FOR_NOTICES, b"false").lower()
        if self._asked in (b"true", b"1"):
            self._notices = NoticeList()
            observer.listeners += (self._notices,)
        if given := by_name.get(b"x-request-id"):
            observer.identify(None, given.decode("latin-1"))
        if self._trace is not None:
            self._trace.redactor.secrets, self._trace.request_id = secrets, observer.request_id

    def check(self) -> None:
        if self._notices is None and self._asked not in (b"false", b"0"):
            raise InvalidRequestError(_ASKS_FOR_NOTICES.decode(), "must be true or false")

    def note_upstream_id(self, request_id: str | None) -> None:
        if self._trace is not None and self._trace.latest is not None:
            self._trace.latest.upstream_request_id = request_id

    def added_to(self, answer: Answer) -> Answer:
        status, headers, body = answer
        if self._observer.is_listening:
            headers = overlaid(headers, [(_REQUEST_ID, self._observer.request_id.encode())])
        if self._notices is None:
            return Answer(status, headers, body)
        if isinstance(body, bytes):
            return Answer(status, headers, _with_notices(body, self._notices.take()))
        encoder = _NoticeEncoder(body.encoder, self._notices)
        return Answer(status, headers, body._replace(encoder=encoder))


def _with_notices(document: bytes, notices: list[Json]) -> bytes:
    """A JSON object with one more field. Its own bytes stay, so no number loses a digit."""
    with suppress(ValueError):
        if isinstance(fields := loads(document), dict) and fields:
            field = dump_bytes({_NOTICES_FIELD: notices})[1:]
            return document.rstrip().removesuffix(b"}") + b"," + field
    return document


class _NoticeEncoder(FrameEncoder):
    """Adds the notices so far to the last event of each batch that a door's encoder gives."""

    def __init__(self, inner: FrameEncoder, notices: NoticeList) -> None:
        super().__init__(None)
        self._inner, self._notices = inner, notices
        self._first_object: bytes | None = None

    def start(self) -> list[bytes]:
        return self._annotated(self._inner.start())

    def feed(self, updates: list[Update], /) -> list[bytes]:
        return self._annotated(self._inner.feed(updates))

    def seconds_until_tick(self) -> float | None:
        return self._inner.seconds_until_tick()

    def _annotated(self, frames: list[bytes]) -> list[bytes]:
        self.is_done, self.error = self._inner.is_done, self._inner.error
        if self._first_object is not None and not self._notices:
            return frames
        events = _EVENT.findall(b"".join(frames))
        for position in reversed(range(len(events))):
            event = events[position]
            if (data := sse_data(event) or b"").lstrip().startswith(b"{"):
                self._first_object = self._first_object or data
                if self._notices:
                    events[position] = _with_data(event, _with_notices(data, self._notices.take()))
                break
        if self.is_done and self._notices:
            # Only `[DONE]` is left, so they get a chunk without choices, as the usage does.
            envelope = loads(self._first_object or b"{}") | {"choices": []}
            events.insert(-1, frame(envelope | {_NOTICES_FIELD: self._notices.take()}))
        return events


def _with_data(event: bytes, data: bytes) -> bytes:
    others = [line for line in event.splitlines() if line and not line.startswith(b"data:")]
    return b"\n".join([*others, *(b"data: " + line for line in data.splitlines()), b"\n"])
