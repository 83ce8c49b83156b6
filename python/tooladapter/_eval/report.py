"""The sums of a run. These models are also the JSON output."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

from .contenders import Adapted, Contender
from .items import IRRELEVANCE
from .results import Result
from .settings import as_python
from .uncertainty import CONFIDENCE, sign_test, wilson_interval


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
    """By kind, then `needs_call` (all kinds but irrelevance), then `overall`."""
    prompt_tokens: float | None
    """The mean for an item, re-asks included; None if the endpoint reports no usage."""
    repairs: int
    reasks: int
    cut_off: int
    """Items whose last reply reached `max_tokens`."""
    refusals: dict[str, int]
    """How often the endpoint answered with each error."""
    faults: dict[str, str]
    """What was wrong with each item that it missed."""

    @property
    def answered(self) -> bool:
        return sum(self.refusals.values()) < self.accuracy["overall"].total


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
    items: list[str]
    forced_calls: bool
    contenders: list[Standing]
    best: Best | None
    """None if the endpoint refused every request of the adapter's."""


def build_report(contenders: Sequence[Contender], results: Sequence[Result]) -> Report:
    standings = [
        _standing(contender, [result for result in results if result.contender == contender.name])
        for contender in contenders
    ]
    endpoint = contenders[0].endpoint
    return Report(
        model=endpoint.model,
        items=list(dict.fromkeys(result.item for result in results)),
        forced_calls=endpoint.force_calls,
        contenders=standings,
        best=_best([standing for standing in standings if standing.answered]),
    )


def _standing(contender: Contender, results: Sequence[Result]) -> Standing:
    answers = [result.answer for result in results]
    token_counts = [[reply.prompt_tokens or 0 for reply in answer.replies] for answer in answers]
    tokens = [sum(counts) for counts in token_counts if any(counts)]
    return Standing(
        name=contender.name,
        python=as_python(contender.settings) if isinstance(contender, Adapted) else None,
        accuracy=_accuracy(results),
        prompt_tokens=fmean(tokens) if tokens else None,
        repairs=sum(kind == "repaired" for answer in answers for kind, _ in answer.notices),
        reasks=sum(answer.reasks for answer in answers),
        cut_off=sum(
            answer.replies[-1].finish_reason == "length" for answer in answers if answer.replies
        ),
        refusals=Counter(answer.refusal for answer in answers if answer.refusal),
        faults={result.item: result.fault for result in results if result.fault is not None},
    )


def _accuracy(results: Sequence[Result]) -> dict[str, Score]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.kind, []).append(result)
    groups["needs_call"] = [result for result in results if result.kind != IRRELEVANCE]
    groups["overall"] = list(results)
    return {name: _score(group) for name, group in groups.items() if group}


def _score(results: Sequence[Result]) -> Score:
    right = sum(result.right for result in results)
    return Score(right=right, total=len(results), interval=wilson_interval(right, len(results)))


def _best(standings: Sequence[Standing]) -> Best | None:
    """The settings with the most right answers and, among equals, the fewest prompt tokens."""
    for best in sorted(standings, key=lambda each: (len(each.faults), each.prompt_tokens or 0)):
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
