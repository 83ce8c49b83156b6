"""A short conversation that shows tool use to a model which has had little training in it.

It is written as past turns, in whichever protocol is taught, because such a model imitates turns
and only echoes instructions. Its tools are its own, so a call to one of them is rejected.
"""

from .._core import Toolset
from .._json import Json, dumps
from .._try import Try
from .escape import Escaper
from .instructions import describe_tools


def _user(text: str) -> Json:
    return {"role": "user", "content": text}


def _answer(text: str) -> Json:
    return {"role": "assistant", "content": text}


def _step(*calls: tuple[str, Json, str]) -> list[Json]:
    """An assistant's message with these calls, and their results."""
    entries = [{"function": {"name": name, "arguments": dumps(given)}} for name, given, _ in calls]
    results = [{"role": "tool", "content": result} for *_, result in calls]
    return [{"role": "assistant", "tool_calls": entries}, *results]


_GREETING = "Hello, nice day for gardening!"
_DEPENDENT_CALLS = [
    _user("Water the fern."),
    *_step(("find_plant", {"name": "fern"}, '{"plant_id": "GH-64", "bed": "north"}')),
    *_step(("water_plant", {"plant_id": "GH-64"}, '{"plant_id": "GH-64", "watered": true}')),
    _answer("I watered the fern in the north bed."),
]
_NO_CALL = [_user("How many legs does a spider have?"), _answer("A spider has eight legs.")]
_PARALLEL_CALLS = [
    _user("What colour are plants GH-18 and GH-73?"),
    *_step(
        ("get_plant", {"plant_id": "GH-18"}, '{"name": "rose", "colour": "pink"}'),
        ("get_plant", {"plant_id": "GH-73"}, '{"name": "iris", "colour": "blue"}'),
    ),
    _answer("GH-18 is pink, and GH-73 is blue."),
]
_ONE_CALL = [
    _user("When are beans sown, according to the almanac?"),
    *_step(("read_almanac", {"topic": "beans"}, "Sow in May.\nPick in August.")),
    _answer("Beans are sown in May."),
]


def _tool(name: str, description: str, parameter: str, meaning: str) -> Json:
    properties = {parameter: {"type": "string", "description": meaning}}
    parameters = {"type": "object", "properties": properties, "required": [parameter]}
    return {"name": name, "description": description, "parameters": parameters}


_TOOLS = Toolset(
    [
        _tool("find_plant", "Find a plant's id.", "name", "The plant's name"),
        _tool("get_plant", "Describe a plant.", "plant_id", "The plant's id"),
        _tool("water_plant", "Water a plant.", "plant_id", "The plant's id"),
        _tool("read_almanac", "Read the almanac.", "topic", "What to read about"),
    ]
)


def worked_example(attempt: Try, escaper: Escaper) -> list[Json]:
    """The example's messages, less any that would contradict the request."""
    plan = attempt.plan
    if not plan.settings.worked_example or plan.answer_format or attempt.is_constrained:
        return []
    greeting = _GREETING
    if attempt.system_role is False:
        # The real tools will follow the example, next to the question, where a small model copies
        # their names best. So the example opens with its own, in the same words.
        greeting = f"{describe_tools(plan.settings, _TOOLS, escaper)}\n\n{greeting}"
    parallel_calls = [] if plan.is_single_call else _PARALLEL_CALLS
    opening = [_user(greeting), _answer("Hello! It is. How can I help?")]
    return [*opening, *_DEPENDENT_CALLS, *_NO_CALL, *parallel_calls, *_ONE_CALL]
