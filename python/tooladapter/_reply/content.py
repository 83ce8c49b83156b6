"""A choice's content on its way from the scanner to the policy, past the options that read it."""

from collections.abc import Callable, Iterable

from .._core import JsonAnswer, Notice, ParagraphFilter
from .._events import Event, MayBeReasked, Text
from .._settings.narrative import Narration
from .._try import Try
from .answer import AnswerCheck
from .fault import Fault


class ContentFilter:
    def __init__(
        self,
        attempt: Try,
        out: list[Event],
        notify: Callable[[Notice], None],
        deliver: Callable[[Text], None],
    ) -> None:
        """`deliver` takes the text that passes, and `out` any other event."""
        plan, options = attempt.plan, attempt.plan.options
        self._out, self._notify, self._deliver = out, notify, deliver
        self._filter: JsonAnswer | ParagraphFilter | None = None
        if plan.answer_format and not plan.is_prefilled:
            self._filter = JsonAnswer(options.max_buffer_bytes)
        elif options.dedupe_paragraphs and plan.reads_calls:
            self._filter = ParagraphFilter(options.max_buffer_bytes)
        self._answer_check = AnswerCheck.of(attempt)
        self.narration = Narration(options.narrative_repair) if options.narrative_repair else None

    @property
    def is_needed(self) -> bool:
        """If not, text can go straight to the policy."""
        return bool(self._filter or self.narration)

    def feed(self, event: Text) -> None:
        if self.narration:
            self.narration.hear(event.text)
        self._pass_on(self._filter.feed(event.text, False) if self._filter else [event])

    def release_preface(self) -> None:
        """A call has begun, which shows that the text before it was no JSON answer."""
        if isinstance(self._filter, JsonAnswer):
            self._pass_on(self._filter.release_preface())

    def expect_no_answer(self) -> None:
        self._answer_check = None

    def divert(self, drop: Callable[[Text], None]) -> None:
        """Gives `drop` whatever is still held, since the choice is no longer open."""
        self._deliver, self._answer_check = drop, None

    def end(self) -> None:
        if self._filter:
            self._pass_on(self._filter.feed("", True))
            self._filter = None

    def fault(self) -> Fault | None:
        """How the whole text breaks its `response_format`, if it does."""
        return self._answer_check.fault() if self._answer_check else None

    def _pass_on(self, events: Iterable[Text | Notice]) -> None:
        for event in events:
            if not isinstance(event, Text):
                self._notify(event)
                continue
            if self._answer_check:
                if not self._answer_check.has_text:  # Only its end shows whether it is valid.
                    self._out.append(MayBeReasked(self._answer_check.reason))
                self._answer_check.add(event.text)
            self._deliver(event)
