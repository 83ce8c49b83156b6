"""Enforces `blocked_tools` on a reply that is otherwise left alone, under `adapt_tools=False`."""

from collections import defaultdict

from .._core import Notice
from .._events import Call, CallAssembler, CallFragment, Event, Finish, Step, Update, ending_of
from .._plan import Plan
from .._shapes import is_cut_off


class BlockedCallFilter(Step):
    """Drops the native calls to blocked tools. A call's name may come in pieces, so each call is
    held until it is whole."""

    def __init__(self, plan: Plan) -> None:
        self._blocked, self._notify = plan.options.blocked_tools, plan.observer.notice
        self._assemblers: defaultdict[int, CallAssembler] = defaultdict(CallAssembler)
        self._chunks: dict[int, object] = {}
        self._has_call: set[int] = set()

    def feed(self, updates: list[Update], /) -> list[Update]:
        out = []
        for update in updates:
            if update.choice is not None:
                self._chunks[update.choice] = update.chunk
                events = [new for old in update.events for new in self._take(update.choice, old)]
                update = update.with_events(events)
            elif ending_of([update]):
                for choice, chunk in self._chunks.items():
                    if calls := self._last_calls(choice, is_cut=True):
                        out.append(Update(choice, calls, chunk))
            out.append(update)
        return out

    def _take(self, choice: int, event: Event) -> list[Event]:
        if isinstance(event, CallFragment):
            return self._allowed(choice, self._assemblers[choice].add(event))
        if not isinstance(event, Finish):
            return [event]
        calls = self._last_calls(choice, is_cut=is_cut_off(event.reason))
        if event.reason in ("tool_calls", "function_call") and choice not in self._has_call:
            event = Finish("stop")
        return [*calls, event]

    def _last_calls(self, choice: int, *, is_cut: bool) -> list[Event]:
        calls = self._assemblers[choice].finish(is_cut=is_cut, on_notice=self._notify)
        return self._allowed(choice, calls)

    def _allowed(self, choice: int, calls: list[Call]) -> list[Event]:
        allowed: list[Event] = []
        for call in calls:
            if call.name in self._blocked or call.name.removeprefix("functions.") in self._blocked:
                message = f"dropped a call to {call.name!r}, which is in blocked_tools"
                self._notify(Notice("discarded", message, call.arguments))
            else:
                self._has_call.add(choice)
                allowed.append(call)
        return allowed
