"""mypy and pyright take a program's right lines, and refuse each of its wrong ones."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = Path(__file__).parent / "cases" / "typed_program.py"
CHECKERS = {
    "mypy": ["--strict", "--follow-imports=silent"],
    "pyright": ["--pythonpath", sys.executable],
}


@pytest.mark.parametrize("checker", CHECKERS)
def test_exactly_the_wrong_lines_are_refused(checker):
    command = [sys.executable, "-m", checker, *CHECKERS[checker], str(PROGRAM)]
    report = subprocess.run(command, capture_output=True, text=True).stdout
    refused = set(map(int, re.findall(r"typed_program\.py:(\d+)(?::\d+ -|:) error", report)))
    lines = enumerate(PROGRAM.read_text().splitlines(), 1)
    assert refused == {number for number, line in lines if line.endswith("# wrong")}, report
