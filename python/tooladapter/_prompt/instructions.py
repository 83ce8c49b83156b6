"""What the model is told.

The tools and the standing rules open the prompt. `tool_choice` changes from turn to turn, so it
closes the prompt, and the prefix that a server caches stays the same.
"""

import json
from typing import NamedTuple

from .._budget import ShortList
from .._core import Toolset, list_tools
from .._errors import InvalidRequestError
from .._json import Json, dumps
from .._plan import Plan
from .._settings import Settings
from .._try import Try
from .escape import Escaper


def describe_tools(
    settings: Settings, tools: Toolset, escaper: Escaper, short_list: ShortList | None = None
) -> str:
    as_schema, blocked = settings.tool_style == "schema", settings.options.blocked_tools
    listing = short_list.listing if short_list else list_tools(tools, as_schema, blocked)
    listing = escaper.listing(listing)
    if not listing:
        return ""
    if settings.prompt_template is not None:
        return settings.prompt_template.replace("{tools}", listing)
    return settings.protocol.render_instructions(listing)


class Additions(NamedTuple):
    """The words that a prompt adds to a conversation. Any may be empty."""

    instructions: str = ""
    """They open it."""
    after_first_question: str = ""
    last_words: str = ""


def additions(attempt: Try, escaper: Escaper, instructions: str, reminder: str = "") -> Additions:
    first = last = ""
    if short_list := attempt.short_list:
        first = _describe_details(short_list.first_details, escaper)
        last = _describe_details(short_list.last_details, escaper)
    last_words = filter(None, [reminder, last, describe_choice(attempt, escaper)])
    return Additions(instructions, first, "\n\n".join(last_words))


def _describe_details(details: str, escaper: Escaper) -> str:
    if not details:
        return ""
    return f"(For reference, some of your tools in more detail:\n{escaper.listing(details)}\n)"


def standing_rules(plan: Plan, escaper: Escaper) -> str:
    rules = "\n\nMake at most one tool call in each reply." if plan.is_single_call else ""
    if plan.answer_format:
        rules += "\n\nWhen you answer instead of calling a tool, write only JSON, with no fence"
        rules += escaper.text(describe_format(plan.answer_format), "response_format")
    return rules


def describe_format(answer_format: Json) -> str:
    """The end of a sentence that asks for JSON."""
    described = answer_format.get("json_schema") or answer_format
    if not isinstance(described, dict) or not described.get("schema"):
        return "."
    try:
        text = f", that follows this JSON Schema:\n{dumps(described['schema'])}"
    except ValueError:
        raise InvalidRequestError("response_format", "holds a schema that is not JSON") from None
    description = described.get("description")
    return f"{text}\n{description}" if description and isinstance(description, str) else text


def _on_one_line(name: str) -> str:
    """A name that holds a line break or the like is written as the JSON string of a call."""
    return name if name.isprintable() else json.dumps(name)


def describe_choice(attempt: Try, escaper: Escaper) -> str:
    plan = attempt.plan
    if plan.rule is None:
        return ""
    allowed = plan.rule.allowed
    if allowed == ():
        return "Do not call any tool in this reply." if plan.is_active else ""
    names = [
        escaper.text(_on_one_line(name), "tool_choice")
        for name in allowed or ()
        if name not in plan.options.blocked_tools
    ]
    if not plan.requires_call:
        return f"In this reply you may call only these tools: {', '.join(names) or 'none'}."
    if len(names) == 1:
        choice = f"You must call the tool {names[0]} in this reply, and no other."
    elif names:
        choice = f"You must call one of these tools in this reply: {', '.join(names)}."
    else:
        choice = "You must call a tool in this reply."
    if attempt.is_constrained:
        choice += ' Write it as {"tool_calls": [{"name": "tool_name", "arguments": {}}]}.'
    return choice
