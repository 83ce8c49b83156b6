"""The agent suite: short tasks in simulated worlds, judged by end state and answer.

The worlds and tasks are model-written. The held-out worlds are for a final report: a prompt that
was chosen by its score on them no longer tells how it will do on tasks that it has not met.
"""

from .task import AgentTask
from .worlds import bank, calendar, files, home, library, servers, shop, tracker, travel

_TUNING = [task for world in (files, shop, calendar, home, bank, tracker) for task in world.TASKS]
_HELD_OUT = [task for world in (library, travel, servers) for task in world.TASKS]

TASKS_OF_SPLIT: dict[str, list[AgentTask]] = {
    "tuning": _TUNING,
    "held-out": _HELD_OUT,
    "all": _TUNING + _HELD_OUT,
}
