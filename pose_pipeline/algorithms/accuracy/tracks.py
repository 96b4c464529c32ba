"""How far tracks are from a reference, in position and in motion, with one matching of tracks for the whole clip."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.accuracy.identity import OwnTracks
from pose_pipeline.algorithms.accuracy.keypoints import within
from pose_pipeline.algorithms.accuracy.pairs import UNMATCHED, Pairs, distances, mean_of_known, take
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.candidates import Candidates

WRONG_PX = 20.0


def match_tracks(predicted: Candidates, truth: Candidates, wrong_px: float = WRONG_PX) -> Ints:
    """For each label, the row of the prediction of its subject's track, or `UNMATCHED`."""
    pairs = Pairs.of(predicted, truth)
    return nearest_tracks([pairs], wrong_px).partners(pairs)


def nearest_tracks(windows: Iterable[Pairs], wrong_px: float) -> OwnTracks:
    """Match each subject to one track over all the `windows` of a clip.

    Each point gains more the nearer it is, so that a long track wins over a fragment and one far point decides nothing.
    """
    return OwnTracks((pairs, np.nansum(1 / (1 + (pairs.distances() / wrong_px) ** 2), axis=1)) for pairs in windows)


def velocity_errors(matched: Floats, truth: Candidates) -> Floats:
    """(labels, K) the length of the difference between the step from the previous frame and the true step.

    `matched` holds each label's predicted points. It is NaN where one of the four points is missing.
    """
    order = np.lexsort((truth.frame, truth.identity))
    follows = (np.diff(truth.frame[order]) == 1) & (np.diff(truth.identity[order]) == 0)
    previous = np.full(len(truth), UNMATCHED)
    previous[order[1:][follows]] = order[:-1][follows]
    offset = matched - truth.points
    return distances(offset, take(offset, previous))


@dataclass(frozen=True)
class TrackErrors:
    mean_px: float
    """Mean distance of the points that are there."""
    wrong: float
    """The share of labelled points that are too far away, or missing."""
    velocity_px: float
    """Mean of `velocity_errors`."""
    matched: Floats
    """(labels, K, 2) each label's predicted points."""


def track_errors(predicted: Candidates, truth: Candidates, wrong_px: float = WRONG_PX) -> TrackErrors:
    matched = take(predicted.points, match_tracks(predicted, truth, wrong_px))
    return TrackErrors(
        mean_px=float(mean_of_known(distances(matched, truth.points).ravel())),
        wrong=1 - float(mean_of_known(within(matched, truth.points, wrong_px).ravel())),
        velocity_px=float(mean_of_known(velocity_errors(matched, truth).ravel())),
        matched=matched,
    )
