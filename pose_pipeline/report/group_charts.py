"""The charts that compare groups, as SVG."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from pose_pipeline.core.arrays import Floats
from pose_pipeline.report.palette import INK, colour
from pose_pipeline.report.svg import to_svg


def interval(values: Floats) -> float | None:
    """Half the width of the 95% confidence interval of the mean, by Student's t; None for a single value."""
    from scipy.special import stdtrit  # It is slow to import, and a study without groups has no use for it.

    count = len(values)
    return float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5) if count > 1 else None


def comparison(groups: Mapping[str, Floats], label: str) -> bytes:
    """A dot for each track, and each group's mean with its interval. An empty group keeps its place and colour."""
    return to_svg(lambda: _figure(groups, label))


def _figure(groups: Mapping[str, Floats], label: str) -> Figure:
    figure = Figure((max(3.3, 1.2 + 0.85 * len(groups)), 2.9), layout="constrained")
    axes = figure.subplots()
    for place, values in enumerate(groups.values()):
        if len(values):
            spread = (np.arange(len(values)) * 0.618 % 1 - 0.5) * 0.24 * (len(values) > 1)
            size = 30 if len(values) < 50 else 8
            axes.scatter(place - 0.1 + spread, values, size, colour(place), alpha=0.85, lw=0, clip_on=False, zorder=3)
            axes.errorbar(place + 0.2, np.mean(values), interval(values), fmt="_", color=INK, ms=12, mew=2, lw=1)
    axes.set_xticks(range(len(groups)), [textwrap.fill(name, 12) for name in groups])
    # The interval of two or three tracks is so wide that fitting all of it would flatten the dots.
    top = min(axes.dataLim.y1, 2 * max(np.max(values, initial=0) for values in groups.values()))
    axes.set(xlim=(-0.6, len(groups) - 0.4), ylabel=label, ylim=(0, top * 1.08 or 1))
    return figure
