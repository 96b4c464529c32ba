"""Each clip's charts over time, as SVG."""

from collections.abc import Mapping
from functools import cache

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pose_pipeline.core.arrays import Bools, Floats
from pose_pipeline.report.palette import FAINT, MARKED, colour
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


def _blank_panels(*labels: str) -> tuple[Figure, list[Axes]]:
    figure = _figure(labels)
    for axes in figure.axes:
        for line in list(axes.lines):
            line.remove()
        axes.relim()
        axes.set(xlim=(0, 1), ylim=(0, 1), autoscale_on=True)  # A chart without data keeps these limits.
    return figure, figure.axes


@cache
def _figure(labels: tuple[str, ...]) -> Figure:
    """A panel for each label. Every clip reuses it, and its labels have fixed positions, as layout is slow."""
    figure = Figure((5.6, 2.5), frameon=False)
    figure.subplots_adjust(left=0.125, right=0.975, top=0.96, bottom=0.18, hspace=0.14)
    figure.subplots(len(labels), sharex=True)
    for axes, label in zip(figure.axes, labels, strict=True):
        axes.set(ylabel=label, xlabel="time (s)", xmargin=0)
        axes.set_title("", y=1)
        axes.tick_params(bottom=False, left=False, pad=1)
        axes.locator_params(nbins=6 // len(labels), steps=[1, 2, 5, 10], axis="y")
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10], axis="x")
        axes.yaxis.set_label_coords(-0.11, 0.5)
        axes.xaxis.set_label_coords(0.55, 0.07, figure.transFigure)
        axes.xaxis.set_visible(axes is figure.axes[-1])
    return figure
