"""`Adapter` and `wrap`: the public face of the layers below."""

from collections.abc import AsyncIterable, Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ._chat.decode import ChunkDecoder, SseDecoder, decode_completion, require_completion
from ._chat.encode import ChunkEncoder, SseEncoder, encode_completion
from ._chat.wire import like
from ._core import Notice, Toolset
from ._errors import ReplyError
from ._events import Failure, Pipeline, Step, ending_of, untouched
from ._io.streams import AsyncStream, Stream, drive
from ._json import Json, as_dict
from ._observer import Observer
from ._plan import Plan, make_plan
from ._prompt.flat import flatten
from ._prompt.request import tool_instructions, upstream_request
from ._reply.reader import ReplyReader
from ._settings import Options, Profile, SettingsTable
from ._shapes import expected_choices
from ._trace import TracedStep, observer_factory, trace_of

if TYPE_CHECKING:
    from .middleware import Middleware

T = TypeVar("T")

_OF_THE_PROMPT = (
    *("protocol", "prompt_template", "after_results", "tool_style"),
    *("strict_format", "constrain_calls", "keep_special_tokens"),
)


class Adapter(Options):
    """Rewrites tools into a prompt, and the model's text into `tool_calls`.

    It is immutable, so threads and tasks can share one. A bad option raises `InvalidRequestError`
    and is named. Wherever a method takes `request`, that is the caller's original request; without
    it, a call to any valid name is accepted.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.profile_for(None)  # Building the table checks the remaining options.
        self._new_observer()  # This checks that a trace can be written.
        if self.mode == "native":
            for name in filter(self._is_given, _OF_THE_PROMPT):
                message = f"{name} has no effect under mode='native', which writes no prompt"
                self._table.new_observer().notice(Notice("unsupported", message))

    def _is_given(self, option: str) -> bool:
        return bool(getattr(self, option) != getattr(Options, option))

    @cached_property
    def _table(self) -> SettingsTable:
        return SettingsTable(self)

    @cached_property
    def _new_observer(self) -> Callable[[], Observer]:
        return observer_factory(self._table)

    def profile_for(self, model: str | None) -> Profile:
        """The profile that a request for `model` gets. Options that were given win over it."""
        return self._table.for_model(model).profile

    def transform_request(self, request: object) -> Json:
        """The chat request to send to the endpoint. `request` is not changed."""
        observer = self._new_observer()
        watch = observer.stopwatch()
        plan = make_plan(self._table, as_dict(request, "request"), observer)
        if self.mode == "auto" and plan.is_active:
            message = "used the prompt, since mode='auto' cannot ask the endpoint from here"
            observer.notice(Notice("unsupported", message))
        upstream = upstream_request(plan, watch)
        if trace := trace_of(observer):
            trace.begin_try(upstream)
            trace.end()
        return upstream

    def transform_response(self, response: T, request: object = None) -> T:
        """A chat completion, as a dict or the SDK's object, with the calls in its text made real.

        Raises `ToolChoiceError` or `OutputFormatError` if the reply breaks what was demanded of it.
        """
        given = as_dict(response, "response")
        require_completion(given, "response")
        plan = make_plan(self._table, request, self._new_observer(), lazy=True)
        if not plan.is_active:
            return response
        updates = _reader(plan, streaming=False).feed(decode_completion(given))
        ending = ending_of(updates)
        if isinstance(ending, Failure) and isinstance(ending.error, ReplyError):
            raise ending.error
        completion = encode_completion(given, updates)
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
        If `chunks` can be iterated both ways, so can the result.
        """
        plan = make_plan(self._table, request, self._new_observer())
        if not plan.is_active:
            return drive(chunks, untouched(), "chunks")
        pipeline = Pipeline(ChunkDecoder(), _reader(plan, streaming=True), ChunkEncoder())
        return drive(chunks, pipeline, "chunks")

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
        plan = make_plan(self._table, request, self._new_observer())
        if not plan.is_active:
            return drive(byte_chunks, untouched(), "byte_chunks")
        decoder, encoder = SseDecoder(expected_choices(plan.request)), SseEncoder(self.clock)
        pipeline = Pipeline(decoder, _reader(plan, streaming=True), encoder)
        return drive(byte_chunks, pipeline, "byte_chunks")

    def build_prompt(
        self,
        messages: Sequence[object],
        tools: object = None,
        tool_choice: object = None,
        *,
        model: str | None = None,
    ) -> str:
        """The whole conversation as one string, for runtimes that take only text.

        `model` chooses the profile.
        """
        request = {"model": model, "messages": messages, "tools": tools, "tool_choice": tool_choice}
        # Even with no tools, the turns must be joined and checked.
        plan = make_plan(self._table, request)._replace(is_active=True, is_native=False)
        return flatten(upstream_request(plan)["messages"], plan.observer)

    def build_tool_prompt(
        self, tools: Toolset | Iterable[Any] | None, *, model: str | None = None
    ) -> str:
        """The tool instructions alone, which are empty if there is no tool to show."""
        if tools is None:
            return ""
        toolset = tools if isinstance(tools, Toolset) else Toolset(tools)
        return tool_instructions(self._table.for_model(model), toolset, self._table.new_observer())

    def wrap(
        self, client: T, *, middleware: "Iterable[Middleware]" = (), adapt_tools: bool = True
    ) -> T:
        """As `tooladapter.wrap`, with this adapter's options."""
        from ._client.hook import adapt_client
        from ._transport.flow import Flow

        return adapt_client(client, Flow(self, middleware, adapt_tools=adapt_tools))

    def wrap_callable(
        self, function: Callable[..., Any], *, middleware: "Iterable[Middleware]" = ()
    ) -> Callable[..., Any]:
        """`function` with the whole flow round it, re-asks included, for a model without HTTP.

        `function` takes a chat request and gives a completion or its chunks. If it has a `messages`
        parameter, as `litellm.completion` has, it is given the request's fields as keywords.

        The result takes a request in either way, and is async if `function` is an `async def`. It
        gives a dict, or a stream of dicts if the request has `"stream": True`.
        """
        from ._client.function import adapt_function
        from ._transport.flow import Flow

        return adapt_function(function, Flow(self, middleware))


def _reader(plan: Plan, *, streaming: bool) -> Step:
    reader, trace = ReplyReader(plan, streaming=streaming), trace_of(plan.observer)
    return reader if trace is None else TracedStep(trace, reader)


def wrap(
    client: T, *, middleware: "Iterable[Middleware]" = (), adapt_tools: bool = True, **options: Any
) -> T:
    """A copy of an OpenAI or Anthropic client, of the same class, whose model can call tools.

    Chat completions are adapted, and Responses and Messages are served over them. `options` are
    `Adapter`'s. `adapt_tools=False` is for a model with native tools. The copy shares the
    connections of `client`, which is otherwise left alone.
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
    from ._client.hook import adapt_http_client
    from ._transport.flow import Flow

    flow = Flow(Adapter(**options), middleware, adapt_tools=adapt_tools)
    return adapt_http_client(http_client, flow)
