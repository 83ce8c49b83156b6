"""How far a small sample can be trusted. SciPy has both formulas, but is too large to require."""

from math import comb, sqrt
from statistics import NormalDist

CONFIDENCE = 0.95
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """Unlike the normal approximation, it holds for few items and for scores near 0 or 1."""
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return max(0.0, centre - margin), min(1.0, centre + margin)


def sign_test(wins: int, losses: int) -> float:
    """The chance of a split this uneven between two equally good contenders (exact McNemar)."""
    differing = wins + losses
    tail = sum(comb(differing, count) for count in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << differing))
