"""Rewrites past calls and results where they stand, and places the instructions."""

from collections.abc import Sequence
from uuid import uuid4

from .._errors import InvalidRequestError
from .._json import Json, as_dict
from .._options import Options
from .calls import past_calls
from .turns import Content, Turn, is_text, joined, read_content, text_part


class Conversation:
    def __init__(self, options: Options, *, wraps_answers: bool) -> None:
        self._options = options
        self._wraps_answers = wraps_answers and options._protocol.wraps_answer
        self._turns: list[Turn] = []
        # For each call's id, its name and its place among the calls of its message.
        self._calls: dict[str, tuple[str, int]] = {}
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
            if self._wraps_answers and content and isinstance(content, str):
                return f"<final_answer>{content}</final_answer>"
            return content
        calls = past_calls(tool_calls, function_call, index)
        for position, call in enumerate(calls):
            self._calls[call.id] = (call.name, position)
        written = self._options._protocol.render_calls(calls)
        return joined([content, written]) if content else written

    def _result(self, message: Json, content: Content) -> None:
        id, given_name = message.pop("tool_call_id", None), message.pop("name", None)
        unmatched = (given_name if isinstance(given_name, str) else "a tool", len(self._results))
        name, position = self._calls.get(id, unmatched) if id and isinstance(id, str) else unmatched
        if isinstance(content, str):
            content = self._options._results(name, content)
        else:
            content = self._result_with_parts(name, content)
        self._results.append((position, message, content))

    def _result_with_parts(self, name: str, parts: list[Json]) -> Content:
        """Text is rendered as one piece, with a stand-in where each other part goes."""
        stand_in = uuid4().hex
        text = "\n".join(part["text"] if is_text(part) else stand_in for part in parts)
        first, *following = self._options._results(name, text).split(stand_in)
        # A text part's own fields, such as `cache_control`, apply to all that comes up to it.
        extra = {key: value for part in filter(is_text, parts) for key, value in part.items()}
        if not following and len(extra) <= 2:
            return first
        rendered = [text_part(first)]
        for part, after in zip((p for p in parts if not is_text(p)), following, strict=True):
            rendered += [part, text_part(after)]
        rendered[-1] = extra | rendered[-1]
        return rendered

    def _add_results(self) -> None:
        # The prompt has no ids, so only their order matches results to calls of one name.
        self._results.sort(key=lambda result: result[0])
        for _, fields, content in self._results:
            self._add("user", fields, content)
        self._results.clear()

    def messages(self, instructions: str, last_word: str) -> list[Json]:
        """`instructions` open the conversation, and `last_word` ends its last user turn."""
        turns, system_role = self._turns, self._options.system_role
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
