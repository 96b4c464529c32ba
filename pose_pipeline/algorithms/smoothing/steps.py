"""Measuring the part of each keypoint's step that the flow does not explain, and its usual size."""

import numpy as np

from pose_pipeline.algorithms.flow.sampling import motion_at
from pose_pipeline.algorithms.numerics.geometry import known_quantile, lengths
from pose_pipeline.algorithms.numerics.series import dots, interpolated, running_max, running_sum
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.flow import FlowFields

JUMP_CAP = 20.0
"""A jump costs at most this many frames of evidence, so a plausible run twice as long is always kept."""
LEAST_STEP = 0.015
"""A step shorter than this share of the subject's size is ordinary for any keypoint."""
COHERENCE = 0.5
"""Steps with at least this correlation with their neighbours are real motion, and not detector errors."""


def unexplained_steps(points: Floats, flow: FlowFields, start: int) -> Floats:
    """(T, K, 2) each point's step to the next frame, less the flow; NaN if it is missing in either.

    For a keypoint that is seldom seen twice running, a step across a gap counts too, shared out over its frames.
    """
    known = np.isfinite(points[..., 0])
    steps = np.diff(interpolated(points, known), axis=0, append=np.full_like(points[:1], np.nan))
    steps -= motion_at(flow, start + np.arange(len(points)), points)
    followed = known & np.roll(known, -1, axis=0)
    counted = np.where(2 * followed.sum(axis=0) > known.sum(axis=0), followed, known)
    return np.where(counted[..., None], steps, np.float32(np.nan))


def ordinary_steps(steps: Floats, size_px: float) -> Floats:
    """(T, K) the length in pixels of an unexplained step when the detector makes no mistake.

    It is larger where steps continue each other, like those of a beating limb that the flow does not see.
    """
    length, glide = lengths(steps), _coherent_motion(np.nan_to_num(steps))
    usual = np.fmax(np.fmin(known_quantile(length, 0.9), 4 * known_quantile(length, 0.7)), LEAST_STEP * size_px)
    return np.maximum(np.maximum(usual, known_quantile(glide, 0.9)), 1.5 * glide)


def _coherent_motion(steps: Floats) -> Floats:
    """(T, K) the length of (T, K, 2) steps wherever they continue each other, and 0 elsewhere.

    A step of any swing slower than a quarter of the frame rate points the way of its two neighbours together. A
    detector's errors do not: they go out and come back.
    """
    around = np.roll(steps, 1, axis=0) + np.roll(steps, -1, axis=0)
    products = dots(steps, steps), dots(steps, around), dots(around, around)
    energy, along, spread = (running_sum(each, 3, 3) for each in products)
    coherent = along > COHERENCE * np.sqrt(np.maximum(energy * spread, 0)) + 1e-6
    return running_max(np.sqrt(np.maximum(energy, 0) / 7) * coherent, 3)
