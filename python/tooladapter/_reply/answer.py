"""Checks an answer against its `response_format`, which the server may not have enforced."""

from .._core import Notice, Toolset, validate_answer
from .._errors import InvalidRequestError
from .._json import Json, size_of
from .._try import Try
from .fault import Fault

_NAME = "answer"


class AnswerCheck:
    def __init__(self, attempt: Try, answer_format: Json) -> None:
        described = answer_format.get("json_schema")
        described = described if isinstance(described, dict) else {}
        self._schema = attempt.plan.answer_schema
        self.reason = "strict_schema" if described.get("strict") is True else "invalid_answer"
        """Only a strict format makes an error of an answer that stays wrong."""
        self._is_only_check = attempt.is_taught
        """The format was kept from the server, so what cannot be checked here is unchecked."""
        self._notify = attempt.plan.observer.notice
        self._room = attempt.plan.settings.most_held
        self._pieces: list[str] = []
        self.has_text = False

    @classmethod
    def of(cls, attempt: Try) -> "AnswerCheck | None":
        """None unless the reply is to be a whole answer in a format."""
        plan = attempt.plan
        if not plan.answer_format or plan.requires_call or plan.is_prefilled:
            return None
        return cls(attempt, plan.answer_format)

    def add(self, text: str) -> None:
        self.has_text = True
        self._room -= size_of(text)
        if self._room >= 0:
            self._pieces.append(text)

    def fault(self) -> Fault | None:
        """What is wrong with the whole answer, in words that hold none of it."""
        if self._room < 0:
            self._notify(Notice("limit", "did not check an answer that is over max_buffer_bytes"))
            return None
        # The validator knows schemas only as the parameters of tools.
        stand_in = {"name": _NAME, "parameters": self._schema, "strict": True}
        try:
            problem, unchecked = validate_answer(Toolset([stand_in]), _NAME, "".join(self._pieces))
        except InvalidRequestError as error:
            problem, unchecked = None, error.problem
        if unchecked and self._is_only_check and self.reason == "strict_schema":
            return Fault(
                self.reason, f"the reply cannot be checked against response_format: {unchecked}"
            )
        if problem is None:
            return None
        return Fault(self.reason, f"the reply breaks the JSON Schema of response_format: {problem}")
