"""Runs the benchmarks and prints their tables. `make bench` sets up what this needs."""

import argparse
import logging
import os
import platform
import re
from functools import partial
from pathlib import Path

_DOCS = Path(__file__).parents[1] / "docs"
_PARTS = ("turn", "litellm", "features", "adapter", "parser", "resources")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--write", action="store_true", help="update the manual's tables")
    parser.add_argument("--litellm", metavar="PYTHON", help="a Python that has litellm[proxy]")
    arguments = parser.parse_args()

    # Imported here, so that the processes that measure memory do not load the peers.
    import adapting
    import features
    import parsing
    import resources
    import turn

    logging.disable(logging.ERROR)
    parts = {
        "turn": (turn.rows, turn.turn_table),
        "litellm": (partial(turn.litellm_rows, arguments.litellm), turn.litellm_table),
        "features": (features.rows, features.features_table),
        "adapter": (adapting.rows, adapting.adapting_table),
        "parser": (parsing.rows, parsing.parser_table),
        "resources": (resources.rows, resources.resources_table),
    }
    print(_machine())
    for name in arguments.only:
        if name == "litellm" and not arguments.litellm:
            print("\nLiteLLM's proxy is left out, since --litellm was not given.")
            continue
        measure, tabulate = parts[name]
        rows = list(measure())
        print(f"\n{tabulate(rows)}", flush=True)
        if arguments.write:
            _write("machine", _machine())
            _write(name, tabulate(rows))


def _machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = processor[0] if processor else platform.machine()
    return f"{name}, {os.cpu_count()} cores, Linux, CPython {platform.python_version()}."


def _write(part: str, text: str) -> None:
    """Puts `text` between the two marks that the page has for `part`."""
    page, mark = _DOCS / "performance.md", f"<!--bench:{part}-->"
    before, _, after = page.read_text(encoding="utf-8").split(mark)
    page.write_text(f"{before}{mark}\n\n{text}\n\n{mark}{after}", encoding="utf-8")


if __name__ == "__main__":
    main()
