"""Rewrites past calls and results as text, and places the instructions."""

from collections.abc import Sequence
from uuid import uuid4

from .._errors import InvalidRequestError
from .._json import Json, as_dict
from .._settings import Settings
from .._shapes import is_text, text_part
from .calls import past_calls
from .escape import Escaper
from .results import Result, ResultMatcher
from .turns import Content, Turn, joined, read_content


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
        self._example = example
        self._settings, self._escaper = settings, escaper
        self._wraps_answers = wraps_answers and settings.protocol.wraps_answer
        self._after_results = after_results
        self._turns: list[Turn] = []
        self._matcher = ResultMatcher()
        self._is_users_turn = False
        self._user_messages: list[tuple[Json, Content]] = []

    def read(self, messages: Sequence[object], *, may_answer: bool = True) -> None:
        """`may_answer` is false if the next reply must be a call, whatever the results say."""
        for index, given in enumerate(messages):
            message = (
                given if type(given) is dict else as_dict(given, f"messages[{index}]")
            ).copy()
            role, content = message.get("role"), message.get("content")
            if type(content) is not str:
                content = read_content(content, index)
            if self._example and role not in ("system", "developer"):
                example, self._example = self._example, ()
                self.read(example)
            if role == "assistant":
                self._end_users_turn(self._after_results)
                self._add(role, message, self._assistant_content(message, content, index))
            elif role == "tool" or role == "function":
                self._is_users_turn = True
                id, name = _take_text(message, "tool_call_id"), _take_text(message, "name")
                self._matcher.add_result(id, Result(name, content, message))
            elif not isinstance(role, str):
                raise InvalidRequestError(f"messages[{index}].role", "must be a string")
            elif role in ("system", "developer") and self._is_at_start():
                self._add("system", message, content)
            elif role in ("system", "developer", "user"):
                self._is_users_turn = True
                self._user_messages.append((message, content))
            else:
                self._end_users_turn(self._after_results)
                self._add(role, message, content)
        self._end_users_turn(self._after_results if may_answer else "")

    def _is_at_start(self) -> bool:
        return not self._is_users_turn and (not self._turns or self._turns[-1].role == "system")

    def _add(self, role: str, fields: Json, content: Content) -> None:
        if self._turns and self._turns[-1].role == role:
            self._turns[-1].add(fields, content, self._escaper)
        else:
            self._turns.append(Turn(role, fields, content))

    def _assistant_content(self, message: Json, content: Content, index: int) -> Content:
        tool_calls = message.pop("tool_calls", None)
        function_call = message.pop("function_call", None)
        if not tool_calls and not function_call:
            return _as_answer(content) if self._wraps_answers and content else content
        calls = past_calls(tool_calls, function_call, index)
        self._matcher.add_calls(calls)
        written = self._settings.protocol.render_calls(list(map(self._escaper.call, calls)))
        return joined([content, written]) if content else written

    def _end_users_turn(self, after_results: str) -> None:
        if not self._is_users_turn:
            return
        results = self._matcher.end_turn()
        for result in results:
            self._add("user", result.fields, self._rendered(result))
        if results and after_results and not self._user_messages:
            self._add("user", {}, after_results)
        for fields, content in self._user_messages:
            self._add("user", fields, content)
        self._user_messages.clear()
        self._is_users_turn = False

    def _rendered(self, result: Result) -> Content:
        if isinstance(result.content, str):
            return self._rendered_text(result.tool, result.content)
        # The text is rendered as one piece, with a stand-in where each other part goes.
        parts, stand_in = result.content, uuid4().hex
        text = "\n".join(part["text"] if is_text(part) else stand_in for part in parts)
        first, *following = self._rendered_text(result.tool, text).split(stand_in)
        # A text part's own fields, such as `cache_control`, apply to all that comes up to it.
        extra = {key: value for part in filter(is_text, parts) for key, value in part.items()}
        others = [part for part in parts if not is_text(part)]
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
        return self._settings.protocol.render_result(name or "a tool", text)

    def messages(self, instructions: str, last_word: str, system_role: bool | str) -> list[Json]:
        """`instructions` open the conversation, and `last_word` ends its last user turn."""
        turns = self._turns
        system = turns.pop(0) if turns and turns[0].role == "system" else None
        if system is not None:
            system.contents.append(instructions)
        elif instructions:
            system = Turn("system", {}, instructions)
            system_role = system_role is True
        if system is not None and system_role:
            turns.insert(0, system)
        elif system is not None:
            self._user_turn(turns, 0).contents[:0] = system.contents
        if last_word:
            self._user_turn(turns[::-1], len(turns)).contents.append(last_word)
        return [turn.message() for turn in turns]

    def _user_turn(self, turns: list[Turn], otherwise_at: int) -> Turn:
        for turn in turns:
            if turn.role == "user":
                return turn
        self._turns.insert(otherwise_at, Turn("user", {}, ""))
        return self._turns[otherwise_at]


def _take_text(message: Json, key: str) -> str:
    value = message.pop(key, None)
    return value if isinstance(value, str) else ""


def _as_answer(content: Content) -> Content:
    if isinstance(content, str):
        return f"<final_answer>{content}</final_answer>"
    if is_text(content[0]) and is_text(content[-1]):
        content[0]["text"] = f"<final_answer>{content[0]['text']}"
        content[-1]["text"] += "</final_answer>"
    return content
