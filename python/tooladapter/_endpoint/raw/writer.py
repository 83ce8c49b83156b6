"""Writes the raw request for a chat request, which has its tools and history in native shape."""

from functools import partial
from typing import NamedTuple

from ..._core import Notice
from ..._errors import InvalidRequestError
from ..._json import Json
from ..._plan import Plan
from ..._settings.options import template_of
from .driver import Driver, Fetch, Prompt, member, with_effort_as_variables
from .reply import AsChat
from .routes import RawRequest, Routes

# Enough for the header of the assistant's turn, and a tag that opens its reasoning.
_ENDING_TOKENS = 16


def cannot_carry(driver: Driver, plan: Plan, request: Json) -> str:
    """The part of `request` that the raw route has no place for, or "" if there is none."""
    if plan.options.chat_template is not None and plan.is_prefilled:
        return "a message to continue"
    return driver.cannot_carry(request)


class RawWriter(NamedTuple):
    """It serves all the tries of one call."""

    driver: Driver
    plan: Plan
    routes: Routes

    async def write(self, request: Json) -> RawRequest | None:
        """None if `request` must go as chat, since middleware has added what cannot go raw."""
        driver, plan = self.driver, self.plan
        if part := cannot_carry(driver, plan, request):
            if not self.routes.has_chat:
                raise InvalidRequestError("request", f"has {part}, which a prompt cannot carry")
            message = f"used the endpoint's own tools, since the raw route cannot carry {part}"
            plan.observer.notice(Notice("unsupported", message))
            return None
        fetch: Fetch = partial(self.routes.fetch, request)
        facts, template = plan.settings.template, template_of(plan.options)
        assert facts is not None, "no raw route is taken unless the control tokens are known"
        prompt: Prompt
        if template is None:
            prompt = await driver.render(fetch, request)
            ending = prompt if isinstance(prompt, str) else prompt[-_ENDING_TOKENS:]
            text = await driver.decode(fetch, ending)
            # The server ends a reply at these by itself, and would put them in its text if kept.
            dropped = {*facts.stop, *driver.end_tokens}
        else:
            text = template.render(with_effort_as_variables(request))
            # Whoever tokenizes the text adds the BOS.
            bos = member(template.source.variables, "bos_token", str, "")
            prompt = await driver.encode(fetch, text.removeprefix(bos))
            request = _with_stops(request, facts.stop)
            dropped = set(driver.end_tokens).difference(facts.stop)
        kept = [token for token in facts.control_tokens if token not in dropped]
        is_told = plan.options.starts_in_reasoning is not None
        opener = "" if is_told or plan.is_prefilled else facts.reasoning_opener(text)
        body = driver.completion(request, prompt, kept)
        return RawRequest(driver.path, body, AsChat(driver, request, opener))


def _with_stops(request: Json, stops: tuple[str, ...]) -> Json:
    """The server does not know this template, so it may not know where a turn ends."""
    given = request.get("stop") or []
    given = [given] if isinstance(given, str) else given
    if not (stops and isinstance(given, list)):
        return request
    return request | {"stop": [*given, *(stop for stop in stops if stop not in given)]}
