"""Asks again, saying what was wrong."""

from .._json import Json
from .._try import Correction, Try
from .escape import Escaper
from .history import Conversation
from .instructions import Additions, describe_choice, describe_format
from .template_history import template_messages
from .templated import takes_results

_HOW_TO_LOAD = (
    "If the tool that you need is deferred, load it first, with your tool that searches for tools."
)


def correction_of(attempt: Try, reply: str, problem: str) -> Correction:
    """Says what is wrong with `reply`, and shows the tool concerned if the prompt has not."""
    message, short_list = describe_problem(attempt, problem), attempt.short_list
    name = short_list.unseen_tool_in(problem) if short_list else ""
    if not (short_list and name):
        return Correction(reply, message)
    if name not in short_list.tools and "client" in attempt.plan.deferred.values():
        return Correction(reply, f"{message} {_HOW_TO_LOAD}")
    return Correction(reply, message, short_list.look_up(name))


def answer_to_look_up(attempt: Try, reply: str, query: str) -> Correction:
    assert attempt.short_list is not None, "only a short list has the look-up tool"
    entries = attempt.short_list.look_up(query)
    message = "You can call these tools now:" if entries else "No tool matches those words."
    return Correction(reply, message, entries, is_look_up=True)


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
    plan, settings = attempt.plan, attempt.plan.settings
    escaper, messages = Escaper(settings), list(upstream["messages"])
    is_templated = attempt.route == "template" and takes_results(settings)
    for correction in attempt.corrections:
        if step := correction.step:
            messages += template_messages(plan, escaper, step) if is_templated else step
            continue
        reply = correction.reply
        messages.append({"role": "assistant", "content": reply if reply.strip() else "(nothing)"})
        messages.append({"role": "user", "content": _told(attempt, correction, escaper)})
    if plan.is_active and not (attempt.route == "native" or is_templated):
        conversation = Conversation(settings, escaper, is_escaped=True)
        conversation.read(messages)
        messages = conversation.messages(Additions(), attempt.system_role)
    asked = {"n": len(attempt.choices)} if "n" in upstream else {}
    return upstream | {"messages": messages} | asked


def _told(attempt: Try, correction: Correction, escaper: Escaper) -> str:
    told = escaper.text(correction.message, "a correction")
    if correction.entries:
        told += f"\n{escaper.listing(correction.entries)}"
    if not (correction.is_look_up and attempt.short_list and attempt.short_list.look_up_name):
        return told
    result = attempt.plan.settings.protocol.render_result(attempt.short_list.look_up_name, told)
    return f"{result}\n\n{describe_choice(attempt, escaper)}".rstrip()
