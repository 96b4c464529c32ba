"""Direction-sensitive ellipses. They are stored as five keypoints, and averaged and scored as five parameters.

The parameters are x and y of the centre, the direction from back to front in radians (0 is to the right, and it grows
clockwise in the picture), log2 of the length in pixels, and log2 of width over length.
"""

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.skeleton import Skeleton

ELLIPSE = Skeleton(
    keypoints=("ellipse_centre", "ellipse_front", "ellipse_back", "ellipse_left", "ellipse_right"),
    edges=((0, 1), (0, 2), (0, 3), (0, 4)),
)
ANGLE = 2
"""The index of the direction among the five parameters."""
_LEAST_SIDE_PX = 1.0


def is_ellipse(skeleton: Skeleton) -> bool:
    return skeleton.keypoints == ELLIPSE.keypoints


def ellipses_of(points: Floats) -> Floats:
    """(..., 5) parameters from (..., 4 or 5, 2) points, of which the last four are front, back, left and right.

    An ellipse that lacks one of those is all NaN.
    """
    front, back, left, right = np.moveaxis(points[..., -4:, :], -2, 0)
    axis = front - back
    length, width = (np.maximum(np.linalg.norm(side, axis=-1), _LEAST_SIDE_PX) for side in (axis, left - right))
    x, y = np.moveaxis((front + back) / 2, -1, 0)
    ellipses = np.stack([x, y, np.arctan2(axis[..., 1], axis[..., 0]), np.log2(length), np.log2(width / length)], -1)
    return np.where(np.isnan(ellipses).any(axis=-1, keepdims=True), np.nan, ellipses)


def points_of(ellipses: Floats) -> Floats:
    """(..., 5, 2) the keypoints of `ELLIPSE` from (..., 5) parameters. Left is the subject's, seen from above."""
    angle, log_length, log_aspect = np.moveaxis(ellipses[..., 2:, None], -2, 0)
    ahead = np.concatenate([np.cos(angle), np.sin(angle)], axis=-1) * 2**log_length / 2
    leftward = ahead[..., ::-1] * (1, -1) * 2**log_aspect
    return ellipses[..., None, :2] + np.stack([0 * ahead, ahead, -ahead, leftward, -leftward], axis=-2)
