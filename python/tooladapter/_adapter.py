"""`Adapter` and `wrap`: the public face of the layers below."""

from collections.abc import AsyncIterable, Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ._chat.decode import ChunkDecoder, SseDecoder, decode_completion, require_completion
from ._chat.encode import ChunkEncoder, SseEncoder, encode_completion
from ._chat.wire import as_same_type
from ._core import Notice, StreamParser, Toolset, Turn, parse
from ._dialect import Dialect
from ._errors import ReplyError
from ._events import Failure, Pipeline, Step, ending_of, untouched
from ._io.streams import AsyncStream, Stream, drive
from ._json import Json, as_dict
from ._observer import Observer
from ._plan import Plan, make_plan
from ._prompt.flat import flatten
from ._prompt.request import tool_instructions, upstream_request
from ._prompt.templated import templated_prompt
from ._reply.reader import ReplyReader
from ._settings import Options, Profile, SettingsTable
from ._settings.options import template_of
from ._shapes import expected_choices
from ._signatures import WrapOptions, wraps_with
from ._trace import TracedStep, observer_factory, trace_of
from ._try import Try

if TYPE_CHECKING:
    from .middleware import Middleware

T = TypeVar("T")

_OF_THE_PARSER = ("blocked_tools", "drop_rejected", "dedupe_calls", "max_buffer_bytes")


class Adapter(Options):
    """Describes a request's tools in its prompt, and reads the model's text back into `tool_calls`.

    Use an adapter when you send requests yourself. If you use an SDK's client, `wrap` is simpler.

        adapter = Adapter()
        completion = send(adapter.transform_request(request))
        completion = adapter.transform_response(completion, request)

    It takes the keyword options that the manual's Options page describes, and a bad value raises
    `InvalidRequestError`. It is immutable, so threads and tasks can share one.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.profile_for(None)  # Building the table checks the remaining options.
        self._new_observer()  # This checks that a trace can be written.

    @cached_property
    def _table(self) -> SettingsTable:
        return SettingsTable(self)

    @cached_property
    def _new_observer(self) -> Callable[[], Observer]:
        return observer_factory(self._table)

    def profile_for(self, model: str | None) -> Profile:
        """The `Profile` that a request for `model` gets. Options that you gave win over it."""
        return self._table.for_model(model).profile

    def transform_request(self, request: object) -> Json:
        """Rewrites a chat request, with its tools and past calls as text, and returns it as a dict.

        `request` is a dict or a pydantic model, and is not changed. Keep it, to pass along with the
        reply. Raises `InvalidRequestError` if it is malformed.
        """
        observer = self._new_observer()
        watch = observer.stopwatch()
        plan = make_plan(self._table, as_dict(request, "request"), observer)
        if self.mode in ("auto", "template") and plan.is_active:
            message = f"used the prompt, since mode={self.mode!r} cannot ask the endpoint from here"
            observer.notice(Notice("unsupported", message))
        upstream = upstream_request(Try.first(plan).within(self.tool_budget), watch)
        if trace := trace_of(observer):
            trace.begin_try(upstream)
            trace.end()
        return upstream.copy() if upstream is plan.request else upstream

    def transform_response(self, response: T, request: object = None) -> T:
        """Reads the text of a chat completion into `tool_calls`, reasoning and content.

        `response` is a dict or the SDK's object, and the result is of the same kind. `request` is
        your original request, not the rewritten one. Without it, a call to any valid name is
        accepted.

        Raises `ToolChoiceError` if the reply disobeys `tool_choice`, and `OutputFormatError` if it
        fails a strict check.
        """
        given = as_dict(response, "response")
        require_completion(given, "response")
        plan = make_plan(self._table, request, self._new_observer(), lazy=True)
        if not plan.reads_reply:
            return response
        updates = _reader(plan, streaming=False).feed(decode_completion(given))
        ending = ending_of(updates)
        if isinstance(ending, Failure) and isinstance(ending.error, ReplyError):
            raise ending.error
        completion = encode_completion(given, updates)
        rewritten: T = response if completion is given else as_same_type(response, completion)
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
        """Does what `transform_response` does, to a stream of chat chunks as they arrive.

        `chunks` is a sync or async iterable of dicts or the SDK's objects, and the result is of the
        same kind. The result is also a context manager. Closing or cancelling it closes `chunks`.
        """
        plan = make_plan(self._table, request, self._new_observer())
        if not plan.reads_reply:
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
        """Does what `transform_stream` does, to the raw bytes of server-sent events.

        The bytes may be split anywhere. The result is a stream of bytes, with keep-alive comments
        while a long call is held back.
        """
        plan = make_plan(self._table, request, self._new_observer())
        if not plan.reads_reply:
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
        add_generation_prompt: bool | None = None,
    ) -> str:
        """Writes the tools and the whole conversation as one string, for a runtime that takes text.

        The arguments are those of a chat request, and `model` chooses the profile. Read the model's
        reply with this adapter's `parse` or `stream_parser`.

        With the option `chat_template`, this is the prompt that transformers gives. It then ends by
        opening the assistant's turn unless the last message is the assistant's, or
        `add_generation_prompt` says otherwise.
        """
        request = {"model": model, "messages": messages, "tools": tools, "tool_choice": tool_choice}
        # Even with no tools, the turns must be joined and checked.
        plan = make_plan(self._table, request)._replace(is_active=True)
        attempt = Try(plan, "prompt").within(self.tool_budget)
        if template := template_of(self):
            return templated_prompt(attempt, template, add_generation_prompt)
        turns = flatten(upstream_request(attempt)["messages"], plan)
        return turns if add_generation_prompt is False else f"{turns}<assistant>\n"

    @property
    def stop_strings(self) -> list[str]:
        """What ends the model's reply, as its `chat_template` or its `Dialect` shows."""
        settings = self._table.for_model(None)
        if settings.template:
            return list(settings.template.stop)
        return list(settings.protocol.stop) if isinstance(settings.protocol, Dialect) else []

    def build_tool_prompt(
        self, tools: Toolset | Iterable[Any] | None, *, model: str | None = None
    ) -> str:
        """Writes just the instructions that describe `tools`, for a prompt that you build yourself.

        `model` chooses the profile. The result is empty if there is no tool to show.
        """
        if tools is None:
            return ""
        toolset = tools if isinstance(tools, Toolset) else Toolset(tools)
        plan = make_plan(self._table, {"model": model, "messages": [], "tools": toolset})
        return tool_instructions(plan, toolset)

    def parse(
        self,
        text: str,
        tools: Toolset | Iterable[Any] | None = None,
        *,
        model: str | None = None,
        truncated: bool = False,
        tool_choice: object = None,
    ) -> Turn:
        """Does what `tooladapter.parse` does, to the reply to a prompt that this adapter wrote.

        It uses this adapter's options. What the prompt escaped is unescaped, so that text which the
        model copies is exact.
        """
        escaped_tools = self._table.for_model(model).markup.unescaping(tools)
        options = self._values_of((*_OF_THE_PARSER, "strict_format"), model)
        return parse(text, escaped_tools, truncated=truncated, tool_choice=tool_choice, **options)

    def stream_parser(
        self, tools: Toolset | Iterable[Any] | None = None, *, model: str | None = None
    ) -> StreamParser:
        """A `StreamParser` for one reply, which it reads as this adapter's `parse` would."""
        escaped_tools = self._table.for_model(model).markup.unescaping(tools)
        return StreamParser(
            escaped_tools, **self._values_of((*_OF_THE_PARSER, "stream_arguments"), model)
        )

    def _values_of(self, options: Iterable[str], model: str | None) -> dict[str, Any]:
        values = {option: getattr(self, option) for option in options}
        settings = self._table.for_model(model)
        values["starts_in_reasoning"] = settings.starts_in_reasoning
        return values | {"protocol": settings.protocol}

    def wrap(
        self, client: T, *, middleware: "Iterable[Middleware]" = (), adapt_tools: bool = True
    ) -> T:
        """Does what `tooladapter.wrap` does, with this adapter's options."""
        from ._call.flow import Flow
        from ._client.hook import adapt_client

        return adapt_client(client, Flow(self, middleware, adapt_tools=adapt_tools))

    def wrap_callable(
        self, function: Callable[..., Any], *, middleware: "Iterable[Middleware]" = ()
    ) -> Callable[..., Any]:
        """Gives tool calling, re-asks included, to a model that you reach through a function.

            complete = Adapter().wrap_callable(litellm.completion)
            completion = complete(model=..., messages=..., tools=...)

        `function` takes a chat request, and returns a completion or its chunks. If it has a
        `messages` parameter, it is given the request's fields as keywords instead.

        The wrapped function takes a request as a dict or as keywords, and is async if `function` is
        an `async def`. It returns a dict, or a stream of dicts if the request has `"stream": True`.
        """
        from ._call.flow import Flow
        from ._client.function import adapt_function

        return adapt_function(function, Flow(self, middleware))


def _reader(plan: Plan, *, streaming: bool) -> Step:
    reader, trace = ReplyReader(Try.first(plan), streaming=streaming), trace_of(plan.observer)
    return reader if trace is None else TracedStep(trace, reader)


@wraps_with(WrapOptions)
def wrap(
    client: T, *, middleware: "Iterable[Middleware]" = (), adapt_tools: bool = True, **options: Any
) -> T:
    """Returns a copy of an OpenAI or Anthropic client whose model can call tools.

        client = tooladapter.wrap(OpenAI(base_url="http://localhost:8080/v1"))
        client.chat.completions.create(model=..., messages=..., tools=...)

    The copy is of the same class, sync or async, and shares the connections of `client`, which is
    not changed. It serves chat completions, Responses and Messages, and sends them all to the
    endpoint as chat completions.

    `options` are those of `Adapter`, and `middleware` runs around each request. With
    `adapt_tools=False` the tools are left to the endpoint and the reply is not checked, for when
    you want only the middleware or the other APIs.
    """
    return Adapter(**options).wrap(client, middleware=middleware, adapt_tools=adapt_tools)


@wraps_with(WrapOptions)
def wrap_http_client(
    http_client: T,
    *,
    middleware: "Iterable[Middleware]" = (),
    adapt_tools: bool = True,
    **options: Any,
) -> T:
    """Does what `wrap` does, to an httpx client, for a framework that builds its own SDK client.

        model = ChatOpenAI(..., http_client=tooladapter.wrap_http_client(httpx.Client()))

    `http_client` is a sync or async client from `httpx` or `httpx2`. Requests to other routes pass
    through it unchanged.
    """
    from ._call.flow import Flow
    from ._client.hook import adapt_http_client

    flow = Flow(Adapter(**options), middleware, adapt_tools=adapt_tools)
    return adapt_http_client(http_client, flow)
