"""The motion model, which predicts a subject's position from its tracklets and is robust to a wrong instance.

Two Kalman filters follow the subject's middle. One moves with the flow, which sees every turn but follows whatever is
in front. The other keeps a constant velocity, which gets through an occlusion. Some spots on the body move with the
flow too. They are renewed only slowly, so they stay on the right body while a detector mixes two up.
"""

import numpy as np

from pose_pipeline.algorithms.flow.sampling import grid_of
from pose_pipeline.algorithms.identity.kalman import ERROR_FRAMES, SEEN, SPOT_COUNT, SPOTS, follow_tracklet
from pose_pipeline.algorithms.identity.tracklets import MAX_LENGTH, Tracklets
from pose_pipeline.algorithms.identity.weights import IdentityWeights
from pose_pipeline.algorithms.numerics.geometry import (
    known_mean,
    known_quantile,
    least_of_each,
    lengths,
    pairs_by_frame,
)
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.flow import NO_FLOW, FlowSource

SPOT_POSITION = 0.7
"""Spots are placed this share of the way from the middle to a keypoint, where the flow is the body's."""
SPOT_RENEWAL = 0.7
"""This many spots are renewed in each confident frame."""
LEAST_SCATTER = 0.03  # Every instance's position has at least this error, in subject sizes.
FLOW_WINDOW = 128, 512
"""The flow is loaded for this many frames before and after a tracklet."""


class MotionModel:
    def __init__(self, tracklets: Tracklets, area_px: float, flow: FlowSource, weights: IdentityWeights) -> None:
        self._weights = weights
        self._tracklets = each = tracklets
        self._area, self._flow, self._held_until = area_px, flow, -1
        self._scatter = np.maximum(each.scatter, LEAST_SCATTER)
        self._noise = (self._scatter / np.clip(each.quality, 0.4, 1.5) * each.size_px) ** 2
        self.pace, speed = _pace_and_speed(each)
        self._speed = float(np.fmax(speed, 0.005 * np.median(each.size_px)))
        self.usual = np.maximum(np.log(area_px / (4 * np.pi * self._noise)), 0)
        """(N,) the log odds of an ordinary link from the frame before."""
        # The corners of a box do not say where the body is.
        is_box = each.ends.shape[2] == 2 and not (each.ends[:, :, 1] < each.ends[:, :, 0]).any()
        self._spot_count = 0 if is_box else SPOT_COUNT
        self.state_size = SPOTS + 3 * self._spot_count

    def follow(self, states: Floats, later: int) -> tuple[Floats, Floats]:
        """The log odds that tracklet `later` starts where it does if it is each subject's, and their states after it.

        `states` (M, state_size) are brought up to its first frame, in place. One whose variance is 0 is a newcomer's.
        """
        each, first = self._tracklets, int(self._tracklets.frames[later, 0])
        if first + MAX_LENGTH > self._held_until:
            self._held_until, self._grid = first + FLOW_WINDOW[1], grid_of(NO_FLOW)  # Free the old flow first.
            self._grid = grid_of(self._flow.window(max(first - FLOW_WINDOW[0], 0), self._held_until))
        size = float(each.size_px[later])
        odds, shares, after = np.zeros(len(states)), np.zeros((2, len(states))), np.zeros_like(states)
        marks, middles = each.frames[later].copy(), each.middles[later].astype(float)
        bodies = middles[::2, None] + SPOT_POSITION * (each.ends[later] - middles[::2, None])
        known = np.flatnonzero(np.isfinite(bodies[1, :, 0]))
        keypoint = known[(5 * np.arange(self._spot_count) + later) % SPOT_COUNT * len(known) // SPOT_COUNT]
        spots = np.column_stack([bodies[1, keypoint], keypoint]).ravel()
        # A subject that mostly rests can still dash, so the tracklet's own speed counts if it is higher.
        own_speed = lengths(np.diff(middles, axis=0)).sum() / max(marks[2] - marks[0], 2 * ERROR_FRAMES)
        speed = max(self._speed, float(own_speed))
        wander = float(np.hypot(self._weights.wander * size, 0 if len(self._grid[0]) else speed / 2))
        scales = float(self._noise[later]), size, wander, speed, self._area
        renewed = int((marks[2] - marks[0] + 1) * min(each.quality[later], 1) ** 2 * SPOT_RENEWAL + 0.7)
        follow_tracklet(states, self._grid, marks, middles, bodies[0], spots, renewed, scales, odds, shares, after)
        gap = np.maximum(first - states[:, SEEN], 1)
        if len(self._grid[0]):
            shares = 0.1 + np.minimum(shares, np.array([[0.3], [1]]))
            odds += (
                self._weights.spots * np.exp(-gap / 32) * np.log(shares / shares.max(axis=1, keepdims=True)).sum(axis=0)
            )
        return odds - self._weights.gap * np.log(np.maximum(gap / self.pace, 1)), after

    def posture(self, earlier: Ints, later: int) -> Floats:
        """The log odds from the poses' similarity, ignoring position. They are bounded, as detectors flip poses."""
        each = self._tracklets
        change = each.ends[later, 0] - each.ends[earlier, 1]
        bent = known_mean(lengths(change - known_mean(change, axis=1)[:, None]), axis=1) / each.size_px[later]
        spread = np.minimum(self._scatter[later] + 0.01 * (each.frames[later, 0] - each.frames[earlier, -1]), 0.3)
        alike = np.where(np.isnan(bent), 1, 0.3 / spread * np.exp(bent / 0.3 - bent / spread))
        return self._weights.posture * np.log(0.2 + 0.8 * alike)


def _pace_and_speed(tracklets: Tracklets) -> tuple[float, float]:
    """Return the number of frames from one frame with poses to the next, and a brisk speed in pixels per frame.

    The first is more than 1 only where poses were predicted for every nth frame.
    """
    frames, middles = tracklets.frames, tracklets.middles
    sampled, sample = np.unique(frames[:, 0], return_inverse=True)
    if len(sampled) > 1 and (frames[:, 0] == frames[:, 2]).all():
        now, then = pairs_by_frame(sample, sample + 1)
        speeds = lengths(middles[now, 0] - middles[then, 0]) / (frames[now, 0] - frames[then, 0])
        return float(np.median(np.diff(sampled))), float(np.quantile(speeds[least_of_each(now, speeds)], 0.8))
    with np.errstate(invalid="ignore"):
        speeds = lengths(middles[:, 2] - middles[:, 1]) / (frames[:, 2] - frames[:, 1])
    return 1.0, float(known_quantile(speeds.repeat(frames[:, 2] - frames[:, 0]), 0.8))
