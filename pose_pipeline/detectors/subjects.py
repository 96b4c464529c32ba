"""Grouping a frame's poses by subject."""

import numpy as np

from pose_pipeline.algorithms.accuracy.keypoints import subject_size
from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.detectors.protocol import Detector

SAME_PLACE = 0.15
"""Two keypoints are in one place if nearer than this share of the subject's size."""


def subject_leaders(points: Floats, radius_px: Floats, shared: float) -> Ints:
    """(N,) for each of (N, K, 2) poses, sorted best first, the row of the best pose of its subject.

    A pose follows a better one if more than the share `shared` of its points lie near any point of that one: within
    the larger of their (N,) radii. Missing points count neither way.
    """
    leader = np.arange(len(points))
    known = np.isfinite(points[..., 0]).sum(axis=1)
    x, y = np.moveaxis(points, 2, 0).astype(np.float32, order="C")
    left = leader.copy()
    while len(left):
        best, left = left[0], left[1:]
        squared = (x[best, :, None, None] - x[left]) ** 2 + (y[best, :, None, None] - y[left]) ** 2
        near = np.fmin.reduce(squared) <= np.maximum(radius_px[left], radius_px[best])[:, None] ** 2
        follows = near.sum(axis=1) > shared * known[left]
        leader[left[follows]] = best
        left = left[~follows]
    return leader


def subjects_in(detector: Detector, image: Image) -> Candidates:
    """One pose for each subject in an image, best first."""
    if hasattr(detector, "subjects"):  # It tells subjects apart itself.
        return detector.subjects(image)
    found = detector.detect(image)
    return found[np.unique(subject_leaders(found.points, SAME_PLACE * subject_size(found.points), shared=0.5))]
