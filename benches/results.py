"""Measurements, and the Markdown table that shows them."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class Faster:
    """How many times as fast as a peer we are."""

    peer: str
    ratio: float

    def __str__(self) -> str:
        return f"{figure(self.ratio)}× ({self.peer})"


@dataclass
class Cost:
    """Ours as a multiple of something, or in some other unit, where less is better."""

    value: float
    unit: str = "×"

    def __str__(self) -> str:
        return f"{figure(self.value)}{self.unit}"


@dataclass
class Overhead:
    """The seconds that some work takes with tooladapter, and without it."""

    seconds: float
    baseline: float

    def __str__(self) -> str:
        added = 1000 * (self.seconds - self.baseline)
        return f"{self.seconds / self.baseline:.2f}× ({added:+.1f} ms)"


Row = list[str | float | Faster | Cost | Overhead]


def table(headings: list[str], rows: Iterable[Row]) -> str:
    cells = [[figure(c) if isinstance(c, float) else str(c) for c in row] for row in rows]
    first, *others = (f"| {' | '.join(line)} |" for line in [headings, *cells])
    return "\n".join([first, "|---" * len(headings) + "|", *others])


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
