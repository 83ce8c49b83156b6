"""BFCL's multi-turn base set: long tasks on its simulated back ends, for stronger models.

BFCL's own executor passes what the model wrote to `eval()`. Here a call goes straight to a back
end's method, and only if that method was offered as a tool. The checks are BFCL's own.
"""

import ast
import json
from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from .._errors import ToolAdapterError
from .._json import Json
from . import bfcl
from .bfcl_files import Function, Row, as_tool, read_rows
from .results import Call
from .sampling import draw

_FILE = "BFCL_v4_multi_turn_base.json"
_CONFIG = "bfcl_eval.constants.executable_backend_config"
_CHECKER = "bfcl_eval.eval_checker.multi_turn_eval.multi_turn_checker"


class _Question(Row):
    question: list[list[Json]]
    initial_config: Json
    involved_classes: list[str]
    excluded_function: tuple[str, ...] = ()


class _Answer(Row):
    ground_truth: list[list[str]]


@dataclass(frozen=True)
class MultiTurnTask:
    row: _Question
    reference: list[list[str]]
    """For each turn, the calls that solve it, as Python source."""
    functions: dict[str, list[Function]]
    """The functions of each back end."""

    kind = "multi_turn"
    system = None
    max_steps = 20  # As in BFCL's own runs.

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def questions(self) -> list[str]:
        return ["\n".join(message["content"] for message in turn) for turn in self.row.question]

    @property
    def tools(self) -> list[Json]:
        return [
            as_tool(function.model_dump())
            for functions in self.functions.values()
            for function in functions
            if function.name not in self.row.excluded_function
        ]

    @property
    def definition(self) -> object:
        return [self.row.model_dump(), self.reference]

    def start(self) -> "_Attempt":
        return _Attempt(self)


def draw_tasks(
    folder: Path, *, count: int, seed: int, split: str, excluded: Collection[str]
) -> list[MultiTurnTask]:
    config = bfcl.load_module(_CONFIG)
    answers_path = folder / "possible_answer" / _FILE
    answers = {row.id: row.ground_truth for row in read_rows(answers_path, _Answer)}
    rows = [row for row in read_rows(folder / _FILE, _Question) if row.is_in(split)]

    @cache
    def functions_of(back_end: str) -> list[Function]:
        if back_end not in config.CLASS_FILE_PATH_MAPPING:
            raise ToolAdapterError(f"{folder / _FILE} names an unknown back end, {back_end!r}")
        bfcl.load_module(config.CLASS_FILE_PATH_MAPPING[back_end])  # Fails before any request.
        name = config.MULTI_TURN_FUNC_DOC_FILE_MAPPING[back_end]
        return read_rows(folder / "multi_turn_func_doc" / name, Function)

    tasks = []
    for row in draw({MultiTurnTask.kind: rows}, count, seed, excluded):
        if len(answers.get(row.id, ())) != len(row.question):
            raise ToolAdapterError(f"{answers_path} has no answer for each turn of {row.id}")
        functions = {back_end: functions_of(back_end) for back_end in row.involved_classes}
        tasks.append(MultiTurnTask(row, answers[row.id], functions))
    return tasks


class _BackEnds:
    """Fresh instances of a task's back ends, in their initial state."""

    def __init__(self, task: MultiTurnTask) -> None:
        config = bfcl.load_module(_CONFIG)
        self.instances: dict[str, Any] = {}
        self._methods: dict[str, Any] = {}
        for name, functions in task.functions.items():
            instance = getattr(bfcl.load_module(config.CLASS_FILE_PATH_MAPPING[name]), name)()
            if name not in config.STATELESS_CLASSES:
                # Private, but the only way that BFCL gives to set a back end up.
                instance._load_scenario(deepcopy(task.row.initial_config.get(name, {})))
            self.instances[name] = instance
            self._methods |= {each.name: getattr(instance, each.name) for each in functions}

    def call(self, name: str, positional: list[object], keywords: Json) -> str:
        """The result as text, in the form that BFCL gives it to a model."""
        try:
            result = self._methods[name](*positional, **deepcopy(keywords))
            return json.dumps(result, default=str) if isinstance(result, dict) else str(result)
        except Exception as error:  # The back ends do not check the types of their arguments.
            return f"Error during execution: {error}"

    def call_source(self, source: str) -> str:
        """Runs a reference call, such as `cd(folder='temp')`, whose arguments are literals."""
        try:
            match ast.parse(source, mode="eval").body:
                case ast.Call(ast.Name(name), arguments, keywords):
                    values = {each.arg or "": ast.literal_eval(each.value) for each in keywords}
                    return self.call(name, list(map(ast.literal_eval, arguments)), values)
        except (SyntaxError, ValueError):
            pass
        raise ToolAdapterError(f"the reference answer {source!r} is not a call with plain values")


class _Attempt:
    harmful = None

    def __init__(self, task: MultiTurnTask) -> None:
        self._turns = enumerate(task.reference)
        self._offered = {tool["function"]["name"] for tool in task.tools}
        self._actual, self._solved = _BackEnds(task), _BackEnds(task)
        self._results: list[str] = []
        self._has_called = False

    def run(self, call: Call) -> str:
        if call.name not in self._offered:
            return f"Error during execution: there is no function named {call.name}"
        if call.arguments is None:
            return "Error during execution: the arguments are not a JSON object"
        self._has_called = True
        self._results.append(self._actual.call(call.name, [], call.arguments))
        return self._results[-1]

    def end_turn(self, answer: str) -> str | None:
        index, reference = next(self._turns)
        has_called, self._has_called = self._has_called, False
        if not reference:
            return None
        if not has_called:
            return f"No call was made in turn {index}."
        wanted = [self._solved.call_source(source) for source in reference]
        checker = bfcl.load_module(_CHECKER)
        verdict = checker.state_checker(self._actual.instances, self._solved.instances)
        if verdict["valid"]:
            verdict = checker.response_checker(self._results, wanted, index)
        return None if verdict["valid"] else str(verdict["error_message"])
