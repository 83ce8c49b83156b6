"""The layers between a front door and upstream.

From the outside in, they are middleware, the adapter, and middleware that wants the model's own
text. A layer that has nothing to do is left out.
"""

import math
from collections.abc import Awaitable, Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from .._budget import with_deferred_tools
from .._chat.door import DoorContext
from .._chat.errors import ReportedError, describe
from .._endpoint.lessons import lessons_finder, routing_of
from .._endpoint.raw.routes import Routes
from .._endpoint.raw.writer import RawWriter
from .._endpoint.route import RouteChooser
from .._errors import InvalidRequestError, ReplyError
from .._events import Failure, Step, Update, ending_of, failure
from .._io.deadline import Deadline
from .._io.runtime import Reply, Runtime, Send
from .._json import Json
from .._observer import Observer
from .._plan import Plan, make_plan
from .._prompt.request import upstream_request
from .._settings import Options, SettingsTable
from .._settings.options import OPTIONS, in_use
from .._trace import observer_factory, trace_of, traced_call, traced_tries
from .._try import Try
from .loop import Loop
from .meter import metered
from .tries import Tries

if TYPE_CHECKING:
    from ..middleware import Middleware


class CallContext(NamedTuple):
    """What the flow knows of one call, apart from its request."""

    runtime: Runtime
    observer: Observer
    deadline: Deadline
    is_translated: bool = False
    """The caller speaks another API than upstream's."""
    upstream: str | None = None
    """Tells HTTP endpoints apart, if one flow can reach several. A function has none."""
    routes: Routes | None = None
    """The endpoint's routes other than chat, if it can have any."""


class Flow:
    """What a wrapped client or a proxy does to every call.

    It holds no state of any one call, but remembers what each model's endpoint has refused.
    """

    def __init__(
        self,
        options: Options,
        middleware: "Iterable[Middleware]" = (),
        *,
        adapt_tools: bool = True,
        is_remote: bool = False,
        overrides: Json | None = None,
    ) -> None:
        """`is_remote` says that callers are at the far end of a connection.

        `overrides` are fields to set in every request, before any layer sees it.
        """
        if not isinstance(adapt_tools, bool):
            raise InvalidRequestError("adapt_tools", "must be True or False")
        adapting = [name for name in in_use(options) if OPTIONS[name].adapts_tools]
        if adapting and not adapt_tools:
            raise InvalidRequestError(adapting[0], "cannot be given with adapt_tools=False")
        self.max_reply_bytes = options.max_reply_bytes or math.inf
        self.options, self._overrides = options, overrides
        self._table = SettingsTable(options)
        self.new_observer = observer_factory(self._table)
        """Makes the observer of one call."""
        self._lessons = lessons_finder(options.clock)
        self._layers: dict[str, list[Middleware]] = {}
        if middleware:
            from ..middleware._chain import checked

            for one in checked(middleware):
                is_inner = one.kind == "language" and one.on_raw_text
                self._layers.setdefault("raw" if is_inner else one.kind, []).append(one)
        self.context = DoorContext(
            self.new_observer().notice, options.clock, is_remote, bool(self._layers), adapt_tools
        )

    def handles(self, kind: str) -> bool:
        """Whether there is anything to do to calls of this kind."""
        return kind == "language" or kind in self._layers

    def around(self, kind: str, send: Send, call: CallContext) -> Send:
        """`send` with the layers round it that calls of this kind go through."""
        runtime, options = call.runtime, self.options
        trace = trace_of(call.observer) if kind == "language" else None
        if call.observer.is_listening:
            send = metered(send, call.observer, runtime)
        if trace is not None:
            send = traced_tries(trace, send, runtime)
        if kind == "language":
            send = self._with_middleware("raw", send, runtime)
            has_limits = bool(options.blocked_tools or options.max_tokens_cap)
            if self.context.adapts_tools or call.is_translated or has_limits:
                send = partial(self._adapt, send, call)
        send = self._with_middleware(kind, send, runtime)
        if trace is not None:
            send = traced_call(trace, send)
        if overrides := self._overrides:
            return lambda request: send(request | overrides)
        return send

    def rendered(self, request: Json, call: CallContext) -> Json:
        """What upstream would be sent for a chat request, leaving middleware aside."""
        first = Try.first(self._plan(request | (self._overrides or {}), call))
        return upstream_request(first._replace(can_be_resent=True).within(self.options.tool_budget))

    def _plan(self, request: Json, call: CallContext) -> Plan:
        plan = make_plan(self._table, request, call.observer)
        if self.context.adapts_tools and not call.is_translated:
            return plan
        plan = with_deferred_tools(plan) if call.is_translated else plan
        return plan._replace(
            adapts_tools=self.context.adapts_tools, is_translated=call.is_translated
        )

    async def _adapt(self, send: Send, call: CallContext, request: Json) -> Reply:
        call.deadline.restart()
        watch = call.observer.stopwatch()
        plan = self._plan(request, call)
        routing = routing_of(request, is_for_function=call.upstream is None)
        lessons = self._lessons(call.upstream or "", request.get("model"), routing)
        routes, route, driver = call.routes, Try.first(plan).route, None
        if routes is not None:
            routes.write_raw = None  # Middleware may have made an earlier call.
        is_all_raw = routes is not None and not routes.has_chat
        if plan.options.mode in ("auto", "template") and (plan.is_active or is_all_raw):
            chooser = RouteChooser(lessons, routing, send, routes, call.runtime, call.deadline)
            plan, route, driver = await chooser.choose(plan)
        tries = Tries(plan, route, lessons, routing, watch)
        if routes is not None and driver is not None:
            send = _by_route(
                tries, send, routes, RawWriter(driver, plan.without_messages(), routes)
            )
        reply = await Loop(tries, send, call.runtime, call.deadline).reply()
        if isinstance(reply, dict) or "language" not in self._layers:
            return reply
        return call.runtime.stream(reply, step=_ErrorReporter())

    def _with_middleware(self, layer: str, send: Send, runtime: Runtime) -> Send:
        if layer not in self._layers:
            return send
        from ..middleware._chain import around

        return around(self._layers[layer], send, runtime)


def _by_route(tries: Tries, send: Send, routes: Routes, writer: RawWriter) -> Send:
    """`send`, which takes each try by the route that it was written for."""

    def send_try(request: Json) -> Awaitable[Reply]:
        routes.write_raw = (
            writer.write if tries.route == "template" or not routes.has_chat else None
        )
        return send(request)

    return send_try


class _ErrorReporter(Step):
    """Middleware sees every error inside a stream as an `UpstreamError`, the model's too."""

    def feed(self, updates: list[Update], /) -> list[Update]:
        ending = ending_of(updates)
        if isinstance(ending, Failure) and isinstance(ending.error, ReplyError):
            reported = ReportedError(describe(ending.error))
            reported.__cause__ = ending.error
            return [*updates[:-1], failure(reported)]
        return updates
