"""Rewrites past calls and results as text, and places the instructions."""

import os
from collections.abc import Iterable, Sequence

from .._core import ToolCall, take_calls
from .._errors import InvalidRequestError
from .._json import Json, as_dict
from .._settings import Settings
from .._shapes import is_text, split_content, text_part
from .escape import Escaper
from .results import GivenResult, ResultMatcher
from .turns import Content, Turn, joined, read_content

# A reminder of the request follows every step, so it must not grow with the request.
_LONGEST_REMINDER = 400


class Conversation:
    """A request's messages as turns that alternate between the user and the assistant.

    Everything between two assistant messages becomes one user turn: first the results, then any
    other text. A turn depends only on the messages up to its end, so the prompt's prefix stays the
    same as a conversation grows.
    """

    def __init__(
        self,
        settings: Settings,
        escaper: Escaper,
        *,
        wraps_answers: bool = False,
        after_results: str = "",
        example: Sequence[Json] = (),
    ) -> None:
        """`example` is read as if its messages came straight after the system message."""
        self._example, self._example_turns = example, 0
        self._protocol, self._escaper = settings.protocol, escaper
        self._wraps_answers = wraps_answers and settings.protocol.wraps_answer
        self._after_results = after_results
        self._turns: list[Json] = []
        """Each is a message, whose role differs from that of the one before."""
        self._last_role: str | None = None
        self._unjoined: dict[int, Turn] = {}
        """The turns that have more than one message, by their place in `_turns`."""
        self._matcher = ResultMatcher()
        self._calls: list[ToolCall] = []
        """Those of the assistant's last turn. The next two lists hold what has come since."""
        self._results: list[GivenResult] = []
        self._user_messages: list[tuple[Json, Content]] = []
        self._reminder = ""
        """What `{request}` stands for in `after_results`."""

    def read(self, messages: Sequence[object], *, may_answer: bool = True) -> None:
        """`may_answer` is false if the next reply must be a call, whatever the results say."""
        for index, given in enumerate(messages):
            message = (
                given if type(given) is dict else as_dict(given, f"messages[{index}]")
            ).copy()
            role, content = message.get("role"), message.get("content")
            if type(content) is not str:
                content = "" if content is None else read_content(content, index)
            if self._example and role not in ("system", "developer"):
                example, self._example = self._example, ()
                self.read(example)
                self._example_turns = sum(turn["role"] != "system" for turn in self._turns)
            if role == "assistant":
                self._end_users_turn(self._after_results)
                self._add(role, message, self._assistant_content(message, content, index))
            elif role == "tool" or role == "function":
                id, name = message.pop("tool_call_id", None), message.pop("name", None)
                self._results.append((id, name, content, message))
            elif not isinstance(role, str):
                raise InvalidRequestError(f"messages[{index}].role", "must be a string")
            elif role in ("system", "developer") and self._is_at_start():
                self._add("system", message, content)
            elif role in ("system", "developer", "user"):
                self._user_messages.append((message, content))
                if role == "user" and self._after_results:
                    self._reminder = _reminder_of(content)
            else:
                self._end_users_turn(self._after_results)
                self._add(role, message, content)
        self._end_users_turn(self._after_results if may_answer else "")

    def _is_at_start(self) -> bool:
        return not (self._results or self._user_messages) and self._last_role in (None, "system")

    def _add(self, role: str, fields: Json, content: Content) -> None:
        if role != self._last_role:
            fields["role"] = self._last_role = role
            fields["content"] = content
            self._turns.append(fields)
            return
        place, first = len(self._turns) - 1, self._turns[-1]
        if place not in self._unjoined:
            self._unjoined[place] = Turn(role, first, first["content"])
        self._unjoined[place].add(fields, content, self._escaper)

    def _assistant_content(self, message: Json, content: Content, index: int) -> Content:
        calls = take_calls(message, index)
        if not calls:
            return _as_answer(content) if self._wraps_answers and content else content
        self._calls += calls
        written = self._protocol.render_calls(self._escaper.calls(calls))
        return joined([content, written]) if content else written

    def _end_users_turn(self, after_results: str) -> None:
        if not (self._results or self._user_messages):
            return
        results = self._matcher.match(self._calls, self._results)
        self._calls, self._results = [], []
        for tool, content, fields in results:
            if isinstance(content, str):
                self._add("user", fields, self._rendered_text(tool, content))
            else:
                self._add("user", fields, self._rendered_parts(tool, content))
        if self._user_messages:
            for fields, content in self._user_messages:
                self._add("user", fields, content)
            self._user_messages.clear()
        elif after_results:
            self._add("user", {}, after_results.replace("{request}", self._reminder))

    def _rendered_parts(self, tool: str, parts: list[Json]) -> Content:
        # The text is rendered as one piece, with a stand-in where each other part goes.
        others = [part for part in parts if not is_text(part)]
        stand_in = os.urandom(16).hex()
        text = "\n".join(part["text"] if is_text(part) else stand_in for part in parts)
        first, *following = self._rendered_text(tool, text).split(stand_in)
        # A text part's own fields, such as `cache_control`, apply to all that comes up to it.
        extra = {key: value for part in filter(is_text, parts) for key, value in part.items()}
        if not others and len(extra) <= 2:
            return first
        rendered = [text_part(first)]
        for part, after in zip(others, following, strict=False):
            rendered += [part, text_part(after)]
        rendered[-1] = extra | rendered[-1]
        # A protocol that shortens its results may have cut some stand-ins off.
        return rendered + others[len(following) :]

    def _rendered_text(self, tool: str, text: str) -> str:
        name, text = self._escaper.result(tool, text)
        return self._protocol.render_result(name or "a tool", text)

    def messages(self, instructions: str, last_word: str, system_role: bool | str) -> list[Json]:
        """`instructions` open the conversation, and `last_word` ends its last user turn."""
        turns = self._turns
        for place, turn in self._unjoined.items():
            turns[place] = turn.message()
        system = turns.pop(0) if turns and turns[0]["role"] == "system" else None
        if system is not None:
            system["content"] = joined([system["content"], instructions])
        elif instructions:
            system = {"role": "system", "content": instructions}
            system_role = system_role is True
        if system is not None and system_role:
            turns.insert(0, system)
        elif system is not None:
            first = self._user_turn(turns[self._example_turns :], self._example_turns)
            first["content"] = joined([system["content"], first["content"]])
        if last_word:
            last = self._user_turn(reversed(turns), len(turns))
            last["content"] = joined([last["content"], last_word])
        return turns

    def _user_turn(self, turns: Iterable[Json], otherwise_at: int) -> Json:
        for turn in turns:
            if turn["role"] == "user":
                return turn
        self._turns.insert(otherwise_at, {"role": "user", "content": ""})
        return self._turns[otherwise_at]


def _reminder_of(request: Content) -> str:
    """The text of a user's message. A long one is cut to its end, where the question usually is."""
    text = split_content(request)[0]
    return text if len(text) <= _LONGEST_REMINDER else f"…{text[-_LONGEST_REMINDER:]}"


def _as_answer(content: Content) -> Content:
    if isinstance(content, str):
        return f"<final_answer>{content}</final_answer>"
    if is_text(content[0]) and is_text(content[-1]):
        content[0]["text"] = f"<final_answer>{content[0]['text']}"
        content[-1]["text"] += "</final_answer>"
    return content
