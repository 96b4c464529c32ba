"""Finding the points of one track's (T, K, 2) poses that do not fit the rest of their pose."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import known_mean, known_quantile, lengths
from pose_pipeline.core.arrays import Bools, Floats, Ints

REFERENCE_KEYPOINTS = 12  # Distances are measured from at most this many keypoints.


def implausibility(points: Floats, size_px: float) -> Floats:
    """(T, K) from 0 to 1: how unusual, among these poses, a point's distances to some other keypoints are."""
    distance = _distances(points)
    low, high = (known_quantile(distance[:: len(points) // 128 + 1], share) for share in (0.2, 0.8))
    beyond = (np.abs(distance - (low + high) / 2) / (high - low + 0.03 * size_px) - 1) / 2
    return np.nan_to_num(np.minimum(2 * known_mean(np.clip(beyond, 0, 1), axis=1), 1))


@dataclass(frozen=True)
class Bones:
    """Each keypoint's links to the two others whose distance from it is steadiest. No skeleton is needed."""

    other: Ints
    """(2, K)"""
    length_px: Floats
    spread_px: Floats

    @classmethod
    def of(cls, points: Floats, size_px: float) -> "Bones":
        sample, own = points[:: len(points) // 64 + 1], np.arange(points.shape[1])
        distance = lengths(sample[:, None] - sample[:, :, None])
        distance[:, own, own] = np.nan
        low, usual, high = (known_quantile(distance, share) for share in (0.15, 0.5, 0.85))
        spread = high - low + 0.02 * size_px
        rarity = 1 - np.isfinite(distance).mean(axis=0)
        order = np.argsort(spread + 0.1 * usual + 0.2 * size_px * rarity, axis=0)
        other = order[[0, min(1, len(own) - 1)]]
        return cls(other, usual[other, own], spread[other, own])

    def strain(self, points: Floats) -> list[Floats]:
        """Two (T, K) arrays: how unusual the length of each point's less, and of its more, strained bone is."""
        stretch = (lengths(points[:, self.other] - points[:, None]) - self.length_px) / self.spread_px
        # A bone that turns towards the camera looks shorter, but none looks longer.
        one, other = np.nan_to_num(np.log1p(np.maximum(stretch, -stretch / 2))).swapaxes(0, 1)
        return [np.minimum(one, other), np.maximum(one, other)]


def strays(points: Floats, guessed: Bools, detected: Bools, size_px: float) -> Bools:
    """(T, K) the `guessed` points that are too far from a third or more of their pose's `detected` ones."""
    seen, t = np.where(detected[..., None], points, np.float32(np.nan)), np.flatnonzero(guessed.any(axis=1))
    longest = 1.1 * known_quantile(_distances(seen[:: len(seen) // 128 + 1]), 0.9) + 0.1 * size_px
    beyond = _distances(points[t], seen[t]) - longest
    far = np.zeros_like(guessed)
    far[t] = guessed[t] & (3 * (beyond > 0).sum(axis=1) >= np.maximum(np.isfinite(beyond).sum(axis=1), 1))
    return far


def _distances(points: Floats, origins: Floats | None = None) -> Floats:
    """(T, references, K) pixels from each reference keypoint, taken from `origins` if given, to the others."""
    count = points.shape[1]
    some = np.linspace(0, count - 1, min(count, REFERENCE_KEYPOINTS)).astype(int)
    x, y = np.ascontiguousarray(np.moveaxis(points, -1, 0))
    start = (points if origins is None else origins)[:, some, None]
    distance = np.sqrt((start[..., 0] - x[:, None]) ** 2 + (start[..., 1] - y[:, None]) ** 2)
    distance[:, np.arange(len(some)), some] = np.nan
    return distance
