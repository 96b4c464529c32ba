"""Deciding which of a method's tracks stands for which subject of the truth."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from pose_pipeline.core.arrays import Floats, Ints
from testbed.cleaning.clip import Truth

LEAST_NEARNESS = 0.2
"""Frame by frame, a pose is a subject's only if its points are typically within two tolerances of the truth."""


def errors_px(points: Floats, truth: Floats, x_only: bool = False) -> Floats:
    """Return the distances between (..., 2) points, with NaN where either is missing."""
    offset = points - truth
    return np.abs(offset[..., 0]) if x_only else np.hypot(offset[..., 0], offset[..., 1])


def partners(points: Floats, truth: Truth) -> Ints:
    """Return the (frames, subjects) track of each subject, or -1, for (frames, tracks, K, 2) points."""
    tolerance = np.broadcast_to(truth.tolerance_px, truth.points.shape[:-1])[:, :, None]
    relative = errors_px(points[:, None], truth.points[:, :, None], truth.x_only) / tolerance
    nearness = np.nansum(1 / (1 + relative**2), axis=-1)
    partner = np.full(truth.points.shape[:2], -1)
    if not truth.by_frame:
        subject, track = linear_sum_assignment(nearness.sum(axis=0), maximize=True)
        partner[:, subject] = track
        return partner
    nearness[nearness < LEAST_NEARNESS * np.isfinite(relative).sum(axis=-1)] = 0
    for frame in np.flatnonzero(nearness.any(axis=(1, 2))):
        subject, track = linear_sum_assignment(nearness[frame], maximize=True)
        partner[frame, subject] = np.where(nearness[frame, subject, track] > 0, track, -1)
    return partner


def picked(values: Floats, partner: Ints) -> Floats:
    """Return each subject's row of (frames, tracks, ...) values, with NaN where it has no track."""
    chosen = values[np.arange(len(values))[:, None], partner].astype(np.float32)
    chosen[partner < 0] = np.nan
    return chosen


def matched(points: Floats, truth: Truth) -> Floats:
    """Return the (frames, subjects, K, 2) points of each subject's track."""
    return picked(points, partners(points, truth))


def longest_track(points: Floats) -> Floats:
    """Return the (frames, K, 2) points of the track that has the most, for a clip of one subject without a truth."""
    return points[:, np.isfinite(points).sum(axis=(0, 2, 3)).argmax()]
