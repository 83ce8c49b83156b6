"""Rewrites past calls and results as text, and places the instructions."""

import os
from collections.abc import Callable, Iterable, Sequence

from .._core import PastCallReader, ToolCall
from .._errors import InvalidRequestError
from .._json import Json, as_dict, dumps
from .._settings import Settings
from .._shapes import REASONING_FIELDS, custom_arguments, is_text, split_content, text_part
from .escape import Escaper
from .instructions import Additions
from .results import GivenResult, ResultMatcher
from .turns import Content, Turn, joined, read_content, speaker_label

# A reminder of the request follows every step, so it must not grow with the request.
_LONGEST_REMINDER = 400
# Qwen's templates refuse a conversation in which every user turn is a tool's result.
_OPENING = "(The conversation continues from here.)"

take_calls = PastCallReader(as_dict, dumps, custom_arguments).take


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
        is_escaped: bool = False,
    ) -> None:
        """`example` is read as if its messages came straight after the system message.

        `is_escaped` says that the messages are those of a prompt, so they are not escaped again.
        """
        self._escape_answer: Callable[[str], str] = str if is_escaped else escaper.answer
        self._escape_own_words: Callable[[str], str] = str if is_escaped else escaper.own_words
        self._has_question = False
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
                is_last = index == len(messages) - 1
                self._add(role, message, self._assistant_content(message, content, index, is_last))
            elif role == "tool" or role == "function":
                id, name = message.pop("tool_call_id", None), message.pop("name", None)
                self._results.append((id, name, content, message))
            elif not isinstance(role, str):
                raise InvalidRequestError(f"messages[{index}].role", "must be a string")
            else:
                self._read_words(
                    role, message, escaped_content(content, self._escape_own_words), index
                )
        self._end_users_turn(self._after_results if may_answer else "")

    def _read_words(self, role: str, message: Json, content: Content, index: int) -> None:
        """A message that is neither the assistant's nor a tool's."""
        if message.get("tool_calls") or message.get("function_call"):
            raise InvalidRequestError(f"messages[{index}]", "has calls, but is not the assistant's")
        if role in ("system", "developer") and self._is_at_start():
            self._add("system", message, content)
        elif role in ("system", "developer", "user"):
            self._user_messages.append((message, content))
            self._has_question = True
            if role == "user" and self._after_results:
                self._reminder = _reminder_of(content)
        else:
            self._end_users_turn(self._after_results)
            self._add(role, message, content)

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

    def _assistant_content(
        self, message: Json, content: Content, index: int, is_last: bool
    ) -> Content:
        calls = take_calls(message, index)
        if "refusal" in message or "audio" in message:
            content = joined([content, *_other_words(message, index)])
        if content:
            # The caller writes a last message for the model to continue, and means its markup.
            is_prefill = is_last and not calls
            content = escaped_content(
                content, self._escape_own_words if is_prefill else self._escape_answer
            )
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

    def messages(self, added: Additions, system_role: bool | str) -> list[Json]:
        instructions, after_first_question, last_word = added
        turns = self._turns
        for place, turn in self._unjoined.items():
            turns[place] = turn.message()
        system = turns.pop(0) if turns and turns[0]["role"] == "system" else None
        if not self._has_question and any(turn["role"] == "user" for turn in turns):
            self._add_opening()
        if after_first_question:
            first = self._user_turn(turns[self._example_turns :], self._example_turns)
            first["content"] = joined([first["content"], after_first_question])
        if system is not None:
            system["content"] = joined([system["content"], instructions])
        elif instructions:
            system = {"role": "system", "content": instructions}
            system_role = system_role is True
        if system is not None and system_role:
            turns.insert(0, system)
        elif system is not None:
            first = self._user_turn(turns[self._example_turns :], self._example_turns)
            speaker = speaker_label(system.get("name"), self._escaper)
            first["content"] = joined([speaker, system["content"], first["content"]])
        if last_word:
            last = self._user_turn(reversed(turns), len(turns))
            last["content"] = joined([last["content"], last_word])
        return turns

    def _add_opening(self) -> None:
        first = self._turns[0]
        if first["role"] == "user":
            first["content"] = joined([_OPENING, first["content"]])
        else:
            self._turns.insert(0, {"role": "user", "content": _OPENING})

    def _user_turn(self, turns: Iterable[Json], otherwise_at: int) -> Json:
        for turn in turns:
            if turn["role"] == "user":
                return turn
        self._turns.insert(otherwise_at, {"role": "user", "content": ""})
        return self._turns[otherwise_at]


def without_empty_ending(request: Json) -> Sequence[object]:
    """The request's messages, less any last ones in which the assistant says nothing.

    Clients add one for the reply that is to come, and templates refuse it. It stays if the request
    asks for it to be continued.
    """
    messages: Sequence[object] = request["messages"]
    end = len(messages)
    while end > 1 and not request.get("continue_final_message"):
        if not _says_nothing(as_dict(messages[end - 1], f"messages[{end - 1}]"), end - 1):
            break
        end -= 1
    return messages if end == len(messages) else messages[:end]


def _says_nothing(message: Json, index: int) -> bool:
    fields = ("tool_calls", "function_call", "refusal", "audio", "prefix", *REASONING_FIELDS)
    if message.get("role") != "assistant" or any(map(message.get, fields)):
        return False
    text, other_parts = split_content(read_content(message.get("content"), index))
    return not (text.strip() or other_parts)


def _other_words(message: Json, index: int) -> list[str]:
    """Takes out an assistant's refusal and the transcript of its audio, which no template shows."""
    refusal, words = message.pop("refusal", None) or "", []
    if not isinstance(refusal, str):
        raise InvalidRequestError(f"messages[{index}].refusal", "must be a string")
    audio = as_dict(message.get("audio") or {}, f"messages[{index}].audio")
    if isinstance(audio.get("transcript"), str):
        words.append(audio["transcript"])
        del message["audio"]
    return [*words, refusal]


def escaped_content(content: Content, escape: Callable[[str], str]) -> Content:
    if isinstance(content, str):
        return escape(content)
    return [part | {"text": escape(part["text"])} if is_text(part) else part for part in content]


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
