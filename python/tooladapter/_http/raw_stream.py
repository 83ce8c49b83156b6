"""Decodes the stream of a raw request as the chat stream that it stands for."""

from .._chat.wire import frame
from .._core import sse_data
from .._endpoint.raw.reply import AsChat
from .._events import Update, check_structure
from .._secrets import Secrets
from .messages import object_in
from .stream_errors import DecoderWithoutKeys


class RawDecoder(DecoderWithoutKeys):
    """Each event is rewritten and then decoded, so the rules for cuts and errors are the same."""

    def __init__(self, expected_choices: int, secrets: Secrets, reply: AsChat, /) -> None:
        super().__init__(expected_choices, secrets)
        self._reply = reply
        self._rewritten = DecoderWithoutKeys(expected_choices, secrets)
        """Reads the chat events, since `feed` cannot be called from inside itself."""
        if reply.streams_lines:
            super().feed(b"data: ")

    def feed(self, data: object, /) -> list[Update]:
        if self._reply.streams_lines and isinstance(data, bytes):
            data = data.replace(b"\r", b"").replace(b"\n", b"\n\ndata: ")
        return super().feed(data)

    def decode_event(self, event: bytes) -> tuple[list[Update], bool]:
        data = sse_data(event) or b""
        check_structure(data)
        chunk = object_in(data)
        if chunk is None or not (self._reply.streams_lines or "choices" in chunk):
            is_blank = self._reply.streams_lines and not data.strip()
            return ([], False) if is_blank else super().decode_event(event)
        updates = self._rewritten.feed(b"".join(map(frame, self._reply.chunks(chunk))))
        self._note_finishes(updates)
        return updates, self._rewritten.has_ended

    def finish(self) -> list[Update]:
        # A last event that lacks only its blank line counts. Half of one does not.
        rest = b"" if self.has_ended else self.take_rest().rstrip(b"\r\n")
        is_whole = object_in(sse_data(rest + b"\n\n") or b"") is not None or rest.endswith(
            b"[DONE]"
        )
        updates, has_ended = self.decode_event(rest + b"\n\n") if is_whole else ([], False)
        return updates if has_ended else updates + super().finish()
