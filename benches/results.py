"""Measurements, their targets, and the Markdown table that shows them."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class Faster:
    """How many times faster we are than a peer."""

    peer: str
    ratio: float
    target: float | None = None

    def __str__(self) -> str:
        missed = self.target is not None and self.ratio < self.target
        return _marked(f"{figure(self.ratio)}× ({self.peer})", missed)


@dataclass
class Cost:
    """Ours as a multiple of something, or in some other unit, where less is better."""

    value: float
    target: float | None = None
    unit: str = "×"

    def __str__(self) -> str:
        missed = self.target is not None and self.value > self.target
        return _marked(f"{figure(self.value)}{self.unit}", missed)


Row = list[str | float | Faster | Cost]


def table(headings: list[str], rows: Iterable[Row]) -> str:
    cells = [[figure(c) if isinstance(c, float) else str(c) for c in row] for row in rows]
    lines = [headings, ["---"] * len(headings), *cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _marked(text: str, missed: bool) -> str:
    return f"{text} **missed**" if missed else text
