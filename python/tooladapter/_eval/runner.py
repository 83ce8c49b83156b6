"""Puts every item to every contender, skipping what the journal already holds."""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from multiprocessing.pool import ThreadPool

from openai import OpenAI
from tqdm import tqdm

from .. import __version__, _json
from .contenders import Contender
from .endpoint import RefusedError
from .items import Item
from .journal import Journal
from .judge import Judge
from .results import Answer, Result


@dataclass(frozen=True)
class _Trial:
    contender: Contender
    item: Item

    @cached_property
    def key(self) -> str:
        # With the version and the request, a change of reading or of prompt is measured afresh.
        decisive = [
            __version__,
            repr(self.contender),
            repr(self.item),
            self.contender.upstream_request(self.item),
        ]
        return hashlib.sha256(_json.dump_bytes(decisive)).hexdigest()[:32]

    def run(self, client: OpenAI, judge: Judge) -> Result:
        try:
            answer = self.contender.answer(client, self.item)
        except RefusedError as error:
            answer = Answer(refusal=str(error))
        return Result(
            key=self.key,
            contender=self.contender.name,
            item=self.item.id,
            kind=self.item.kind,
            fault=judge.find_fault(self.item, answer),
            answer=answer,
        )


def run_trials(
    contenders: Sequence[Contender],
    items: Sequence[Item],
    *,
    client: OpenAI,
    judge: Judge,
    journal: Journal,
    concurrency: int,
) -> list[Result]:
    """The results, by contender and then by item."""
    # One contender at a time, so that a server's prefix cache keeps its instructions.
    trials = [_Trial(contender, item) for contender in contenders for item in items]
    results = {trial.key: result for trial in trials if (result := journal.find(trial.key))}
    if results:
        print(
            f"Reusing {len(results)} of {len(trials)} results from {journal.path}. "
            "Delete it to start afresh.",
            file=sys.stderr,
        )
    pending = [trial for trial in trials if trial.key not in results]
    # Unlike an executor, this pool does not make Ctrl-C wait for the requests in flight.
    with (
        ThreadPool(concurrency) as pool,
        tqdm(total=len(trials), initial=len(results), unit="item") as progress,
    ):
        for finished in pool.imap_unordered(lambda trial: trial.run(client, judge), pending):
            journal.add(finished)
            results[finished.key] = finished
            progress.set_description(finished.contender, refresh=False)
            progress.update()
    return [results[trial.key] for trial in trials]
