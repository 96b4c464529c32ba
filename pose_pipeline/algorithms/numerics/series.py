"""Running operations along the first axis, which is time."""

import numpy as np

from pose_pipeline.core.arrays import Bools, Floats, Ints


def neighbours(known: Bools) -> tuple[Ints, Ints]:
    """For (T, K) flags, return the last known frame up to each frame (or -1) and the next from it on (or T)."""
    frame = np.arange(len(known))[:, None]
    before = np.maximum.accumulate(np.where(known, frame, -1), axis=0)
    return before, np.minimum.accumulate(np.where(known, frame, len(known))[::-1], axis=0)[::-1]


def bridged(known: Bools, time_s: Floats, max_gap_s: float) -> Bools:
    """(T, K) whether a frame is known, or lies between known frames that are at most `max_gap_s` apart."""
    before, after = neighbours(known)
    times = np.concatenate([time_s, [np.nan]])
    return times[after] - times[before] <= max_gap_s + 1e-6


def interpolated(values: Floats, known: Bools) -> Floats:
    """Fill the (T, K, ...) values that are not `known` (T, K): linearly in gaps, and constantly past the ends."""
    filled, frames = np.array(values), np.arange(len(values))
    columns = filled.reshape(*known.shape, -1)
    for keypoint in np.flatnonzero(known.any(axis=0) & ~known.all(axis=0)):
        there = known[:, keypoint]
        for column in columns[:, keypoint].T:
            column[~there] = np.interp(frames[~there], frames[there], column[there])
    return filled


def running_sum(values: Floats, before: int, after: int) -> Floats:
    """Sum over a window from `before` frames back to `after` frames ahead. Either may be negative."""
    pad = max(abs(before), abs(after)) + 1
    total = np.zeros((len(values) + 2 * pad, *values.shape[1:]))
    total[pad:-pad] = values
    np.cumsum(total, axis=0, out=total)
    return total[pad + after :][: len(values)] - total[pad - before - 1 :][: len(values)]


def running_mean(values: Floats, before: int, after: int) -> Floats:
    """Average the known values over the window of `running_sum`. It is NaN where the window has none."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        return running_sum(np.where(known, values, 0), before, after) / running_sum(known * 1.0, before, after)


def dots(first: Floats, second: Floats) -> Floats:
    return first[..., 0] * second[..., 0] + first[..., 1] * second[..., 1]
