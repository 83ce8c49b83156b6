"""Chooses the route of a call under `mode="auto"` or `"template"`, from what all callers share."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from .._chat.refusals import status_of
from .._core import Notice
from .._errors import InvalidRequestError
from .._io.deadline import Deadline
from .._io.runtime import Reply, Runtime, Send
from .._json import Json, dicts
from .._plan import TOOL_FIELDS, Plan
from .._try import Change, Route, Try, Workaround
from .discovery import Discovery, discover
from .lessons import LIFETIME_SECONDS, NO_TOOLS, Lessons, Surveyed, fields_for_own_request
from .native_check import NativeCheck, Support
from .raw.driver import Driver
from .raw.routes import Routes
from .raw.writer import cannot_carry

_SECONDS_BETWEEN_LOOKS = 0.02
# These statuses may concern the check's own requests. Any other would befall the caller's too.
_STATUSES_OF_ONE_REQUEST = (400, 422, 500)
_AVOID_NATIVE = Workaround(Change.AVOID_NATIVE)


class Choice(NamedTuple):
    plan: Plan
    """With what the endpoint has said of itself."""
    route: Route
    driver: Driver


@dataclass(slots=True)
class _Run:
    is_over: bool = False
    result: object = None


class RouteChooser(NamedTuple):
    """It acts for one call, whose key and timeout any request that it makes has."""

    lessons: Lessons
    routing: Json
    """The fields of the request that `lessons` are kept under."""
    send: Send
    routes: Routes | None
    """None if the endpoint is a function that takes chat."""
    runtime: Runtime
    deadline: Deadline

    async def choose(self, plan: Plan) -> Choice:
        """Native only if a check has shown that it works. Without an answer, the prompt is safe."""
        found, settings = await self._surveyed(plan)
        # A request that brings its own template to the server is not rendered with the known one.
        if not plan.request.get("chat_template"):
            plan = plan._replace(settings=settings)
        plan, is_demanded = plan._replace(endpoint=found.facts), plan.options.mode == "template"
        problem = found.template_problem(settings.template, settings.options.protocol != "auto")
        if problem and is_demanded:
            raise found.denial or InvalidRequestError("mode", f"cannot be 'template': {problem}")
        is_native = not is_demanded and await self._has_native_tools(plan)
        # Where the template does not list the tools it adds nothing to the prompt, which takes one
        # request.
        is_useful = is_demanded or settings.lists_tools_by_template
        if self.routes and is_useful and not problem:
            part = _beyond_the_raw_route(found.driver, plan)
            plan = plan._replace(can_go_raw=not part)
            if part and self.routes.has_chat and not is_native:
                message = f"used the prompt, since the raw route cannot carry {part}"
                plan.observer.notice(Notice("unsupported", message))
        route: Route = "native" if is_native else "template" if plan.can_go_raw else "prompt"
        return Choice(plan, route, found.driver)

    async def _surveyed(self, plan: Plan) -> Surveyed:
        if self.routes is None or not self.routes.has_chat:
            return Surveyed(Discovery(Driver(None, {})), plan.settings)
        survey = partial(self._survey, self.routes, plan)
        while (known := self.lessons.surveyed(self.routes.credentials(plan.request))) is None:
            if self.deadline.seconds_left() <= 0:
                return await survey()  # Its first request fails as a timeout does.
            await self._shared("survey", survey)
        return known

    async def _survey(self, routes: Routes, plan: Plan) -> Surveyed:
        ask = partial(routes.ask, plan.request)
        has_template = plan.options.chat_template is not None
        try:
            found = await discover(ask, plan.request, learns_template=not has_template)
        except Exception as error:
            if plan.options.mode == "template":
                raise
            # If the call's own request meets the same error, that is the one for the caller.
            found = Discovery(Driver(None, {}), is_for_all=False, has_failed=True)
            why = f"status {status}" if (status := status_of(error)) else type(error).__name__
            message = f"did without the endpoint's template, since asking for it gave {why}"
            plan.observer.notice(Notice("unsupported", message))
        facts, settings = found.template, plan.settings
        facts = facts if facts and facts.is_escapable else None
        settings = settings.for_endpoint(facts, found.facts.parameter_count)
        known = Surveyed(found, settings)
        credentials = None if found.is_for_all else routes.credentials(plan.request)
        self.lessons.note_survey(known, credentials)
        return known

    async def _has_native_tools(self, plan: Plan) -> bool:
        lessons = self.lessons
        # The check vouches only for function tools.
        has_custom = any(tool.get("type") == "custom" for tool in dicts(plan.request.get("tools")))
        if has_custom or plan.is_legacy:
            return False
        while _AVOID_NATIVE not in lessons.workarounds(plan.request):
            if lessons.checked_until > lessons.clock():
                return True
            has_failed = await self._shared("check", partial(self._check, plan))
            if has_failed or self.deadline.seconds_left() <= 0:
                break
        return False

    async def _check(self, plan: Plan) -> bool:
        """The result says that the endpoint gave no answer, so those who waited need not ask."""

        def ask(request: Json) -> Awaitable[Reply]:
            plan.observer.next_reason = "check"
            return self.send(request)

        questions = NativeCheck(ask, fields_for_own_request(plan.request, self.routing))
        try:
            finding = await questions.tools()
            if finding.support is Support.SHOWN:
                finding = await questions.history()
        except Exception as error:
            if (status := status_of(error)) not in _STATUSES_OF_ONE_REQUEST:
                raise
            if status != 500:
                self.lessons.suspect(NO_TOOLS)
            message = (
                f"did without the endpoint's own tools, since checking them gave status {status}"
            )
            plan.observer.notice(Notice("unsupported", message))
            return True
        if finding.support is Support.SHOWN:
            self.lessons.checked_until = self.lessons.clock() + LIFETIME_SECONDS
            return False
        self.lessons.learn(NO_TOOLS)
        # The endpoint's own words may quote anything, so they stay out of the log.
        why = "it refused them" if finding.support is Support.REFUSED else finding.evidence
        message = f"the endpoint has no working tools of its own, so they go in the prompt: {why}"
        plan.observer.notice(Notice("unsupported", message))
        return False

    async def _shared(self, name: str, work: Callable[[], Awaitable[object]]) -> object:
        """Does `work`, or waits while another caller does, and gives its result if there is one.

        If theirs raised, the result is whether the fault was the server's, and so everyone's.
        """
        # A forked process has its parent's entry, which nobody there will ever finish.
        own, key = _Run(), (os.getpid(), name)
        run = self.lessons.under_way.setdefault(key, own)
        if run is own:
            try:
                own.result = await work()
            except Exception as error:
                own.result = (status_of(error) or 0) >= 500
                raise
            finally:
                own.is_over = True
                del self.lessons.under_way[key]
        # Callers may be threads, or tasks of any event loop, and no one lock suits them all.
        while not run.is_over and self.deadline.seconds_left() > 0:
            await self.runtime.sleep(_SECONDS_BETWEEN_LOOKS)
        return run.result


def _beyond_the_raw_route(driver: Driver, plan: Plan) -> str:
    if Try(plan, "prompt").is_constrained:
        return "the response_format of constrain_calls"
    # These end up in the prompt, as tools or in words.
    written = (*TOOL_FIELDS, "response_format") if plan.shows_tools else TOOL_FIELDS
    fields = {key: value for key, value in plan.request.items() if key not in written}
    return cannot_carry(driver, plan, fields)
