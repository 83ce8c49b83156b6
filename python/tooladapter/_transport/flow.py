"""The layers between a front door and upstream.

From the outside in, they are middleware, the adapter, and middleware that wants the model's own
text. A layer that has nothing to do is left out.
"""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from .._chat.door import DoorContext
from .._errors import InvalidRequestError
from .._io.runtime import Reply, Runtime, Send
from .._json import Json
from .._observer import Observer
from .._plan import make_plan
from .._prompt.request import upstream_request
from .._settings import Options, SettingsTable
from .reask import ReaskLoop

if TYPE_CHECKING:
    from ..middleware import Middleware


class Flow:
    """What a wrapped client or a proxy does to every call. It holds no state of any one call."""

    def __init__(
        self,
        options: Options,
        middleware: "Iterable[Middleware]" = (),
        *,
        adapt_tools: bool = True,
        is_remote: bool = False,
    ) -> None:
        """`is_remote` says that callers are at the far end of a connection."""
        if not isinstance(adapt_tools, bool):
            raise InvalidRequestError("adapt_tools", "must be True or False")
        self._table = SettingsTable(options)
        self._layers: dict[str, list[Middleware]] = {}
        if middleware:
            from ..middleware._chain import checked

            for one in checked(middleware):
                is_inner = one.kind == "language" and one.on_raw_text
                self._layers.setdefault("raw" if is_inner else one.kind, []).append(one)
        self.context = DoorContext(
            self.new_observer().notice, options.clock, is_remote, bool(self._layers), adapt_tools
        )

    def new_observer(self) -> Observer:
        """The observer of one call."""
        return self._table.new_observer()

    def handles(self, kind: str) -> bool:
        """Whether there is anything to do to calls of this kind."""
        return kind == "language" or kind in self._layers

    def around(self, kind: str, send: Send, runtime: Runtime, observer: Observer) -> Send:
        """`send` with the layers round it that calls of this kind go through."""
        if kind == "language":
            send = self._with_middleware("raw", send, runtime)
            if self.context.adapts_tools:
                send = partial(self._adapt, send, runtime, observer)
        return self._with_middleware(kind, send, runtime)

    async def _adapt(
        self, send: Send, runtime: Runtime, observer: Observer, request: Json
    ) -> Reply:
        watch = observer.stopwatch()
        plan = make_plan(self._table, request, observer)
        if plan.is_active:
            return await ReaskLoop(plan, watch, send, runtime).reply()
        upstream = upstream_request(plan)
        return await send(request if len(upstream) == len(request) else upstream)

    def _with_middleware(self, layer: str, send: Send, runtime: Runtime) -> Send:
        if layer not in self._layers:
            return send
        from ..middleware._chain import around

        return around(self._layers[layer], send, runtime)
