"""One chat call, sent in a form that the endpoint takes.

When upstream refuses something that the adapter is free to change, the call is made again without
it, unseen by the caller. The lesson is kept only if that works, so an error that merely looks like
a refusal teaches nothing. Each quirk is tried once, which bounds the requests.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from .._chat.decode import error_in, replay
from .._chat.errors import ReportedError
from .._chat.refusals import status_of
from .._core import Notice
from .._endpoint.native_check import NativeCheck, Support
from .._endpoint.quirks import (
    OF_ONE_REQUEST,
    Quirk,
    Quirks,
    avoiding,
    quirks_shown_by,
    rules_out_native,
)
from .._events import (
    Comment,
    Failure,
    NativeReasoning,
    Start,
    Update,
    UpdateStream,
    failure,
)
from .._io.runtime import Blocking, Reply, Runtime, Send
from .._json import Json, dicts
from .._plan import Plan
from .._prompt.request import upstream_request_again

# An endpoint that serves real requests natively, but fails the check this often, is left alone.
_MOST_FAILED_CHECKS = 3
# These statuses may concern the check's own requests. Any other would befall the caller's too.
_STATUSES_OF_ONE_REQUEST = (400, 422, 500)
_SECONDS_BETWEEN_LOOKS = 0.02

Ask = Callable[[Plan, Send], Awaitable[Reply]]
"""Makes the call that a plan describes."""


@dataclass(slots=True)
class Lessons:
    """What has been learned of one model at one endpoint. Concurrent calls share it."""

    quirks: Quirks = frozenset()
    checks_left: int = _MOST_FAILED_CHECKS
    """Zero once it is settled whether the endpoint's own tools work."""
    is_being_checked: bool = False


class _Try:
    """Sends the requests of one plan, without what the endpoint is known to refuse.

    The reply holds this for its re-asks. It does not hold the reply in turn, so that a finished
    call's memory is freed at once, and not by the garbage collector.
    """

    def __init__(self, plan: Plan, quirks: Quirks, upstream: Send) -> None:
        self.plan, self._quirks, self._upstream = plan, quirks, upstream
        self.sent: Json = {}
        """The latest request, unless it has been let go."""

    def send(self, request: Json) -> Awaitable[Reply]:
        self.sent = self.as_sent(request)
        return self._upstream(self.sent)

    def as_sent(self, request: Json) -> Json:
        return avoiding(self._quirks, self.plan, request) if self._quirks else request


class Negotiation:
    def __init__(
        self, plan: Plan, lessons: Lessons, ask: Ask, send: Send, runtime: Runtime
    ) -> None:
        self._given = plan
        self._lessons, self._ask, self._upstream, self._runtime = lessons, ask, send, runtime
        self._quirks = lessons.quirks
        self._started: set[int | None] = set()
        self._has_failed_check = self._has_output = self._is_closed = False

    async def reply(self) -> Reply:
        """The completion, or else this object as the stream of updates."""
        if self._may_be_native() and self._lessons.checks_left:
            await self._check_native_tools()
        reply = await self._negotiate()
        if isinstance(reply, dict):
            return reply
        self._stream = reply
        return self

    def _may_be_native(self) -> bool:
        """The check vouches only for function tools, so other kinds stay in the prompt."""
        plan = self._given
        if plan.options.mode != "auto" or plan.is_native or not plan.is_active or plan.is_legacy:
            return False
        has_custom = any(tool.get("type") == "custom" for tool in dicts(plan.request.get("tools")))
        return not (has_custom or rules_out_native(self._quirks, plan))

    async def _check_native_tools(self) -> None:
        lessons = self._lessons
        is_first, lessons.is_being_checked = not lessons.is_being_checked, True
        # Callers may be threads, or tasks of any event loop, and no one lock suits them all.
        while not is_first and lessons.is_being_checked:
            await self._runtime.sleep(_SECONDS_BETWEEN_LOOKS)
        try:
            if lessons.checks_left:
                await self._run_check()
        finally:
            lessons.is_being_checked = False
        self._quirks = lessons.quirks

    async def _run_check(self) -> None:
        check = NativeCheck(self._upstream, self._given.request)
        observer = self._given.observer
        try:
            finding = await check.tools()
            if finding.support is Support.SHOWN:
                finding = await check.history()
        except Exception as error:
            if status_of(error) not in _STATUSES_OF_ONE_REQUEST:
                raise
            self._has_failed_check = True
            message = f"could not check the endpoint's own tools: status {status_of(error)}"
            observer.notice(Notice("unsupported", message))
            return
        if finding.support is not Support.SHOWN:
            # The endpoint's own words may quote anything, so they stay out of the log.
            why = "it refused them" if finding.support is Support.REFUSED else finding.evidence
            self._lessons.quirks |= {Quirk.NO_TOOLS}
            observer.notice(Notice("unsupported", f"the endpoint {Quirk.NO_TOOLS.value}: {why}"))
        self._lessons.checks_left = 0

    async def _negotiate(self) -> Reply:
        while True:
            plan = self._planned()
            self._try = _Try(plan, self._quirks, self._upstream)
            try:
                reply = await self._ask(plan, self._try.send)
            except Exception as error:
                if not self._concede(error):
                    raise
                continue
            if not isinstance(reply, dict):
                if plan.is_active and not plan.is_native:
                    # A prompt is as large as its request, and can be rewritten.
                    self._try.sent = {}
                return reply
            if not (report := error_in(reply)):
                self._remember()
                if any(_has_plain_reasoning(choice) for choice in dicts(reply.get("choices"))):
                    self._lessons.quirks |= {Quirk.PLAIN_REASONING_FIELD}
                return reply
            if not self._concede(ReportedError(report)):
                return reply

    def _planned(self) -> Plan:
        plan, quirks = self._given, self._quirks
        if plan.settings.profile.keep_special_tokens and plan.options.keep_special_tokens is None:
            # Not every endpoint knows the field, so it is sent only where a refusal can be met.
            plan = plan._replace(keeps_special_tokens=Quirk.NO_SPECIAL_TOKENS not in quirks)
        if self._may_be_native():
            plan = plan._replace(is_native=True)
        if not quirks:
            return plan
        return plan._replace(
            is_system_refused=Quirk.NO_SYSTEM_MESSAGE in quirks,
            is_constraint_refused=Quirk.NO_RESPONSE_FORMAT in quirks or Quirk.BAD_SCHEMA in quirks,
        )

    def _concede(self, error: Exception) -> bool:
        """Whether `error` shows a new quirk, so that another request may fare better."""
        shown = quirks_shown_by(error, self._try.plan, self._try.sent)
        quirk = next((quirk for quirk in shown if quirk not in self._quirks), None)
        if quirk is not None:
            self._quirks |= {quirk}
        return quirk is not None

    def _remember(self) -> None:
        """Keeps what made the call succeed."""
        lessons = self._lessons
        if self._has_failed_check:
            lessons.checks_left = max(lessons.checks_left - 1, 0)
        if new := self._quirks - lessons.quirks:
            lessons.quirks |= new - OF_ONE_REQUEST
            for quirk in filter(new.__contains__, Quirk):
                notice = Notice("unsupported", f"the endpoint {quirk.value}")
                self._given.observer.notice(notice)

    def __aiter__(self) -> "Negotiation":
        return self

    def __anext__(self) -> Awaitable[list[Update]]:
        return self._stream.__anext__() if self._has_output else self._opening_updates()

    async def _opening_updates(self) -> list[Update]:
        """Reads until the first output, since some servers refuse with an error event."""
        updates = await self._stream.__anext__()
        events = [event for update in updates for event in update.events]
        first = next((event for event in events if type(event) not in (Start, Comment)), None)
        if isinstance(first, Failure) and not self._try.sent:
            self._try.sent = self._try.as_sent(upstream_request_again(self._try.plan))
        if isinstance(first, Failure) and not self._is_closed and self._concede(first.error):
            await self._stream.aclose()
            self._stream = await self._next_stream()
            if self._is_closed:
                await self._stream.aclose()
            return []
        if first is not None:
            self._has_output = True
            self._given = self._try.plan = self._try.plan.without_messages()
            self._try.sent = {}
            if not isinstance(first, Failure):
                self._remember()
            if isinstance(first, NativeReasoning) and first.fields == ("reasoning",):
                self._lessons.quirks |= {Quirk.PLAIN_REASONING_FIELD}
        return list(map(self._with_one_start, updates))

    def _with_one_start(self, update: Update) -> Update:
        """A stream that was refused may have given the role already."""
        if Start not in map(type, update.events):
            return update
        if update.choice in self._started:
            return update.with_events(
                [event for event in update.events if type(event) is not Start]
            )
        self._started.add(update.choice)
        return update

    async def _next_stream(self) -> UpdateStream:
        try:
            reply = await self._negotiate()
        except Exception as error:
            return Blocking([[failure(error)]])
        return Blocking([replay(reply)]) if isinstance(reply, dict) else reply

    async def aclose(self) -> None:
        self._is_closed = True
        await self._stream.aclose()


def _has_plain_reasoning(choice: Json) -> bool:
    """Whether upstream names its reasoning `reasoning`. Such a server reads no other name back."""
    message = choice.get("message")
    return (
        isinstance(message, dict)
        and isinstance(message.get("reasoning"), str)
        and bool(message["reasoning"])
        and not message.get("reasoning_content")
    )
