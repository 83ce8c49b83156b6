"""Prepares a request whose tools and history are not rewritten as text.

A chat request goes as it is, less any blocked tools. One that was translated from another API is
also put into the shape that the strictest chat templates demand, since its author cannot do that.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from .._core import Toolset, list_tools
from .._json import Json, as_dict, dicts, loads, plain
from .._plan import TOOL_FIELDS, Plan
from .._shapes import is_text, text_part
from .._try import Try
from .escape import Escaper
from .turns import Turn, read_content


def native_request(attempt: Try) -> Json:
    plan, has_system_role = attempt.plan, bool(attempt.system_role)
    request = _without_blocked_tools(plan)
    if plan.is_translated or not has_system_role:
        request["messages"] = _arranged(plan, request["messages"], has_system_role)
    return request


def _without_blocked_tools(plan: Plan) -> Json:
    request = plan.request | {"messages": list(map(plain, plan.request["messages"]))}
    for field in ("tools", "functions"):
        if request.get(field):
            request[field] = _offered(plan, request[field])
    _restate_choice(plan, request)
    if not (request.get("tools") or request.get("functions")):
        # Endpoints refuse an empty list, and the other fields without it.
        request = {key: value for key, value in request.items() if key not in TOOL_FIELDS}
    return request


def _offered(plan: Plan, definitions: Any) -> list[Json]:
    """The definitions as dicts, without those of blocked tools."""
    offered = []
    for definition in [definitions] if isinstance(definitions, Toolset) else definitions:
        if isinstance(as_given := plain(definition), dict):
            offered.append(as_given)
        else:  # A name, a pydantic class or a whole toolset.
            tools = definition if isinstance(definition, Toolset) else Toolset([definition])
            functions = map(loads, filter(None, list_tools(tools, True, ()).split("\n")))
            offered += [{"type": "function", "function": function} for function in functions]
    blocked = plan.options.blocked_tools
    return [tool for tool in offered if _name_of(tool) not in blocked] if blocked else offered


def _name_of(definition: Json) -> str | None:
    """A hosted tool has none."""
    return next(iter(Toolset([definition]).names), None)


def _restate_choice(plan: Plan, request: Json) -> None:
    """Turns `allowed_tools` into a shorter list of tools, which means the same to every endpoint.

    The caller's own is kept, unless it names a tool that has been left out.
    """
    choice = plain(request.get("tool_choice"))
    if choice is not None:
        request["tool_choice"] = choice
    if not (isinstance(choice, dict) and choice.get("type") == "allowed_tools" and plan.rule):
        return
    allowed = set(plan.rule.allowed or ())
    if plan.is_translated or not allowed.isdisjoint(plan.options.blocked_tools):
        request["tools"] = [tool for tool in request.get("tools", ()) if _name_of(tool) in allowed]
        request["tool_choice"] = "required" if plan.requires_call else "auto"


def _arranged(plan: Plan, messages: list[Any], has_system_role: bool) -> list[Json]:
    """At most one system message, first, and then no two user or assistant messages in a row."""
    escaper, result = Escaper(plan.settings), []
    placed = _with_usable_roles(messages, has_system_role, escaper)
    for role, group in groupby(placed, key=lambda entry: entry[1].get("role")):
        run = list(group)
        if len(run) > 1 and role in ("system", "user", "assistant"):
            result.append(_joined(role, run, escaper))
        else:
            result += [message for _, message in run]
    if notice := escaper.notice():
        plan.observer.notice(notice)
    return result


def _with_usable_roles(
    messages: list[Any], may_be_system: bool, escaper: Escaper
) -> Iterator[tuple[int, Json]]:
    """Each message and its position. One that cannot keep its role where it is gets the user's."""
    unanswered: dict[str, int] = {}
    for index, given in enumerate(messages):
        message = as_dict(given, f"messages[{index}]")
        role = message.get("role")
        if role in ("system", "developer"):
            yield index, message | {"role": "system" if may_be_system else "user"}
            continue
        may_be_system = False
        for call in dicts(message.get("tool_calls")):
            unanswered[str(call.get("id"))] = unanswered.get(str(call.get("id")), 0) + 1
        if role == "tool" and unanswered.get(call_id := str(message.get("tool_call_id"))):
            unanswered[call_id] -= 1
        elif role == "tool":  # Endpoints allow exactly one result for each call.
            message = _result_as_user_message(message, index, escaper)
        yield index, message


def _result_as_user_message(result: Json, index: int, escaper: Escaper) -> Json:
    call_id, content = result.get("tool_call_id"), read_content(result.get("content"), index)
    source = f"More from call {call_id}:" if call_id else f"From the tool {result.get('name')}:"
    parts = [text_part(source), *([text_part(content)] if isinstance(content, str) else content)]
    texts = (escaper.text(part["text"], "a tool result") for part in parts if is_text(part))
    text, others = "\n".join(texts), [part for part in parts if not is_text(part)]
    return {"role": "user", "content": [text_part(text), *others] if others else text}


def _joined(role: str, run: list[tuple[int, Json]], escaper: Escaper) -> Json:
    (first_fields, first_content), *others = (
        (message.copy(), read_content(message.get("content"), index)) for index, message in run
    )
    turn = Turn(role, first_fields, first_content)
    for fields, content in others:
        turn.add(fields, content, escaper)
    calls = [call for _, message in run for call in message.get("tool_calls") or ()]
    return turn.message() | ({"tool_calls": calls} if calls else {})
