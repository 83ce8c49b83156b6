"""The suites that `--suite` names. Each checks the flags that concern it, and draws its items."""

import argparse
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from .._errors import ToolAdapterError
from . import bfcl
from .agent import SPLITS, tasks_of
from .agent.data import KINDS
from .bfcl_files import REMAINDERS_OF_SPLIT
from .contenders import Contender
from .items import FILE_OF_KIND, draw_sample
from .journal import read_results
from .judge import Judge
from .loop import Task
from .multi_turn import draw_tasks
from .sampling import draw
from .trials import RequestTrial, TaskTrial, Trial


class Suite(ABC):
    all_kinds: Collection[str]
    all_splits: Collection[str]
    """The first is the default."""
    all_baselines: Sequence[str]
    """The first two are the default."""
    inapplicable_flags: Collection[str] = ()

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        for flag in self.inapplicable_flags:
            if getattr(arguments, flag.replace("-", "_")):
                raise ToolAdapterError(f"--{flag} does not apply to --suite {arguments.suite}")
        if arguments.other_tools is not None and arguments.suite != "agent":
            raise ToolAdapterError(f"--other-tools does not apply to --suite {arguments.suite}")
        given = arguments.baselines
        baselines = self.all_baselines[:2] if given is None else given
        self.baselines = self._checked("baselines", baselines, self.all_baselines)
        self._kinds = self._checked("kinds", arguments.kinds or self.all_kinds, self.all_kinds)
        split = arguments.split or next(iter(self.all_splits))
        (self._split,) = self._checked("split", [split], self.all_splits)
        drawn = self._draw(self._excluded())
        if not drawn:
            raise ToolAdapterError("no items are left after --kinds, --split and --exclude")
        if drawn < arguments.items:
            print(f"Only {drawn} of {arguments.items} items are available.", file=sys.stderr)

    @abstractmethod
    def _draw(self, excluded: Collection[str]) -> int:
        """Chooses the items, and returns how many there are."""

    @abstractmethod
    def trials(self, contender: Contender) -> list[Trial]: ...

    def _checked(self, flag: str, given: Collection[str], known: Collection[str]) -> list[str]:
        for word in given:
            if word not in known:
                raise ToolAdapterError(
                    f"with --suite {self._arguments.suite}, "
                    f"--{flag} takes {', '.join(known)}, not {word!r}"
                )
        return list(given)

    def _excluded(self) -> set[str]:
        results, exclude = self._arguments.results, self._arguments.exclude
        if results.resolve() in [path.resolve() for path in exclude]:
            # Otherwise each resumption would exclude what it had done, and draw another sample.
            raise ToolAdapterError(
                f"this run would write to {results}, which it excludes; "
                "name another file with --results"
            )
        return {result.item for path in exclude for result in read_results(path)}


class _SingleRequests(Suite):
    all_kinds = FILE_OF_KIND
    all_splits = REMAINDERS_OF_SPLIT
    all_baselines = ("native", "plain-json", "textbook")

    def _draw(self, excluded: Collection[str]) -> int:
        self._judge = Judge()
        self._items = draw_sample(
            self._arguments.data or bfcl.data_folder(),
            kinds=self._kinds,
            count=self._arguments.items,
            seed=self._arguments.seed,
            split=self._split,
            excluded=excluded,
        )
        return len(self._items)

    def trials(self, contender: Contender) -> list[Trial]:
        return [RequestTrial(contender, item, self._judge) for item in self._items]


class _Tasks(Suite):
    all_baselines = ("native", "textbook")
    _tasks: Sequence[Task]

    def trials(self, contender: Contender) -> list[Trial]:
        return [TaskTrial(contender, task) for task in self._tasks]


class _AgentTasks(_Tasks):
    all_kinds = KINDS
    all_splits = SPLITS
    inapplicable_flags = ("force-calls", "data")

    def _draw(self, excluded: Collection[str]) -> int:
        tasks = tasks_of(self._split)
        by_kind = {kind: [task for task in tasks if task.kind == kind] for kind in self._kinds}
        drawn = draw(by_kind, self._arguments.items, self._arguments.seed, excluded)
        # World by world, so that a server's prefix cache keeps the tools.
        self._tasks = sorted(drawn, key=tasks.index)
        return len(self._tasks)


class _MultiTurnTasks(_Tasks):
    all_kinds = ("multi_turn",)
    all_splits = REMAINDERS_OF_SPLIT
    inapplicable_flags = ("force-calls",)

    def _draw(self, excluded: Collection[str]) -> int:
        self._tasks = draw_tasks(
            self._arguments.data or bfcl.data_folder(),
            count=self._arguments.items,
            seed=self._arguments.seed,
            split=self._split,
            excluded=excluded,
        )
        return len(self._tasks)


SUITES: dict[str, type[Suite]] = {
    "agent": _AgentTasks,
    "bfcl": _SingleRequests,
    "bfcl-multi-turn": _MultiTurnTasks,
}
