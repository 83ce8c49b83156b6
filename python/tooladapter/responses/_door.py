"""The Responses API as a front door."""

from .._chat.door import FrontDoor
from .._chat.errors import http_error
from .._events import FrameEncoder
from .._json import Json
from ._builder import from_chat_completion
from ._request import translate_request
from ._settings import null_settings
from ._stream import ResponsesEncoder


class ResponsesDoor(FrontDoor):
    name, paths, upstream_path = "responses", ("/responses",), "/chat/completions"

    def translate_request(self) -> Json:
        context = self.context
        request = translate_request(
            self.body, context.on_notice, is_native=not context.adapts_tools
        )
        # A caller's null wins over a middleware's default.
        return null_settings(self.body) | request if context.has_middleware else request

    def encode_response(self, response: Json) -> Json:
        encoded = from_chat_completion(response, self.body, on_notice=self.context.on_notice)
        if encoded["status"] == "failed":
            raise http_error(502, **encoded["error"])
        return encoded

    def new_encoder(self) -> FrameEncoder:
        return ResponsesEncoder(self.body, self.context.on_notice, self.context.clock)
