"""Rewrites past calls and results where they stand, and places the instructions."""

from collections.abc import Sequence
from uuid import uuid4

from .._errors import InvalidRequestError
from .._json import Json, as_dict
from .._settings import Settings
from .._shapes import is_text, text_part
from .calls import past_calls
from .turns import Content, Turn, joined, read_content


class Conversation:
    def __init__(self, settings: Settings, *, wraps_answers: bool, after_results: str = "") -> None:
        self._settings = settings
        self._wraps_answers = wraps_answers and settings.protocol.wraps_answer
        self._after_results = after_results
        self._turns: list[Turn] = []
        # For each id, the name and place of each call that has it, last first: some servers give
        # every call of a message the same id.
        self._calls: dict[str, list[tuple[str, int]]] = {}
        self._results: list[tuple[int, Json, Content]] = []

    def read(self, messages: Sequence[object]) -> None:
        for index, given in enumerate(messages):
            if type(given) is dict:
                message = given.copy()
            else:
                message = as_dict(given, f"messages[{index}]").copy()
            role, content = message.get("role"), message.get("content")
            if type(content) is not str:
                content = read_content(content, index)
            if role == "tool" or role == "function":
                self._result(message, content)
                continue
            if self._results:
                self._add_results()
            if role == "assistant":
                content = self._assistant(message, content, index)
            elif role == "system" or role == "developer":
                is_leading = not self._turns or self._turns[-1].role == "system"
                role = "system" if is_leading else "user"
            elif not isinstance(role, str):
                raise InvalidRequestError(f"messages[{index}].role", "must be a string")
            self._add(role, message, content)
        if self._results:
            self._add_results()

    def _add(self, role: str, fields: Json, content: Content) -> None:
        if self._turns and self._turns[-1].role == role:
            self._turns[-1].add(fields, content)
        else:
            self._turns.append(Turn(role, fields, content))

    def _assistant(self, message: Json, content: Content, index: int) -> Content:
        tool_calls, function_call = (
            message.pop("tool_calls", None),
            message.pop("function_call", None),
        )
        if not tool_calls and not function_call:
            return _as_answer(content) if self._wraps_answers and content else content
        calls = past_calls(tool_calls, function_call, index)
        by_id: dict[str, list[tuple[str, int]]] = {}
        for position in reversed(range(len(calls))):
            by_id.setdefault(calls[position].id, []).append((calls[position].name, position))
        self._calls |= by_id
        written = self._settings.protocol.render_calls(calls)
        return joined([content, written]) if content else written

    def _result(self, message: Json, content: Content) -> None:
        id, given_name = message.pop("tool_call_id", None), message.pop("name", None)
        if id and isinstance(id, str) and (calls := self._calls.get(id)):
            name, position = calls.pop() if len(calls) > 1 else calls[0]
        else:
            name = given_name if isinstance(given_name, str) else "a tool"
            position = len(self._results)
        if isinstance(content, str):
            content = self._settings.results(name, content)
        else:
            content = self._result_with_parts(name, content)
        self._results.append((position, message, content))

    def _result_with_parts(self, name: str, parts: list[Json]) -> Content:
        """Text is rendered as one piece, with a stand-in where each other part goes."""
        stand_in = uuid4().hex
        text = "\n".join(part["text"] if is_text(part) else stand_in for part in parts)
        first, *following = self._settings.results(name, text).split(stand_in)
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
        rendered += others[len(following) :]
        return rendered

    def _add_results(self) -> None:
        # The prompt has no ids, so only their order matches results to calls of one name.
        self._results.sort(key=lambda result: result[0])
        for _, fields, content in self._results:
            self._add("user", fields, content)
        self._results.clear()
        # After every batch, and not just the last, so that the prefix stays the same.
        if self._after_results:
            self._add("user", {}, self._after_results)

    def messages(self, instructions: str, last_word: str) -> list[Json]:
        """`instructions` open the conversation, and `last_word` ends its last user turn."""
        turns, system_role = self._turns, self._settings.system_role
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


def _as_answer(content: Content) -> Content:
    if isinstance(content, str):
        return f"<final_answer>{content}</final_answer>"
    if is_text(content[0]) and is_text(content[-1]):
        content[0]["text"] = f"<final_answer>{content[0]['text']}"
        content[-1]["text"] += "</final_answer>"
    return content
