"""Writes a nudge as the result of its call, which is where a model expects to hear of one."""

from collections.abc import Sequence

from .._chat.encode import write_choice
from .._events import Call
from .._json import Json
from .._reply.nudges import Nudge

_NOT_RUN = "Not run, because of another call in the same reply."


def unrun_step(calls: Sequence[Call], nudges: Sequence[Nudge]) -> tuple[Json, ...]:
    """The assistant's message with `calls`, and a result for each."""
    step = [write_choice({}, calls)["message"] | {"role": "assistant", "content": ""}]
    advice = {nudge.call.id: nudge.advice for nudge in nudges}
    for call in calls:
        result = advice.get(call.id, _NOT_RUN)
        if call.kind == "legacy":
            step.append({"role": "function", "name": call.name, "content": result})
        else:
            step.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return tuple(step)
