"""Measures of poses that have missing keypoints. What cannot be measured is NaN, without a warning."""

import numpy as np

from pose_pipeline.core.arrays import Bools, Floats, Ints


def lengths(vectors: Floats) -> Floats:
    """Return the (...) Euclidean lengths of (..., 2) vectors."""
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)


def known_mean(values: Floats, axis: int) -> Floats:
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis=axis) / known.sum(axis=axis, dtype=values.dtype)


def known_quantile(values: Floats, share: float, axis: int = 0) -> Floats:
    """A quantile of the values that are not NaN. It is many times faster than `np.nanquantile`."""
    if not values.shape[axis]:
        return np.full(np.delete(values.shape, axis), np.nan)
    place = np.maximum(np.isfinite(values).sum(axis=axis, keepdims=True) - 1, 0) * share
    ordered = np.sort(values, axis=axis)
    low, high = (np.take_along_axis(ordered, side(place).astype(int), axis) for side in (np.floor, np.ceil))
    return ((low + high) / 2).squeeze(axis)


def has_points(points: Floats) -> Bools:
    """(...) whether each of (..., K, 2) poses has any keypoint."""
    return np.asarray(np.isfinite(points[..., 0]).any(axis=-1))


def _by_keypoint(points: Floats) -> Floats:
    """Rearrange to (K, 2, ...), because NumPy reduces a leading axis several times faster than an inner one."""
    return np.ascontiguousarray(np.moveaxis(points, (-2, -1), (0, 1)))


def centres(points: Floats) -> Floats:
    """Return the (..., 2) mean of the known keypoints of (..., K, 2) poses."""
    return np.moveaxis(known_mean(_by_keypoint(points), axis=0), 0, -1)


def extents(points: Floats) -> Floats:
    """(...) the diagonal of the box around (..., K, 2) points."""
    sides = _by_keypoint(points)
    return np.hypot(*(np.fmax.reduce(sides) - np.fmin.reduce(sides)))


def boxes(points: Floats, least_aspect: float = 0.0) -> Floats:
    """(..., 2, 2) the low and high corners of the box around (..., K, 2) points.

    A side is widened to `least_aspect` times the other, since points along a line have a box without area.
    """
    by_keypoint = np.ascontiguousarray(np.moveaxis(points, -2, 0))  # NumPy is slow over short inner axes
    low, high = np.fmin.reduce(by_keypoint), np.fmax.reduce(by_keypoint)
    size = high - low
    margin = np.maximum(least_aspect * np.maximum(size[..., :1], size[..., 1:]) - size, 0) / 2
    return np.stack([low - margin, high + margin], axis=-2)


def overlap(first: Floats, second: Floats) -> Floats:
    """Intersection over union of (..., 2, 2) boxes; 0 where one is missing."""
    shared = np.minimum(first[..., 1, :], second[..., 1, :]) - np.maximum(first[..., 0, :], second[..., 0, :])
    intersection = np.maximum(shared, 0).prod(axis=-1)
    union = sum((box[..., 1, :] - box[..., 0, :]).prod(axis=-1) for box in (first, second)) - intersection
    return np.divide(intersection, union, out=np.zeros_like(union), where=union > 0)


def pose_distances(first: Floats, second: Floats, size_px: Floats) -> Floats:
    """(N,) distances between (N, K, 2) poses, in units of (N,) sizes, and robust to a few wrong points.

    Poses that share no keypoint, or that face opposite ways, are a little farther apart than their centres.
    """
    apart = lengths(first - second) / size_px[:, None]
    typical = np.minimum(apart, np.fmin.reduce(apart, axis=1, keepdims=True) + 0.5)
    return np.fmin(known_mean(typical, axis=1), lengths(centres(first) - centres(second)) / size_px + 0.3)


def pairs_by_frame(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Every pair of rows with equal frames, from two sorted columns of frames, in order of the first."""
    begin, end = (np.searchsorted(second, first, side) for side in ("left", "right"))
    row = np.repeat(np.arange(len(first)), end - begin)
    return row, np.arange(len(row)) - np.repeat(np.cumsum(end - begin) - end, end - begin)


def least_of_each(group: Ints, cost: Floats | Ints) -> Ints:
    """The row of least cost in each group, in order of group."""
    order = np.lexsort((cost, group))
    return order[np.diff(group[order], prepend=-1) != 0]
