"""The made-up conversations whose renderings show how a template writes.

Each text in them is a word that no template holds, so all that stands between two such words is the
template's own.
"""

import json
from collections.abc import Mapping

from .._json import Json

SYSTEM, QUESTION, FOLLOW_UP = "ZqSystem", "ZqQuestion", "ZqFollowUp"
ANSWER, THOUGHT, DESCRIPTION = "ZqAnswer", "ZqThought", "ZqDescription"
RESULTS = ("ZqResultA", "ZqResultB")
NAMES = ("zq_first", "zq_second")
IDS = ("zqcallaaa", "zqcallbbb")
"""Mistral's templates want nine letters or digits."""
KEYS = ("zq_alpha", "zq_omega")
VALUES = ("ZqValueA", "ZqValueB")
NUMBER_KEY, NUMBER = "zq_count", 4711

PLAIN: Json = dict(zip(KEYS, VALUES, strict=True))
TYPED: Json = {NUMBER_KEY: NUMBER, KEYS[1]: VALUES[1]}
UNSEEN: Json = {
    "body": 'if a < b & c:\n    print("it\'s C:\\\\tmp")\nend',
    "count": 42,
    "digits": "12",
    "options": {"limits": {"depth": 3}, "owner": "Ana"},
    "pinned": True,
    "tags": ["red", "dark blue"],
    "title": "Café list",
    # Every call ends with this, even if its keys are sorted, which shows where its closer begins.
    KEYS[1]: VALUES[1],
}
"""Nothing is learned from these arguments. They only test what has been."""


def _schema(value: object) -> Json:
    if isinstance(value, dict):
        properties = {key: _schema(item) for key, item in value.items()}
        # Command R's template cannot describe an object that does not say what else it may hold.
        return {"type": "object", "properties": properties, "additionalProperties": _schema("")}
    if isinstance(value, list):
        return {"type": "array", "items": _schema(value[0])}
    return {"type": {str: "string", int: "integer", bool: "boolean"}[type(value)]}


def _tool(name: str, arguments: Json) -> Json:
    properties = {key: _schema(value) | {"description": "It."} for key, value in arguments.items()}
    parameters = {"type": "object", "properties": properties, "required": [KEYS[1]]}
    function = {"name": name, "description": DESCRIPTION, "parameters": parameters}
    return {"type": "function", "function": function}


TOOLS = [_tool(NAMES[0], PLAIN | TYPED | UNSEEN), _tool(NAMES[1], PLAIN)]


def _said(role: str, content: str, **fields: object) -> Json:
    return {"role": role, "content": content, **fields}


def _step(*calls: Json, **fields: object) -> list[Json]:
    """An assistant's message with a call for each of these arguments, and the results."""
    entries, results = [], []
    for id, name, arguments, text in zip(IDS, NAMES, calls, RESULTS, strict=False):
        function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
        entries.append({"id": id, "type": "function", "function": function})
        results.append(_said("tool", text, tool_call_id=id, name=name))
    return [_said("assistant", "", tool_calls=entries, **fields), *results]


def _probe(*messages: Json, is_finished: bool = False) -> Json:
    return {"messages": list(messages), "tools": TOOLS, "add_generation_prompt": not is_finished}


_QUESTION, _ANSWER = _said("user", QUESTION), _said("assistant", ANSWER)

PROBES: Mapping[str, Json] = {
    "question": _probe(_QUESTION),
    "system": _probe(_said("system", SYSTEM), _QUESTION),
    "chat": _probe(_QUESTION, _ANSWER, _said("user", FOLLOW_UP)),
    "call": _probe(_QUESTION, *_step(PLAIN)),
    "typed_call": _probe(_QUESTION, *_step(TYPED)),
    "two_calls": _probe(_QUESTION, *_step(PLAIN, PLAIN)),
    "thought": _probe(_QUESTION, *_step(PLAIN, reasoning_content=THOUGHT)),
    "unseen_call": _probe(_QUESTION, *_step(UNSEEN)),
    # Most servers cannot render a finished conversation. These two only add detail.
    "finished_answer": _probe(
        _QUESTION, _ANSWER | {"reasoning_content": THOUGHT}, is_finished=True
    ),
    "finished_call": _probe(_QUESTION, _step(PLAIN)[0], is_finished=True),
}
"""Chat requests by name. `learn` takes their renderings under the same names."""


class Renderings:
    """What a template made of the probes. One that it refused counts as empty."""

    def __init__(self, texts: Mapping[str, str | None]) -> None:
        self.texts = {name: texts.get(name) or "" for name in PROBES}

    def shows(self, probe: str, word: str) -> bool:
        return word in self.texts[probe]

    def between(self, probe: str, first: str, second: str) -> str:
        """The text from one word to the next, or "" if either is missing."""
        text, found, _ = self.after(probe, first).partition(second)
        return text if found else ""

    def after(self, probe: str, word: str) -> str:
        return self.texts[probe].partition(word)[2]
