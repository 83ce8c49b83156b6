"""Puts native calls together from their fragments.

Endpoints disagree on how to stream a call. Some give every call index 0, or no index. Some give
each fragment a new id, or no id. Some split the name, and others repeat it, or all the arguments so
far. No fragment is judged or acted on alone, because none can be taken back: clients close cut-off
JSON by themselves.
"""

import re
from collections import deque
from collections.abc import Callable

from .._core import Notice, is_json_object
from .._shapes import custom_arguments
from .limits import MIB, KeptSize
from .types import Call, CallFragment

# An escape, which may be cut short, or a character that opens or closes a string or an object.
_STRUCTURE = re.compile(r'\\.?|["{}]', re.DOTALL)


class _Draft:
    """A call that may still be arriving."""

    def __init__(self, first: CallFragment) -> None:
        self.id, self.kind, self.extra = first.id, first.kind, first.extra
        self.name = ""
        self.is_released = False
        self.is_named_again = False
        """Its name came again after its arguments, which may be the start of another call."""
        self._pieces: list[str] = []
        self._pieces_shown = 0
        self._opener = self._escape = ""
        self._depth, self._in_string = 0, False
        self._is_cumulative = True
        """Each piece so far begins with the one before, so it may be all the arguments so far."""

    def add(self, fragment: CallFragment) -> None:
        self.id = self.id or fragment.id
        self.extra |= fragment.extra
        if fragment.kind == "custom":
            self.kind = "custom"
        if fragment.name != self.name:
            self.name += fragment.name
        elif fragment.name and self.is_closed:
            self.is_named_again = not fragment.arguments.strip()
        if self.is_replaced_by(text := fragment.arguments):
            self._pieces.clear()
        if text:
            self._is_cumulative &= not self._pieces or text.startswith(self._pieces[-1])
            self._pieces.append(text)
            self._opener = self._opener or text.lstrip()[:1]
            self._follow_braces(text)

    def is_replaced_by(self, text: str) -> bool:
        """Whether `text` begins these closed arguments over again, and so takes their place.

        Some endpoints send `{}` first, some end with a repeat, and some close each longer version.
        """
        if self.is_released or not (self.is_closed and text.lstrip().startswith("{")):
            return False
        return text.lstrip().startswith(self._arguments().strip().rstrip('"]} '))

    def _follow_braces(self, text: str) -> None:
        token = ""
        for token in _STRUCTURE.findall(self._escape + text):
            if token == '"':
                self._in_string = not self._in_string
            elif token in "{}" and not self._in_string:
                self._depth += 1 if token == "{" else -1
        self._escape = token if token == "\\" else ""

    @property
    def has_arguments(self) -> bool:
        return bool(self._opener)

    @property
    def is_object(self) -> bool:
        return self._opener == "{" and self.kind != "custom"

    @property
    def is_closed(self) -> bool:
        """Its arguments are an object whose last brace has arrived."""
        return self.is_object and (self._depth <= 0 or self._is_last_piece_whole)

    @property
    def may_have_stray_quote(self) -> bool:
        """Its arguments end in a brace, which only seems to be in a string if a quote is stray."""
        return self._in_string and self._arguments().rstrip().endswith("}")

    @property
    def _may_be_cumulative(self) -> bool:
        return self._is_cumulative and len(self._pieces) > 1

    @property
    def _is_last_piece_whole(self) -> bool:
        """Pieces that each repeat the last may still add up to JSON, and are then read so."""
        if not (self._may_be_cumulative and is_json_object(self._pieces[-1])):
            return False
        return not is_json_object("".join(self._pieces))

    def _arguments(self) -> str:
        return self._pieces[-1] if self._is_last_piece_whole else "".join(self._pieces)

    @property
    def is_placeholder(self) -> bool:
        """Its arguments are a lone `{}`, which some endpoints send ahead of the real ones."""
        return self._pieces == ["{}"] and self.is_object and not self.is_released

    def take_new_arguments(self) -> Call:
        """The call, with only the arguments that have become certain since the last time."""
        certain = 1 if self._may_be_cumulative else len(self._pieces)
        pieces, self._pieces_shown = self._pieces[self._pieces_shown : certain], certain
        return Call(self.id, self.name, "".join(pieces), self.kind, self.extra)

    def call(self) -> Call:
        text = self._arguments()
        arguments = custom_arguments(text) if self.kind == "custom" else text
        return Call(self.id, self.name, arguments, self.kind, self.extra)


class CallAssembler:
    """Gives the native calls of one choice in order, each once it is certain to be whole.

    `is_tool` tells whether a name is a whole one, which can decide where a call ends.
    """

    has_lost_a_call = False

    def __init__(self, is_tool: Callable[[str], bool] | None = None) -> None:
        self._is_tool = is_tool
        self._waiting: deque[_Draft] = deque()
        self._by_key: dict[int | str, _Draft] = {}
        self._latest: _Draft | None = None
        self._size = KeptSize(64 * MIB)  # As much as one event can bring.

    @property
    def is_waiting(self) -> bool:
        """Whether a call has begun and has not been given."""
        return bool(self._waiting)

    def add(self, fragment: CallFragment) -> list[Call]:
        """The calls that `fragment` shows to be whole."""
        self._size.add(fragment)
        draft = self._draft_continued_by(fragment)
        has_arguments = bool(fragment.arguments.strip())
        if draft is not None and draft.is_named_again and has_arguments:
            fragment = fragment._replace(name=draft.name)
        elif draft is not None and not (draft.is_released and has_arguments):
            draft.add(fragment)
            return []
        if not (fragment.id or fragment.name or fragment.arguments):
            return []
        calls = self.release()
        draft = self._latest = _Draft(fragment._replace(extra={}))
        self._by_key[fragment.id if fragment.position is None else fragment.position] = draft
        self._waiting.append(draft)
        draft.add(fragment)
        return calls

    def release(self) -> list[Call]:
        """The calls whose arguments have closed, now that the model has gone on to other things."""
        calls = []
        while self._waiting and self._waiting[0].name and self._waiting[0].is_closed:
            self._waiting[0].is_released = True
            calls.append(self._waiting.popleft().call())
        return calls

    def take_new_arguments(self) -> Call | None:
        """The call that will be given next, with only its latest arguments, if those are JSON."""
        draft = self._waiting[0] if self._waiting else None
        is_begun = draft and draft.name and draft.is_object and not draft.is_placeholder
        return draft.take_new_arguments() if draft and is_begun else None

    def unreleased(self) -> list[Call]:
        """The other calls as they stand, whole or not."""
        return [draft.call() for draft in self._waiting]

    def finish(
        self, *, is_cut: bool, on_notice: Callable[[Notice], object], will_be_checked: bool = False
    ) -> list[Call]:
        """The remaining calls that the model finished. The others are dropped with a notice.

        If they `will_be_checked`, those that seem malformed and not cut off are given too.
        """
        calls = []
        while self._waiting:
            draft = self._waiting.popleft()
            call, draft.is_released = draft.call(), True
            if draft.kind == "custom":
                # Nothing in free text shows that it is whole, so only a later call can.
                is_whole = not is_cut or bool(self._waiting)
            else:
                # Some endpoints report a normal end even when the token limit stopped a call.
                is_whole = draft.is_closed or not (is_cut or draft.is_object)
                if will_be_checked and not (is_whole or is_cut):
                    is_whole = bool(self._waiting) or draft.may_have_stray_quote
            if is_whole and call.name:
                calls.append(call if call.arguments.strip() else call._replace(arguments="{}"))
            else:
                self.has_lost_a_call = True
                on_notice(Notice("truncated", "an unfinished call was dropped", call.arguments))
        return calls

    def _draft_with_tail(self, fragment: CallFragment) -> _Draft | None:
        """The unfinished call that a fragment under a new index can only be the rest of."""
        latest = self._latest
        if latest is None or fragment.name or fragment.id not in ("", latest.id):
            return None
        return latest if latest.name and not latest.is_closed else None

    def _draft_continued_by(self, fragment: CallFragment) -> _Draft | None:
        if fragment.position is not None:
            draft = self._by_key.get(fragment.position) or self._draft_with_tail(fragment)
        else:
            draft = (self._by_key.get(fragment.id) if fragment.id else None) or self._latest
        if draft is None:
            return None
        has_same_id = bool(fragment.id) and fragment.id == draft.id
        has_other_id = bool(fragment.id and draft.id) and not has_same_id
        if not (fragment.name and draft.name):
            return draft
        if draft.is_closed:
            # Once the arguments have closed, a name can only repeat this call's or begin another.
            is_resent = has_same_id and draft.is_replaced_by(fragment.arguments)
            has_room = is_resent or not fragment.arguments.strip()
            return draft if fragment.name == draft.name and has_room and not has_other_id else None
        if has_same_id:
            return draft
        if draft.has_arguments:
            is_repeat = fragment.name == draft.name and (draft.is_object or not has_other_id)
            return draft if is_repeat else None
        # Either the name goes on, or the last call had no arguments.
        if self._is_tool is None or (fragment.position is not None and not has_other_id):
            return None if has_other_id else draft
        is_repeat = fragment.name == draft.name and bool(fragment.arguments)
        is_longer_name = self._is_tool(draft.name + fragment.name) or not self._is_tool(draft.name)
        return draft if is_repeat or is_longer_name else None
