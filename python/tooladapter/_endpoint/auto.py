"""Chooses the route of a call under `mode="auto"`, by one check that all callers share."""

import os
from collections.abc import Awaitable
from dataclasses import dataclass

from .._chat.refusals import status_of
from .._core import Notice
from .._io.deadline import Deadline
from .._io.runtime import Reply, Runtime, Send
from .._json import Json, dicts
from .._plan import Plan
from .._try import Change, Route, Workaround
from .lessons import LIFETIME_SECONDS, NO_TOOLS, ROUTING_FIELDS, Lessons
from .native_check import NativeCheck, Support

_SECONDS_BETWEEN_LOOKS = 0.02
# These statuses may concern the check's own requests. Any other would befall the caller's too.
_STATUSES_OF_ONE_REQUEST = (400, 422, 500)
_USE_PROMPT = Workaround(Change.USE_PROMPT)


@dataclass(slots=True)
class _Check:
    is_over: bool = False
    has_failed: bool = False
    """The endpoint gave no answer, so those who waited need not ask it the same again."""


async def choose_route(
    plan: Plan, lessons: Lessons, send: Send, runtime: Runtime, deadline: Deadline
) -> Route:
    """Native only if a check has shown that it works. Without an answer, the prompt is safe."""
    # The check vouches only for function tools.
    has_custom = any(tool.get("type") == "custom" for tool in dicts(plan.request.get("tools")))
    if has_custom or plan.is_legacy:
        return "prompt"
    while _USE_PROMPT not in lessons.workarounds(plan.request):
        if lessons.checked_until > lessons.clock():
            return "native"
        # A forked process has its parent's entry, which nobody there will ever finish.
        own = _Check()
        check = lessons.checks.setdefault(os.getpid(), own)
        if check is own:
            try:
                await _run(own, plan, lessons, send)
            finally:
                own.is_over = True
                del lessons.checks[os.getpid()]
        # Callers may be threads, or tasks of any event loop, and no one lock suits them all.
        while not check.is_over and deadline.seconds_left() > 0:
            await runtime.sleep(_SECONDS_BETWEEN_LOOKS)
        if check.has_failed or not check.is_over:
            break
    return "prompt"


async def _run(check: _Check, plan: Plan, lessons: Lessons, send: Send) -> None:
    def ask(request: Json) -> Awaitable[Reply]:
        plan.observer.next_reason = "check"
        return send(request)

    # No other field of the caller's goes with it, since any might sway the verdict.
    names = ("model", "extra_headers", "default_headers", *ROUTING_FIELDS)
    questions = NativeCheck(ask, {name: plan.request[name] for name in names & plan.request.keys()})
    try:
        finding = await questions.tools()
        if finding.support is Support.SHOWN:
            finding = await questions.history()
    except Exception as error:
        status = status_of(error)
        check.has_failed = status is not None and (status >= 500 or status in (400, 422))
        if status not in _STATUSES_OF_ONE_REQUEST:
            raise
        if status != 500:
            lessons.suspect(NO_TOOLS)
        message = f"used the prompt, since checking the endpoint's own tools gave status {status}"
        plan.observer.notice(Notice("unsupported", message))
        return
    if finding.support is Support.SHOWN:
        lessons.checked_until = lessons.clock() + LIFETIME_SECONDS
        return
    lessons.learn(NO_TOOLS)
    # The endpoint's own words may quote anything, so they stay out of the log.
    why = "it refused them" if finding.support is Support.REFUSED else finding.evidence
    message = f"the endpoint has no working tools of its own, so they go in the prompt: {why}"
    plan.observer.notice(Notice("unsupported", message))
