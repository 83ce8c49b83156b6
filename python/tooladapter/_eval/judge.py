"""Marks an answer right or wrong, as BFCL does."""

from . import bfcl
from .items import Item
from .results import Answer


class Judge:
    def __init__(self) -> None:
        self._check = bfcl.load_checker()

    def find_fault(self, item: Item, answer: Answer) -> str | None:
        """What is wrong with the answer, or None if it is right."""
        if failure := answer.refusal or answer.error:
            return failure
        if not item.needs_call:
            return "A call was made, though no tool fits." if answer.calls else None
        if not answer.calls:
            return "No call was made."
        if any(call.arguments is None for call in answer.calls):
            return "The arguments are not a JSON object."
        try:
            verdict = self._check(
                func_description=item.functions,
                model_output=[{call.name: call.arguments} for call in answer.calls],
                possible_answer=item.expected,
                test_category=item.kind,
            )
        except (AttributeError, LookupError, OverflowError, TypeError) as error:
            # It trusts the shape of nested values, and one odd reply must not end a long run.
            return f"BFCL's checker could not judge the call: {error!r}"
        return None if verdict["valid"] else str(verdict["error"][0])
