"""Runs trials, several at a time, skipping what the journal already holds."""

import sys
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool

from openai import OpenAI
from tqdm import tqdm

from .journal import Journal
from .results import Result
from .trials import Trial


def run_trials(
    trials: Sequence[Trial], *, client: OpenAI, journal: Journal, concurrency: int
) -> list[Result]:
    """The results, in the order of the trials."""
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
        for finished in pool.imap_unordered(lambda trial: trial.run(client), pending):
            journal.add(finished)
            results[finished.key] = finished
            progress.set_description(finished.contender, refresh=False)
            progress.update()
    return [trial.labelled(results[trial.key]) for trial in trials]
