"""Runs the benchmarks and prints their tables. `make bench` sets up what this needs."""

import argparse
import logging
import os
import platform
import re
from pathlib import Path

from results import Row

_DOCS = Path(__file__).parents[1] / "docs"
_PARTS = ("calls", "prose", "streaming", "adapter", "resources")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--write", action="store_true", help="update the manual's tables and chart")
    arguments = parser.parse_args()
    if arguments.write and set(arguments.only) != set(_PARTS):
        parser.error("--write needs every part")

    # Imported here, so that the processes that measure memory do not load the peers.
    import adapting
    import parsing
    import resources
    import streaming

    logging.getLogger("llm_router_utils").setLevel(logging.CRITICAL)
    parts = {
        "calls": (parsing.call_rows, parsing.calls_table),
        "prose": (parsing.prose_rows, parsing.prose_table),
        "streaming": (streaming.rows, streaming.streaming_table),
        "adapter": (adapting.rows, adapting.adapting_table),
        "resources": (resources.rows, resources.resources_table),
    }
    print(machine := _machine())
    rows: dict[str, list[Row]] = {}
    tables = [machine]
    for name in arguments.only:
        measure, tabulate = parts[name]
        rows[name] = list(measure())
        tables.append(tabulate(rows[name]))
        print(f"\n{tables[-1]}", flush=True)
    if arguments.write:
        _write(tables, rows)


def _machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = processor[0] if processor else platform.machine()
    return f"{name}, {os.cpu_count()} cores, Linux, CPython {platform.python_version()}."


def _write(tables: list[str], rows: dict[str, list[Row]]) -> None:
    import chart

    page = _DOCS / "performance.md"
    before, _, after = page.read_text(encoding="utf-8").split(mark := "<!-- make bench -->")
    page.write_text("\n\n".join([before + mark, *tables, mark + after]), encoding="utf-8")
    streamed: list[Row] = [[f"streamed: {work}", *rest] for work, *rest in rows["streaming"]]
    chart.draw([*rows["calls"], *rows["prose"], *streamed], _DOCS / "performance.svg")


if __name__ == "__main__":
    main()
