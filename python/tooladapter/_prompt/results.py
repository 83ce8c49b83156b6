"""Matches results to the calls that they answer.

The prompt has no call ids, so order is what tells a model which result is whose: each call of an
assistant turn gets exactly one result, in the order of the calls. A result that cannot be placed
like that is labelled instead.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .._core import ToolCall
from .._json import Json
from .._shapes import text_part
from .turns import Content

_NO_RESULT = "(No result was given for this call.)"
# One call can have any number of late results, so a label quotes only its beginning.
_LONGEST_QUOTE = 200


class Result(NamedTuple):
    tool: str
    """The name of the tool, or "" if it is not known."""
    content: Content
    fields: Json
    """What else its message held."""


class _Unmatched(NamedTuple):
    has_id: bool
    result: Result


class ResultMatcher:
    """Is given the calls of one assistant turn, then the results that follow it, and so on."""

    def __init__(self) -> None:
        self._earlier: dict[str, ToolCall] = {}
        self._calls: list[ToolCall] = []
        # Some servers give every call of a turn the same id, so an id can have several positions.
        self._positions: dict[str, deque[int]] = {}
        self._answers: dict[int, list[Result]] = {}
        self._late: list[Result] = []
        self._unmatched: list[_Unmatched] = []

    def add_calls(self, calls: Iterable[ToolCall]) -> None:
        for call in calls:
            if call.id:
                self._positions.setdefault(call.id, deque()).append(len(self._calls))
            self._calls.append(call)

    def add_result(self, id: str, result: Result) -> None:
        if positions := self._positions.get(id):
            position = positions.popleft() if len(positions) > 1 else positions[0]
            self._answers.setdefault(position, []).append(result)
        elif call := self._earlier.get(id):
            name, arguments = _shortened(call.name), _shortened(call.arguments)
            self._late.append(_labelled(result, name, f"the earlier call to {name} {arguments}"))
        else:
            self._unmatched.append(_Unmatched(bool(id), result))

    def end_turn(self) -> list[Result]:
        """One result for each call, in order, and then those that answer none of them."""
        others = [*self._late, *self._place_unmatched()] if self._unmatched else self._late
        results = [
            _merged(call.name, self._answers.get(position))
            for position, call in enumerate(self._calls)
        ]
        self._earlier |= {call.id: call for call in self._calls if call.id}
        self._calls, self._late, self._unmatched = [], [], []
        self._positions, self._answers = {}, {}
        return results + others

    def _place_unmatched(self) -> Iterator[Result]:
        """Gives unanswered calls the results with no known id, and yields those left over."""
        # If no id matched at all, the client has rewritten the ids, and only the order is left.
        ids_are_reliable = bool(self._answers)
        candidates: dict[str, deque[int]] = defaultdict(deque)
        for position, call in enumerate(self._calls):
            candidates[""].append(position)
            candidates[call.name].append(position)
        for has_id, result in self._unmatched:
            positions = candidates[result.tool]
            while positions and positions[0] in self._answers:
                positions.popleft()
            if positions and not (has_id and ids_are_reliable):
                self._answers[positions[0]] = [result]
            else:
                name = _shortened(result.tool)
                yield _labelled(result, name, f"another call{name and f' to {name}'}")


def _merged(tool: str, results: list[Result] | None) -> Result:
    """Everything that answers one call, as one result."""
    if not results:
        return Result(tool, _NO_RESULT, {})
    if len(results) == 1:
        return Result(tool, results[0].content, results[0].fields)
    parts = [part for result in results for part in _as_parts(result.content)]
    fields = {key: value for result in reversed(results) for key, value in result.fields.items()}
    return Result(tool, parts, fields)


def _labelled(result: Result, tool: str, call: str) -> Result:
    return Result(
        tool, [text_part(f"Result of {call}:"), *_as_parts(result.content)], result.fields
    )


def _as_parts(content: Content) -> list[Json]:
    return [text_part(content)] if isinstance(content, str) else content


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
