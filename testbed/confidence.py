"""Whether a detector's keypoints are right, and whether its confidence says so."""

from collections.abc import Iterator

import numpy as np

from pose_pipeline.algorithms.accuracy.keypoints import either_way_round, subject_size, within
from pose_pipeline.algorithms.accuracy.pairs import distances
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.skeleton import Skeleton


def judged(found: Floats, truth: Floats, skeleton: Skeleton) -> Iterator[tuple[int, Floats]]:
    """For each labelled subject, the first of the `found` poses that lies on it, and which of its keypoints are right.

    A keypoint is right (1) within half the median bone of its label, with the sides either way round. It is NaN
    without a label.
    """
    parents, children = np.array(skeleton.edges).T
    for label in truth:
        labels = either_way_round(np.broadcast_to(label, found.shape), found, skeleton.mirrored)
        on_it = np.flatnonzero(np.nanmedian(distances(found, labels), axis=1) < subject_size(label[None]) / 2)
        for row in on_it[:1]:
            yield row, within(found[row], labels[row], np.nanmedian(distances(label[parents], label[children])) / 2)


def reliability(confidence: Floats, right: Floats) -> list[tuple[float, float, int]]:
    """For each tenth of confidence that has points: their mean confidence, the share that are right, and how many."""
    tenth = np.minimum((confidence * 10).astype(int), 9)
    groups = (tenth == each for each in np.unique(tenth))
    return [(confidence[own].mean(), right[own].mean(), int(own.sum())) for own in groups]


def calibration_error(confidence: Floats, right: Floats) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, over the tenths."""
    return sum(abs(mean - share) * count for mean, share, count in reliability(confidence, right)) / len(right)
