"""A body's centre, length and jitter, measured from one subject's keypoints."""

import re
from collections.abc import Sequence

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import known_mean
from pose_pipeline.core.arrays import Floats, Ints

_FRONT = ("nose", "snout", "nosetip", "beak", "head", "ellipsefront", "front")
_BACK = ("tailbase", "tailstart", "tailroot", "tti", "rump", "abdomen", "ellipseback", "tail")


def body_centres(points: Floats) -> Floats:
    """(T, 2) the mean of the keypoints in (T, K, 2) successive poses, in which NaN marks a missing point.

    A missing keypoint still counts, so the centre does not jump: it moves along with the others, and eases from where
    it was last seen to where it is next seen. It is NaN only if no pose has a point.
    """
    seen = np.isfinite(points[..., 0])
    if not seen.any():
        return np.full((len(points), 2), np.nan)
    if seen.all():
        return points.mean(axis=1)
    shared_step = np.nan_to_num(known_mean(np.diff(points, axis=0), axis=1))
    carrier = np.concatenate([np.zeros((1, 2)), np.cumsum(shared_step, axis=0)])
    pose = np.arange(len(points))
    offsets = [
        [np.interp(pose, pose[when], offset[when]) for offset in (path - carrier).T]
        for path, when in zip(points.swapaxes(0, 1), seen.T, strict=True)
        if when.any()
    ]
    return carrier + np.mean(offsets, axis=0).T


def body_lengths(points: Floats, back: int | None = None, front: int | None = None) -> Floats:
    """(T,) pixels from `back` to `front`, or between the outermost points if one is missing; NaN for one point."""
    end = known_mean(points, axis=1)
    for _ in range(2):
        reach = np.nan_to_num(np.linalg.norm(points - end[:, None], axis=-1), nan=-1)
        end = points[np.arange(len(points)), reach.argmax(axis=1)]
    span = np.where(reach.max(axis=1) > 0, reach.max(axis=1), np.nan)
    if back is None or front is None:
        return span
    length = np.linalg.norm(points[:, front] - points[:, back], axis=-1)
    return np.where(np.isnan(length), span, length)


def jitter(points: Floats, frame: Ints) -> Floats:
    """(T,) how far keypoints lie, on average, from midway between the frames before and after. NaN beside a gap."""
    off_course = np.linalg.norm(points[1:-1] - (points[:-2] + points[2:]) / 2, axis=-1)
    result = np.full(len(points), np.nan)
    result[1:-1] = np.where(frame[2:] - frame[:-2] == 2, known_mean(off_course, axis=1), np.nan)
    return result


def body_ends(keypoints: Sequence[str]) -> tuple[int | None, int | None]:
    """Return the indices of the back and front keypoints, recognised by the names that labs usually give them."""
    words = (re.sub(r"[\W_]", "", name.lower()) for name in keypoints)
    plain = [re.sub("(top|side|bot|bottom)$", "", word) for word in words]  # A camera's view, as in `nose_top`.
    back, front = (next((plain.index(name) for name in end if name in plain), None) for end in (_BACK, _FRONT))
    return back, front
