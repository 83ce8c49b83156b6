"""Draws what an agent turn costs anyway, and what tooladapter adds to that."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from results import Overhead, Row
from turn_workload import LENGTHS


def draw(rows: list[Row], path: Path) -> None:
    # Text stays text, and the file is the same for the same figures.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fixed", "font.size": 9})
    chart = Figure(figsize=(9, 0.32 * len(rows) + 1.1), layout="constrained")
    names = [str(row[0]).replace("`", "") for row in rows]
    columns = zip(
        *([cell for cell in row if isinstance(cell, Overhead)] for row in rows), strict=True
    )
    panels = chart.subplots(1, len(LENGTHS), sharey=True)
    for axes, length, cells in zip(panels, LENGTHS, columns, strict=True):
        baselines = [1000 * min(cell.baseline, cell.seconds) for cell in cells]
        added = [1000 * (cell.seconds - cell.baseline) for cell in cells]
        axes.barh(names, baselines, color="#c4c9ce", label="What it is compared with")
        widths = [max(extra, 0) for extra in added]
        bars = axes.barh(names, widths, left=baselines, color="#2f6f9f", label="Added")
        axes.bar_label(bars, [f"{extra:+.1f}" for extra in added], padding=3)
        longest = 1000 * max(cell.seconds for cell in cells)
        axes.set(title=f"{length:,} past calls", xlabel="ms of CPU", xlim=(0, 1.25 * longest))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    handles, labels = panels[0].get_legend_handles_labels()
    chart.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)
    chart.savefig(path, metadata={"Date": None})
