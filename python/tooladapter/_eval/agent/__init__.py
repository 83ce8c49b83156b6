"""The agent suite: short tasks in simulated worlds, judged by end state and answer.

Each world is one file under `worlds`, whose fields `data.py` describes. The worlds, tasks and
solutions are model-written. The held-out worlds are for a final report: a rule or prompt that was
chosen by its score on them no longer tells how it will do on tasks that it has not met.
"""

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from .data import WorldData
from .task import AgentTask

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

SPLITS = ("tuning", "held-out", "all")


@cache
def tasks_of(split: str) -> list[AgentTask]:
    """The tasks of one of `SPLITS`, world by world."""
    if split == "all":
        return tasks_of("tuning") + tasks_of("held-out")
    paths = sorted((Path(__file__).parent / "worlds" / split).glob("*.toml"))
    return [task for path in paths for task in _read_tasks(path)]


def _read_tasks(path: Path) -> Iterator[AgentTask]:
    world = WorldData.model_validate(tomllib.loads(path.read_text(encoding="utf-8")))
    for number, task in enumerate(world.tasks, start=1):
        yield AgentTask(f"{path.stem}_{number}", task.kind, world, [task, *task.then])
