"""A short conversation that shows tool use to a model which has had little training in it.

It is written as past turns, in whichever protocol is taught, because such a model imitates turns
and only echoes instructions. Its tools are its own, so a call to one of them is rejected.
"""

from .._json import Json, dumps
from .._plan import Plan


def _user(text: str) -> Json:
    return {"role": "user", "content": text}


def _answer(text: str) -> Json:
    return {"role": "assistant", "content": text}


def _step(*calls: tuple[str, Json, str]) -> list[Json]:
    """An assistant's message with these calls, and their results."""
    entries = [{"function": {"name": name, "arguments": dumps(given)}} for name, given, _ in calls]
    results = [{"role": "tool", "content": result} for *_, result in calls]
    return [{"role": "assistant", "tool_calls": entries}, *results]


_DEPENDENT_CALLS = [
    _user("Water the fern."),
    *_step(("find_plant", {"name": "fern"}, '{"plant_id": "p6", "bed": "north"}')),
    *_step(("water_plant", {"plant_id": "p6"}, '{"plant_id": "p6", "watered": true}')),
    _answer("I watered the fern in the north bed."),
]
_NO_CALL = [
    _user("Nice. How many legs does a spider have?"),
    _answer("A spider has eight legs."),
]
_PARALLEL_CALLS = [
    _user("Which beds are the rose and the mint in?"),
    *_step(
        ("find_plant", {"name": "rose"}, '{"plant_id": "p2", "bed": "south"}'),
        ("find_plant", {"name": "mint"}, '{"plant_id": "p9", "bed": "east"}'),
    ),
    _answer("The rose is in the south bed, and the mint is in the east bed."),
]


def worked_example(plan: Plan) -> list[Json]:
    """The example's messages, less any that would contradict the request."""
    if not plan.settings.worked_example or plan.answer_format or plan.is_constrained:
        return []
    return [*_DEPENDENT_CALLS, *_NO_CALL, *([] if plan.is_single_call else _PARALLEL_CALLS)]
