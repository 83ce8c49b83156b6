"""How far a small sample can be trusted. A statistics package would be too large to require."""

from math import comb, sqrt
from statistics import NormalDist

CONFIDENCE = 0.95
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """Unlike the normal approximation, it holds for few items and for scores near 0 or 1."""
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return max(0.0, centre - margin), min(1.0, centre + margin)


def paired_interval(wins: int, losses: int, total: int) -> tuple[float, float]:
    """For the difference between two shares of the same items (Bonett and Price's adjusted Wald).

    Only the items on which the two differ add to its width, so it is narrower than their own
    intervals suggest.
    """
    won, lost = (wins + 1) / (total + 2), (losses + 1) / (total + 2)
    margin = _Z * sqrt((won + lost - (won - lost) ** 2) / (total + 2))
    return max(-1.0, won - lost - margin), min(1.0, won - lost + margin)


def sign_test(wins: int, losses: int) -> float:
    """The chance of a split this uneven between two equally good contenders (exact McNemar)."""
    differing = wins + losses
    tail = sum(comb(differing, count) for count in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << differing))
