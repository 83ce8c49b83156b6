"""Asks the model whether a tool only reads, between two tries of a call."""

from .._events import Failure, Text, Update, ending_of
from .._json import Json
from .._prompt.escape import Escaper
from .._reply.nudges import ReadOnlyTools
from .._try import Try

MOST_QUESTIONS = 4
"""In one call. Any further tool counts as one that changes things."""

_MOST_TOKENS = 20
_LONGEST_ANSWER = 200


class ToolQuestion:
    """One short request, whose reply the caller never sees."""

    def __init__(self, read_only: ReadOnlyTools, name: str) -> None:
        self._read_only, self._name, self._answer = read_only, name, ""

    def request(self, attempt: Try, own_fields: Json) -> Json:
        """Of the caller's request it has only `own_fields`, since the answer is shared by all."""
        asked = attempt.plan.request
        text = Escaper(attempt.plan.settings).listing(self._read_only.question(self._name))
        limit = "max_completion_tokens" if "max_completion_tokens" in asked else "max_tokens"
        fields = {"messages": [{"role": "user", "content": text}], limit: _MOST_TOKENS}
        return own_fields | fields | {"temperature": 0, "stream": bool(asked.get("stream"))}

    def hear(self, updates: list[Update]) -> bool:
        """Takes a part of the reply, and says whether that was the last."""
        texts = (one.text for update in updates for one in update.events if isinstance(one, Text))
        self._answer = (self._answer + "".join(texts))[:_LONGEST_ANSWER]
        if (ending := ending_of(updates)) is not None:
            answer = None if isinstance(ending, Failure) else self._answer
            self._read_only.note_answer(self._name, answer)
        return ending is not None
