"""The sums of a run. These models are also the JSON output."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from itertools import combinations
from statistics import fmean

from pydantic import BaseModel

from .contenders import Adapted, Contender
from .items import FILE_OF_KIND, IRRELEVANCE
from .results import Cost, Result
from .settings import as_python
from .uncertainty import CONFIDENCE, paired_interval, sign_test, wilson_interval


class Score(BaseModel):
    right: int
    total: int
    interval: tuple[float, float]


class Standing(BaseModel):
    """One contender's figures."""

    name: str
    python: str | None
    """The line that applies its settings; None for a baseline."""
    accuracy: dict[str, Score]
    """By kind, then for single requests `needs_call` (all but irrelevance), then `overall`."""
    prompt_tokens: float | None
    """The mean for an item, re-asks included; None if the endpoint reports no usage."""
    completion_tokens: float | None
    seconds_to_first_token: float | None
    """The mean for a request; None unless the run was timed."""
    slowest_first_token: float | None
    """The most for any request, which as a rule is one that missed the server's prefix cache."""
    requests: float
    """The mean for an item, re-asks included."""
    harmful_actions: int | None
    """Calls that tried a change which nobody asked for; None if the suite cannot tell."""
    harmed: Score | None
    """The items with any such call."""
    costs: dict[str, Cost]
    """By item."""
    repairs: int
    reasks: int
    cut_off: int
    """Items with a reply that reached `max_tokens`."""
    refusals: dict[str, int]
    """How often the endpoint answered with each error."""
    faults: dict[str, str]
    """What was wrong with each item that it missed."""

    @property
    def answered(self) -> bool:
        return sum(self.refusals.values()) < self.accuracy["overall"].total


class Difference(BaseModel):
    """How much larger one contender's share of the items is than another's."""

    only_this: int
    only_other: int
    share: float
    interval: tuple[float, float]


class Pair(BaseModel):
    """Two contenders on the same items."""

    name: str
    against: str
    right: Difference
    harmed: Difference | None


class Comparison(BaseModel):
    """The best settings against another contender, on the items that only one got right."""

    against: str
    wins: int
    losses: int
    p_value: float
    clear: bool


class Best(BaseModel):
    name: str
    python: str
    comparisons: list[Comparison]


class Report(BaseModel):
    model: str
    suite: str
    items: list[str]
    forced_calls: bool
    contenders: list[Standing]
    pairs: list[Pair]
    """Each contender against each later one."""
    best: Best | None
    """None if the endpoint refused every request of the adapter's."""


def build_report(suite: str, contenders: Sequence[Contender], results: Sequence[Result]) -> Report:
    standings = [
        _standing(contender, [result for result in results if result.contender == contender.name])
        for contender in contenders
    ]
    endpoint = contenders[0].endpoint
    return Report(
        model=endpoint.model,
        suite=suite,
        items=list(dict.fromkeys(result.item for result in results)),
        forced_calls=endpoint.force_calls,
        contenders=standings,
        pairs=[_pair(*two) for two in combinations(standings, 2)],
        best=_best([standing for standing in standings if standing.answered]),
    )


def _standing(contender: Contender, results: Sequence[Result]) -> Standing:
    answers = [result.answer for result in results]
    costs = {result.item: result.cost for result in results}
    counts_harm = any(result.harmful is not None for result in results)
    replies = (reply for answer in answers for reply in answer.replies)
    waits = [reply.seconds_to_first_token for reply in replies if reply.seconds_to_first_token]
    return Standing(
        name=contender.name,
        python=as_python(contender.settings) if isinstance(contender, Adapted) else None,
        accuracy=_accuracy(results),
        prompt_tokens=_mean_of_known(cost.prompt_tokens for cost in costs.values()),
        completion_tokens=_mean_of_known(cost.completion_tokens for cost in costs.values()),
        seconds_to_first_token=fmean(waits) if waits else None,
        slowest_first_token=max(waits, default=None),
        requests=fmean(cost.requests for cost in costs.values()),
        harmful_actions=sum(c.harmful_actions for c in costs.values()) if counts_harm else None,
        harmed=_score([bool(result.harmful) for result in results]) if counts_harm else None,
        costs=costs,
        repairs=sum(kind == "repaired" for answer in answers for kind, _ in answer.notices),
        reasks=sum(answer.reasks for answer in answers),
        cut_off=sum(
            any(reply.finish_reason == "length" for reply in answer.replies) for answer in answers
        ),
        refusals=Counter(answer.refusal for answer in answers if answer.refusal),
        faults={result.item: result.fault for result in results if result.fault is not None},
    )


def _mean_of_known(counts: Iterable[int]) -> float | None:
    known = [count for count in counts if count]
    return fmean(known) if known else None


def _accuracy(results: Sequence[Result]) -> dict[str, Score]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.kind, []).append(result)
    groups["needs_call"] = [r for r in results if r.kind in FILE_OF_KIND and r.kind != IRRELEVANCE]
    groups["overall"] = list(results)
    return {name: _score([r.right for r in group]) for name, group in groups.items() if group}


def _score(hits: Sequence[bool]) -> Score:
    return Score(right=sum(hits), total=len(hits), interval=wilson_interval(sum(hits), len(hits)))


def _pair(this: Standing, other: Standing) -> Pair:
    total = len(this.costs)
    both = (this, other)
    right = [each.costs.keys() - each.faults.keys() for each in both]
    harmed = [{id for id, cost in each.costs.items() if cost.harmful_actions} for each in both]
    return Pair(
        name=this.name,
        against=other.name,
        right=_difference(right[0], right[1], total),
        harmed=_difference(harmed[0], harmed[1], total) if this.harmed else None,
    )


def _difference(this: Set[str], other: Set[str], total: int) -> Difference:
    only_this, only_other = len(this - other), len(other - this)
    return Difference(
        only_this=only_this,
        only_other=only_other,
        share=(only_this - only_other) / total,
        interval=paired_interval(only_this, only_other, total),
    )


def _best(standings: Sequence[Standing]) -> Best | None:
    """The settings with the most right answers, then the least harm, then the shortest prompts."""

    def rank(each: Standing) -> tuple[float, ...]:
        return len(each.faults), each.harmful_actions or 0, each.prompt_tokens or 0

    for best in sorted(standings, key=rank):
        if best.python is not None:
            comparisons = [_compare(best, other) for other in standings if other is not best]
            return Best(name=best.name, python=best.python, comparisons=comparisons)
    return None


def _compare(best: Standing, other: Standing) -> Comparison:
    wins = len(other.faults.keys() - best.faults.keys())
    losses = len(best.faults.keys() - other.faults.keys())
    p_value = sign_test(wins, losses)
    return Comparison(
        against=other.name,
        wins=wins,
        losses=losses,
        p_value=p_value,
        clear=p_value < 1 - CONFIDENCE,
    )
