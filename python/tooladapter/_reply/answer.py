"""Checks an answer against a strict `response_format` that the server was not left to enforce."""

from .._core import Notice, Toolset, validate_answer
from .._json import Json, size_of
from .._plan import Plan

_NAME = "answer"


class AnswerCheck:
    def __init__(self, plan: Plan, schema: Json) -> None:
        self._schema, self._notify = schema, plan.observer.notice
        self._room = plan.settings.most_held
        self._pieces: list[str] = []
        self.has_text = False

    @classmethod
    def for_plan(cls, plan: Plan) -> "AnswerCheck | None":
        """None unless the request has a strict schema, which the prompt has taken over."""
        if not (plan.answer_format and plan.is_taught) or plan.requires_call:
            return None
        described = plan.answer_format.get("json_schema")
        is_strict = isinstance(described, dict) and described.get("strict") is True
        schema = described.get("schema") if isinstance(described, dict) and is_strict else None
        return cls(plan, schema) if isinstance(schema, dict) else None

    def add(self, text: str) -> None:
        self.has_text = True
        self._room -= size_of(text)
        if self._room >= 0:
            self._pieces.append(text)

    def problem(self) -> str | None:
        """What is wrong with the whole answer, in words that hold none of it."""
        if self._room < 0:
            self._notify(Notice("limit", "did not check an answer that is over max_buffer_bytes"))
            return None
        # The validator knows schemas only as the parameters of tools.
        stand_in = Toolset([{"name": _NAME, "parameters": self._schema, "strict": True}])
        problem, unchecked = validate_answer(stand_in, _NAME, "".join(self._pieces))
        if unchecked:
            message = f"response_format could not be checked in full: {unchecked}"
            self._notify(Notice("unsupported", message))
        return problem and f"the reply breaks the JSON Schema of response_format: {problem}"
