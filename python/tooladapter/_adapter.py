"""`Adapter` and `wrap`: the public face of the layers below."""

from collections.abc import AsyncIterable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ._chat.chunks import ChunkRewriter
from ._chat.keepalive import KeepAlive
from ._chat.objects import ObjectStage, like
from ._chat.sse import SseStage
from ._chat.whole import rewrite_completion
from ._core import Toolset
from ._json import Json, as_dict
from ._options import Options
from ._plan import Plan
from ._prompt.flat import flatten
from ._prompt.instructions import describe_tools
from ._prompt.request import upstream_request
from ._streams import AsyncStream, Stage, Stream, drive

if TYPE_CHECKING:
    from .middleware import Middleware

T = TypeVar("T")


class Adapter(Options):
    """Rewrites tools into a prompt, and the model's text into `tool_calls`.

    It is immutable, so threads and tasks can share one. A bad option raises `InvalidRequestError`
    and is named. Wherever a method takes `request`, that is the caller's original request; without
    it, a call to any valid name is accepted.
    """

    def transform_request(self, request: object) -> Json:
        """The chat request to send to an endpoint without tools. `request` is not changed."""
        watch = self._observer.stopwatch()
        return upstream_request(Plan(self, as_dict(request, "request")), watch)

    def transform_response(self, response: T, request: object = None) -> T:
        """A chat completion, as a dict or the SDK's object, with the calls in its text made real.

        Raises `ToolChoiceError` or `OutputFormatError` if the reply breaks what was demanded of it.
        """
        given = as_dict(response, "response")
        completion, fault = rewrite_completion(Plan(self, request, lazy=True), given)
        if fault and (error := fault.error):
            raise error
        rewritten: T = response if completion is given else like(response, completion)
        return rewritten

    @overload
    def transform_stream(
        self, chunks: AsyncIterable[T], request: object = None
    ) -> AsyncStream[T]: ...
    @overload
    def transform_stream(self, chunks: Iterable[T], request: object = None) -> Stream[T]: ...
    def transform_stream(
        self, chunks: object, request: object = None
    ) -> Stream[T] | AsyncStream[T]:
        """A stream of chat chunks, dicts or the SDK's, sync or async as given, rewritten live.

        The result is an iterator and a context manager. Closing or cancelling it closes `chunks`.
        """
        plan = Plan(self, request)
        stage = ObjectStage(ChunkRewriter(plan)) if plan.is_active else Stage[Any, Any]()
        return drive(chunks, stage, "chunks")

    @overload
    def transform_sse(
        self, byte_chunks: AsyncIterable[bytes], request: object = None
    ) -> AsyncStream[bytes]: ...
    @overload
    def transform_sse(
        self, byte_chunks: Iterable[bytes], request: object = None
    ) -> Stream[bytes]: ...
    def transform_sse(
        self, byte_chunks: object, request: object = None
    ) -> Stream[bytes] | AsyncStream[bytes]:
        """As `transform_stream`, for the raw bytes of server-sent events, split anywhere."""
        plan = Plan(self, request)
        if not plan.is_active:
            return drive(byte_chunks, Stage[bytes, bytes](), "byte_chunks")
        stage = SseStage(ChunkRewriter(plan))
        return drive(byte_chunks, KeepAlive(stage, self.clock), "byte_chunks")

    def build_prompt(
        self, messages: Sequence[object], tools: object = None, tool_choice: object = None
    ) -> str:
        """The whole conversation as one string, for runtimes that take only text."""
        request = {"messages": messages, "tools": tools, "tool_choice": tool_choice}
        plan = Plan(self, request)
        plan.is_active = True  # Even with no tools, the turns must be joined and checked.
        return flatten(upstream_request(plan)["messages"], self._observer)

    def build_tool_prompt(self, tools: Toolset | Iterable[Any] | None) -> str:
        """The tool instructions alone. With no tool to show, they are empty."""
        if tools is None:
            return ""
        return describe_tools(self, tools if isinstance(tools, Toolset) else Toolset(tools))

    def wrap(
        self, client: T, *, middleware: "Iterable[Middleware]" = (), adapt_tools: bool = True
    ) -> T:
        """As `tooladapter.wrap`, with this adapter's options."""
        from ._transport.client import adapt_client
        from ._transport.flow import Flow

        return adapt_client(client, Flow(self, middleware, adapt_tools=adapt_tools))


def wrap(
    client: T, *, middleware: "Iterable[Middleware]" = (), adapt_tools: bool = True, **options: Any
) -> T:
    """A copy of an OpenAI client, of the same class, whose model can call tools.

    Chat completions are adapted, and Responses are served over them. `options` are `Adapter`'s.
    `adapt_tools=False` is for a model with native tools. The copy shares the connections of
    `client`, which is otherwise left alone.
    """
    return Adapter(**options).wrap(client, middleware=middleware, adapt_tools=adapt_tools)


def wrap_http_client(
    http_client: T,
    *,
    middleware: "Iterable[Middleware]" = (),
    adapt_tools: bool = True,
    **options: Any,
) -> T:
    """As `wrap`, for the httpx client that a framework takes as `http_client=`."""
    from ._transport.client import adapt_http_client
    from ._transport.flow import Flow

    flow = Flow(Adapter(**options), middleware, adapt_tools=adapt_tools)
    return adapt_http_client(http_client, flow)
