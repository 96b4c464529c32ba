"""How noisy a detector is and how far the flow can be trusted, for each keypoint and moment, from the track itself."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import known_quantile, lengths
from pose_pipeline.algorithms.numerics.series import dots, running_mean, running_sum
from pose_pipeline.core.arrays import Bools, Floats

LEAST_NOISE_PX = 0.02
NOISE_FRAMES = 64
FLOW_ERROR_PX = 0.1
FLOW_ERROR_SHARE = 0.1
"""The flow's error is taken as `FLOW_ERROR_PX` plus this share of the motion."""
ERROR_INFLATION = 6.0
"""A detector's errors last for some frames, so its points are weighted as if this much more variable."""
MOVE_SIGMAS = 9.0
"""A move of this many standard deviations of the jitter is taken as real motion."""
LAGS = (1, 2, 4, 8)
DRIFT_FRAMES, DRIFT_SIGMAS = 17, 5.0
"""A steady drift from the flow over this many frames is real if it reaches this many standard deviations."""


USUAL_OUTLIER_SHARE = 0.2
"""Where more than this share of the points were dropped, the remaining ones are trusted less."""
BLEND_LAG = 12
RIDGE = 2.0


@dataclass(frozen=True)
class FlowBlend:
    """How each keypoint moves with the flow at itself and with that at the body's middle.

    Coarse flow is a little too slow at the edge of a body, and at a thin part or a box's corner it is the background's.
    """

    shares: Floats
    """(K, 2) the weights of the flow at the keypoint and of the flow at the body's middle."""

    @classmethod
    def fit(cls, path: Floats, kept: Bools, own: Floats, body: Floats) -> "FlowBlend":
        """Fit the weights by robust regression on moves over several frames, with a ridge towards (1, 0)."""
        flows = [running_sum(each, 0, BLEND_LAG - 1)[:-BLEND_LAG:2] for each in np.broadcast_arrays(own, body)]
        miss = (path[BLEND_LAG:] - path[:-BLEND_LAG])[::2] - flows[0]
        known = (kept[BLEND_LAG:] & kept[:-BLEND_LAG])[::2]
        change = np.zeros((path.shape[1], 2))
        for _ in range(2):
            left = miss - change[:, :1] * flows[0] - change[:, 1:] * flows[1]
            squared = dots(left, left)
            weight = known / (squared + 2 * np.fmax(known_quantile(np.where(known, squared, np.nan), 0.5), 0.1))
            normal = np.array([[(weight * dots(one, other)).sum(axis=0) for one in flows] for other in flows]).T
            target = np.array([(weight * dots(one, miss)).sum(axis=0) for one in flows]).T
            change = np.linalg.solve(normal + RIDGE * np.eye(2), target[..., None])[..., 0]
        return cls((change + np.array([1, 0])).astype(np.float32))

    def __call__(self, own: Floats, body: Floats) -> Floats:
        return self.shares[:, :1] * own + self.shares[:, 1:] * body


def jitter_variance(steps: Floats) -> Floats:
    """(T, K) px² along one axis, from (T, K, 2) steps less flow, which are NaN where not measured.

    For white noise, successive second differences have a covariance of −4σ². Motion slower than a quarter of the frame
    rate, however large, gives a positive one, and so is never taken for noise.
    """
    bend = steps - np.roll(steps, 1, axis=0)
    product = -dots(bend, np.roll(bend, -1, axis=0)) / 8
    # Take the quieter side and leave out the nearest frames, so that a single leap is not counted as noise.
    local = np.fmin(running_mean(product, NOISE_FRAMES, -4), running_mean(product, -4, NOISE_FRAMES))
    usual = known_quantile(running_mean(product, NOISE_FRAMES // 2, NOISE_FRAMES // 2)[::4], 0.3)
    return np.fmax(np.fmax(local, usual), LEAST_NOISE_PX**2)


def outlier_variance(miss_px: Floats, kept: Bools) -> Floats:
    """(T, K) px² to add to the jitter where many points were dropped, given how far each lay from the path.

    A detector that is plainly wrong in every other frame is seldom right in the rest, however steady those look.
    """
    dropped = np.isfinite(miss_px) & ~kept
    share = running_mean(np.where(np.isfinite(miss_px), dropped, np.nan), NOISE_FRAMES, NOISE_FRAMES)
    if not (share > USUAL_OUTLIER_SHARE).any():
        return np.zeros(kept.shape)
    typical = known_quantile(np.where(dropped, miss_px, np.nan), 0.25)
    return np.nan_to_num((np.maximum(share - USUAL_OUTLIER_SHARE, 0) * typical) ** 2 / 3)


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
        real = np.where(squared > MOVE_SIGMAS**2 * jitter, squared / lag, 0)
        excess += running_sum(real, lag - 1, 0) / lag
    velocity = running_sum(steps, DRIFT_FRAMES // 2, DRIFT_FRAMES // 2) / DRIFT_FRAMES
    doubt = np.where(seen_by_flow[:, None], (DRIFT_SIGMAS / DRIFT_FRAMES) ** 2 * jitter, 0)
    excess += 4 * np.maximum(dots(velocity, velocity) - doubt, 0)
    return variance + excess
