"""Where a recording was paused. Time that was not filmed counts for nothing."""

import numpy as np

from pose_pipeline.core.arrays import Bools, Floats

LEAST_PAUSE_S, LEAST_PAUSE_PERIODS = 1.0, 10
"""A pause lasts longer than both. A shorter interval is dropped frames, which the tracks bridge."""


def frame_durations(time_s: Floats, lone_frame_s: float) -> tuple[Floats, Bools]:
    """How long each frame lasts, and whether a pause follows it. Such a frame, and the last, last the mean time."""
    intervals = np.diff(time_s)
    if not len(intervals):
        return np.full(len(time_s), lone_frame_s), np.zeros(len(time_s), bool)
    is_pause = intervals > max(LEAST_PAUSE_S, LEAST_PAUSE_PERIODS * float(np.quantile(intervals, 0.5, method="lower")))
    usual = intervals[~is_pause].mean()
    return np.append(np.where(is_pause, usual, intervals), usual), np.append(is_pause, False)


def follows_pause(time_s: Floats, file_time_s: Floats) -> Bools:
    """Whether a pause comes just before each frame. A stated rate closes a pause, but the subject still moved."""
    clock = time_s if np.isnan(file_time_s).any() else file_time_s
    return np.append(False, frame_durations(clock, 1.0)[1][:-1])
