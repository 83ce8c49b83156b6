"""Decides what follows each try of a chat call. Whole replies and streams take the same rows.

a try ends with        | condition                          | next
-----------------------+------------------------------------+------------------------------------
the endpoint's refusal | no output yet, and a remedy left   | send it again, with the workaround
a context overflow     | the tools alone leave no room      | send it again, with them shortened
any other error        | an earlier draft can be delivered  | deliver that
any other error        | otherwise                          | fail with the error
a look-up of tools     | no call is out, and a look-up left | send it again, with their entries
a doubt about a call   | its tool may only read             | ask the model, then judge again
the model's fault      | no call is out, and a re-ask left  | send it again, with the correction
the model's fault      | otherwise                          | deliver the best draft, or its error
a good reply           |                                    | deliver it

One call therefore makes at most 1 + `MOST_RESENDS` + `max_reasks` requests. If its list of tools is
shortened, it may make `MOST_LOOK_UPS` more, and one that overflowed. Nudges add `MOST_QUESTIONS`.
"""

from .._budget import budget_for_context
from .._chat.decode import no_reply
from .._chat.refusals import complaint_of, overflow_of
from .._core import Notice
from .._endpoint.lessons import Lesson, Lessons, fields_for_own_request
from .._endpoint.refusal import RefusalHandler
from .._events import End, Failure, NativeReasoning, Start, Step, Update, ending_of, is_output
from .._json import Json
from .._observer import SILENT_LOGGER, Observer, Stopwatch
from .._plan import Plan
from .._prompt.correction import answer_to_look_up, correction_of
from .._prompt.request import upstream_request
from .._reply.fault import Fault
from .._try import Change, Correction, Route, Try, Workaround
from .holdback import Holdback
from .question import MOST_QUESTIONS, ToolQuestion
from .unrun_step import unrun_step

_RENAME_REASONING = Lesson(frozenset({Workaround(Change.RENAME_REASONING)}))


class Tries(Step):
    """Reads one try after another, and does no I/O.

    While `has_next` is set, send the request that `begin_next` gives and feed this its updates. A
    try's end is passed on only if it is the call's.
    """

    def __init__(
        self, plan: Plan, route: Route, lessons: Lessons, routing: Json, watch: Stopwatch | None
    ) -> None:
        """`routing` has the fields that `lessons` are kept under.

        `watch` has timed the call from before its plan was made.
        """
        request, budget = plan.request, plan.options.tool_budget
        if plan.endpoint.context_length:
            budget = budget or budget_for_context(plan, plan.endpoint.context_length)
        self._lessons, self._routing, self._watch = lessons, routing, watch
        self._attempt = Try(
            plan,
            route,
            lessons.workarounds(request),
            can_be_resent=True,
            began_in_reasoning=lessons.began_in_reasoning(request),
        ).within(budget)
        self.has_next = True
        self.reads_reply = plan.reads_reply
        self._holdback = Holdback(plan, lessons.read_only) if self.reads_reply else None
        self._refusals: RefusalHandler | None = RefusalHandler(self._attempt, lessons)
        """None once the endpoint has given output, since no later error is a refusal."""
        self._first_refusal: tuple[int, Update] | None = None
        """The error that began the guessing, with the number of its try."""
        self._written_routes: set[Route] = set()
        self._started: set[int | None] = set()
        self._is_streamed, self._has_choice = bool(request.get("stream")), False
        self._other_chunk: object = None
        """The last chunk that held nothing of a reply, which may say why there is none."""
        self._number = -1
        self._answered: list[int] = []
        """The number of the first try that was not refused, and then of each re-ask."""
        self._question: tuple[ToolQuestion, Update] | None = None
        """The question that is being asked, and the ending of the try that waits for it."""
        self._questions_left = MOST_QUESTIONS
        self._failed: int | None = None

    @property
    def route(self) -> Route:
        """That of the latest try."""
        return self._attempt.route

    @property
    def has_reached_caller(self) -> bool:
        return self._holdback is not None and self._holdback.has_sent_output

    @property
    def first_and_delivered(self) -> tuple[int, int]:
        """The try that the endpoint first answered, and the one that the call's outcome is from."""
        first = self._answered[0]
        if self._failed is not None:
            return min(first, self._failed), self._failed
        return first, self._answered[self._holdback.delivered_reask if self._holdback else 0]

    def begin_next(self) -> Json:
        """The request of the next try."""
        attempt, self.has_next = self._attempt, False
        self._number += 1
        if self._question is not None:
            own_fields = fields_for_own_request(attempt.plan.request, self._routing)
            return self._question[0].request(attempt, own_fields)
        if self._refusals is not None:
            self._answered.clear()
        self._answered.append(self._number)
        if self._holdback is not None:
            self._holdback.begin(attempt)
        if attempt.route in self._written_routes:
            request = self._request_again()
        else:
            self._written_routes.add(attempt.route)
            request = upstream_request(attempt, self._watch)
        self._watch = attempt.plan.observer.stopwatch()
        return request

    def _request_again(self) -> Json:
        """A prompt is as large as its request and seldom needed twice, so none is kept."""
        silent = self._attempt.plan._replace(observer=Observer(SILENT_LOGGER))
        return upstream_request(self._attempt._replace(plan=silent))

    def seconds_until_tick(self) -> float | None:
        if self._holdback is None or self._question is not None:
            return None
        return self._holdback.seconds_until_tick()

    def feed(self, updates: list[Update], /) -> list[Update]:
        if self._question is not None:
            question, last = self._question
            return self._after_try(last, None) if question.hear(updates) else []
        if self._refusals is not None:
            updates = self._before_output(self._refusals, updates)
        if self._holdback is not None:
            updates = self._holdback.feed(updates)
            if self._holdback.is_settled and self._refusals is None:
                self._let_messages_go()
        if updates and updates[-1].choice is None and (ending := ending_of(updates)):
            error = ending.error if isinstance(ending, Failure) else None
            return updates[:-1] + self._after_try(updates[-1], error)
        return updates

    def _before_output(self, refusals: RefusalHandler, updates: list[Update]) -> list[Update]:
        """Watches for the first output, since some servers refuse with an error event."""
        events = [event for update in updates for event in update.events]
        ending = ending_of(updates)
        for update in updates:
            self._has_choice |= update.choice is not None or any(map(is_output, update.events))
            self._other_chunk = self._other_chunk if update.events else update.chunk
        if isinstance(ending, End) and self._is_streamed and not self._has_choice:
            return [no_reply(self._other_chunk)]
        if any(map(is_output, events)) or isinstance(ending, End):
            self._refusals = None
            refusals.accept()
            for workaround in sorted(map(str, refusals.added)):
                self._attempt.plan.observer.notice(
                    Notice("unsupported", f"the endpoint {workaround}")
                )
            # A server that uses only this name reads no other back.
            if any(type(e) is NativeReasoning and e.fields == ("reasoning",) for e in events):
                self._lessons.learn(_RENAME_REASONING)
            if self._holdback is None:
                self._let_messages_go()
        return updates if self._holdback else list(map(self._with_one_start, updates))

    def _with_one_start(self, update: Update) -> Update:
        """A stream that was refused may have given the role already."""
        if Start not in map(type, update.events):
            return update
        if update.choice in self._started:
            return update.with_events([e for e in update.events if type(e) is not Start])
        self._started.add(update.choice)
        return update

    def _let_messages_go(self) -> None:
        if self._attempt.plan.request["messages"]:
            self._attempt = self._attempt._replace(plan=self._attempt.plan.without_messages())

    def _after_try(self, last: Update, error: Exception | None) -> list[Update]:
        """The table. `last` is the try's ending, and the result is the call's last updates."""
        holdback = self._holdback
        if error is None:
            if holdback is None:
                return [last]
            if self._asks_question(holdback, last):
                return []
            fault = holdback.end_try()
            if (began := holdback.began_in_reasoning) is not None and self.route != "template":
                self._lessons.note_opening(self._attempt.plan.request, began)
            if fault is None:
                return holdback.conclude(last)
            self._reask(fault, holdback.faulty)
            return holdback.text_before_look_ups()
        self._failed = self._number
        refusals = self._refusals
        if refusals is not None and (self._resend(refusals, last, error) or self._shorten(error)):
            self._failed = None
            return []
        if self._first_refusal and self._refusals is not None and complaint_of(error):
            # No guess has helped, so the caller gets the answer to the request as they made it.
            self._failed, last = self._first_refusal
        if holdback is not None and (earlier := holdback.fall_back(error)):
            self._failed = None
            return earlier
        return [*(holdback.release() if holdback else ()), last]

    def _asks_question(self, holdback: Holdback, last: Update) -> bool:
        question = holdback.question() if self._questions_left else None
        self._question = (question, last) if question else None
        if question:
            self._questions_left, self.has_next = self._questions_left - 1, True
            self._attempt.plan.observer.next_reason = "check"
        return question is not None

    def _resend(self, refusals: RefusalHandler, last: Update, error: Exception) -> bool:
        workarounds = refusals.answer(error, self._attempt, self._request_again)
        if workarounds is None:
            return False
        if refusals.is_guessing:
            self._first_refusal = self._first_refusal or (self._number, last)
        self._attempt, self.has_next = self._attempt._replace(workarounds=workarounds), True
        self._attempt.plan.observer.next_reason = "refusal"
        return True

    def _shorten(self, error: Exception) -> bool:
        """Any other overflow goes to the caller, who can compact the history."""
        attempt, overflow = self._attempt, overflow_of(error)
        if (
            not (overflow and overflow.limit)
            or (overflow.prompt or overflow.limit) < overflow.limit
        ):
            return False
        budget = budget_for_context(attempt.plan, overflow.limit)
        if not budget or (attempt.shortened and attempt.shortened.is_over_budget):
            return False
        self._attempt, self.has_next = attempt.within(budget), True
        self._written_routes.clear()  # The new prompt has its own notices.
        attempt.plan.observer.next_reason = "refusal"
        return True

    def _reask(self, fault: Fault, choices: tuple[int, ...]) -> None:
        attempt, observer = self._attempt, self._attempt.plan.observer
        if fault.is_look_up:
            correction = answer_to_look_up(attempt, fault.text, fault.message)
        elif fault.nudges:
            correction = Correction("", "", step=unrun_step(fault.calls, fault.nudges))
        else:
            correction = correction_of(attempt, fault.text, fault.message)
        observer.next_reason = "look_up" if fault.is_look_up else "reask"
        if not fault.is_look_up:
            observer.reask(attempt.reasks + 1, fault.reason, fault.message, self._watch)
        corrections = (*attempt.corrections, correction)
        self._attempt = attempt._replace(corrections=corrections, choices=choices)
        self.has_next = True
