"""Answers one HTTP request of a caller's, with as many to upstream as the flow makes."""

from collections.abc import Iterator

from .._call.flow import CallContext, Flow
from .._chat.collect import collect
from .._chat.decode import replay
from .._chat.door import FrontDoor
from .._chat.errors import http_error, refusal
from .._endpoint.raw.driver import HEADER_FIELDS
from .._endpoint.raw.routes import RawRequest
from .._errors import InvalidRequestError, ReplyError, UpstreamError
from .._events import UpdateStream, check_structure, failure
from .._io.deadline import Deadline
from .._io.runtime import Blocking, Reply, Runtime
from .._json import Json, dump_bytes
from .._shapes import expected_choices
from .messages import (
    Answer,
    Body,
    Headers,
    Incoming,
    Outgoing,
    Sender,
    StreamedBody,
    error_answer,
    for_new_body,
    object_in,
    overlaid,
)
from .raw_stream import RawDecoder
from .report import Report
from .request import read_request
from .routes import HttpRoutes, as_chat_error
from .stream_errors import DecoderWithoutKeys

_PIECE_BYTES = 1 << 16
_LARGE_REQUEST_BYTES = 1 << 19
# A chunk takes several turns of the loop to pass, and a sleep of zero would give it only one.
_PAUSE_SECONDS = 0.001
_SSE_STARTS = (b"data:", b"event:", b"id:", b"retry:", b":")


class Exchange:
    """One request of a caller's, from its bytes to the answer."""

    def __init__(
        self,
        flow: Flow,
        door: type[FrontDoor],
        sender: Sender,
        runtime: Runtime,
        upstream: str = "",
    ) -> None:
        """`upstream` tells endpoints apart, if `flow` can reach several."""
        self._flow, self._door, self._sender, self._runtime = flow, door, sender, runtime
        self._observer = flow.new_observer()
        is_translated, deadline = door.upstream_path is not None, Deadline(sender.timeout)
        self._routes = HttpRoutes(sender, self._observer, deadline, self._has_middleware)
        self._context = CallContext(
            runtime, self._observer, deadline, is_translated, upstream, self._routes
        )
        self._report = Report(self._observer, sender.headers, sender.secrets)
        self._content = b""
        self._call: FrontDoor | None = None
        self._latest: Incoming | None = None
        self._accepted: Incoming | None = None
        """The last reply whose status was a success. The answer has its status and headers."""
        self._received: tuple[Json, bytes] | None = None
        """The last whole reply, and the bytes that it came as."""

    async def answer(self, content: bytes, body: Json | None = None) -> Answer:
        """The answer to the request whose body is `content`. `body` is that, if it is parsed."""
        try:
            return await self._answer(content, read_request(content) if body is None else body)
        except BaseException as error:
            if self._latest is not None:
                await self._latest.body.aclose()
            if isinstance(error, (InvalidRequestError, ReplyError)):
                return self._error_answer(refusal(error))
            if isinstance(error, UpstreamError):
                return self._error_answer(error)
            raise

    async def _answer(self, content: bytes, request: Json) -> Answer:
        self._report.check()
        self._observer.identify(request.get("model"))
        self._content, self._body = content, request
        # Keys of these names in the caller's body are data, and must not become headers.
        self._reserved = {key: self._body.pop(key) for key in HEADER_FIELDS if key in self._body}
        context = self._flow.context._replace(on_notice=self._observer.notice)
        door = self._call = self._door(self._body, context)
        await self._let_others_run()
        translated = door.translate_request()
        if translated is not request:
            await self._let_others_run()
        reply = await self._reply(door, translated)

        accepted = self._accepted
        status, headers = (accepted.status, accepted.headers) if accepted else (200, {})
        body: bytes | StreamedBody
        if not isinstance(reply, dict):
            body, content_type = StreamedBody(reply, door.new_encoder()), "text/event-stream"
            # The stream may last long, and its layers keep what they need of the request.
            self._content, self._body, self._call = b"", {}, None
        else:
            body, content_type = self._encoded(door.encode_response(reply)), "application/json"
        has_type = headers.get("content-type", "").startswith(content_type)
        label: Headers = [] if has_type else [(b"content-type", content_type.encode())]
        return self._finished(Answer(status, overlaid(for_new_body(headers), label), body))

    async def _let_others_run(self) -> None:
        """Each stage of a large request takes milliseconds, which the loop's other streams wait."""
        if self._runtime.is_async and len(self._content) > _LARGE_REQUEST_BYTES:
            await self._runtime.sleep(_PAUSE_SECONDS)

    async def _reply(self, door: FrontDoor, request: Json) -> Reply:
        try:
            if not door.asks_upstream:
                return self._flow.rendered(request, self._context)
            return await self._flow.around(door.kind, self._send, self._context)(request)
        except InvalidRequestError as error:
            raise door.in_callers_terms(error) from None
        except UpstreamError as error:
            if not door.reports_in_stream(error):
                raise
            return Blocking([[failure(error)]])

    def _encoded(self, response: Json | bytes) -> bytes:
        if isinstance(response, bytes):
            return response
        # Middleware may have changed the same dict in place.
        if self._received and self._received[0] is response and not self._has_middleware:
            return self._received[1]
        return dump_bytes(response)

    def _error_answer(self, error: UpstreamError) -> Answer:
        return self._finished(error_answer(self._door.encode_error(error)))

    def _finished(self, answer: Answer) -> Answer:
        request_id = self._latest.headers.get("x-request-id") if self._latest else None
        fallback = [(self._door.request_id_header, request_id.encode())] if request_id else []
        return self._report.added_to(answer._replace(headers=overlaid(fallback, answer.headers)))

    @property
    def _has_middleware(self) -> bool:
        return self._flow.context.has_middleware

    async def _send(self, request: Json) -> Reply:
        """Asks upstream. The reply is a stream if one was asked for, whatever upstream sent."""
        if self._call is not None:
            request = self._call.sent = self._call.for_upstream(request)
        await self._let_others_run()
        write_raw = self._routes.write_raw
        raw = await write_raw(request) if write_raw else None
        incoming = self._latest = await self._sender.send(self._outgoing(request, raw))
        self._report.note_upstream_id(incoming.headers.get("x-request-id"))
        try:
            await incoming.raise_for_status(self._sender.secrets)
        except UpstreamError as error:
            raise as_chat_error(error, raw.path) if raw else error from None
        self._accepted, wants_stream = incoming, request.get("stream")
        content_type = incoming.headers.get("content-type", "").replace("ndjson", "lines")
        if wants_stream and "json" not in content_type:
            return self._decoded(incoming.body, request, raw)

        content = await incoming.read(self._flow.max_reply_bytes)
        if content[:64].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(_SSE_STARTS):
            stream = self._decoded(Blocking(_in_pieces(content)), request, raw)
            return stream if wants_stream else await collect(stream, self._door.kind)
        check_structure(content, self._flow.max_reply_bytes)
        response = object_in(content)
        if raw and response:
            response = raw.reply.whole(response)
            content = dump_bytes(response)
        if not response or response.get("error") or not response.keys() & {"choices", "data"}:
            # It is some kind of error, whatever its status says.
            content = self._sender.secrets.hide_in_error(content)
            response = object_in(content)
        if response is None:
            if request is self._body:  # Nothing has been rewritten, so it is not ours to judge.
                raise UpstreamError(incoming.status, incoming.headers, content)
            raise http_error(502, "The upstream reply is not a JSON object.", "upstream_malformed")
        if wants_stream:
            return Blocking([replay(response)])
        self._received = response, content
        return response

    def _outgoing(self, request: Json, raw: RawRequest | None) -> Outgoing:
        if raw is not None:
            return self._routes.outgoing(request, dump_bytes(raw.body | self._reserved), raw.path)
        if request is self._body and not self._has_middleware:
            return self._routes.outgoing(request, self._content)
        body = request.copy()
        for key in HEADER_FIELDS if self._has_middleware else ():
            body.pop(key, None)
        return self._routes.outgoing(request, dump_bytes(body | self._reserved))

    def _decoded(self, body: Body, request: Json, raw: RawRequest | None) -> UpdateStream:
        choices = expected_choices(request) if self._door.kind == "language" else 0
        secrets = self._sender.secrets
        if raw is not None:
            return self._runtime.stream(body, decoder=RawDecoder(choices, secrets, raw.reply))
        return self._runtime.stream(body, decoder=DecoderWithoutKeys(choices, secrets))


def _in_pieces(content: bytes) -> Iterator[bytes]:
    """Events take more memory than their bytes, so a long body is not decoded all at once."""
    return (content[start : start + _PIECE_BYTES] for start in range(0, len(content), _PIECE_BYTES))
