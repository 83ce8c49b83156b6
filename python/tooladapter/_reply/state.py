"""The states of one choice of a reply. `next_state` is the only way from one to another.

state     | text and calls                    | finish reason
----------+-----------------------------------+----------------------------------------
OPEN      | go to the policy                  | not yet given
STOPPED   | are read, and dropped in a notice | given on entry, without waiting for upstream
FINISHED  | are dropped in a notice           | given on entry, unless STOPPED gave it
VIOLATED  | are kept for the error to carry   | withheld, since an error may follow
FAILED    | are ignored                       | withheld
"""

from enum import Enum, auto


class ChoiceState(Enum):
    OPEN = auto()
    STOPPED = auto()
    """The policy wants no more, but upstream has not ended the choice."""
    FINISHED = auto()
    VIOLATED = auto()
    """The choice has broken one of the caller's demands, and upstream has not ended it."""
    FAILED = auto()


class Trigger(Enum):
    STOP = auto()
    VIOLATE = auto()
    FINISH = auto()


OPEN, STOPPED, FINISHED, VIOLATED, FAILED = ChoiceState

_TRANSITIONS = {
    (OPEN, Trigger.STOP): STOPPED,
    (OPEN, Trigger.VIOLATE): VIOLATED,
    (OPEN, Trigger.FINISH): FINISHED,
    (STOPPED, Trigger.FINISH): FINISHED,
    (VIOLATED, Trigger.FINISH): FAILED,
}


def next_state(state: ChoiceState, trigger: Trigger) -> ChoiceState | None:
    """The state that `trigger` leads to, or None if it has no effect in this one."""
    return _TRANSITIONS.get((state, trigger))
