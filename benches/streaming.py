"""`StreamParser.feed`, four characters at a time."""

from collections.abc import Iterator
from functools import partial

from contenders import OURS, STREAMERS, Streamer, is_right
from results import Faster, Row
from timing import microseconds
from workloads import WRITERS, Call, deltas, large_call, prose


def rows() -> Iterator[Row]:
    yield _row("Streamed prose", prose(4096), [])
    yield _row("Streamed argument", "", large_call(4096))


def _row(work: str, text: str, calls: list[Call]) -> Row:
    right = {}
    for name, streamer in STREAMERS.items():
        pieces = _deltas(streamer, text, calls)
        if is_right(partial(streamer.read, pieces), text, calls):
            right[name] = (streamer, pieces)
    times = _per_delta(right)
    ours = times.pop(OURS)
    fastest = min(times, key=times.__getitem__)
    return [work, ours, Faster(fastest, times[fastest] / ours)]


def _deltas(streamer: Streamer, text: str, calls: list[Call]) -> list[str]:
    if calls:
        return deltas(WRITERS[streamer.format](calls))
    opener = streamer.prose_opener
    return deltas(opener + text + opener.replace("<", "</"))


def _per_delta(runs: dict[str, tuple[Streamer, list[str]]]) -> dict[str, float]:
    times = microseconds({name: partial(_stream, *run) for name, run in runs.items()})
    return {name: time / len(runs[name][1]) for name, time in times.items()}


def _stream(streamer: Streamer, pieces: list[str]) -> None:
    feed, finish = streamer.begin()
    for piece in pieces:
        feed(piece)
    finish()
