"""Asks again, saying what was wrong."""

from .._json import Json
from .._try import Try
from .escape import Escaper
from .history import Conversation
from .instructions import describe_choice, describe_format


def describe_problem(attempt: Try, problem: str) -> str:
    """The correction for a reply that cannot be used."""
    plan, escaper = attempt.plan, Escaper(attempt.plan.settings)
    if plan.answer_format and not (attempt.is_taught or plan.requires_call):
        # The format went to the server, so the model may never have seen it.
        advice = f"Answer with only JSON, with no fence{describe_format(plan.answer_format)}"
        return f"Your reply could not be used: {problem}. {advice}"
    advice = describe_choice(attempt, escaper) or "If no tool fits, answer without one."
    return (
        f"Your reply could not be used: {problem}. No tool was run. "
        f"Write the whole reply again, correctly. {advice}"
    )


def with_corrections(attempt: Try, upstream: Json) -> Json:
    """`upstream` with each earlier reply and its correction added, so that its prefix is kept."""
    settings = attempt.plan.settings
    escaper, messages = Escaper(settings), list(upstream["messages"])
    for reply, correction in attempt.corrections:
        messages.append({"role": "assistant", "content": reply if reply.strip() else "(nothing)"})
        messages.append({"role": "user", "content": escaper.text(correction, "a correction")})
    if attempt.route == "prompt" and attempt.plan.is_active:
        conversation = Conversation(settings, escaper, is_escaped=True)
        conversation.read(messages)
        messages = conversation.messages("", "", attempt.system_role)
    asked = {"n": len(attempt.choices)} if "n" in upstream else {}
    return upstream | {"messages": messages} | asked
