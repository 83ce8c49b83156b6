"""Prepares a request for the model's own chat template, which the server or we then render.

Tools, calls and results keep their native shape, so the prompt is the one that native tools give.
But no parser stands between that prompt and the tokenizer, so their text is escaped. Only what the
template would drop is written as text instead.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from .._core import Notice, ToolCall, Toolset, hosted_tools, is_json_object, list_tools
from .._dialect import TemplateFacts
from .._errors import InvalidRequestError
from .._json import Json, as_dict, dicts, dumps, loads
from .._plan import TOOL_FIELDS, Plan
from .._settings import Settings
from .._shapes import REASONING_FIELDS, end_of_first_question, is_text, text_part
from .._try import Try
from .escape import Escaper
from .flat import not_text
from .history import Conversation, escaped_content, take_calls, without_empty_ending
from .instructions import Additions, additions, describe_tools, standing_rules
from .native import native_request
from .results import NO_RESULT, as_late_result
from .turns import Content, joined, read_content

if TYPE_CHECKING:
    from .._dialect.template import ChatTemplate

# It parts a result from the template's text beside it, where the two would spell a token.
_MARK = "¤"
_MOST_KINDS = 8


def templated_prompt(attempt: Try, template: "ChatTemplate", opens_turn: bool | None) -> str:
    """The whole prompt. By default it opens a turn unless the assistant has had the last word."""
    request = template_request(attempt, is_exact=True)
    messages = request["messages"]
    if not messages:
        raise InvalidRequestError("messages", "must not be empty")
    if opens_turn is None:
        opens_turn = messages[-1]["role"] != "assistant"
    prompt = template.render(request, add_generation_prompt=opens_turn)
    # A template either marks where an image goes, or drops it. One part of each kind tells which.
    kinds = {
        (message["role"], str(part.get("type"))[:40]): (index, part)
        for index, message in enumerate(messages)
        for part in dicts(message.get("content"))
        if not is_text(part)
    }
    for (_, kind), (index, part) in list(kinds.items())[:_MOST_KINDS]:
        others = [other for other in messages[index]["content"] if other is not part]
        without = [*messages[:index], messages[index] | {"content": others}, *messages[index + 1 :]]
        rendered = template.render(
            request | {"messages": without}, add_generation_prompt=opens_turn
        )
        if rendered == prompt or len(kinds) > _MOST_KINDS:
            raise not_text(f"a part of type {kind!r}")
    return prompt


def template_request(attempt: Try, *, is_exact: bool = False) -> Json:
    """`attempt`'s settings must have the template's facts.

    With `is_exact`, a template that writes calls is followed even where it leaves something out.
    """
    plan = attempt.plan
    facts, escaper = plan.settings.template, Escaper(plan.settings)
    assert facts is not None and plan.tools is not None
    native = native_request(attempt._replace(preferred_route="native"))
    request = {key: value for key, value in native.items() if key not in TOOL_FIELDS}
    for kind in hosted_tools(plan.tools):
        message = f"left out a tool of type {kind}, which only its provider can run"
        plan.observer.notice(Notice("unsupported", message))

    _refuse_unsafe_results(facts, request["messages"])
    instructions, is_exact = "", is_exact and facts.shows_calls and facts.shows_results
    if is_exact:
        _report_omissions(plan, facts, request["messages"])
    takes_tools = is_exact or _takes_tools(plan.settings, facts)
    if (short_list := attempt.short_list) and short_list.notice:
        plan.observer.notice(short_list.notice)
    if takes_tools and not short_list:
        if tools := list(_tools(native.get("tools") or native.get("functions") or [], escaper)):
            request["tools"] = tools
    elif plan.shows_tools:
        instructions = describe_tools(plan.settings, plan.tools, escaper, short_list)
    if plan.shows_tools:
        # Native tools say nothing of `parallel_tool_calls`, which is enforced on the reply.
        rules = standing_rules(
            plan if instructions else plan._replace(is_single_call=False), escaper
        )
        instructions = f"{instructions}{rules}".lstrip()
        if plan.answer_format:
            del request["response_format"]  # Enforced upstream, it would make a call impossible.

    messages = without_empty_ending(request)
    may_remind = "tools" in request and plan.shows_tools and plan.settings.profile.small
    reminder = _displaced_instruction(facts, messages) if may_remind else ""
    added = additions(attempt, escaper, instructions, reminder)
    if takes_results(plan.settings):
        written = template_messages(plan, escaper, messages, is_exact=is_exact)
        request["messages"] = _with_words(written, added, facts.has_system_role)
    else:
        conversation = Conversation(plan.settings, escaper)
        conversation.read(messages)
        request["messages"] = conversation.messages(added, facts.has_system_role)
    if notice := escaper.notice():
        plan.observer.notice(notice)
    return request


def takes_results(settings: Settings) -> bool:
    """Whether past steps go to the template in their native shape. If not, they go as text."""
    facts = settings.template
    if facts is None or not facts.shows_results:
        return False
    return facts.shows_calls or _takes_tools(settings, facts)


def template_messages(
    plan: Plan, escaper: Escaper, messages: Sequence[object], *, is_exact: bool = False
) -> list[Json]:
    """Messages for a template that `takes_results`."""
    facts = plan.settings.template
    assert facts is not None
    written = _Messages(plan, facts, escaper).written(messages)
    if facts.shows_parallel_calls or (is_exact and facts.drops_parallel_calls):
        return written
    return list(_one_call_at_a_time(written))


def _takes_tools(settings: Settings, facts: TemplateFacts) -> bool:
    return settings.lists_tools_by_template and (facts.shows_calls or facts.dialect is not None)


def _displaced_instruction(facts: TemplateFacts, messages: Sequence[object]) -> str:
    """A small model that is never told how to call only promises to. It heeds last words best."""
    roles = [message.get("role") for message in dicts([*messages[:1], *messages[-1:]])]
    if facts.displaced_opener and roles in (["system", "user"], ["developer", "user"]):
        return f"(If a tool is needed, respond only with {facts.displaced_opener} and the call.)"
    return ""


def _refuse_unsafe_results(facts: TemplateFacts, messages: list[Json]) -> None:
    """Refuses a result that escaping could not keep from forging a turn."""
    for index, message in enumerate(() if facts.is_escapable else dicts(messages)):
        if message.get("role") not in ("tool", "function"):
            continue
        if not facts.has_known_turns:
            problem = "is a result, which could forge a turn: the template's markers are not known"
            raise InvalidRequestError(f"messages[{index}]", problem)
        for symbol in facts.lone_symbols:
            if dumps(symbol)[1:-1] in dumps(message.get("content")):
                problem = (
                    f"holds {symbol!r}, which marks the template's turns and cannot be escaped"
                )
                raise InvalidRequestError(f"messages[{index}]", problem)


def _report_omissions(plan: Plan, facts: TemplateFacts, messages: list[Json]) -> None:
    omitted = ["the list of tools"] if plan.shows_tools and not facts.lists_tools else []
    counts = (len(dicts(message.get("tool_calls"))) for message in dicts(messages))
    if facts.drops_parallel_calls and max(counts, default=0) > 1:
        omitted.append("each call of a turn but the first")
    if omitted:
        message = f"the chat template leaves out {' and '.join(omitted)}"
        plan.observer.notice(Notice("unsupported", message))


def _tools(definitions: list[Json], escaper: Escaper) -> Iterator[Json]:
    """Each as a chat request's function tool, which is the only kind that templates know."""
    for definition in definitions:
        if not isinstance(definition.get("function"), dict):
            if not (function := list_tools(Toolset([definition]), True, ())):
                continue
            definition = {"type": "function", "function": loads(function)}
        text = dumps(definition)
        yield definition if (safe := escaper.listing(text)) is text else loads(safe)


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


def _with_words(messages: list[Json], added: Additions, has_system_role: bool) -> list[Json]:
    instructions, after_first_question, last_word = added
    if after_first_question and (end := end_of_first_question(messages)):
        question = messages[end - 1]
        question["content"] = joined([question["content"], after_first_question])
    first = messages[0] if messages else {}
    if instructions and first.get("role") in ("system", "developer"):
        first["content"] = joined([first["content"], instructions])
    elif instructions and not has_system_role and first.get("role") == "user":
        first["content"] = joined([instructions, first["content"]])
    elif instructions:
        messages.insert(0, {"role": "system", "content": instructions})
    last = next((message for message in reversed(messages) if message["role"] != "assistant"), None)
    if last_word and last:
        last["content"] = joined([last["content"], last_word])
    return messages
