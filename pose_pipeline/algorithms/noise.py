"""How noisy a detector is and how far the flow can be trusted, for each keypoint and moment, from the track itself."""

import numpy as np

from pose_pipeline.algorithms.geometry import known_quantile, lengths
from pose_pipeline.algorithms.series import dots, running_mean, running_sum
from pose_pipeline.core.arrays import Bools, Floats

LEAST_NOISE_PX = 0.02
NOISE_REACH = 24
FLOW_ERROR_PX = 0.1
FLOW_ERROR_SHARE = 0.1
"""The flow is off by so many pixels, plus this share of the motion."""
LASTING_ERROR = 4.0
"""A detector's errors last some frames, so as evidence its points have this many times the variance of their jitter."""
SIGNIFICANT = 6.0
"""A move of this many deviations of the jitter is real."""
LAGS = (1, 2, 4, 8)


def jitter_variance(steps: Floats) -> Floats:
    """(T, K) px² along one axis, from (T, K, 2) steps less flow, which are NaN where not measured.

    For white noise, successive second differences have a covariance of −4σ². Motion slower than a quarter of the frame
    rate, however large, gives a positive one, and so is never taken for noise.
    """
    bend = steps - np.roll(steps, 1, axis=0)
    product = -dots(bend, np.roll(bend, -1, axis=0)) / 8
    local = running_mean(product, NOISE_REACH)
    usual = known_quantile(np.where(np.isfinite(product), local, np.nan), 0.3)
    return np.fmax(np.fmax(local, usual), LEAST_NOISE_PX**2)


def motion_variance(steps: Floats, drift: Floats, jitter: Floats, seen_by_flow: Bools) -> Floats:
    """(T, K) px² along one axis: how far the true step may be from `drift`, given (T, K, 2) steps less drift.

    It is the flow's usual error, plus any motion over a few frames that jitter cannot explain: a thin limb, or a leap.
    Without flow, all of the recent motion counts.
    """
    variance = (FLOW_ERROR_PX + FLOW_ERROR_SHARE * lengths(drift)) ** 2
    excess = np.zeros_like(variance)
    for lag in LAGS:
        moved = running_sum(steps, 0, lag - 1)
        squared = dots(moved, moved)
        real = np.where(squared > SIGNIFICANT**2 * jitter, squared / lag, 0)
        excess += running_sum(real, lag - 1, 0) / lag
    if not seen_by_flow.all():
        velocity = running_sum(steps, 4, 4) / 9
        excess += np.where(seen_by_flow[:, None], 0, 4 * dots(velocity, velocity))
    return variance + excess
