"""What a request's history shows of how the user's latest task is going."""

from collections.abc import Iterator

from ..._json import Json, dicts, dumps, plain
from ..._shapes import call_identity, split_content
from . import cues

# Of the user's message and of an error, no more than this is searched for cues.
_LONGEST_READ = 2000
_RESULT_ROLES = ("tool", "function")


class Progress:
    """A summary of the steps since the user last spoke."""

    def __init__(self, messages: list[object]) -> None:
        self._messages = dicts(list(map(plain, messages)))
        self.question = ""
        """The end of the user's last message."""
        self.tools_used: set[str] = set()
        self.answered: set[str] = set()
        """The calls of the last step, unless a result says that there is more to wait for."""
        self.failures = 0
        self.error = ""
        """The beginning of a result of the last step that reports a failure."""
        roles = [message.get("role") for message in reversed(self._messages)]
        self.has_any_result = any(role in _RESULT_ROLES for role in roles)
        """A tool has been called, in this task or an earlier one."""
        start = len(roles) - roles.index("user") - 1 if "user" in roles else 0
        for message in self._messages[start:]:
            self._read(message)

    def all_text(self) -> str:
        return "\n".join(map(_text_of, self._messages))

    def _read(self, message: Json) -> None:
        role, text = message.get("role"), _text_of(message)
        if role == "user":
            self.question = text[-_LONGEST_READ:]
        elif role == "assistant" and (calls := list(_calls_of(message))):
            self.tools_used.update(name for name, _ in calls)
            self.answered, self.error = {call_identity(*call) for call in calls}, ""
        elif role in _RESULT_ROLES and cues.FAILURE.match(text):
            self.failures += 1
            self.error = text[:_LONGEST_READ]
        elif role in _RESULT_ROLES and cues.STILL_WORKING.search(text):
            self.answered.clear()


def _calls_of(message: Json) -> Iterator[tuple[str, str]]:
    """The name and arguments of each call in an assistant's message."""
    entries = message.get("tool_calls")
    calls = [message.get("function_call")]
    if isinstance(entries, (list, tuple)):
        calls += [e.get("function") or e.get("custom") for e in dicts(list(map(plain, entries)))]
    for call in dicts(list(map(plain, calls))):
        arguments = call.get("arguments")
        yield str(call.get("name")), arguments if isinstance(arguments, str) else dumps(arguments)


def _text_of(message: Json) -> str:
    return split_content(message.get("content"))[0]
