"""Each clip's charts over time, as SVG."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pose_pipeline.core.arrays import Bools, Floats
from pose_pipeline.report.palette import FAINT, MARKED, SIDES, colour
from pose_pipeline.report.svg import to_svg


def traces(lines: Mapping[int, tuple[Floats, Floats]], label: str) -> bytes:
    """Each track's values over time, by the index of its colour. NaN breaks a line."""

    def plot() -> Figure:
        figure, (axes,) = _blank_panels(label)
        for track, line in lines.items():
            axes.plot(*line, color=colour(track), lw=1.1)
        axes.set_ylim(bottom=0, auto=None)
        return figure

    return to_svg(plot)


def raw_and_final(time_s: Floats, raw: Floats, final: Floats, marked: Bools, track: int) -> bytes:
    """One keypoint's (T, 2) positions as detected and as they ended up."""

    def plot() -> Figure:
        figure, panels = _blank_panels("x (px)", "y (px)")
        for axis, axes in enumerate(panels):
            axes.plot(time_s, raw[:, axis], "o", color=FAINT, ms=2.7, mew=0)
            axes.plot(time_s, final[:, axis], color=colour(track), lw=1.1)
            axes.plot(time_s[marked], final[marked, axis], "o", color=MARKED, mfc="none", ms=5.2, mew=0.75)
        return figure

    return to_svg(plot)


def both_sides(curves: Mapping[str, Floats], label: str) -> bytes:
    """A joint's angle on each side, from its (4, T) times and its least, mean and greatest angles."""

    def plot() -> Figure:
        figure, (axes,) = _blank_panels(label, width_in=3.9)
        axes.axhline(0, color=FAINT, lw=0.6)
        for side, (time_s, low, mean, high) in curves.items():
            known = np.pad(np.isfinite(mean), 1)
            alone = known[1:-1] & ~known[:-2] & ~known[2:]  # A line does not show a single point.
            axes.plot(time_s, mean, color=SIDES[side], lw=1.1, marker=".", ms=2, markevery=alone)
            if (high > low).any():
                axes.fill_between(time_s, low, high, color=SIDES[side], alpha=0.2, lw=0)
            # The axis spans the withheld frames too, so that all of a person's charts have the same times.
            axes.update_datalim([(at, 0) for at in time_s[np.isfinite(time_s)]])
        return figure

    return to_svg(plot)


def _blank_panels(*labels: str, width_in: float = 4.2) -> tuple[Figure, list[Axes]]:
    figure = _figure(labels, width_in)
    for axes in figure.axes:
        for drawn in [*axes.lines, *axes.collections]:
            drawn.remove()
        axes.relim()
        axes.set(xlim=(0, 1), ylim=(0, 1))  # A chart without data keeps these limits.
    for axes in figure.axes:  # Setting one panel's limits also fixes those of a panel that shares its time axis.
        axes.set_autoscale_on(True)
    return figure, figure.axes


@cache
def _figure(labels: tuple[str, ...], width_in: float) -> Figure:
    """A panel for each label. Every clip reuses it, and its labels have fixed positions, as layout is slow."""
    figure = Figure((width_in, 2.5), frameon=False)
    figure.subplots_adjust(left=0.7 / width_in, right=0.975, top=0.96, bottom=0.18, hspace=0.14)
    figure.subplots(len(labels), sharex=True)
    for axes, label in zip(figure.axes, labels, strict=True):
        axes.set(ylabel=label, xlabel="time (s)", xmargin=0)
        axes.set_title("", y=1)
        axes.tick_params(bottom=False, left=False, pad=1)
        axes.locator_params(nbins=6 // len(labels), steps=[1, 2, 5, 10], axis="y")
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10], axis="x")
        axes.yaxis.set_label_coords(-0.52 / (0.975 * width_in - 0.7), 0.5)
        axes.xaxis.set_label_coords(0.55, 0.07, figure.transFigure)
        axes.xaxis.set_visible(axes is figure.axes[-1])
    return figure
