"""Joins the tries of one call into one reply, and holds back what a re-ask might replace.

Reasoning and text go out as they come, until a choice may have to be asked for again. From there on
its events are held. If the try ends with the choice at fault, they are set aside, and the next try
continues the same stream. Only the choices at fault are asked for again.
"""

import math
from collections import defaultdict
from functools import reduce
from itertools import takewhile
from typing import Any

from .._chat.wire import chunk_data
from .._core import Notice, has_strict_tool
from .._events import (
    PROSE,
    Call,
    CallStart,
    Event,
    Finish,
    MayBeReasked,
    NativeReasoning,
    Prose,
    Start,
    Update,
    Usage,
    end,
)
from .._json import Json
from .._plan import Plan
from .._reply.fault import YIELD_TO_A_CALL, Fault
from .._reply.nudges import Nudger, ReadOnlyTools
from .._reply.reader import ReplyReader, verdict
from .._shapes import expected_choices
from .._try import Try
from .draft import PIECES, Draft, Hold, HoldRules
from .question import ToolQuestion

_PARAGRAPH_BREAK = "\n\n"


class _TryReader(ReplyReader):
    """Reads one try. The verdict waits for the last."""

    def conclude(self, ending: Update) -> list[Update]:
        return [ending]


class Holdback:
    """The drafts of one call. Each try's updates go through `feed`, its ending included."""

    def __init__(self, plan: Plan, read_only: dict[int, bool]) -> None:
        """`read_only` is what the model has said of tools in earlier calls."""
        request, options = plan.request, plan.options
        self._plan = plan.without_messages() if plan.adapts_tools else _unjudged(plan)
        self._streaming = bool(request.get("stream"))
        self._max_reasks = options.max_reasks if plan.adapts_tools else 0
        has_nudges = plan.settings.nudges and self._plan.shows_tools
        self._nudger = Nudger(plan, ReadOnlyTools(plan, read_only)) if has_nudges else None
        self._holds_calls = bool(self._streaming and self._max_reasks and _has_demands(plan))
        # The ids of the prompt's tokens come in the first chunk, and are those of one try only.
        self._holds_all = not self._streaming or bool(
            self._max_reasks and request.get("return_token_ids")
        )
        self._best: dict[int, Draft] = {}
        """For each choice, the draft that is delivered unless a later try does better."""
        self._sent: defaultdict[int, dict[type, int]] = defaultdict(dict)
        """For each choice and type of event, the last try from which one has gone out."""
        self._first_chunk: object = None
        self._usages: dict[int, Update] = {}
        """For each re-ask, the last update that had a count of tokens."""
        self.faulty: tuple[int, ...] = ()
        """The choices to ask for again."""

    def begin(self, attempt: Try) -> None:
        self._reask, self._asked = len(attempt.corrections), attempt.choices
        self._drafts: dict[int, Draft] = {}
        plan, may_reask = self._plan, attempt.reasks < self._max_reasks
        self._may_continue = bool(self._max_reasks or attempt.short_list)
        """The reply may be made of several tries."""
        self._reader = _TryReader(
            attempt._replace(plan=plan), streaming=self._streaming, nudger=self._nudger
        )
        self._reader.reads_past_violations = may_reask
        self._rules = HoldRules(
            may_reask,
            room=plan.settings.most_held if self._streaming else math.inf,
            holds_calls=self._holds_calls or bool(attempt.short_list and self._max_reasks),
            waits_for_text=bool(plan.request.get("logprobs")),
            holds_role=self._holds_all and expected_choices(plan.request) == 1,
        )
        self.is_settled = not (may_reask or attempt.may_look_up)
        """It is certain that no more will be asked for."""

    def seconds_until_tick(self) -> float | None:
        return self._reader.seconds_until_tick()

    def feed(self, updates: list[Update], /) -> list[Update]:
        out: list[Update] = []
        for update in self._reader.feed(self._continuing(updates) if self._reask else updates):
            draft = None if (index := update.choice) is None else self._drafts.get(index)
            if draft and update.has_only(draft.live_kinds):
                out.append(update)
                continue
            if has_usage := bool(update.events) and isinstance(update.events[-1], Usage):
                self._usages[self._reask] = update
                if self._reask:
                    update = update.with_events(list(update.events[:-1]))
            if index is not None:
                draft = draft or self._add_draft(index)
                out += [self._deliver(draft, admitted) for admitted in draft.admit(update)]
                if draft.is_final and len(self._drafts) == 1:
                    self._reader.reads_past_violations = False
                    self.is_settled |= self._reader.choice_count == 1
            elif not has_usage:
                out.append(update)
        return out

    def _continuing(self, updates: list[Update]) -> list[Update]:
        """A re-ask's updates, with the choice numbers and the stream's id of the first try."""
        out = []
        for update in updates:
            events, index = list(update.events), update.choice
            if index is None and Usage not in map(type, events):
                out.append(update)
            elif index is None or index < len(self._asked):
                chunk = self._as_continued(update.chunk) if self._streaming else update.chunk
                out.append(Update(index if index is None else self._asked[index], events, chunk))
        return out

    def _as_continued(self, chunk: object) -> Json:
        first = self._first_chunk = chunk_data(self._first_chunk or {})
        return chunk_data(chunk) | {key: first[key] for key in ("id", "created") if key in first}

    def _add_draft(self, index: int) -> Draft:
        choice = self._reader.choices[index]
        has_rival = index in self._best and self._best[index].is_usable
        if self._holds_all:
            hold = Hold.UNTIL_FINISH
        elif self._plan.requires_call or has_rival:
            hold = Hold.UNTIL_CALL
        else:
            hold = Hold.NOT_YET if self._may_continue else Hold.NEVER
        self._first_chunk = self._first_chunk or choice.chunk
        self._drafts[index] = Draft(choice, self._reask, hold, self._rules, has_rival)
        return self._drafts[index]

    def _deliver(self, draft: Draft, update: Update) -> Update:
        """`update` as it goes out. A choice has one role, and a re-ask starts a new paragraph."""
        sent = self._sent[draft.choice.index]
        events: list[Event] = []
        for event in update.events:
            kind = type(event)
            last, sent[kind] = sent.get(kind), draft.reask
            if isinstance(event, PIECES) and draft.hold in (Hold.NOT_YET, Hold.NEVER):
                draft.live_kinds = tuple({*draft.live_kinds, kind})
            if isinstance(event, PROSE) and last not in (None, draft.reask):
                events.append(_as_new_paragraph(event))
            elif not (kind is MayBeReasked or (kind is Start and last is not None)):
                events.append(event)
        return update.with_events(events)

    @property
    def has_sent_output(self) -> bool:
        """Whether the caller has seen anything of this try."""
        kinds = (*PROSE, CallStart, Call, Finish)
        return any(sent.get(kind) == self._reask for sent in self._sent.values() for kind in kinds)

    @property
    def began_in_reasoning(self) -> bool | None:
        """What this try has shown of where the model's replies begin."""
        return next((draft.choice.began_in_reasoning for draft in self._drafts.values()), None)

    @property
    def delivered_reask(self) -> int:
        """The try that every delivered choice is from, or else the first."""
        reasks = {draft.reask for draft in self._best.values()}
        return reasks.pop() if len(reasks) == 1 else 0

    def question(self) -> ToolQuestion | None:
        """What must be known before this try can be judged: whether a suspect tool only reads."""
        if self._nudger is None or not self._rules.may_reask:
            return None
        drafts = (draft for draft in self._drafts.values() if not draft.is_final)
        nudges = (nudge for draft in drafts for nudge in draft.choice.nudges)
        read_only = self._nudger.read_only
        names = (nudge.call.name for nudge in nudges if not nudge.is_evident)
        name = next(filter(read_only.is_unknown, names), None)
        return None if name is None else ToolQuestion(read_only, name)

    def end_try(self) -> Fault | None:
        """Keeps the better draft of each choice. The result is the fault to ask again about."""
        for index, draft in self._drafts.items():
            earlier = self._best.get(index)
            if earlier is None or draft.replaces(earlier):
                self._best[index] = draft
                if earlier is not None:
                    self._note_replaced(earlier, draft)
            elif earlier.is_nudged:
                earlier.stands = True
            else:
                self._note_earlier_stands("brought nothing better")
        open_drafts = (one for one in self._best.values() if not (one.is_final or one.stands))
        faulty = [one for one in open_drafts if one.choice.fault]
        # A look-up uses up no re-ask, so any other fault waits for it.
        look_ups = [one for one in faulty if one.is_look_up]
        asked = look_ups or (faulty if self._rules.may_reask else [])
        self.faulty = tuple(sorted(one.choice.index for one in asked))
        return self._best[self.faulty[0]].choice.fault if asked else None

    def text_before_look_ups(self) -> list[Update]:
        """A look-up is no mistake, so the model will not write again what came before it."""
        out = []
        for draft in filter(lambda draft: draft.is_look_up, self._drafts.values()):
            events = (event for update in draft.held for event in update.events)
            before = takewhile(lambda event: not isinstance(event, MayBeReasked), events)
            kept: list[Event] = [event for event in before if isinstance(event, (Start, *PROSE))]
            out.append(self._deliver(draft, Update(draft.choice.index, kept, draft.choice.chunk)))
            if after := "".join(event.text for event in events if isinstance(event, PROSE)).strip():
                message = "dropped text beside a look-up of tools, written without its answer"
                self._plan.observer.notice(Notice("discarded", message, after))
        return out

    def conclude(self, ending: Update) -> list[Update]:
        """The call's last updates: the best drafts, or their error."""
        *failed, last = verdict(self._plan, [draft.choice for draft in self._best.values()], ending)
        if last is not ending:
            return [last]  # The error carries the text that was held.
        for draft in self._best.values():
            for nudge in draft.choice.nudges if draft.is_usable else ():
                message = f"delivered a call although {nudge.problem}"
                self._plan.observer.notice(Notice("suspect", message, nudge.call.arguments))
        return [*self._held_by(self._best), *failed, *self._usage(), last]

    def fall_back(self, error: Exception) -> list[Update]:
        """The call's last updates after a re-ask has failed, if an earlier draft can be used."""
        if self.has_sent_output or not any(draft.is_usable for draft in self._best.values()):
            return []
        self._note_earlier_stands(f"failed with {type(error).__name__}")
        return self.conclude(end())

    def release(self) -> list[Update]:
        """What this try has held, to go before its failure. Doubted calls are not among it."""
        for draft in filter(lambda draft: draft.is_nudged and draft.held, self._drafts.values()):
            draft.drop_calls()
            problem = draft.choice.nudges[0].problem
            message = f"dropped the calls of a reply that broke off: {problem}"
            self._plan.observer.notice(Notice("discarded", message, draft.choice.transcript))
        return [*self._held_by(self._drafts), *self._usage()]

    def _note_replaced(self, earlier: Draft, later: Draft) -> None:
        """A rejected call and a look-up have had notices of their own."""
        fault, text = earlier.choice.fault, earlier.choice.transcript
        is_lost = text.strip() and text != later.choice.transcript
        if is_lost and fault and fault.reason not in YIELD_TO_A_CALL:
            message = f"dropped a reply that was asked for again: {fault.message}"
            self._plan.observer.notice(Notice("discarded", message, text))

    def _note_earlier_stands(self, outcome: str) -> None:
        message = f"the re-ask {outcome}, so the earlier reply stands"
        self._plan.observer.notice(Notice("discarded", message))

    def _held_by(self, drafts: dict[int, Draft]) -> list[Update]:
        return [self._deliver(draft, update) for draft in drafts.values() for update in draft.held]

    def _usage(self) -> list[Update]:
        """The count of all tries together. Without a re-ask, it is upstream's own update."""
        if not self._reask:
            return [update for update in self._usages.values() if update.choice is None]
        lasts = ((at, update.events[-1]) for at, update in self._usages.items())
        counts = {at: last.counts for at, last in lasts if isinstance(last, Usage)}
        if self._plan.is_translated:
            # Those APIs' clients take the input tokens for the size of their context.
            own = self.delivered_reask
            counts = {at: one if at == own else _of_the_output(one) for at, one in counts.items()}
        total = Usage(reduce(_add_usage, counts.values(), None))
        return [Update(None, [total], update.chunk) for update in [*self._usages.values()][-1:]]


def _unjudged(plan: Plan) -> Plan:
    """The plan for a reply in which only calls to blocked tools are looked for."""
    request = plan.without_messages().request
    return Plan(plan.settings, plan.observer, request, shows_tools=False, adapts_tools=False)


def _has_demands(plan: Plan) -> bool:
    """Whether a call can put its whole choice at fault."""
    options = plan.options
    if options.strict_format or options.reask_invalid or plan.settings.nudges:
        return True
    is_limited = plan.rule is not None and plan.rule.allowed is not None
    return is_limited or (plan.tools is not None and has_strict_tool(plan.tools))


def _as_new_paragraph(event: Prose) -> Prose:
    text = _PARAGRAPH_BREAK + event.text
    if isinstance(event, NativeReasoning):
        return NativeReasoning(text, event.fields)
    return type(event)(text)


def _of_the_output(usage: Any) -> Any:
    if not isinstance(usage, dict):
        return None
    output = {key: count for key, count in usage.items() if key.startswith("completion_tokens")}
    return output | {"total_tokens": usage.get("completion_tokens")}


def _add_usage(usage: Any, earlier: Any) -> Any:
    """Sums the counts, at every level of detail."""
    if isinstance(usage, dict) and isinstance(earlier, dict):
        return {key: _add_usage(usage.get(key), earlier.get(key)) for key in usage | earlier}
    if type(usage) in (int, float) and type(earlier) in (int, float):
        return usage + earlier
    return earlier if usage is None else usage
