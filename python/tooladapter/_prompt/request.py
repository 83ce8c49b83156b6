"""Rewrites a chat request for an endpoint, which as a rule knows nothing of tools."""

from .._core import Notice, Toolset, hosted_tools
from .._json import Json, plain
from .._observer import SILENT_LOGGER, Observer, Stopwatch
from .._plan import TOOL_FIELDS, Plan
from .._settings import Settings
from .constraint import calls_format
from .escape import Escaper
from .example import worked_example
from .history import Conversation, without_empty_ending
from .instructions import describe_choice, describe_tools, standing_rules
from .native import native_request


def tool_instructions(settings: Settings, tools: Toolset, observer: Observer) -> str:
    """The instructions alone, for a caller who writes the rest of the prompt."""
    escaper = Escaper(settings)
    instructions = describe_tools(settings, tools, escaper)
    if notice := escaper.notice():
        observer.notice(notice)
    return instructions


def upstream_request_again(plan: Plan) -> Json:
    """What `upstream_request` gave before. Its notices and metrics are not repeated."""
    return upstream_request(plan._replace(observer=Observer(SILENT_LOGGER)))


def upstream_request(plan: Plan, watch: Stopwatch | None = None) -> Json:
    """`watch` has been running since before the plan was made."""
    if plan.is_native if plan.is_active else plan.is_translated:
        return native_request(plan)
    request, settings, tools = plan.request.copy(), plan.settings, plan.tools
    for field in TOOL_FIELDS:
        request.pop(field, None)
    if not plan.is_active or tools is None:
        request["messages"] = list(map(plain, request["messages"]))
        return request

    for kind in hosted_tools(tools):
        message = f"left out a tool of type {kind}, which only its provider can run"
        plan.observer.notice(Notice("unsupported", message), watch)
    escaper = Escaper(settings)
    instructions = describe_tools(settings, tools, escaper) if plan.shows_tools else ""
    if instructions:
        instructions += standing_rules(plan, escaper)
        if plan.is_constrained:
            request["response_format"] = calls_format(plan, tools)
        elif plan.answer_format:
            # Enforced upstream, it would make a call impossible.
            del request["response_format"]
        if plan.keeps_special_tokens:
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
        example=worked_example(plan, escaper) if instructions else (),
    )
    conversation.read(without_empty_ending(request), may_answer=not plan.requires_call)
    request["messages"] = conversation.messages(
        instructions, describe_choice(plan, escaper), plan.system_role
    )
    if notice := escaper.notice():
        plan.observer.notice(notice, watch)
    if watch:
        watch.lap("history")
    if plan.observer.is_listening:
        blocked = plan.options.blocked_tools
        shown = [name for name in tools.names if instructions and name not in blocked]
        plan.observer.transformation(shown, len(instructions), watch)
    return request
