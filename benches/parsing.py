"""`parse`, beside every peer that reads the same text rightly."""

from collections.abc import Iterator
from functools import partial

import orjson
from contenders import OURS, is_right, parsers
from results import Cost, Faster, Row, table
from timing import Work, microseconds
from workloads import WRITERS, Call, bare_json, large_call, markdown, non_ascii, prose, small_calls

# Each work, and the formats that it is shown in. Peers get it in every format.
_BODIES = ("Hermes", "Mistral", "Qwen XML", "pythonic")
_CALLS = {
    "1 call": (small_calls(1), (*_BODIES, "Hermes, to repair")),
    "20 calls": (small_calls(20), _BODIES),
    "64 KB argument": (large_call(64 << 10), _BODIES),
    "3 calls, not ASCII": (small_calls(3, "São Paulo 東京"), ("Hermes",)),
}
_PROSE = {
    "200 B of prose": prose(200),
    "4 KB of prose": prose(4096),
    "4 KB of Markdown": markdown(4096),
    "4 KB, not ASCII": non_ascii(4096),
}


def call_rows() -> Iterator[Row]:
    for work, (calls, shown) in _CALLS.items():
        floor = partial(orjson.loads, bare_json(calls))
        works = {format: _right(format, write(calls), calls) for format, write in WRITERS.items()}
        times = _timed(works, floor)
        for format in shown:
            ours = times[format][OURS]
            yield [
                f"{work}, {format}",
                ours,
                _against(ours, [times[format]]),
                _against(ours, list(times.values())),
                Cost(ours / times[format]["floor"]),
            ]


def prose_rows() -> Iterator[Row]:
    for work, text in _PROSE.items():
        works = {format: _right(format, text, []) for format in WRITERS}
        times = _timed(works, partial(text.find, "<tool_call>"))
        ours = times["Hermes"][OURS]
        yield [work, ours, _against(ours, list(times.values()))]
    yield _after_reasoning("4 KB of Markdown")


def _after_reasoning(work: str) -> Row:
    """No peer reads both reasoning and calls, so this is compared with the text alone."""
    texts = {"alone": _PROSE[work], "after": f"<think>Let me see.</think>{_PROSE[work]}"}
    works = {name: parsers("Hermes", text)[OURS] for name, text in texts.items()}
    assert works["after"]() == works["alone"]()
    alone, after = microseconds(works).values()
    return [f"{work}, after `<think>`", after, Cost(after / alone, "× the cost without it")]


def calls_table(rows: list[Row]) -> str:
    peers = ["Speed over the fastest peer", "The same, with peers in any format"]
    return table(["`parse`", "µs", *peers, "Cost over `orjson.loads`"], rows)


def prose_table(rows: list[Row]) -> str:
    return table(["`parse`", "µs", "Speed over the fastest peer"], rows)


def _right(format: str, text: str, calls: list[Call]) -> dict[str, Work]:
    found = parsers(format, text, is_prose=not calls)
    right: dict[str, Work] = {n: read for n, read in found.items() if is_right(read, text, calls)}
    assert OURS in right or OURS not in found, f"a wrong answer in {format}"
    return right


def _timed(works: dict[str, dict[str, Work]], floor: Work) -> dict[str, dict[str, float]]:
    flat = {f"{format}/{name}": work for format in works for name, work in works[format].items()}
    times = microseconds(flat | {"floor": floor})
    return {
        format: {name: times[f"{format}/{name}"] for name in names} | {"floor": times["floor"]}
        for format, names in works.items()
    }


def _against(ours: float, groups: list[dict[str, float]]) -> Faster | str:
    peers = [
        (t, name) for times in groups for name, t in times.items() if name not in (OURS, "floor")
    ]
    if not peers:
        return "no peer is right"
    time, name = min(peers)
    return Faster(name, time / ours)
