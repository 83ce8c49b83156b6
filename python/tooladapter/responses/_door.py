"""The Responses API as a front door."""

from .._chat.door import FrontDoor
from .._chat.errors import http_error
from .._errors import InvalidRequestError, UpstreamError
from .._events import FrameEncoder
from .._json import Json, dump_bytes
from .._shapes import error_body
from .._translation.builder import discard
from .._translation.fields import renamed
from ._builder import ResponseBuilder
from ._request import Request
from ._settings import null_settings
from ._stream import ResponsesEncoder
from ._strict import add_strict, remove_strict
from ._values import OVERFLOW_CODE, error_of


class ResponsesDoor(FrontDoor):
    name, paths, upstream_path = "responses", ("/responses",), "/chat/completions"

    def translate_request(self) -> Json:
        context = self.context
        self._request = Request(self.body, context.on_notice)
        request = self._request.as_chat(keeps_tools=True)
        self._made_strict = add_strict(request, self._request.toolbox.offered)
        # A caller's null wins over a middleware's default.
        return null_settings(self.body) | request if context.has_middleware else request

    def for_upstream(self, request: Json) -> Json:
        return remove_strict(request, self._made_strict)

    def in_callers_terms(self, error: InvalidRequestError) -> InvalidRequestError:
        tools = self._request.toolbox.offered
        return renamed(error, tools, schema_key="parameters", format_path="text.format")

    def encode_response(self, response: Json) -> Json:
        builder = ResponseBuilder(self._request, emit=discard, on_notice=self.context.on_notice)
        builder.are_calls_checked = self.context.adapts_tools
        builder.read_completion(response)
        encoded = builder.response
        if encoded["status"] == "failed":
            raise http_error(502, **encoded["error"])
        return encoded

    def reports_in_stream(self, error: UpstreamError) -> bool:
        """Codex compacts its history only on a `response.failed` that has the overflow's code."""
        return bool(self.body.get("stream")) and error_of(error)[1] == OVERFLOW_CODE

    @staticmethod
    def encode_error(error: UpstreamError) -> UpstreamError:
        message, code = error_of(error)
        if code != OVERFLOW_CODE:
            return error
        body = error_body(message, "invalid_request_error", code, "input")
        headers = {name.lower(): value for name, value in error.headers.items()}
        return UpstreamError(400, headers | {"content-type": "application/json"}, dump_bytes(body))

    def new_encoder(self) -> FrameEncoder:
        encoder = ResponsesEncoder(self._request, self.context.on_notice, self.context.clock)
        encoder.builder.are_calls_checked = self.context.adapts_tools
        return encoder
