"""The error of poses that are already paired with their labels. Points are (N, K, 2), NaN where missing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pose_pipeline.algorithms.accuracy.pairs import distances, mean_of_known
from pose_pipeline.algorithms.numerics.geometry import boxes
from pose_pipeline.core.arrays import Floats

LOCALISATION_THRESHOLDS_PX = (15.0, 20.0, 25.0, 30.0, 35.0, 40.0)
INTER_OCULAR_FAILURE = 0.1
EYES_OF_68_POINTS = (tuple(range(36, 42)), tuple(range(42, 48)))
ELLIPSE_FAILURE = 5.0
ELLIPSE_SPREADS = (3.2, 2.9, 5.1, 0.077, 0.143)
"""Labellers' spread on Dollár et al.'s mice, in x and y (px), angle (degrees), length and aspect (octaves)."""


def subject_size(truth: Floats) -> Floats:
    """(N,) the longer side of the box around each label, in pixels."""
    return np.ptp(boxes(truth), axis=-2).max(axis=-1)


def within(predicted: Floats, truth: Floats, radius_px: ArrayLike) -> Floats:
    """(N, K) 1 for a point within its pose's radius, 0 for one outside or missing, NaN for one without a label."""
    near = distances(predicted, truth) <= np.asarray(radius_px)[..., None]
    return np.where(np.isnan(truth[..., 0]), np.nan, near)


def correct_keypoints(predicted: Floats, truth: Floats, alpha: float) -> Floats:
    """(N, K) as `within`, with a radius of `alpha` times the `subject_size`."""
    return within(predicted, truth, alpha * subject_size(truth))


def pck(predicted: Floats, truth: Floats, alpha: float) -> float:
    """The share of labelled points that are correct."""
    return float(mean_of_known(correct_keypoints(predicted, truth, alpha).ravel()))


def localisation_accuracy(
    predicted: Floats, truth: Floats, thresholds_px: Sequence[float] = LOCALISATION_THRESHOLDS_PX
) -> Floats:
    """(thresholds,) the share of labelled points that are within each distance."""
    return np.array([mean_of_known(within(predicted, truth, threshold).ravel()) for threshold in thresholds_px])


def either_way_round(predicted: Floats, truth: Floats, mirrored: Sequence[int]) -> Floats:
    """Each pose as it is, or with all its sides swapped if that is nearer: for a model that names image sides."""
    swapped = predicted[:, list(mirrored)]
    nearer = mean_of_known(distances(swapped, truth)) < mean_of_known(distances(predicted, truth))
    return np.where(nearer[:, None, None], swapped, predicted)


def inter_ocular_error(predicted: Floats, truth: Floats, eyes: Sequence[Sequence[int]] = EYES_OF_68_POINTS) -> Floats:
    """(N,) mean distance, over the true distance between the centroids of the two `eyes`; NaN without the eyes."""
    apart = distances(*(truth[:, list(eye)].mean(axis=1) for eye in eyes))
    return mean_of_known(distances(predicted, truth)) / np.where(apart > 0, apart, np.nan)


def ellipse_error(predicted: Floats, truth: Floats, spreads: Sequence[float] = ELLIPSE_SPREADS) -> Floats:
    """(N,) the root mean square difference of (N, 5) ellipses, each parameter in units of its spread.

    An ellipse is x, y, direction in radians, log2 of its length, and log2 of width over length.
    """
    difference = np.array(predicted - truth, float)
    difference[..., 2] = (np.degrees(difference[..., 2]) + 180) % 360 - 180
    return np.sqrt(((difference / spreads) ** 2).mean(axis=-1))


def failure_rate(errors: Floats, threshold: float) -> float:
    """The share of the known errors that are above `threshold`."""
    return float(mean_of_known(np.where(np.isnan(errors), np.nan, errors > threshold)))
