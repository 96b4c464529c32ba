"""Line plots, side by side."""

from collections.abc import Mapping
from typing import NamedTuple

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from benchmarks.papers.cache import RESULTS

_MARKED_UP_TO = 12


class Panel(NamedTuple):
    title: str
    x_label: str
    y_label: str
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]]
    """x and y by name. Text for x is spaced evenly."""


def plot(name: str, *panels: Panel) -> None:
    figure = Figure(figsize=(4.2 * len(panels), 3.6), layout="constrained")
    for axes, panel in zip(figure.subplots(ncols=len(panels), squeeze=False)[0], panels, strict=True):
        for label, (x, y) in panel.lines.items():
            axes.plot(x, y, label=label, marker="." if len(x) <= _MARKED_UP_TO else None)
        axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
        axes.grid(alpha=0.3)
        axes.legend(fontsize="x-small")
    RESULTS.mkdir(parents=True, exist_ok=True)
    figure.savefig(RESULTS / f"{name}.png", dpi=90)
    print(f"\nPlot: {RESULTS / name}.png")
