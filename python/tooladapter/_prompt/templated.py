"""Prepares a request for the model's own chat template, which the server or we then render.

Tools, calls and results keep their native shape, so the prompt is the one that native tools give.
But no parser stands between that prompt and the tokenizer, so their text is escaped. Only what the
template would drop is written as text instead.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .._core import Notice, Toolset, hosted_tools, list_tools
from .._dialect import TemplateFacts
from .._errors import InvalidRequestError
from .._json import Json, dicts, dumps, loads
from .._plan import TOOL_FIELDS, Plan
from .._settings import Settings
from .._shapes import end_of_first_question, is_text
from .._try import Try
from .escape import Escaper
from .flat import not_text
from .history import Conversation, without_empty_ending
from .instructions import Additions, additions, describe_tools, standing_rules
from .native import native_request
from .template_history import template_messages
from .turns import joined

if TYPE_CHECKING:
    from .._dialect.template import ChatTemplate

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
