"""Prepares a conversation for a chat template that writes calls and results itself."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from .._core import ToolCall, is_json_object
from .._dialect import TemplateFacts
from .._errors import InvalidRequestError
from .._json import Json, as_dict, dicts, dumps, loads
from .._plan import Plan
from .._shapes import REASONING_FIELDS, is_text, text_part
from .escape import Escaper
from .history import escaped_content, take_calls
from .results import NO_RESULT, as_late_result
from .turns import Content, joined, read_content

# It parts a result from the template's text beside it, where the two would spell a token.
_MARK = "¤"


def template_messages(
    plan: Plan, escaper: Escaper, messages: Sequence[object], *, is_exact: bool = False
) -> list[Json]:
    """The messages, escaped, and with their results in the order of their calls."""
    facts = plan.settings.template
    assert facts is not None
    written = _Messages(plan, facts, escaper).written(messages)
    if facts.shows_parallel_calls or (is_exact and facts.drops_parallel_calls):
        return written
    return list(_one_call_at_a_time(written))


class _Messages:
    """Escapes messages where they stand, for a template that has a place for results."""

    def __init__(self, plan: Plan, facts: TemplateFacts, escaper: Escaper) -> None:
        self._protocol, self._facts, self._escaper = plan.settings.protocol, facts, escaper
        self._tools_called: dict[str, str] = {}
        """The names in the assistant's last calls, by their ids."""
        self._unanswered: list[ToolCall] = []
        self._passed_over: dict[str, ToolCall] = {}
        """The calls that had no result in their place, by their ids."""

    def written(self, messages: Sequence[object]) -> list[Json]:
        written: list[Json] = []
        results: list[tuple[str, Json]] = []
        for index, given in enumerate(messages):
            message = as_dict(given, f"messages[{index}]").copy()
            role, content = message.get("role"), read_content(message.get("content"), index)
            if role in ("tool", "function"):
                results.append((str(message.get("tool_call_id")), message))
                self._write_result(message, content)
                continue
            if results:
                written += self._in_order_of_calls(results)
                results = []
            if role == "assistant":
                self._write_reply(message, content, index, is_last=index == len(messages) - 1)
            elif not isinstance(role, str):
                raise InvalidRequestError(f"messages[{index}].role", "must be a string")
            else:
                message["content"] = escaped_content(content, self._escaper.own_words)
            written.append(message)
        return written + self._in_order_of_calls(results)

    def _in_order_of_calls(self, results: list[tuple[str, Json]]) -> list[Json]:
        """Most templates write no ids, so only its place says which call a result answers.

        Each result comes with its id. Unless those name the calls, the order is left as it is.
        """
        calls, self._unanswered = self._unanswered, []
        by_id, places = dict(results), {call.id: place for place, call in enumerate(calls, 1)}
        are_unique = len(by_id) == len(results) and len(places) == len(calls)
        if not (results and are_unique and by_id.keys() <= places.keys()):
            return [message for _, message in results]
        end = max(map(places.__getitem__, by_id))
        return [by_id.get(call.id) or self._missing_result(call) for call in calls[:end]]

    def _missing_result(self, call: ToolCall) -> Json:
        self._passed_over[call.id] = call
        id, name = map(self._escaper.label, (call.id, call.name))
        return {"role": "tool", "tool_call_id": id, "name": name, "content": NO_RESULT}

    def _write_reply(self, message: Json, content: Content, index: int, *, is_last: bool) -> None:
        escaper, entries = self._escaper, dicts(message.get("tool_calls"))
        calls = self._unanswered = take_calls(message, index)
        self._tools_called = {call.id: call.name for call in reversed(calls)}
        for call in calls if self._passed_over else ():
            self._passed_over.pop(call.id, None)  # Some servers use the same ids in every turn.
        for field in (*REASONING_FIELDS, "thinking", "tool_plan", "name"):
            if message.get(field):
                message[field] = _escaped_value(message[field], escaper.answer)
        # The caller writes a last message for the model to continue, and means its markup.
        escape = escaper.own_words if is_last and not calls else escaper.answer
        if content:
            message["content"] = content = escaped_content(_with_texts_joined(content), escape)
        if not calls:
            return
        safe = escaper.calls(calls)
        if not self._facts.shows_calls:
            message["content"] = joined([content, self._protocol.render_calls(safe)])
        elif safe is calls and len(entries) == len(safe) and all(map(_is_usual, entries, safe)):
            message["tool_calls"] = [self._with_safe_id(entry) for entry in entries]
        else:
            message["tool_calls"] = [self._with_safe_id(_entry_of(call)) for call in safe]

    def _with_safe_id(self, entry: Json) -> Json:
        return entry | {"id": self._escaper.label(entry["id"])} if "id" in entry else entry

    def _write_result(self, message: Json, content: Content) -> None:
        id = str(message.get("tool_call_id"))
        called = self._tools_called.get(id, message.get("name"))
        tool = called if isinstance(called, str) else ""
        if earlier := self._passed_over.pop(id, None):
            content = as_late_result(earlier, content)

        def escape(text: str) -> str:
            text = self._escaper.result(tool, text)[1]
            before = _MARK * text.lstrip().startswith(self._facts.open_beginnings)
            return before + text + _MARK * text.rstrip().endswith(self._facts.open_endings)

        for field in ("name", "tool_call_id"):
            if field in message:
                message[field] = self._escaper.label(message[field])
        message["role"] = "tool"
        message["content"] = escaped_content(_with_texts_joined(content), escape)


def _is_usual(entry: Json, call: ToolCall) -> bool:
    """Whether a template can take the entry as it was given."""
    function = entry.get("function")
    given = function.get("arguments") if isinstance(function, dict) else None
    return isinstance(given, dict) or (given == call.arguments and is_json_object(given))


def _entry_of(call: ToolCall) -> Json:
    is_object = is_json_object(call.arguments)
    arguments = call.arguments if is_object else f'{{"arguments": {call.arguments}}}'
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def _escaped_value(value: object, escape: Callable[[str], str]) -> object:
    return escape(value) if isinstance(value, str) else loads(escape(dumps(value)))


def _with_texts_joined(content: Content) -> Content:
    """Templates put nothing between two parts, so a token could be split across them."""
    if isinstance(content, str):
        return content
    parts: list[Json] = []
    for are_texts, run in groupby(content, is_text):
        group = list(run)
        parts += [text_part("\n".join(part["text"] for part in group))] if are_texts else group
    return parts


def _one_call_at_a_time(messages: list[Json]) -> Iterator[Json]:
    """Gives each call a turn of its own, followed by its result."""
    waiting: list[Json] = []
    for is_result, run in groupby(messages, lambda message: message["role"] == "tool"):
        if is_result:
            yield from _with_their_results(waiting, list(run))
            waiting = []
            continue
        for message in run:
            yield from waiting
            calls = message.get("tool_calls") or ()
            if len(calls) < 2:
                waiting = [message]
                continue
            later = (
                {"role": "assistant", "content": "", "tool_calls": [call]} for call in calls[1:]
            )
            waiting = [message | {"tool_calls": calls[:1]}, *later]
    yield from waiting


def _with_their_results(turns: list[Json], results: list[Json]) -> Iterator[Json]:
    """Results are placed by their ids if those name the calls, and otherwise by their order."""
    ids = [str(call.get("id")) for turn in turns for call in turn.get("tool_calls") or ()]
    places = {id: place for place, id in enumerate(ids)}
    placed: list[list[Json]] = [[turn] for turn in turns] or [[]]
    for position, result in enumerate(results):
        place = places.get(str(result.get("tool_call_id"))) if len(places) == len(ids) else None
        placed[min(position, len(placed) - 1) if place is None else place].append(result)
    return (message for group in placed for message in group)
