"""The report's charts, as SVG."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from scipy.special import stdtrit

from pose_pipeline.core.arrays import Bools, Floats
from pose_pipeline.report.scene import MARKED, colour

_INK, _FAINT = "#24292f", "#8c959f"
_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,  # A dollar sign in a name is a dollar sign.
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _FAINT,
    "axes.labelcolor": _INK,
    "axes.formatter.useoffset": False,
    **{f"{axis}tick.{part}": shade for axis in "xy" for part, shade in (("color", _FAINT), ("labelcolor", _INK))},
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw charts inside this."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The text stays text, and the browser has the fonts.
        yield


def interval(values: Floats) -> float | None:
    """Half the width of the 95% confidence interval of the mean, by Student's t; None for a single value."""
    count = len(values)
    return float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5) if count > 1 else None


def comparison(groups: Mapping[str, Floats], label: str) -> bytes:
    """A dot for each track, and each group's mean with its interval. An empty group keeps its place and colour."""
    figure = Figure((max(3.3, 1.2 + 0.85 * len(groups)), 2.9), layout="constrained")
    axes = figure.subplots()
    for place, values in enumerate(groups.values()):
        if len(values):
            spread = (np.arange(len(values)) * 0.618 % 1 - 0.5) * 0.24 * (len(values) > 1)
            size = 30 if len(values) < 50 else 8
            axes.scatter(place - 0.1 + spread, values, size, colour(place), alpha=0.85, lw=0, clip_on=False, zorder=3)
            axes.errorbar(place + 0.2, np.mean(values), interval(values), fmt="_", color=_INK, ms=12, mew=2, lw=1)
    axes.set_xticks(range(len(groups)), [textwrap.fill(name, 12) for name in groups])
    # The interval of two or three tracks is so wide that fitting all of it would flatten the dots.
    top = min(axes.dataLim.y1, 2 * max(np.max(values, initial=0) for values in groups.values()))
    axes.set(xlim=(-0.6, len(groups) - 0.4), ylabel=label, ylim=(0, top * 1.08 or 1))
    return _svg(figure)


def traces(lines: Mapping[int, tuple[Floats, Floats]], label: str) -> bytes:
    """Each track's values over time, by the index of its colour. NaN breaks a line."""
    figure = Figure((5.6, 2.5))
    axes = figure.add_axes((0.125, 0.18, 0.86, 0.78))
    for track, (time_s, values) in lines.items():
        axes.plot(time_s, values, color=colour(track), lw=1)
    axes.set(xlabel="time (s)", ylabel=label, ylim=(0, None), xmargin=0)
    return _svg(figure)


def raw_and_final(time_s: Floats, raw: Floats, final: Floats, marked: Bools, track: int) -> bytes:
    """One keypoint's (T, 2) positions as detected and as they ended up."""
    figure = Figure((5.6, 2.5))
    figure.subplots_adjust(left=0.125, bottom=0.18, right=0.985, top=0.96, hspace=0.15)
    for axis, axes in enumerate(figure.subplots(2, sharex=True)):
        axes.plot(time_s, raw[:, axis], ".", color=_FAINT, ms=3.5)
        axes.plot(time_s, final[:, axis], color=colour(track), lw=1.3)
        axes.plot(time_s[marked], final[marked, axis], "o", mec=MARKED, mfc="none", ms=5, mew=0.9)
        axes.set(ylabel=f"{'xy'[axis]} (px)", xmargin=0.01)
    axes.set_xlabel("time (s)")
    return _svg(figure)


def _svg(figure: Figure) -> bytes:
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return drawn.getvalue()
