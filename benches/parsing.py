"""`parse` and `StreamParser`, beside every peer that reads the same text rightly."""

from collections.abc import Iterator

import streaming
from contenders import OURS, is_right, parsers
from results import Faster, Row, table
from timing import Work, microseconds
from workloads import WRITERS, Call, large_call, markdown, prose, small_calls

_CALLS = {
    "1 call": (small_calls(1), "Hermes"),
    "1 XML call": (small_calls(1), "Qwen XML"),
    "1 pythonic call": (small_calls(1), "pythonic"),
    "20 calls": (small_calls(20), "Hermes"),
    "64 KB argument": (large_call(64 << 10), "Hermes"),
}
_PROSE = {"4 KB of prose": prose(4096), "4 KB of Markdown": markdown(4096)}


def rows() -> Iterator[Row]:
    for work, (calls, format) in _CALLS.items():
        yield _row(work, _right(format, WRITERS[format](calls), calls))
    for work, text in _PROSE.items():
        # With no call in it, a text suits every format's parser.
        works = {
            name if name == OURS else f"{name}, {format}": read
            for format in reversed(WRITERS)
            for name, read in _right(format, text, []).items()
        }
        yield _row(work, works)
    yield from streaming.rows()


def parser_table(rows: list[Row]) -> str:
    return table(["Text", "µs", "Speed over the fastest peer"], rows)


def _right(format: str, text: str, calls: list[Call]) -> dict[str, Work]:
    found = parsers(format, text, is_prose=not calls)
    right: dict[str, Work] = {n: read for n, read in found.items() if is_right(read, text, calls)}
    assert OURS in right or OURS not in found, f"a wrong answer in {format}"
    return right


def _row(work: str, works: dict[str, Work]) -> Row:
    times = microseconds(works)
    ours, fastest = times.pop(OURS), min(times, key=times.__getitem__)
    return [work, ours, Faster(fastest, times[fastest] / ours)]
