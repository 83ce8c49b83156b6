"""Knows which tools only read: from the caller if they say, and otherwise from the model.

A description is outside text, so the model's answer is advice and no safety boundary. All that it
can do is spare a call a second look.
"""

import re

from ..._core import tool_entry
from ..._json import Json, dicts, plain
from ..._plan import Plan

# Small models answer this well, and call everything an action if they are asked outright.
_QUESTION = (
    "Function: {tool}\n\nIf this function were a REST endpoint, which HTTP method would it have: "
    "GET, POST, PUT or DELETE? Reply with one word."
)
# Only the first word counts, since a thought may name every method.
_READS = re.compile(r"\W*GET\b")
_LONGEST_ENTRY = 500
# Tools come from callers, so the number of answers is bounded.
_MOST_ANSWERS = 1024


class ReadOnlyTools:
    """Those of one request. A tool that nobody has spoken for counts as one that changes things."""

    def __init__(self, plan: Plan, remembered: dict[int, bool]) -> None:
        """`remembered` has the model's answers to all callers, under a digest of the question."""
        self._plan, self._remembered = plan, remembered
        self._known: dict[str, bool | None] = {}

    def __contains__(self, name: str) -> bool:
        return bool(self._lookup(name))

    def is_unknown(self, name: str) -> bool:
        return self._lookup(name) is None

    def question(self, name: str) -> str:
        assert self._plan.tools is not None, "only a call to an offered tool is judged"
        entry = tool_entry(self._plan.tools, name, False)[:_LONGEST_ENTRY]
        return _QUESTION.replace("{tool}", entry)

    def note_answer(self, name: str, answer: str | None) -> None:
        """`answer` is None if the request failed, which says nothing for the next call."""
        self._known[name] = bool(_READS.match((answer or "").rpartition("</think>")[2]))
        if answer is not None:
            if len(self._remembered) >= _MOST_ANSWERS:
                self._remembered.clear()
            self._remembered[hash(self.question(name))] = name in self

    def _lookup(self, name: str) -> bool | None:
        if name not in self._known:
            stated = name in self._plan.options.read_only_tools or _hint(self._plan.request, name)
            is_stated = stated is not None
            self._known[name] = (
                stated if is_stated else self._remembered.get(hash(self.question(name)))
            )
        return self._known[name]


def _hint(request: Json, name: str) -> bool | None:
    """MCP's `readOnlyHint`, beside a tool's function or inside it."""
    given = request.get("tools") or request.get("functions")
    for tool in dicts([*map(plain, given)]) if isinstance(given, (list, tuple)) else ():
        places = dicts([tool, tool.get("function"), tool.get("custom")])
        if any(place.get("name") == name for place in places):
            annotations = dicts([place.get("annotations") for place in places])
            hints = (one.get("readOnlyHint") for one in annotations)
            return next((hint for hint in hints if isinstance(hint, bool)), None)
    return None
