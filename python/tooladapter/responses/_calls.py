"""Chat tool calls, put together from their fragments and judged when the reply ends.

No fragment is passed on, because none can be taken back: some clients run a call whatever its
status says, and others close cut-off JSON by themselves.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from .._core import Notice, new_call_id
from .._custom import arguments_of
from .._json import dumps, loads
from ._fields import Fields
from ._notices import OnNotice

# A JSON string, or the start of one that runs to the end of the text.
_STRING = re.compile(r'"(?:[^"\\]+|\\.)*"?', re.DOTALL)


class Call(NamedTuple):
    """A finished call, under its chat name."""

    id: str
    name: str
    arguments: str


@dataclass
class _Draft:
    id: str = ""
    name: str = ""
    is_custom: bool = False
    """The fragments are a custom call's input, and not JSON."""
    fragments: list[str] = field(default_factory=list)


class CallCollector:
    """The calls of one reply. `used_ids` are those of the conversation so far."""

    def __init__(self, used_ids: set[str], on_notice: OnNotice) -> None:
        self._used_ids = used_ids
        self._on_notice = on_notice
        self._drafts: list[_Draft] = []
        self._by_index: dict[int, _Draft] = {}

    def __len__(self) -> int:
        """How many calls were begun."""
        return len(self._drafts)

    def add(self, fragment: Fields, *, whole: bool) -> None:
        """Take one entry of `tool_calls`: a whole call from a message, or a piece from a delta."""
        is_custom = fragment.has("custom")
        function = fragment.child("custom" if is_custom else "function")
        call_id = fragment.get("id", str) or ""
        name = function.get("name", str) or ""
        arguments = function.get("input", str) or "" if is_custom else _arguments_in(function)
        if not (call_id or name or arguments):
            return
        index = fragment.get("index", int)
        draft = None if whole else self._continued(index, call_id, name)
        if draft is None:
            draft = _Draft()
            self._drafts.append(draft)
        if index is not None:
            self._by_index[index] = draft
        draft.id = draft.id or call_id
        draft.is_custom |= is_custom
        if name != draft.name:  # Some endpoints split the name; others repeat it.
            draft.name += name
        draft.fragments.append(arguments)

    def finish(self, *, cut: bool) -> list[Call]:
        """The calls that the model finished. `cut` says that the reply did not end normally."""
        calls = []
        for draft in self._drafts:
            arguments = "".join(draft.fragments)
            if draft.is_custom:
                arguments = arguments_of(arguments)
            elif not cut and not arguments.strip():
                arguments = "{}"
            # Nothing in free text shows that it is whole, so only a later call can.
            may_be_cut = cut and draft.is_custom and draft is self._drafts[-1]
            valid = _is_object(arguments) and not may_be_cut
            # Some endpoints report a normal end even when the token limit stopped a call.
            if not draft.name or (not valid and (cut or _is_unclosed(arguments))):
                self._on_notice(Notice("truncated", "an unfinished call was dropped", arguments))
                continue
            if not valid:  # Passed on, so that the client can tell the model what it got wrong.
                message = "a call's arguments are not a JSON object"
                self._on_notice(Notice("invalid_arguments", message, arguments))
            calls.append(Call(self._unique(draft.id), draft.name, arguments))
        return calls

    def _continued(self, index: int | None, call_id: str, name: str) -> _Draft | None:
        """The call that a fragment continues; None if it begins one."""
        if index is not None:
            draft = self._by_index.get(index)
        else:
            draft = self._drafts[-1] if self._drafts else None
        if draft is None or not (name and draft.name):
            return draft
        # A second name. Some endpoints give every call index 0, or none, so the ids have to tell.
        is_same = call_id == draft.id if call_id and draft.id else index is not None
        return draft if is_same else None

    def _unique(self, call_id: str) -> str:
        # Some endpoints number their calls afresh in each reply, and clients raise on a repeat.
        if not call_id or call_id in self._used_ids:
            call_id = new_call_id()
        self._used_ids.add(call_id)
        return call_id


def _arguments_in(function: Fields) -> str:
    arguments = function.data.get("arguments")
    if isinstance(arguments, dict):  # Some endpoints send the object and not its text.
        return dumps(arguments)
    return function.get("arguments", str) or ""


def _is_object(text: str) -> bool:
    try:
        return isinstance(loads(text), dict)
    except ValueError:
        return False


def _is_unclosed(text: str) -> bool:
    structure = _STRING.sub("", text).lstrip()
    return structure.startswith("{") and structure.count("{") > structure.count("}")
