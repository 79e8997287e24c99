"""Draws each distinct order's speed against the usual order's."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .study import USUAL, Heat, Timing


def draw_heat(axes: Axes, heat: Heat, timings: list[Timing]) -> None:
    rows = sorted(timings, key=lambda timing: timing.ratio)
    labels, ratios = [row.label for row in rows], [row.ratio for row in rows]
    spreads = [[row.ratio - row.least for row in rows], [row.most - row.ratio for row in rows]]
    colours = ["#1a202c" if row.label == USUAL else "#2b6cb0" for row in rows]
    bars = axes.barh(labels, ratios, xerr=spreads, color=colours, ecolor="#a0aec0")
    axes.bar_label(bars, [f"{row.tflops:.0f}" for row in rows], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.margins(x=0.15, y=0.01)
    axes.set_title(", ".join(heat))
    axes.set_xlabel("Speed over the usual order's; labels are TFLOP/s")
    axes.spines[["top", "right"]].set_visible(False)


def draw(path: Path, gpu: str, heats: dict[Heat, dict[str, Timing]]) -> None:
    # Text stays text, and the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "tawa", "font.size": 8}):
        most_rows = max(map(len, heats.values()))
        figure = Figure(figsize=(5.5 * len(heats), 1.2 + 0.16 * most_rows), layout="constrained")
        figure.suptitle(f"Orders of passes on {gpu}", fontweight="bold", parse_math=False)
        for index, (heat, timed) in enumerate(heats.items(), 1):
            draw_heat(figure.add_subplot(1, len(heats), index), heat, list(timed.values()))
        figure.savefig(path, dpi=120, metadata={"Date": None})
