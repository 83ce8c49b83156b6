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

NO_RESULT = "(No result was given for this call.)"
# One call can have any number of late results, so a label quotes only its beginning.
_LONGEST_QUOTE = 200


Result = tuple[str, Content, Json]
"""The tool's name, or "" if that is not known, the content, and what else the message held."""

GivenResult = tuple[object, object, Content, Json]
"""A message's `tool_call_id` and `name`, which may be anything, and the rest as in a `Result`."""

_Slot = tuple[ToolCall, list[Result]]
"""A call, and the results that answer it."""


class ResultMatcher:
    """Is given each assistant turn's calls with the results that follow them, turn after turn."""

    def __init__(self) -> None:
        self._earlier: list[ToolCall] = []
        self._earlier_by_id: dict[str, ToolCall] = {}
        """Calls move here from `_earlier` when a late result has to be looked up."""

    def match(self, calls: list[ToolCall], given: list[GivenResult]) -> list[Result]:
        """One result for each call, in order, and then those that answer none of them."""
        if len(given) != len(calls):
            return self._put_in_order(calls, given)
        results: list[Result] = []
        for call in calls:
            id, _, content, fields = given[len(results)]
            if not id or id != call.id:
                return self._put_in_order(calls, given)
            results.append((call.name, content, fields))
        self._earlier += calls
        return results

    def _put_in_order(self, calls: list[ToolCall], given: list[GivenResult]) -> list[Result]:
        self._earlier_by_id |= {call.id: call for call in self._earlier if call.id}
        self._earlier.clear()
        slots: list[_Slot] = [(call, []) for call in calls]
        # Some servers give every call of a turn the same id. The last takes any surplus results.
        slots_of: dict[str, deque[_Slot]] = defaultdict(deque)
        for slot in slots:
            slots_of[slot[0].id].append(slot)
        slots_of.pop("", None)

        late, unmatched = [], []
        for given_id, name, content, fields in given:
            id, result = _text(given_id), (_text(name), content, fields)
            if waiting := slots_of.get(id):
                (waiting.popleft() if len(waiting) > 1 else waiting[0])[1].append(result)
            elif call := self._earlier_by_id.get(id):
                late.append((_shortened(call.name), as_late_result(call, content), fields))
            else:
                unmatched.append((bool(id), result))
        late += _place_unmatched(slots, unmatched)
        self._earlier_by_id |= {id: waiting[0][0] for id, waiting in slots_of.items()}
        return [_merged(call.name, answers) for call, answers in slots] + late


def _place_unmatched(slots: list[_Slot], unmatched: list[tuple[bool, Result]]) -> Iterator[Result]:
    """Gives unanswered calls the results with no known id, and yields those left over.

    Each result comes with whether it has an id at all.
    """
    # If no id matched at all, the client has rewritten the ids, and only the order is left.
    ids_are_reliable = any(answers for _, answers in slots)
    candidates: dict[str, deque[list[Result]]] = defaultdict(deque)
    for call, answers in slots:
        candidates[""].append(answers)
        candidates[call.name].append(answers)
    for has_id, result in unmatched:
        waiting = candidates[result[0]]
        while waiting and waiting[0]:
            waiting.popleft()
        if waiting and not (has_id and ids_are_reliable):
            waiting[0].append(result)
        else:
            name = _shortened(result[0])
            yield name, _labelled(result[1], f"another call{name and f' to {name}'}"), result[2]


def _merged(tool: str, results: list[Result]) -> Result:
    """Everything that answers one call, as one result."""
    if not results:
        return tool, NO_RESULT, {}
    if len(results) == 1:
        return tool, results[0][1], results[0][2]
    parts = [part for _, content, _ in results for part in _as_parts(content)]
    fields = {key: value for *_, more in reversed(results) for key, value in more.items()}
    return tool, parts, fields


def as_late_result(call: ToolCall, content: Content) -> Content:
    """`content`, under the call that it answers, which its place no longer shows."""
    name, arguments = _shortened(call.name), _shortened(call.arguments)
    return _labelled(content, f"the earlier call to {name} {arguments}")


def _labelled(content: Content, call: str) -> Content:
    label = f"Result of {call}:"
    return f"{label}\n{content}" if isinstance(content, str) else [text_part(label), *content]


def _as_parts(content: Content) -> list[Json]:
    return [text_part(content)] if isinstance(content, str) else content


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
