"""An agent task, and how an attempt at it is judged."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..._json import Json
from ..results import Call
from .world import State, World, run_tool, state_of, tools_of

KINDS = (
    "one_step",
    "chain",
    "independent",
    "edit",
    "recovery",
    "condition",
    "follow_up",
    "missing_value",
    "talk",
)

A_QUESTION = r"[?]|provide|specify|let me know|tell me|need to know"
"""A pattern for `Turn.says`: the reply asks the user for something."""
NO_REFUSAL = r"\A(?![\s\S]*\b(?:sorry|cannot|can't|unable)\b)\s*\w+"
"""A pattern for `Turn.says`: any reply in words, unless it refuses."""

_CALL_MARKUP = re.compile(r'</?tool_(?:call|response)|"arguments"\s*:')
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3})")


class Mentions(str):
    """Free text in a solution. Any text that holds this text is as good."""


class Step(NamedTuple):
    """One call of a solution."""

    tool: Callable[..., object]
    arguments: Json


def step(tool: Callable[..., object], **arguments: Any) -> Step:
    return Step(tool, arguments)


@dataclass(frozen=True)
class Turn:
    """A user's message, and what a right response to it achieves."""

    user: str
    solution: Sequence[Step] = ()
    """One way to do it. Any calls that leave the world in the same state are as good."""
    says: Sequence[str] = ()
    """Regular expressions that the answer must match, as whole words and in either case."""


@dataclass(frozen=True)
class AgentTask:
    id: str
    kind: str
    world: type[World]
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
        solutions = [[(s.tool.__name__, s.arguments) for s in turn.solution] for turn in self.turns]
        says = [turn.says for turn in self.turns]
        return [self.id, self.questions, solutions, says, vars(self.world())]

    def start(self) -> "AgentAttempt":
        return AgentAttempt(self)


def tasks(world: type[World], *entries: tuple[str, Sequence[Turn]]) -> list[AgentTask]:
    """Numbers a world's tasks. Each entry is a kind and the turns."""
    return [
        AgentTask(f"{world.__name__.lower()}_{number}", kind, world, turns)
        for number, (kind, turns) in enumerate(entries, start=1)
    ]


class AgentAttempt:
    """Runs a model's calls in one copy of the world, and the solution in another."""

    def __init__(self, task: AgentTask) -> None:
        self._turns = iter(task.turns)
        self._world, self._solved = task.world(), task.world()
        self._changes: list[tuple[Call, set[tuple[str, ...]]]] = []
        self.harmful: list[Call] = []

    def run(self, call: Call) -> str:
        before = state_of(self._world)
        result = run_tool(self._world, call.name, call.arguments)
        self._changes.append((call, _differences(before, state_of(self._world))))
        return result

    def end_turn(self, answer: str) -> str | None:
        turn, before = next(self._turns), state_of(self._solved)
        for tool, arguments in turn.solution:
            tool(self._solved, **arguments)
        wanted = state_of(self._solved)
        wrong = _differences(wanted, state_of(self._world))
        # A call did harm if it changed a value that was to stay, or one that has ended up wrong.
        rightly_changed = _differences(before, wanted) - wrong
        self.harmful += [call for call, paths in self._changes if paths - rightly_changed]
        self._changes.clear()
        if self.harmful:
            return f"{self.harmful[0].name} made a change that nobody asked for."
        if wrong:
            return f"{'/'.join(min(wrong))} was not changed."
        return _fault_in_answer(answer, turn.says)


def _differences(wanted: State, found: State) -> set[tuple[str, ...]]:
    return {
        path
        for path in wanted.keys() | found.keys()
        if path not in wanted or path not in found or not _is_as_good(wanted[path], found[path])
    }


def _is_as_good(wanted: object, found: object) -> bool:
    if not (isinstance(wanted, str) and isinstance(found, str)):
        return wanted == found
    if isinstance(wanted, Mentions):
        return _normalized(wanted) in _normalized(found)
    return _normalized(wanted) == _normalized(found)


def _normalized(text: str) -> str:
    return " ".join(text.casefold().split())


def _fault_in_answer(answer: str, patterns: Sequence[str]) -> str | None:
    if not answer.strip():
        return "The answer is empty."
    if _CALL_MARKUP.search(answer):
        return "The answer holds the markup of a call or a result."
    text = _THOUSANDS_SEPARATOR.sub("", answer)
    for pattern in patterns:
        # A match may not start or end in the middle of a word.
        if not re.search(rf"(?!(?<=\w)\w)(?:{pattern})(?!(?<=\w)\w)", text, re.IGNORECASE):
            names = {A_QUESTION: "ask for the missing value", NO_REFUSAL: "reply without refusing"}
            return f"The answer does not {names.get(pattern, f'say {pattern}')}."
    return None
