"""Times things side by side, so that a busy machine slows them all alike."""

import gc
from collections.abc import Callable, Mapping
from itertools import repeat
from time import thread_time

Work = Callable[[], object]

_ROUNDS = 25
_SECONDS_A_BATCH = 0.004
# A peer that takes seconds is not timed twenty-five times over.
_SECONDS_AT_MOST = 0.5


def microseconds(works: Mapping[str, Work]) -> dict[str, float]:
    """The CPU time of one run of each: the best of many rounds, in which they take turns."""
    gc.collect()
    best = {name: _seconds(work, 1) for name, work in works.items()}
    spent = best.copy()
    for _ in range(_ROUNDS):
        for name, work in works.items():
            if spent[name] < _SECONDS_AT_MOST:
                runs = max(1, int(_SECONDS_A_BATCH / best[name]))
                seconds = _seconds(work, runs)
                spent[name] += seconds
                best[name] = min(best[name], seconds / runs)
    return {name: seconds * 1e6 for name, seconds in best.items()}


def _seconds(work: Work, runs: int) -> float:
    start = thread_time()
    for _ in repeat(None, runs):
        work()
    return thread_time() - start
