"""Matches results to the calls that they answer.

The prompt has no call ids, so order is what tells a model which result is whose: each call of an
assistant turn gets exactly one result, in the order of the calls. A result that cannot be placed
like that is labelled instead.
"""

from collections import defaultdict, deque
from collections.abc import Iterator

from .._core import ToolCall
from .._json import Json
from .._shapes import text_part
from .turns import Content

_NO_RESULT = "(No result was given for this call.)"
# One call can have any number of late results, so a label quotes only its beginning.
_LONGEST_QUOTE = 200


Result = tuple[str, Content, Json]
"""The tool's name, or "" if that is not known, the content, and what else the message held."""

_Slot = tuple[ToolCall, list[Result]]
"""A call, and the results that answer it."""


class ResultMatcher:
    """Is given the calls of one assistant turn, then the results that follow it, and so on."""

    def __init__(self) -> None:
        self._earlier: dict[str, _Slot] = {}
        self._slots: list[_Slot] = []
        self._slot_of: dict[str, _Slot] = {}
        """Where the next result with each id goes."""
        self._next_slots: dict[str, deque[_Slot]] = {}
        """Where those after it go. Some servers give every call of a turn the same id."""
        self._late: list[Result] = []
        self._unmatched: list[tuple[bool, Result]] = []
        """The results that no id places, and whether each has one at all."""

    def add_call(self, call: ToolCall) -> None:
        slot: _Slot = (call, [])
        self._slots.append(slot)
        if call.id and self._slot_of.setdefault(call.id, slot) is not slot:
            self._next_slots.setdefault(call.id, deque()).append(slot)

    def add_result(self, id: str, result: Result) -> None:
        if slot := self._slot_of.get(id):
            slot[1].append(result)
            if self._next_slots and (following := self._next_slots.get(id)):
                self._slot_of[id] = following.popleft()
        elif slot := self._earlier.get(id):
            name, arguments = _shortened(slot[0].name), _shortened(slot[0].arguments)
            self._late.append(_labelled(result, name, f"the earlier call to {name} {arguments}"))
        else:
            self._unmatched.append((bool(id), result))

    def end_turn(self) -> list[Result]:
        """One result for each call, in order, and then those that answer none of them."""
        if self._unmatched:
            self._late += self._place_unmatched()
            self._unmatched = []
        results = []
        for call, answers in self._slots:
            _, content, fields = answers[0] if len(answers) == 1 else _merged(answers)
            results.append((call.name, content, fields))
            answers.clear()
        if self._late:
            results += self._late
            self._late = []
        self._earlier |= self._slot_of
        self._slots, self._slot_of, self._next_slots = [], {}, {}
        return results

    def _place_unmatched(self) -> Iterator[Result]:
        """Gives unanswered calls the results with no known id, and yields those left over."""
        # If no id matched at all, the client has rewritten the ids, and only the order is left.
        ids_are_reliable = any(answers for _, answers in self._slots)
        candidates: dict[str, deque[list[Result]]] = defaultdict(deque)
        for call, answers in self._slots:
            candidates[""].append(answers)
            candidates[call.name].append(answers)
        for has_id, result in self._unmatched:
            waiting = candidates[result[0]]
            while waiting and waiting[0]:
                waiting.popleft()
            if waiting and not (has_id and ids_are_reliable):
                waiting[0].append(result)
            else:
                name = _shortened(result[0])
                yield _labelled(result, name, f"another call{name and f' to {name}'}")


def _merged(results: list[Result]) -> Result:
    """Everything that answers one call, as one result."""
    if not results:
        return "", _NO_RESULT, {}
    parts = [part for _, content, _ in results for part in _as_parts(content)]
    return "", parts, {key: value for *_, more in reversed(results) for key, value in more.items()}


def _labelled(result: Result, tool: str, call: str) -> Result:
    _, content, fields = result
    return tool, [text_part(f"Result of {call}:"), *_as_parts(content)], fields


def _as_parts(content: Content) -> list[Json]:
    return [text_part(content)] if isinstance(content, str) else content


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
