"""Rewrites a chat request for an endpoint, which as a rule knows nothing of tools."""

from .._budget import shorten
from .._core import Notice, Toolset, hosted_tools
from .._json import Json, plain
from .._observer import Stopwatch
from .._plan import TOOL_FIELDS, Plan
from .._try import Change, Try
from .constraint import calls_format
from .correction import with_corrections
from .escape import Escaper
from .example import worked_example
from .history import Conversation, without_empty_ending
from .instructions import additions, describe_tools, standing_rules
from .native import native_request
from .templated import template_request
from .workarounds import (
    without_old_attachments,
    without_stale_prefill,
    worked_around,
)


def tool_instructions(plan: Plan, tools: Toolset) -> str:
    """The instructions alone, for a caller who writes the rest of the prompt."""
    escaper = Escaper(plan.settings)
    short_list = shorten(plan, plan.options.tool_budget, can_look_up=False)
    instructions = describe_tools(plan.settings, tools, escaper, short_list)
    for notice in filter(None, [short_list.notice if short_list else None, escaper.notice()]):
        plan.observer.notice(notice)
    return instructions


def upstream_request(attempt: Try, watch: Stopwatch | None = None) -> Json:
    """The request to send upstream. If nothing needs changing, it is the caller's own object."""
    plan = attempt.plan
    if attempt.has(Change.DROP_ATTACHMENTS):
        messages = without_old_attachments(plan.request["messages"])
        attempt = attempt._replace(
            plan=plan._replace(request=plan.request | {"messages": messages})
        )
    if plan.is_active and attempt.route == "prompt":
        request = _prompted_request(attempt, watch)
    elif plan.is_active and attempt.route == "template":
        request = template_request(attempt)
    elif plan.is_active or plan.is_translated:
        request = native_request(attempt)
    else:
        request = _without_tools(attempt.plan)
        request["messages"] = list(map(plain, request["messages"]))
    if attempt.corrections:
        request = with_corrections(attempt, request)
    if "continue_final_message" in request and (plan.is_translated or attempt.corrections):
        request = without_stale_prefill(request)
    if attempt.workarounds:
        request = worked_around(attempt, request)
    return plan.request if not plan.is_active and request == plan.request else request


def _without_tools(plan: Plan) -> Json:
    request = plan.request.copy()
    for field in TOOL_FIELDS:
        request.pop(field, None)
    return request


def _prompted_request(attempt: Try, watch: Stopwatch | None) -> Json:
    """The request with its tools and history written as text."""
    plan = attempt.plan
    request, settings, tools = _without_tools(plan), plan.settings, plan.tools
    assert tools is not None, "a request is known, or there would be none to write"
    for kind in hosted_tools(tools):
        message = f"left out a tool of type {kind}, which only its provider can run"
        plan.observer.notice(Notice("unsupported", message), watch)
    escaper, short_list = Escaper(settings), attempt.short_list
    if short_list and short_list.notice:
        plan.observer.notice(short_list.notice, watch)
    instructions = describe_tools(settings, tools, escaper, short_list) if plan.shows_tools else ""
    if instructions:
        instructions += standing_rules(plan, escaper)
        if attempt.is_constrained:
            request["response_format"] = calls_format(plan, tools)
        elif plan.answer_format:
            # Enforced upstream, it would make a call impossible.
            del request["response_format"]
        if attempt.keeps_special_tokens:
            request.setdefault("skip_special_tokens", False)
    if watch:
        watch.lap("tools")

    # The protocol's advice on answering would contradict a format for the answer.
    advice = settings.after_results if instructions and not plan.answer_format else ""
    conversation = Conversation(
        settings,
        escaper,
        wraps_answers=bool(instructions),
        after_results=advice,
        example=worked_example(attempt, escaper) if instructions else (),
    )
    conversation.read(without_empty_ending(request), may_answer=not plan.requires_call)
    added = additions(attempt, escaper, instructions)
    request["messages"] = conversation.messages(added, attempt.system_role)
    if notice := escaper.notice():
        plan.observer.notice(notice, watch)
    if watch:
        watch.lap("history")
    if plan.observer.is_listening:
        blocked = plan.options.blocked_tools
        shown = [name for name in tools.names if instructions and name not in blocked]
        plan.observer.transformation(shown, len(instructions), watch)
    return request
