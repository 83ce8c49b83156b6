"""The layers between a front door and upstream.

From the outside in, they are middleware, the adapter, and middleware that wants the model's own
text. A layer that has nothing to do is left out.
"""

import math
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from .._chat.decode import decode_completion
from .._chat.door import DoorContext
from .._chat.encode import encode_completion
from .._errors import InvalidRequestError
from .._io.runtime import Reply, Runtime, Send
from .._json import Json
from .._observer import Observer, Stopwatch
from .._plan import Plan, make_plan
from .._prompt.native import native_request, without_blocked_tools
from .._prompt.request import upstream_request
from .._reply.blocked import BlockedCallFilter
from .._settings import Options, SettingsTable
from .._settings.resolved import LONGEST_MODEL_NAME
from .._trace import observer_factory, trace_of, traced_call, traced_tries
from .negotiation import Lessons, Negotiation
from .reask import ReaskLoop

if TYPE_CHECKING:
    from ..middleware import Middleware

# Model names come from callers, so the least recently used are forgotten.
_MOST_REMEMBERED = 1024


class Route(NamedTuple):
    """Where a call comes from, and where it goes."""

    is_translated: bool = False
    """The caller speaks another API than upstream's."""
    upstream: str = ""
    """Tells endpoints apart, if one flow can reach several."""
    counts_last_prompt: bool = False
    """As `Plan.counts_last_prompt`."""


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
        if not adapt_tools and options.mode != "prompt":
            raise InvalidRequestError("mode", "cannot be given with adapt_tools=False")
        self.max_reply_bytes = options.max_reply_bytes or math.inf
        self._overrides = overrides
        self._table = SettingsTable(options)
        self.new_observer = observer_factory(self._table)
        """Makes the observer of one call."""
        self._lessons = lru_cache(_MOST_REMEMBERED)(lambda upstream, model: Lessons())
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

    def around(
        self, kind: str, send: Send, runtime: Runtime, observer: Observer, route: Route
    ) -> Send:
        """`send` with the layers round it that calls of this kind go through."""
        trace = trace_of(observer) if kind == "language" else None
        if trace is not None:
            send = traced_tries(trace, send, runtime)
        if kind == "language":
            send = self._with_middleware("raw", send, runtime)
            options = self._table.options
            has_limits = bool(options.blocked_tools or options.max_tokens_cap)
            if self.context.adapts_tools or route.is_translated or has_limits:
                send = partial(self._adapt, send, runtime, observer, route)
        send = self._with_middleware(kind, send, runtime)
        if trace is not None:
            send = traced_call(trace, send)
        if overrides := self._overrides:
            return lambda request: send(request | overrides)
        return send

    def rendered(self, request: Json, observer: Observer, route: Route) -> Json:
        """What upstream would be sent for a chat request, leaving middleware aside."""
        return upstream_request(self._plan(request | (self._overrides or {}), observer, route))

    def _plan(self, request: Json, observer: Observer, route: Route) -> Plan:
        plan = make_plan(self._table, request, observer)
        if route.is_translated:
            plan = plan._replace(is_translated=True, counts_last_prompt=route.counts_last_prompt)
        return plan if self.context.adapts_tools else plan._replace(is_native=True)

    async def _adapt(
        self, send: Send, runtime: Runtime, observer: Observer, route: Route, request: Json
    ) -> Reply:
        watch = observer.stopwatch()
        plan = self._plan(request, observer, route)
        if self.context.adapts_tools:
            ask = partial(_ask, runtime, watch)
        else:
            ask = partial(_ask_unadapted, runtime)
        lessons = self._lessons(route.upstream, str(request.get("model"))[-LONGEST_MODEL_NAME:])
        return await Negotiation(plan, lessons, ask, send, runtime).reply()

    def _with_middleware(self, layer: str, send: Send, runtime: Runtime) -> Send:
        if layer not in self._layers:
            return send
        from ..middleware._chain import around

        return around(self._layers[layer], send, runtime)


async def _ask(runtime: Runtime, watch: Stopwatch | None, plan: Plan, send: Send) -> Reply:
    if plan.is_active:
        return await ReaskLoop(plan, send, runtime).reply(watch)
    upstream = upstream_request(plan)
    is_untouched = len(upstream) == len(plan.request) and not plan.is_translated
    return await send(plan.request if is_untouched else upstream)


async def _ask_unadapted(runtime: Runtime, plan: Plan, send: Send) -> Reply:
    """Under `adapt_tools=False`, nothing of the reply is judged but its calls to blocked tools."""
    reply = await send(native_request(plan) if plan.is_translated else without_blocked_tools(plan))
    if not plan.options.blocked_tools:
        return reply
    if not isinstance(reply, dict):
        return runtime.stream(reply, step=BlockedCallFilter(plan))
    return encode_completion(reply, BlockedCallFilter(plan).feed(decode_completion(reply)))
