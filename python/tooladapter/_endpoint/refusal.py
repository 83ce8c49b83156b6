"""Chooses how to answer each refusal of one call, and what to learn from the outcome.

The endpoint's own words are followed first. Where they are not understood, each group of things
that may be dropped is left out in turn, and last of all every group.
"""

from collections.abc import Callable

from .._chat import refusals
from .._json import Json
from .._plan import TOOL_FIELDS
from .._try import Change, Try, Workaround
from .lessons import Lesson, Lessons, Scope
from .remedies import Remedy, remedies

MOST_RESENDS = 4
"""How often one call is sent again because it was refused."""

_NOTHING: frozenset[Workaround] = frozenset()


class RefusalHandler:
    def __init__(self, first: Try, lessons: Lessons) -> None:
        self._request, self._lessons = first.plan.request, lessons
        self._known = self._kept = first.workarounds
        self._resends = 0
        self._stated: Remedy | None = None
        """The remedy for what the endpoint last said that it does not take."""
        self._guess: list[Remedy] = []
        self._untried: list[list[Remedy]] | None = None
        self._hints: list[Remedy] = []
        """The remedies for what errors only mentioned."""

    @property
    def is_guessing(self) -> bool:
        return bool(self._guess)

    @property
    def added(self) -> frozenset[Workaround]:
        """The workarounds that this call has had to find."""
        return (self._kept | _union(self._guess)) - self._known

    def answer(
        self, error: Exception, attempt: Try, write_request: Callable[[], Json]
    ) -> frozenset[Workaround] | None:
        """The workarounds with which to send `attempt` again, or None if none could help."""
        complaint = refusals.complaint_of(error)
        self._learn_what_was_stated(complaint)
        if not complaint or self._resends == MOST_RESENDS:
            return None
        self._resends += 1
        sent = write_request()
        found = remedies(attempt, sent, complaint)
        if remedy := next((one for one in found if _is_stated(one, complaint, sent)), None):
            # If it is refused only beside another setting, other requests may go on having it.
            is_alone = refusals.settings_named(error, sent) <= _fields_changed_by(remedy)
            self._stated = remedy if is_alone else remedy._replace(scope=Scope.REQUEST)
        elif remedy := next((one for one in found if one.mention.search(complaint)), None):
            self._hints.append(remedy)
        elif not (refusals.is_unexplained(error, sent) and self._guess_again(found)):
            return None
        if remedy is not None:
            self._kept = _replacing(self._kept, remedy.workarounds)
        return self._kept | _union(self._guess)

    def accept(self) -> None:
        """The endpoint has taken the request."""
        self._learn_what_was_stated("")
        if guessed := self._hints + self._guess:
            self._lessons.suspect(Lesson.of(_union(guessed), _scope_of(guessed), self._request))
        elif not self._resends:
            self._lessons.clear_suspicions()

    def _learn_what_was_stated(self, complaint: str) -> None:
        """The remedy has worked if the next outcome, whatever it is, lacks the same words."""
        stated, self._stated = self._stated, None
        if stated and stated.refusal and not stated.refusal.search(complaint):
            self._lessons.learn(Lesson.of(stated.workarounds, stated.scope, self._request))

    def _guess_again(self, found: list[Remedy]) -> bool:
        if self._untried is None:
            numbers = sorted({remedy.group for remedy in found})
            groups = [[one for one in found if one.group == number] for number in numbers]
            self._untried = [*groups, found] if len(groups) > 1 else groups
        if not self._untried:
            return False
        self._guess = self._untried.pop(-1 if self._resends == MOST_RESENDS else 0)
        return True


def _is_stated(remedy: Remedy, complaint: str, sent: Json) -> bool:
    """Whether the endpoint says that it does not take this, in words that it is not quoting."""
    words = remedy.refusal.search(complaint) if remedy.refusal else None
    callers_text = (sent.get(field) for field in ("messages", "tools", "response_format"))
    return words is not None and words[0].lower() not in repr([*callers_text]).lower()


def _fields_changed_by(remedy: Remedy) -> set[str]:
    own = {
        Change.AVOID_NATIVE: (*TOOL_FIELDS, "response_format"),
        Change.AVOID_TEMPLATE: (*TOOL_FIELDS, "response_format"),
        Change.DROP_CONSTRAINT: ("response_format",),
        Change.CHANGE_EFFORT: ("reasoning_effort",),
    }
    return {name for one in remedy.workarounds for name in own.get(one.change, (one.subject,))}


def _union(found: list[Remedy]) -> frozenset[Workaround]:
    return _NOTHING.union(*(remedy.workarounds for remedy in found))


def _replacing(old: frozenset[Workaround], new: frozenset[Workaround]) -> frozenset[Workaround]:
    """A new replacement for a value takes the place of one that was refused as well."""
    subjects = {workaround[:2] for workaround in new}
    return new.union(workaround for workaround in old if workaround[:2] not in subjects)


def _scope_of(guessed: list[Remedy]) -> Scope:
    """With no word from the endpoint, anything that a change touched may have been the cause."""
    changes = {workaround.change for workaround in _union(guessed)}
    if changes == {Change.DROP_FIELD} and len(guessed) == 1:
        return Scope.ENDPOINT
    of_settings = {Change.DROP_FIELD, Change.DROP_CONSTRAINT, Change.CHANGE_EFFORT}
    is_plain = all(remedy.scope is not Scope.REQUEST for remedy in guessed)
    is_of_settings = is_plain and changes <= of_settings | {Change.MOVE_SYSTEM}
    return Scope.SETTINGS if is_of_settings else Scope.REQUEST
