"""Each Python block of the manual runs by itself, as it stands."""

import re
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[1] / "docs" / "responses.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```python\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("block", BLOCKS, ids=range(len(BLOCKS)))
def test_block_runs(block):
    exec(block, {})
