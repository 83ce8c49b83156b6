"""Finds a call that upstream has both read by itself and left in the text."""

import math
from collections import Counter

from .._events import Call
from .._settings import Options
from .._shapes import call_identity


class TwinFinder:
    def __init__(self, options: Options) -> None:
        # Both are indexed by whether a call is native. Most replies have calls from one source
        # only, so a call's arguments are not parsed until there is one to compare it with.
        self._unparsed: tuple[list[Call], list[Call]] = [], []
        self._unmatched: tuple[Counter[str], Counter[str]] | None = None
        # Past either limit every call is dropped anyway, so none need be remembered.
        self._calls_left = options.max_calls or math.inf
        self._room = options.max_collect_bytes or math.inf

    def may_have_twin(self, is_native: bool) -> bool:
        return bool(self._unparsed[not is_native]) or self._unmatched is not None

    def is_twin(self, call: Call, is_native: bool) -> bool:
        """Whether `call` equals one from the other source. Each of those has one twin at most."""
        if self.may_have_twin(is_native):
            self._unmatched = self._unmatched or (Counter(), Counter())
            unparsed, others = self._unparsed[not is_native], self._unmatched[not is_native]
            others.update(call_identity(other.name, other.arguments) for other in unparsed)
            unparsed.clear()
            if others[identity := call_identity(call.name, call.arguments)]:
                others[identity] -= 1
                return True
        self._calls_left -= 1
        self._room -= len(call.arguments)
        if self._calls_left >= 0 and self._room >= 0:
            self._unparsed[is_native].append(call)
        return False
