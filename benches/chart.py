"""Draws how many times faster we are than the fastest peer that gave the right answer."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from results import Faster, Row, figure


def draw(rows: list[Row], path: Path) -> None:
    bars = [(str(row[0]), row[2]) for row in rows if isinstance(row[2], Faster)]
    # Text stays text, and the file is the same for the same figures.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fixed", "font.size": 9})
    chart = Figure(figsize=(8, 0.24 * len(bars) + 0.9), layout="tight")
    axes = chart.subplots()
    for work, bar in bars:
        # Bars start at parity, so one that loses points left.
        axes.barh(work, bar.ratio - 1, left=1, color="#2f6f9f" if bar.ratio >= 1 else "#b5482f")
        axes.text(1.1 * max(bar.ratio, 1), work, f"{figure(bar.ratio)}×  {bar.peer}", va="center")
    ratios = [bar.ratio for _, bar in bars]
    axes.set(xscale="log", xlim=(0.5 * min(1, *ratios), 15 * max(ratios)), ymargin=0.01)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("times faster than the fastest right peer (log scale)")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    chart.savefig(path, metadata={"Date": None})
