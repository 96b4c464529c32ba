"""Each clip's charts over time, as SVG. They come from a template, since a Matplotlib figure takes 30 ms."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

import numpy as np
from matplotlib.ticker import MaxNLocator

from pose_pipeline.core.arrays import Bools, Floats
from pose_pipeline.report.html import rendered
from pose_pipeline.report.palette import FAINT, INK, MARKED, colour

_SIZE = 538, 240
_LEFT, _RIGHT, _TOP, _BOTTOM, _BETWEEN = 67, 526, 10, 197, 12


@dataclass(frozen=True)
class Series:
    time_s: Floats
    values: Floats
    """NaN breaks a line."""
    colour: str
    drawn_as: Literal["line", "dots", "rings"] = "line"


def traces(lines: Mapping[int, tuple[Floats, Floats]], label: str) -> bytes:
    """Each track's values over time, by the index of its colour."""
    return _chart({label: [Series(*line, colour(track)) for track, line in lines.items()]}, from_zero=True)


def raw_and_final(time_s: Floats, raw: Floats, final: Floats, marked: Bools, track: int) -> bytes:
    """One keypoint's (T, 2) positions as detected and as they ended up."""
    panels = {
        f"{name} (px)": [
            Series(time_s, raw[:, axis], FAINT, "dots"),
            Series(time_s, final[:, axis], colour(track)),
            Series(time_s[marked], final[marked, axis], MARKED, "rings"),
        ]
        for axis, name in enumerate("xy")
    }
    return _chart(panels, from_zero=False)


class _Axis:
    """Maps the range of some values to that from `start` to `end` on the chart."""

    def __init__(self, values: Sequence[Any], start: float, end: float, margins: tuple[float, float]) -> None:
        known = (joined := np.hstack(values))[np.isfinite(joined)]
        low, high = (known.min(), known.max()) if len(known) else (0, 1)
        high = max(high, low + 1e-3)
        self._range, self._ends = (low - margins[0] * (high - low), high + margins[1] * (high - low)), (start, end)
        ticks = MaxNLocator(max(int(abs(end - start) ** 0.5 / 2.4), 2), steps=[1, 2, 5, 10]).tick_values(*self._range)
        self.ticks = [(self(tick), f"{tick + 0:.10g}") for tick in ticks if self._range[0] <= tick <= self._range[1]]

    def __call__(self, values: Any) -> Any:
        return np.interp(values, self._range, self._ends).round(1)


def _chart(panels: Mapping[str, Sequence[Series]], from_zero: bool) -> bytes:
    """A panel for each label, one below the other."""
    across = _Axis([each.time_s for listed in panels.values() for each in listed], _LEFT, _RIGHT, (0, 0))
    pitch, drawn = (_BOTTOM - _TOP + _BETWEEN) / len(panels), []
    for place, (label, listed) in enumerate(panels.items()):
        top, bottom = _TOP + place * pitch, _TOP + (place + 1) * pitch - _BETWEEN
        values = [*(each.values for each in listed), *([0] if from_zero else [])]
        up = _Axis(values, bottom, top, (0 if from_zero else 0.05, 0.05))
        series = [(each, _runs(across(each.time_s), up(each.values))) for each in listed]
        drawn.append({"label": label, "top": top, "bottom": bottom, "ticks": up.ticks, "series": series})
    frame = {"size": _SIZE, "left": _LEFT, "right": _RIGHT, "ink": INK, "faint": FAINT}
    return rendered("chart.svg", panels=drawn, ticks=across.ticks, **frame).encode()


def _runs(x: Floats, y: Floats) -> list[list[tuple[float, float]]]:
    """The points, parted where one is missing."""
    runs = groupby(zip(x.tolist(), y.tolist(), strict=True), key=lambda point: math.isfinite(sum(point)))
    return [list(run) for is_known, run in runs if is_known]
