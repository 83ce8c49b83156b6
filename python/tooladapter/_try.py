"""One try of a call: a plan, and all that can vary between the requests that are made for it."""

from enum import Enum
from typing import Literal, NamedTuple

from ._budget import MOST_LOOK_UPS, ShortList, shorten
from ._core import ReplyScanner
from ._json import Json, dump_bytes
from ._plan import Plan

Route = Literal["prompt", "native", "template"]
"""How tools and their history reach the model: written as text, sent as they are, or rendered by
its chat template into a raw prompt."""


class Change(Enum):
    """A way to alter a request that the endpoint refuses. Each value is worded for a notice."""

    AVOID_NATIVE = "cannot use its own tools for this request, so they go in the prompt"
    AVOID_TEMPLATE = "cannot take this request as a raw prompt, so it goes as chat"
    MOVE_SYSTEM = "refuses a system message, so its text joins the first user message"
    DROP_CONSTRAINT = "refuses the response_format of constrain_calls, so that is left out"
    DROP_FIELD = "refuses {subject}, so that is left out"
    DROP_REASONING = "refuses {subject} in past turns, so that is left out"
    DROP_CALL_FIELD = "refuses a field of past calls, so that is left out"
    SHORTEN_IDS = "wants call ids of nine characters, so it is sent those"
    CHANGE_EFFORT = "refuses this reasoning_effort, so it is sent {replacement}"
    DROP_ATTACHMENTS = "refuses an earlier attachment, so a sentence stands in for each"
    RENAME_REASONING = "calls its reasoning `reasoning`, so past reasoning goes by that name"


class Workaround(NamedTuple):
    change: Change
    subject: str = ""
    """The field or the value that is refused, if the change does not say."""
    replacement: str = ""

    def __str__(self) -> str:
        replacement = self.replacement or "without one"
        return self.change.value.format(subject=self.subject, replacement=replacement)


class Correction(NamedTuple):
    reply: str
    """What the model wrote in an earlier try."""
    message: str
    """What it is told about that."""
    entries: str = ""
    """The tools that it is shown with the message."""
    is_look_up: bool = False
    """The model asked for the entries, so they are a call's result and no re-ask."""
    step: tuple[Json, ...] = ()
    """For a nudge, the calls and their results as chat messages, in place of all the above."""


class Try(NamedTuple):
    """The request is written from this, and its reply is read against it."""

    plan: Plan
    preferred_route: Route
    """What the mode has chosen. A workaround may overrule it."""
    workarounds: frozenset[Workaround] = frozenset()
    corrections: tuple[Correction, ...] = ()
    choices: tuple[int, ...] = ()
    """The choices that a re-ask is for."""
    can_be_resent: bool = False
    """The adapter sends the request itself, so it can meet a refusal or ask again."""
    began_in_reasoning: bool | None = None
    """Whether the model's last reply began inside its thinking block, if that is known."""
    shortened: ShortList | None = None
    """What a prompt has in place of the whole list of tools."""

    @classmethod
    def first(cls, plan: Plan) -> "Try":
        """The try that the options alone call for."""
        is_native = plan.options.mode == "native" or not plan.adapts_tools
        return cls(plan, "native" if is_native else "prompt")

    def within(self, budget: int | None) -> "Try":
        """This try, with its tools in `budget` tokens. Only the prompt can shorten a list."""
        shortened = shorten(self.plan, budget, can_look_up=self.can_be_resent)
        if shortened is None:
            return self
        route = "prompt" if shortened.is_over_budget else self.preferred_route
        return self._replace(shortened=shortened, preferred_route=route)

    def has(self, change: Change, subject: str = "") -> bool:
        return bool(self.workarounds) and Workaround(change, subject) in self.workarounds

    @property
    def route(self) -> Route:
        """The preferred one, or the next that is left. The prompt is always left."""
        route = self.preferred_route
        if route == "native" and self.has(Change.AVOID_NATIVE):
            route = "template" if self.plan.can_go_raw else "prompt"
        return "prompt" if route == "template" and self.has(Change.AVOID_TEMPLATE) else route

    @property
    def short_list(self) -> ShortList | None:
        return self.shortened if self.shortened and self.route == "prompt" else None

    @property
    def reasks(self) -> int:
        return sum(not correction.is_look_up for correction in self.corrections)

    @property
    def answers_nudge(self) -> bool:
        return any(correction.step for correction in self.corrections)

    @property
    def may_look_up(self) -> bool:
        has_tool = self.short_list is not None and self.short_list.look_up_name is not None
        return has_tool and len(self.corrections) - self.reasks < MOST_LOOK_UPS

    @property
    def is_taught(self) -> bool:
        """The prompt lists the tools, and teaches the protocol."""
        if self.route == "template" and (facts := self.plan.settings.template):
            return self.plan.shows_tools and (facts.dialect is not None or not facts.lists_tools)
        return self.plan.shows_tools and self.route == "prompt"

    @property
    def is_constrained(self) -> bool:
        """The server is asked to enforce the shape of the calls."""
        is_wanted = self.plan.requires_call and self.plan.options.constrain_calls
        return is_wanted and self.route == "prompt" and not self.has(Change.DROP_CONSTRAINT)

    @property
    def keeps_special_tokens(self) -> bool:
        """Not every endpoint knows the field, so a profile sends it only where it can be undone."""
        if (given := self.plan.options.keep_special_tokens) is not None:
            return given
        return self.can_be_resent and self.plan.settings.profile.keep_special_tokens

    @property
    def system_role(self) -> bool | Literal["existing"]:
        """A profile's word on it concerns the prompt, and so does not change a native request."""
        if self.has(Change.MOVE_SYSTEM):
            return False
        if self.route != "prompt":
            return self.plan.options.system_role is not False
        return self.plan.settings.system_role

    def new_scanner(self, *, has_native_reasoning: bool = False) -> ReplyScanner:
        """A scanner for one choice's text.

        `has_native_reasoning` says that upstream sent reasoning in a field of its own before any
        text, which therefore starts after the thinking block.
        """
        plan = self.plan
        starts_in_reasoning = plan.options.starts_in_reasoning
        # The reply to a raw prompt is given the opening tag, if the prompt ended with it.
        facts = plan.settings.template if self.route == "template" else None
        is_whole = bool(facts and facts.reasoning) and not plan.is_prefilled
        if starts_in_reasoning is None and (
            is_whole or has_native_reasoning or self.is_constrained
        ):
            starts_in_reasoning = False
        elif starts_in_reasoning is None and plan.settings.dialect_opens_reasoning:
            is_switched = plan.is_prefilled or _may_hide_reasoning(plan.request)
            starts_in_reasoning = True if self._expects_reasoning() and not is_switched else None
        may_be_json = plan.answer_format and plan.is_active and not plan.requires_call
        return plan.settings.new_scanner(
            (self.short_list or plan).tools,
            (self.short_list or plan).rule,
            starts_in_reasoning=starts_in_reasoning,
            expects_reasoning=self._expects_reasoning(),
            was_escaped=self.route != "native" and plan.is_active,
            reads_calls=plan.is_active,
            was_taught=self.is_taught and not self.is_constrained,
            answer_schema=dump_bytes(plan.answer_schema) if may_be_json else None,
        )

    def _expects_reasoning(self) -> bool:
        """Only a hint, since one reply that had no thought does not show that the next has none."""
        if self.began_in_reasoning is not None:
            return self.began_in_reasoning
        if not self.plan.settings.profile.starts_in_reasoning:
            return False
        is_enforced_json = self.plan.answer_format is not None and not self.is_taught
        return not is_enforced_json and not _may_hide_reasoning(self.plan.request)


def _may_hide_reasoning(request: Json) -> bool:
    """Whether the request has one of the switches by which servers skip or withhold reasoning."""
    switches = ("reasoning_format", "chat_template_kwargs", "thinking", "think")
    reasoning = request.get("reasoning")
    return (
        any(switch in request for switch in switches)
        or request.get("include_reasoning") is False
        or request.get("reasoning_effort") == "none"
        or (isinstance(reasoning, dict) and bool(reasoning.get("exclude")))
    )
