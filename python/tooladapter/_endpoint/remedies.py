"""Finds the changes to a request that might get it past an endpoint's refusal.

Only what the adapter is free to change is considered, so an explicit option always stands.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from .._chat import refusals
from .._json import Json, dicts
from .._plan import has_tool_history
from .._prompt.workarounds import CALL_KEYS, added_fields, without_old_attachments
from .._shapes import PREFILL_FIELDS, REASONING_FIELDS
from .._try import Change, Try, Workaround
from .lessons import Scope
from .raw.routes import NO_RAW_ROUTE

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_MOST_CALL_FIELDS = 8
_NO_RAW_ROUTE = re.compile(re.escape(NO_RAW_ROUTE))
_OF_A_TEMPLATE = re.compile(f"{refusals.PARSING.pattern}|{refusals.ROLES.pattern}", re.IGNORECASE)

# The order of guesses. The first group costs the model little, so it is dropped all at once.
_EXTRAS, _SPECIAL_TOKENS, _ROUTE, _ROLES, _ATTACHMENTS = range(5)


class Remedy(NamedTuple):
    """A change that applies to a request, and how an error that calls for it would read."""

    workarounds: frozenset[Workaround]
    group: int
    refusal: re.Pattern[str] | None
    """Words that say that the endpoint does not take this."""
    mention: re.Pattern[str]
    """Words that only show that the error concerns it."""
    scope: Scope = Scope.REQUEST
    """How far such a refusal can be put down to the endpoint, and not to this caller's input."""


def remedies(attempt: Try, sent: Json, complaint: str) -> list[Remedy]:
    """Those for `sent`, the request of `attempt`, of which the endpoint made this complaint."""
    messages = dicts(sent.get("messages"))
    calls = [call for message in messages for call in dicts(message.get("tool_calls"))]
    found = (
        *_of_fields(attempt, sent, complaint),
        *_of_past_turns(messages, calls),
        *_of_the_route(attempt, complaint, has_calls=bool(calls)),
        *_of_the_system_message(attempt, messages),
        *_of_attachments(attempt),
    )
    return [remedy for remedy in found if not remedy.workarounds <= attempt.workarounds]


def _only(change: Change, subject: str = "", replacement: str = "") -> frozenset[Workaround]:
    return frozenset({Workaround(change, subject, replacement)})


def _dropping(change: Change, name: str, scope: Scope, group: int = _EXTRAS) -> Remedy:
    return Remedy(_only(change, name), group, refusals.of_field(name), refusals.word(name), scope)


def _of_fields(attempt: Try, sent: Json, complaint: str) -> Iterator[Remedy]:
    for name in added_fields(attempt, sent):
        group = _SPECIAL_TOKENS if name == "skip_special_tokens" else _EXTRAS
        remedy = _dropping(Change.DROP_FIELD, name, Scope.ENDPOINT, group)
        if name in PREFILL_FIELDS:  # Either makes no sense without the other.
            both = frozenset(Workaround(Change.DROP_FIELD, one) for one in PREFILL_FIELDS)
            remedy = remedy._replace(workarounds=both)
        yield remedy
    if attempt.is_constrained:
        wordings = refusals.RESPONSE_FORMAT, refusals.SCHEMA
        yield Remedy(_only(Change.DROP_CONSTRAINT), _EXTRAS, *wordings, Scope.SETTINGS)
    asked = attempt.plan.request.get("reasoning_effort")
    if asked in _EFFORTS and "reasoning_effort" in sent:
        is_first = sent["reasoning_effort"] == asked
        other = _nearest_effort(asked, complaint) if is_first else ""
        change = _only(Change.CHANGE_EFFORT, asked, other)
        yield Remedy(change, _EXTRAS, refusals.EFFORT, refusals.THINKING, Scope.ENDPOINT)


def _nearest_effort(asked: str, complaint: str) -> str:
    """The nearest level that the error lists, or "" for none. A level never turns thinking off."""
    listed = {*re.findall(r"\w+", complaint.lower())}.intersection(_EFFORTS) - {asked, "none"}
    rank = _EFFORTS.index
    return min(listed, key=lambda one: (abs(rank(one) - rank(asked)), -rank(one)), default="")


def _of_past_turns(messages: list[Json], calls: list[Json]) -> Iterator[Remedy]:
    for name in REASONING_FIELDS:
        if holders := [message for message in messages if name in message]:
            # A list has items that a caller can get wrong, and text has none.
            is_usual = all(m.get("role") == "assistant" and type(m[name]) is str for m in holders)
            scope = Scope.ENDPOINT if is_usual else Scope.REQUEST
            yield _dropping(Change.DROP_REASONING, name, scope)
    unknown = dict.fromkeys(str(key) for call in calls for key in call if key not in CALL_KEYS)
    for name in islice(unknown, _MOST_CALL_FIELDS):
        yield _dropping(Change.DROP_CALL_FIELD, name, Scope.ENDPOINT)
    if calls:
        ids = refusals.CALL_IDS
        yield Remedy(_only(Change.SHORTEN_IDS), _ROUTE, ids, ids, Scope.ENDPOINT)


def _of_the_route(attempt: Try, complaint: str, *, has_calls: bool) -> Iterator[Remedy]:
    plan = attempt.plan
    if attempt.route == "prompt" or not (plan.is_active and plan.adapts_tools):
        return
    scope = Scope.REQUEST if has_tool_history(plan.request) else Scope.SETTINGS
    if attempt.route == "template":
        # `mode="template"` is the user's word that the route is there. If it is not, they are told.
        if not _NO_RAW_ROUTE.search(complaint):
            yield Remedy(_only(Change.AVOID_TEMPLATE), _ROUTE, None, _OF_A_TEMPLATE, scope)
        elif plan.options.mode == "auto":
            wordings = _NO_RAW_ROUTE, _NO_RAW_ROUTE
            yield Remedy(_only(Change.AVOID_TEMPLATE), _ROUTE, *wordings, Scope.ENDPOINT)
        return
    # `mode="native"` is the user's word that the endpoint has tools. If it has none, they are told.
    if plan.options.mode == "native" and refusals.NATIVE.search(complaint):
        return
    yield Remedy(_only(Change.AVOID_NATIVE), _ROUTE, refusals.NATIVE, refusals.PARSING, scope)
    if has_calls:
        yield Remedy(_only(Change.AVOID_NATIVE), _ROUTE, refusals.ROLES, refusals.ROLES)


def _of_the_system_message(attempt: Try, messages: list[Json]) -> Iterator[Remedy]:
    plan = attempt.plan
    has_system = any(message.get("role") in ("system", "developer") for message in messages)
    if has_system and plan.options.system_role == "auto" and (plan.is_active or plan.is_translated):
        # The fault is the endpoint's only if the message, and the order of the rest, are plain.
        first, *others = messages
        is_plain = len(first) == 2 and isinstance(first.get("content"), str)
        roles = [message.get("role") for message in others]
        is_orderly = all(role == ("user", "assistant")[at % 2] for at, role in enumerate(roles))
        scope = Scope.ENDPOINT if is_plain and roles and is_orderly else Scope.REQUEST
        wordings = refusals.SYSTEM_MESSAGE_OR_ROLES, refusals.word("system")
        yield Remedy(_only(Change.MOVE_SYSTEM), _ROLES, *wordings, scope)


def _of_attachments(attempt: Try) -> Iterator[Remedy]:
    messages = list(attempt.plan.request["messages"])
    if without_old_attachments(messages) != messages:
        yield Remedy(_only(Change.DROP_ATTACHMENTS), _ATTACHMENTS, None, refusals.ATTACHMENTS)
