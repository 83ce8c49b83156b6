"""The Messages API as a front door."""

import re
from typing import ClassVar

from .._chat.door import FrontDoor, Headers
from .._errors import InvalidRequestError, UpstreamError
from .._events import FrameEncoder
from .._json import Json, dump_bytes
from .._translation.fields import Fields, renamed
from ._errors import from_chat_error, status_of
from ._request import translate_request
from ._stream import MessagesEncoder
from ._tokens import estimate_tokens
from ._whole import encode_message, read_completion

_JSON = {"content-type": "application/json"}
# Headers that are meant for Anthropic's servers.
_NOT_SENT = (b"x-api-key", b"anthropic-", b"x-claude-code-")
_VERSION_IN_PATH = re.compile(r"/v\d+(?:alpha|beta)?\d*(?:/|$)")


class MessagesDoor(FrontDoor):
    name, upstream_path = "messages", "/chat/completions"
    paths: ClassVar[tuple[str, ...]] = ("/messages",)
    request_id_header = b"request-id"

    @classmethod
    def serves(cls, path: str) -> bool:
        # OpenAI's threads have a route that ends in `/messages` too.
        return path.endswith(f"/v1{cls.paths[0]}")

    @staticmethod
    def upstream_base(base_path: str) -> str:
        """The SDK adds `/v1` to its base URL, even to one that has a version already."""
        given = base_path.removesuffix("/v1")
        return given if _VERSION_IN_PATH.search(given) else base_path

    @staticmethod
    def upstream_query(query: bytes) -> bytes:
        return b"&".join(parameter for parameter in query.split(b"&") if parameter != b"beta=true")

    @staticmethod
    def upstream_headers(headers: Headers) -> Headers:
        """The key becomes a bearer token, unless there is one already."""
        by_name = {name.lower(): value for name, value in headers}
        kept = [header for header in headers if not header[0].lower().startswith(_NOT_SENT)]
        if by_name.get(b"x-api-key") and b"authorization" not in by_name:
            kept.append((b"authorization", b"Bearer " + by_name[b"x-api-key"]))
        return kept

    def translate_request(self) -> Json:
        fields = Fields(self.body)
        request, self._toolbox = translate_request(fields, self.context.on_notice, keeps_tools=True)
        self._check_required(fields)
        return request

    def _check_required(self, request: Fields) -> None:
        request.require("max_tokens", int)

    def in_callers_terms(self, error: InvalidRequestError) -> InvalidRequestError:
        tools = self._toolbox.offered
        return renamed(error, tools, schema_key="input_schema", format_path="output_config.format")

    def encode_response(self, response: Json) -> bytes:
        on_notice, is_checked = self.context.on_notice, self.context.adapts_tools
        message = read_completion(
            response, self.body, on_notice, self.sent, are_calls_checked=is_checked
        )
        if message["type"] == "error":
            raise UpstreamError(status_of(message), _JSON, dump_bytes(message))
        return encode_message(message)

    def new_encoder(self) -> FrameEncoder:
        context = self.context
        encoder = MessagesEncoder(
            self.body, context.on_notice, context.clock, chat_request=self.sent
        )
        encoder.builder.are_calls_checked = context.adapts_tools
        return encoder

    @staticmethod
    def encode_error(error: UpstreamError) -> UpstreamError:
        status, body = from_chat_error(error.status_code, error.body)
        headers = {name.lower(): value for name, value in error.headers.items()}
        return UpstreamError(status, headers | _JSON, dump_bytes(body))


class CountTokensDoor(MessagesDoor):
    """Chat completions has no way to count tokens, so this estimates them without asking."""

    name, paths = "count_tokens", ("/messages/count_tokens",)
    asks_upstream = False

    def _check_required(self, request: Fields) -> None:
        """Nothing is generated, so `max_tokens` is not needed."""

    def encode_response(self, response: Json) -> bytes:
        return dump_bytes({"input_tokens": estimate_tokens(response)})
