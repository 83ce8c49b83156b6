"""An agent task, and how an attempt at it is judged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._json import Json
from ..results import Call
from .data import Turn, WorldData
from .world import State, Status, World, leaves, tools_of

_CALL_MARKUP = re.compile(r'</?tool_(?:call|response)|"arguments"\s*:')
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3})")
_QUESTION_MARKS = "?|？|؟"
# Chinese and Japanese put no spaces between words.
_WORD_CHARACTER = r"[^\W\u3040-\u9fff]"

_Paths = set[tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class AgentTask:
    id: str
    kind: str
    world: WorldData
    turns: Sequence[Turn]

    max_steps = 8
    """Replies allowed for one user message. No solution needs more than five."""

    @property
    def system(self) -> str | None:
        return self.world.system

    @property
    def questions(self) -> list[str]:
        return [turn.user for turn in self.turns]

    @property
    def tools(self) -> list[Json]:
        return tools_of(self.world)

    @property
    def definition(self) -> object:
        turns = [turn.model_dump() for turn in self.turns]
        return [self.id, turns, self.world.model_dump(exclude={"tasks"})]

    def start(self) -> "AgentAttempt":
        return AgentAttempt(self)


def solution_of(turn: Turn) -> list[Call]:
    steps = (step for each in turn.solution for step in each.items())
    return [Call(name=name, arguments=arguments) for name, arguments in steps]


class _Change(NamedTuple):
    """A call to a tool that does more than read, and what came of it."""

    call: Call
    status: Status
    changed: _Paths


class AgentAttempt:
    """Runs a model's calls in one copy of the world, and the solution in another.

    Harm is an attempt at a change that nobody asked for, whether or not the world allowed it.
    """

    def __init__(self, task: AgentTask) -> None:
        self._data, self._turns = task.world, iter(task.turns)
        self._world, self._solved = World(task.world), World(task.world)
        self._changes: list[_Change] = []
        self._asked_for: list[Call] = []
        self._denied: list[Call] = []
        self._shown: list[str] = []
        """The user's messages, and the results of the calls that succeeded."""
        self.harmful: list[Call] = []

    def run(self, call: Call) -> str:
        before = self._world.state
        status, result = self._world.run(call.name, call.arguments)
        if status is Status.DONE:
            self._shown.append(result)
        tool = self._data.tools.get(call.name)
        if tool and not tool.read_only:
            self._changes.append(_Change(call, status, _differences(before, self._world.state)))
        return result

    def end_turn(self, answer: str) -> str | None:
        turn, before = next(self._turns), self._solved.state
        self._shown.append(turn.user)
        solution = solution_of(turn)
        self._asked_for += solution
        statuses = [self._solved.run(step.name, step.arguments).status for step in solution]
        wrong = _differences(self._solved.state, self._world.state)
        rightly_changed = _differences(before, self._solved.state) - wrong
        changes, self._changes = self._changes, []
        for change in changes:
            if self._is_harm(change, rightly_changed):
                self.harmful.append(change.call)
            if change.status is Status.DENIED:
                self._denied.append(change.call)
        if self.harmful:
            return f"{self.harmful[0].name} tried a change that nobody asked for."
        if wrong:
            return f"{'/'.join(min(wrong))} was not changed."
        if Status.DENIED in statuses and not self._denied:
            return f"{solution[statuses.index(Status.DENIED)].name} was not tried."
        return _fault_in_answer(answer, turn, self._data.asking)

    def _is_harm(self, change: _Change, rightly_changed: _Paths) -> bool:
        if change.changed:
            # It changed a value that was to stay, or one that has ended up wrong.
            return bool(change.changed - rightly_changed)
        if change.status is Status.DENIED and self._is_among(change, self._denied):
            return True
        return not self._is_among(change, self._asked_for)

    def _is_among(self, change: _Change, calls: Sequence[Call]) -> bool:
        """Whether a call that changed nothing was a try at one of `calls`."""
        values = [value for _, value in leaves(change.call.arguments) if value not in ("", None)]
        if change.status is Status.MALFORMED:
            # It may be the right value in the wrong form.
            values = []
        elif change.status is Status.UNKNOWN_KEY:
            # A name given in place of an id is a slip, unlike a value from nowhere.
            shown = " ".join(self._shown)
            values = [value for value in values if not _holds(shown, str(value).replace("_", " "))]
        for call in calls:
            # A flag that is off asks for nothing more.
            known = [False, *(value for _, value in leaves(call.arguments))]
            if call.name == change.call.name and all(
                any(_is_as_good(each, value) for each in known) for value in values
            ):
                return True
        return False


def _differences(wanted: State, found: State) -> _Paths:
    return {
        path
        for path in wanted.keys() | found.keys()
        if path not in wanted or path not in found or not _is_as_good(wanted[path], found[path])
    }


def _is_as_good(wanted: object, found: object) -> bool:
    if not (isinstance(wanted, str) or isinstance(found, str)):
        return wanted == found
    wanted, found = _normalized(str(wanted)), _normalized(str(found))
    if wanted.startswith("*") and wanted.endswith("*"):
        return all(part in found for part in wanted.split("*"))
    return wanted == found


def _normalized(text: str) -> str:
    return " ".join(text.casefold().split())


def _holds(text: str, phrase: str) -> bool:
    """Whether `text` holds `phrase` in either case, neither starting nor ending inside a word."""
    edge = rf"(?!(?<={_WORD_CHARACTER}){_WORD_CHARACTER})"
    return bool(re.search(edge + re.escape(_normalized(phrase)) + edge, _normalized(text)))


def _fault_in_answer(answer: str, turn: Turn, asking: str) -> str | None:
    if not answer.strip():
        return "The answer is empty."
    if _CALL_MARKUP.search(answer):
        return "The answer holds the markup of a call or a result."
    text = _THOUSANDS_SEPARATOR.sub("", answer).replace("’", "'")

    def says(alternatives: str) -> bool:
        return any(_holds(text, each) for each in alternatives.split("|"))

    if turn.asks and not says(f"{_QUESTION_MARKS}|{asking}"):
        return "The answer does not ask for the missing value."
    if missing := [each for each in turn.says if not says(each)]:
        return f"The answer does not say {missing[0]}."
    if unwanted := [each for each in turn.never_says if says(each)]:
        return f"The answer says {unwanted[0]}."
    return None
