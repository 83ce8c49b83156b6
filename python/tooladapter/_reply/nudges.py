"""Notices when a weak model is going off track, and says what to ask of it instead.

A nudge is a re-ask of a reply that is well formed but probably a mistake. It only advises: no call
is written or changed for the model, and if the retry is no better the first reply is delivered.
The wording was chosen by measurement (docs/accuracy.md). It is blunt because a small model that is
offered a way out, such as "or ask me", takes it.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from .._events import Call
from .._plan import Plan
from .._shapes import call_identity
from .progress import Progress

# An announcement or an excuse shows near the start of a reply, so no more of it is kept.
_LONGEST_TEXT = 2000
_MOST_FAILURES = 3
_MOST_SUGGESTED_TOOLS = 12
_LONGEST_NAME = 64

_ANNOUNCEMENT = re.compile(
    r"\b(?:let me(?! know)|let['’]s|I(?: will|['’]ll| am going to|['’]m going to)(?! need)"
    r"|I (?:first )?need to(?! know)|please wait)\b(?![^.]{0,200} if )",
    re.IGNORECASE,
)
_EXCUSE = re.compile(
    r"\b(?:can['’]t|cannot|unable to|not able to|(?:don['’]t|do not) have)\b", re.IGNORECASE
)
_QUESTION = re.compile(r"\?|\bplease (?:provide|specify|tell)\b", re.IGNORECASE)
_WORD = re.compile(r"[\w.-]*\w")


class Nudge(NamedTuple):
    rule: str
    message: str
    """What the model is told."""


class Nudger:
    """Applies the `nudges` option to the replies to one request."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._rules = plan, plan.settings.nudges

    @cached_property
    def _progress(self) -> Progress:
        return Progress(self._plan)

    def keep(self, text: str, more: str) -> str:
        """As much of a reply's text as `for_answer` reads."""
        return text + more[: _LONGEST_TEXT - len(text)]

    def for_answer(self, text: str) -> Nudge | None:
        """The nudge for a reply that makes no call."""
        progress = self._progress
        if not self._plan.shows_tools:
            return None
        if "gave_up" in self._rules and progress.error:
            return Nudge("gave_up", self._remedy()) if progress.failures < _MOST_FAILURES else None
        if "announced" in self._rules and self._is_announcement(text):
            return Nudge("announced", "Do it yourself now: reply with only a tool call.")
        if "unfinished" in self._rules and "?" not in text:
            return _choice(
                "unfinished", "You have not done it yet.", progress.tools_that_could_finish()
            )
        return None

    def _is_announcement(self, text: str) -> bool:
        if _EXCUSE.search(text) or any(self._named(text)):
            return True
        # "Let me help. What do you need?" is a question, and the turn is the user's.
        if _QUESTION.search(text):
            return False
        return bool(_ANNOUNCEMENT.search(text)) or self._progress.has_unchecked_reference

    def _named(self, text: str) -> Iterator[str]:
        """The tools that `text` names, other than those that have just been used."""
        for word in _WORD.findall(text):
            is_prose = word.isalpha() and word[1:].islower() and f"`{word}" not in text
            if not is_prose and self._plan.allows(word) and word not in self._progress.tools_used:
                yield word

    def is_premature(self, call: Call) -> bool:
        """Whether a call should wait for the results of the calls before it in the reply."""
        return self._guessed_argument(call) is not None or self._is_blind_change(call)

    def for_call(self, call: Call) -> Nudge | None:
        """The nudge for a reply's first call."""
        progress = self._progress
        is_repeat = call_identity(call.name, call.arguments) in progress.answered
        if "repeated" in self._rules and is_repeat:
            if progress.error:
                return Nudge("repeated", f"That call has just failed. {self._remedy()}")
            advice = "You already have that result. Now answer me in plain words, with no tags."
            return Nudge("repeated", advice)
        if key := self._guessed_argument(call):
            problem = f"You guessed the {key[:_LONGEST_NAME]}"
            return _look_first("guessed", problem, progress.tools_that_could_give(call, key))
        if self._is_blind_change(call):
            problem = "You have not checked how things are now"
            return _look_first("unchecked", problem, progress.tools_that_could_give(call))
        return None

    def _guessed_argument(self, call: Call) -> str | None:
        return self._progress.guessed_argument(call) if "guessed" in self._rules else None

    def _is_blind_change(self, call: Call) -> bool:
        return "unchecked" in self._rules and self._progress.is_blind_change(call)

    def _remedy(self) -> str:
        """What to do about the last step's error."""
        if tool := next(self._named(self._progress.error), None):
            return f"Do what the error says: reply with only a call to {tool}."
        return "Try again, using what the error says: reply with only a corrected tool call."


def _look_first(rule: str, problem: str, tools: list[str]) -> Nudge | None:
    return _choice(rule, f"{problem}, so that call was not run. Look it up first.", tools)


def _choice(rule: str, reason: str, tools: list[str]) -> Nudge | None:
    """A nudge towards one of `tools`, if there are any."""
    listed = ", ".join(tools[:_MOST_SUGGESTED_TOOLS])
    return Nudge(rule, f"{reason} Reply with only a call to one of: {listed}.") if tools else None
