"""The Responses API as a front door."""

from .._chat.door import FrontDoor
from .._chat.errors import describe, http_error
from .._chat.overflow import overflow_in
from .._errors import UpstreamError
from .._events import FrameEncoder
from .._json import Json, dump_bytes
from .._translation.builder import discard
from ._builder import ResponseBuilder
from ._request import Request
from ._settings import null_settings
from ._stream import ResponsesEncoder
from ._values import error_of


class ResponsesDoor(FrontDoor):
    name, paths, upstream_path = "responses", ("/responses",), "/chat/completions"

    def translate_request(self) -> Json:
        context = self.context
        self._request = Request(self.body, context.on_notice)
        request = self._request.as_chat(keeps_tools=True)
        # A caller's null wins over a middleware's default.
        return null_settings(self.body) | request if context.has_middleware else request

    def encode_response(self, response: Json) -> Json:
        builder = ResponseBuilder(self._request, emit=discard, on_notice=self.context.on_notice)
        builder.read_completion(response)
        encoded = builder.response
        if encoded["status"] == "failed":
            raise http_error(502, **encoded["error"])
        return encoded

    def reports_in_stream(self, error: UpstreamError) -> bool:
        """Codex compacts its history only on a `response.failed` that has the overflow's code."""
        return bool(self.body.get("stream")) and _is_overflow(error)

    @staticmethod
    def encode_error(error: UpstreamError) -> UpstreamError:
        if not _is_overflow(error):
            return error
        given = describe(error)["error"]
        message, code = error_of(given)
        fields = (given if isinstance(given, dict) else {}) | {"message": message, "code": code}
        return UpstreamError(400, error.headers, dump_bytes({"error": fields}))

    def new_encoder(self) -> FrameEncoder:
        return ResponsesEncoder(self._request, self.context.on_notice, self.context.clock)


def _is_overflow(error: UpstreamError) -> bool:
    return overflow_in(describe(error)["error"]) is not None
