"""The coordinates in which Pose-NMS averages poses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.body.ellipses import ANGLE, ellipses_of, points_of
from pose_pipeline.core.arrays import Floats


@dataclass(frozen=True)
class PoseSpace:
    """A pose as M pairs of numbers, all scaled to pixels."""

    embed: Callable[[Floats], Floats]
    """(N, K, 2) keypoints to (N, M, 2) pairs."""
    restore: Callable[[Floats], Floats]
    positions: int
    """The number of leading pairs that are positions in the image, and so move with the flow."""
    circles: tuple[float, ...]
    """For each pair, 0, or the radius ρ if it is an angle held as ρ(cos θ, sin θ)."""


def ellipse_space(length_px: float) -> PoseSpace:
    """The space for ellipses of about this length: the centre, the direction on a circle, and two log sizes."""
    radius = length_px / 2

    def embed(points: Floats) -> Floats:
        ellipses = ellipses_of(points)
        direction = np.stack([np.cos(ellipses[:, ANGLE]), np.sin(ellipses[:, ANGLE])], axis=1)
        return np.stack([ellipses[:, :ANGLE], radius * direction, radius * ellipses[:, ANGLE + 1 :]], axis=1)

    def restore(pairs: Floats) -> Floats:
        angle = np.arctan2(pairs[:, 1, 1], pairs[:, 1, 0])
        return points_of(np.column_stack([pairs[:, 0], angle, pairs[:, 2] / radius])).astype(np.float32)

    return PoseSpace(embed, restore, positions=1, circles=(0.0, radius, 0.0))
