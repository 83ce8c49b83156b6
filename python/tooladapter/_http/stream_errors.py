"""Keeps keys out of the error that ends a stream, since endpoints quote a key they refuse."""

from .._chat.decode import SseDecoder
from .._chat.errors import ReportedError
from .._events import Failure, Update, ending_of, failure
from .._secrets import Secrets


class DecoderWithoutKeys(SseDecoder):
    def __init__(self, expected_choices: int, secrets: Secrets, /) -> None:
        super().__init__(expected_choices)
        self._secrets = secrets

    def decode_event(self, event: bytes) -> tuple[list[Update], bool]:
        updates, has_ended = super().decode_event(event)
        return self._without_keys(updates) if has_ended else updates, has_ended

    def finish(self) -> list[Update]:
        return self._without_keys(super().finish())

    def _without_keys(self, updates: list[Update]) -> list[Update]:
        ending = ending_of(updates)
        if isinstance(ending, Failure) and isinstance(ending.error, ReportedError):
            hidden = self._secrets.hide_in_report(ending.error.report)
            if hidden != ending.error.report:
                return [*updates[:-1], failure(ReportedError(hidden))]
        return updates
