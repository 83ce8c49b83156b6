"""Asks again, saying what was wrong."""

from .._json import Json
from .._plan import Plan
from .escape import Escaper
from .history import Conversation
from .instructions import describe_choice


def describe_problem(plan: Plan, problem: str) -> str:
    """The correction for a reply that cannot be used."""
    advice = describe_choice(plan, Escaper(plan.settings)) or "If no tool fits, answer without one."
    return (
        f"Your reply could not be used: {problem}. No tool was run. "
        f"Write the whole reply again, correctly. {advice}"
    )


def with_correction(plan: Plan, upstream: Json, reply: str, correction: str) -> Json:
    """`upstream` with the model's `reply` and a correction added, so that its prefix is kept."""
    escaper = Escaper(plan.settings)
    correction = escaper.text(correction, "a correction")
    messages = [
        *upstream["messages"],
        {"role": "assistant", "content": reply if reply.strip() else "(nothing)"},
        {"role": "user", "content": correction},
    ]
    if plan.is_native:
        return upstream | {"messages": messages}
    conversation = Conversation(plan.settings, escaper, is_escaped=True)
    conversation.read(messages)
    return upstream | {"messages": conversation.messages("", "", plan.system_role)}
