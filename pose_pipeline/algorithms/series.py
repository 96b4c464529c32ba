"""Running operations along the first axis, which is time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pose_pipeline.core.arrays import Bools, Floats, Ints


def neighbours(known: Bools) -> tuple[Ints, Ints]:
    """For (T, K), the nearest known frame at or before each, or -1; and at or after, or T."""
    frame = np.arange(len(known))[:, None]
    before = np.maximum.accumulate(np.where(known, frame, -1), axis=0)
    return before, np.minimum.accumulate(np.where(known, frame, len(known))[::-1], axis=0)[::-1]


def bridged(known: Bools, time_s: Floats, max_gap_s: float) -> Bools:
    """(T, K) what is known, or lies between known frames that are at most `max_gap_s` apart."""
    before, after = neighbours(known)
    times = np.concatenate([time_s, [np.nan]])
    return times[after] - times[before] <= max_gap_s + 1e-6


def interpolated(values: Floats, known: Bools) -> Floats:
    """(T, K, ...) with what is not `known` (T, K) made linear in between, and constant past the ends."""
    filled, frames = np.array(values), np.arange(len(values))
    columns = filled.reshape(*known.shape, -1)
    for keypoint in np.flatnonzero(known.any(axis=0) & ~known.all(axis=0)):
        there = known[:, keypoint]
        for column in columns[:, keypoint].T:
            column[~there] = np.interp(frames[~there], frames[there], column[there])
    return filled


def running_sum(values: Floats, before: int, after: int) -> Floats:
    total = np.concatenate([np.zeros((1, *values.shape[1:])), np.cumsum(values, axis=0, dtype=float)])
    frame = np.arange(len(values))
    return total[np.minimum(frame + after + 1, len(values))] - total[np.maximum(frame - before, 0)]


def running_mean(values: Floats, reach: int) -> Floats:
    """The mean of the known values within `reach` frames; 0 if there are none."""
    known = np.isfinite(values)
    return running_sum(np.where(known, values, 0), reach, reach) / np.maximum(running_sum(known * 1.0, reach, reach), 1)


def running_largest(values: Floats, reach: int, rank: int) -> Floats:
    """The `rank`-th largest of (T, K) values within `reach` frames, counting from 1."""
    padded = np.pad(values, ((reach, reach), (0, 0)), mode="symmetric")
    return np.sort(sliding_window_view(padded, 2 * reach + 1, axis=0), axis=-1)[..., -rank]


def dots(first: Floats, second: Floats) -> Floats:
    return first[..., 0] * second[..., 0] + first[..., 1] * second[..., 1]
