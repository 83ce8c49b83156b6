"""Runs the benchmarks and prints their tables. `make bench` sets up what this needs."""

import argparse
import logging
import os
import platform
import re
from pathlib import Path

_DOCS = Path(__file__).parents[1] / "docs"
_PARTS = ("turn", "stages", "calls", "prose", "streaming", "adapter", "resources")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--write", action="store_true", help="update the manual's tables and chart")
    arguments = parser.parse_args()

    # Imported here, so that the processes that measure memory do not load the peers.
    import adapting
    import parsing
    import resources
    import stages
    import streaming
    import turn

    logging.getLogger("llm_router_utils").setLevel(logging.CRITICAL)
    parts = {
        "turn": (turn.rows, turn.turn_table),
        "stages": (stages.rows, stages.stages_table),
        "calls": (parsing.call_rows, parsing.calls_table),
        "prose": (parsing.prose_rows, parsing.prose_table),
        "streaming": (streaming.rows, streaming.streaming_table),
        "adapter": (adapting.rows, adapting.adapting_table),
        "resources": (resources.rows, resources.resources_table),
    }
    print(_machine())
    for name in arguments.only:
        measure, tabulate = parts[name]
        rows = list(measure())
        print(f"\n{tabulate(rows)}", flush=True)
        if arguments.write:
            _write("machine", _machine())
            _write(name, tabulate(rows))
        if arguments.write and name == "turn":
            import chart

            chart.draw(rows, _DOCS / "performance.svg")


def _machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = processor[0] if processor else platform.machine()
    return f"{name}, {os.cpu_count()} cores, Linux, CPython {platform.python_version()}."


def _write(part: str, text: str) -> None:
    """Puts `text` between the two marks that the page has for `part`."""
    page, mark = _DOCS / "performance.md", f"<!-- make bench: {part} -->"
    before, _, after = page.read_text(encoding="utf-8").split(mark)
    page.write_text(f"{before}{mark}\n\n{text}\n\n{mark}{after}", encoding="utf-8")


if __name__ == "__main__":
    main()
