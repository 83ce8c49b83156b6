"""Front doors: the APIs that callers speak.

Everything behind a front door works on chat requests and on updates. A door translates the request
on the way in and encodes the reply on the way out, so the flow need not know which API it serves.
"""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

from .._core import Notice
from .._errors import InvalidRequestError, UpstreamError
from .._events import FrameEncoder
from .._json import Json
from .encode import SseEncoder
from .errors import DESCRIBED
from .wire import DONE

Headers = list[tuple[bytes, bytes]]


class DoorContext(NamedTuple):
    """What a door may need to know about the flow behind it."""

    on_notice: Callable[[Notice], object]
    clock: Callable[[], float]
    is_remote: bool
    """The caller is at the far end of a connection, which may be dropped if it is quiet."""
    has_middleware: bool
    adapts_tools: bool


class FrontDoor:
    """One call through one API. The defaults suit an API that upstream speaks itself."""

    name: ClassVar[str]
    """The API's label in metrics."""
    paths: ClassVar[tuple[str, ...]]
    """How the paths of its routes end."""
    upstream_path: ClassVar[str | None] = None
    """The route that upstream is asked on, if it is not the caller's."""
    kind: ClassVar[str] = "language"
    """The kind of middleware that applies."""
    asks_upstream: ClassVar[bool] = True
    """If not, `encode_response` is given the request that upstream would have been sent."""
    request_id_header: ClassVar[bytes] = b"x-request-id"
    """Where this API's clients look for the id that upstream gave the request."""

    def __init__(self, body: Json, context: DoorContext) -> None:
        self.body, self.context = body, context
        self.sent: Json | None = None
        """The latest request that upstream was sent."""

    @classmethod
    def serves(cls, path: str) -> bool:
        """Whether a wrapped client's request to `path` is one of this API's."""
        return path.endswith(cls.paths)

    @staticmethod
    def upstream_base(base_path: str) -> str:
        """What comes before `upstream_path`, given what a wrapped client put before its route."""
        return base_path

    @staticmethod
    def upstream_query(query: bytes) -> bytes:
        return query

    @staticmethod
    def upstream_headers(headers: Headers) -> Headers:
        return headers

    def translate_request(self) -> Json:
        """The request that middleware and the adapter see."""
        return self.body

    def for_upstream(self, request: Json) -> Json:
        """One try's request, without what the door added for the adapter or for another try."""
        return request

    def in_callers_terms(self, error: InvalidRequestError) -> InvalidRequestError:
        """A complaint about the translated request, with the field named as the caller has it."""
        return error

    def encode_response(self, response: Json) -> Json | bytes:
        """The body of the answer to a caller who asked for no stream."""
        return response

    def new_encoder(self) -> FrameEncoder:
        """The encoder of a streamed answer, which also writes its errors and keep-alive frames."""
        clock = self.context.clock if self.context.is_remote else None
        return SseEncoder(clock, DESCRIBED, DONE if self.kind == "language" else b"")

    def reports_in_stream(self, error: UpstreamError) -> bool:
        """Whether this API gives the error as an event, though no stream has begun."""
        return False

    @staticmethod
    def encode_error(error: UpstreamError) -> UpstreamError:
        """An error status, whose body has OpenAI's shape or upstream's own, in this API's shape."""
        return error


class ChatDoor(FrontDoor):
    name, paths = "chat", ("/chat/completions",)


class EmbeddingDoor(FrontDoor):
    name, paths, kind = "embedding", ("/embeddings",), "embedding"


class ImageDoor(FrontDoor):
    name, paths, kind = "image", ("/images/generations", "/images/edits"), "image"
