"""The charts that compare groups, as SVG."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from pose_pipeline.core.arrays import Floats
from pose_pipeline.report.lettering import width_em, words, wrapped
from pose_pipeline.report.palette import INK, colour
from pose_pipeline.report.svg import FONT_PT, to_svg

# Lengths are in units of the font's size. Every chart is as wide as a card on a phone, so its text is never shrunk.
_WIDTH = 26.4
_LINE = 1.25
_UPRIGHT_HEIGHT = 17
_MOST_NAME_WIDTH = 11.5
_MOST_UPRIGHT_GROUPS, _MOST_UPRIGHT_LINES = 5, 3


def interval(values: Floats) -> float | None:
    """Half the width of the 95% confidence interval of the mean, by Student's t; None for a single value."""
    from scipy.special import stdtrit  # It is slow to import, and a study without groups has no use for it.

    count = len(values)
    return float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5) if count > 1 else None


def comparison(groups: Sequence[tuple[str, Floats]], label: str, ceiling: float = np.inf) -> bytes:
    """A dot for each value, and each named group's mean with its interval. An empty group keeps its place and colour.

    The groups stand side by side if their names fit there, and otherwise each has a row. No value exceeds `ceiling`.
    """
    return to_svg(lambda: _figure([name for name, _ in groups], [values for _, values in groups], label, ceiling))


def _figure(names: list[str], groups: list[Floats], label: str, ceiling: float) -> Figure:
    # The interval of two or three animals is so wide that fitting all of it would flatten the dots.
    highest = max(np.max(values, initial=0) for values in groups)
    reach = max((np.mean(values) + (interval(values) or 0) for values in groups if len(values)), default=0)
    top = min(max(reach, highest), 2 * highest, ceiling) * 1.08 or 1
    number_width = width_em("0" * max(len(f"{top:.0f}"), 3 if top >= 1 else 5)) + 0.4
    figure, is_upright = _blank(names, number_width)
    (axes,) = figure.axes
    order = 1 if is_upright else -1
    for place, values in enumerate(groups):
        if len(values):
            spread = (np.arange(len(values)) * 0.618 % 1 - 0.5) * 0.24 * (len(values) > 1)
            dots, size = (place - 0.1 + spread, values)[::order], 5.5 if len(values) < 50 else 2.8
            axes.plot(*dots, "o", color=colour(place), ms=size, mew=0, alpha=0.85, clip_on=False, zorder=3)
            mean, half = np.mean(values), interval(values) or 0
            axes.plot(*([place + 0.2] * 2, [mean - half, mean + half])[::order], color=INK, lw=1)
            bar = "_" if is_upright else "|"
            axes.plot(*(place + 0.2, mean)[::order], bar, color=INK, ms=12 if is_upright else 8, mew=2, clip_on=False)
    if is_upright:
        axes.set(xlim=(-0.5, len(names) - 0.5), ylim=(0, top), ylabel=label)
    else:
        axes.set(ylim=(len(names) - 0.5, -0.5), xlim=(0, top), xlabel=label)
        axes.locator_params(axis="x", nbins=4 if number_width < 3 else 3, steps=[1, 2, 5, 10])
    axes.ticklabel_format(axis="y" if is_upright else "x", style="plain")
    return figure


def _blank(names: list[str], number_width: float) -> tuple[Figure, bool]:
    """A figure with room for the names, and whether they are side by side."""
    left = number_width + 2.8
    column = (_WIDTH - left - 0.5) / len(names) - 0.5
    lines = [wrapped(name, column) for name in names]
    is_upright = (
        len(names) <= _MOST_UPRIGHT_GROUPS
        and max(map(len, lines)) <= _MOST_UPRIGHT_LINES
        and all(width_em(word.rstrip()) <= column for name in names for word in words(name))
    )
    if is_upright:
        right, bottom, height = 0.5, 1.2 + _LINE * max(map(len, lines)), float(_UPRIGHT_HEIGHT)
    else:
        lines = [wrapped(name, _MOST_NAME_WIDTH) for name in names]
        left = max(max(width_em(line) for name in lines for line in name) + 1.3, 3)
        right, bottom = number_width / 2, 3.8
        height = len(names) * max(_LINE * max(map(len, lines)) + 0.5, 2.4)
    whole = bottom + height + 0.7
    figure = Figure((_WIDTH * FONT_PT / 72, whole * FONT_PT / 72))
    axes = figure.add_axes((left / _WIDTH, bottom / whole, 1 - (left + right) / _WIDTH, height / whole))
    (axes.xaxis if is_upright else axes.yaxis).set_ticks(range(len(names)), ["\n".join(name) for name in lines])
    return figure, is_upright
