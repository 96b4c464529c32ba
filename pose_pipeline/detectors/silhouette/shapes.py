"""Measuring one body in its patch: its centre, its two ends, and how they differ."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from pose_pipeline.core.array_table import ArrayTable
from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.detectors.silhouette.outlines import FULL, Patch

TIP_LEVEL, TIP_REACH = 0.7, 0.5
"""A nose has about this cover or more, and is at most this many radii outside the outline, which cut it off."""
TAIL_RING, TAIL_REACH = (0.25, 0.9), 1.1
"""A tail is sought between these distances outside the body, and this near its end, in radii."""
_SOFTNESS = 0.05
"""Pixels whose distances from the centre differ by this many radii count as about equally far."""
_NO_TAIL = 0.12
"""The end of the body itself weighs as much as a tail of this area, in squared radii."""
SLICES = 6
_SLICE_DEVIATIONS = 0.6
PROFILE_SIZE = 3 * SLICES


@dataclass(frozen=True)
class Shapes(ArrayTable):
    """N bodies, in the pixels of shrunk frames. Nothing here knows which of a body's two ends is the head."""

    frame: Ints
    area: Floats
    strength: Floats
    """(N,) the mean cover inside the outline, about 1 for an animal."""
    centre: Floats
    spread: Floats
    """(N, 2, 2) the covariance of the body's pixels."""
    tips: Floats
    """(N, 2, 2) where the nose is, if the first end is the head, and if the second is."""
    bases: Floats
    """(N, 2, 2) likewise where the tail's base is, if that end is the rear."""
    profile: Floats
    """(N, PROFILE_SIZE) what the first half has more than the second: area, cover, and cover outside the body."""

    @property
    def axis(self) -> Floats:
        """(N, 2) from the second end to the first."""
        return self.tips[:, 0] - self.tips[:, 1]

    @classmethod
    def of(cls, frame: ArrayLike, measured: ArrayLike) -> "Shapes":
        """Unpack the rows that `measure` gave."""
        measures = np.asarray(measured, np.float32).reshape(-1, MEASURES)
        area, strength, centre, spread, tips, bases, profile = np.split(measures, np.cumsum([1, 1, 2, 4, 4, 4]), axis=1)
        spread, tips, bases = (each.reshape(-1, 2, 2) for each in (spread, tips, bases))
        return cls(np.asarray(frame, np.int64), area[:, 0], strength[:, 0], centre, spread, tips, bases, profile)


MEASURES = 16 + PROFILE_SIZE


def measure(patch: Patch, radius: float) -> Floats:
    return _measure(patch.cover, patch.outside(), radius, *patch.corner)


@njit(cache=True, nogil=True)
def _measure(cover: Image, outside: Floats, radius: float, left: int, top: int) -> Floats:
    rows, columns = np.nonzero(outside == 0)
    centre = np.array([columns.mean(), rows.mean()])
    dx, dy = columns - centre[0], rows - centre[1]
    xx, xy, yy = (dx * dx).mean() + 1 / 12, (dx * dy).mean(), (dy * dy).mean() + 1 / 12
    angle = np.arctan2(2 * xy, xx - yy) / 2
    axis = np.array([np.cos(angle), np.sin(angle)])
    along, far = dx * axis[0] + dy * axis[1], np.hypot(dx, dy)
    result = np.zeros(MEASURES, np.float32)
    corner = np.array([left, top])
    for end, side in enumerate((1, -1)):
        # A blunt end has no one farthest pixel, so the far ones are averaged.
        own = np.where(side * along >= 0, far, 0)
        weight = np.exp((own - own.max()) / (_SOFTNESS * radius))
        place = np.array([(weight * columns).sum(), (weight * rows).sum()]) / weight.sum()
        result[8 + 2 * end : 10 + 2 * end] = corner + _tip(cover, outside, centre, place, radius)
        result[12 + 2 * end : 14 + 2 * end] = corner + _base(cover, outside, centre, place, radius)
    result[16:] = _profile(cover, outside, centre, axis, along.std() + 0.5, radius).ravel() / len(rows)
    for index in range(len(rows)):
        result[1] += min(cover[rows[index], columns[index]], FULL) / (FULL * len(rows))
    result[0], result[2:4], result[4:8] = len(rows), corner + centre, np.array([xx, xy, xy, yy])
    return result


@njit(cache=True, nogil=True)
def _unit(vector: Floats) -> Floats:
    return vector / (np.hypot(vector[0], vector[1]) + 1e-9)


@njit(cache=True, nogil=True)
def _around(place: Floats, reach: float, image: Image) -> tuple[int, int, int, int]:
    top, bottom = max(int(place[1] - reach), 0), min(int(place[1] + reach) + 2, image.shape[0])
    return top, bottom, max(int(place[0] - reach), 0), min(int(place[0] + reach) + 2, image.shape[1])


@njit(cache=True, nogil=True)
def _tip(cover: Image, outside: Floats, centre: Floats, end: Floats, radius: float) -> Floats:
    """The covered point near `end` that is farthest from the centre, as a soft maximum."""
    top, bottom, left, right = _around(end, 1.5 * radius, cover)
    softness = max(_SOFTNESS * radius, 0.3)
    total, sum_x, sum_y, usual = 1e-9, 1e-9 * end[0], 1e-9 * end[1], np.hypot(end[0] - centre[0], end[1] - centre[1])
    for y in range(top, bottom):
        for x in range(left, right):
            share = min((cover[y, x] / FULL - TIP_LEVEL) * 4 + 0.5, 1.0)
            if share > 0 and outside[y, x] <= TIP_REACH * radius:
                weight = share**2 * np.exp((np.hypot(x - centre[0], y - centre[1]) - usual) / softness)
                total, sum_x, sum_y = total + weight, sum_x + weight * x, sum_y + weight * y
    tip = np.array([sum_x, sum_y]) / total
    return tip + 1.5 * softness * _unit(tip - centre)  # The soft maximum of a rounded end falls short by this much.


@njit(cache=True, nogil=True)
def _base(cover: Image, outside: Floats, centre: Floats, end: Floats, radius: float) -> Floats:
    """Where the body's outline is crossed on the way to the tail, or failing a tail, on the way through `end`."""
    top, bottom, left, right = _around(end, TAIL_REACH * radius, cover)
    total = _NO_TAIL * radius**2
    out = _unit(end - centre)
    tail = total * (end + radius * out / 2)
    for y in range(top, bottom):
        for x in range(left, right):
            if TAIL_RING[0] * radius < outside[y, x] <= TAIL_RING[1] * radius:
                weight = (cover[y, x] / FULL) ** 3 * max(
                    1 - np.hypot(x - end[0], y - end[1]) / (TAIL_REACH * radius), 0
                )
                total += weight
                tail[0], tail[1] = tail[0] + weight * x, tail[1] + weight * y
    place = tail / total
    step = _unit(end - radius * out - place) / 4
    for _ in range(int(8 * radius)):
        x, y = round(place[0]), round(place[1])
        if 0 <= y < cover.shape[0] and 0 <= x < cover.shape[1] and outside[y, x] == 0:
            return place - 4 * _SOFTNESS * radius * step
        place = place + step
    return end


@njit(cache=True, nogil=True)
def _profile(cover: Image, outside: Floats, centre: Floats, axis: Floats, deviation: float, radius: float) -> Floats:
    """(3, SLICES) sums over slices across the body, those of the second half counting against the first's."""
    sums = np.zeros((3, SLICES))
    for y in range(cover.shape[0]):
        for x in range(cover.shape[1]):
            if outside[y, x] < 2 * radius:
                along = ((x - centre[0]) * axis[0] + (y - centre[1]) * axis[1]) / (_SLICE_DEVIATIONS * deviation)
                place, side = min(int(abs(along)), SLICES - 1), np.sign(along)
                if outside[y, x] == 0:
                    sums[0, place] += side
                    sums[1, place] += side * (cover[y, x] / FULL - 1)
                else:
                    sums[2, place] += side * cover[y, x] / FULL
    return sums
