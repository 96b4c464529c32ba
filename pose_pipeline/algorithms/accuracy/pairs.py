"""Pairing each label with each prediction of its frame, and measuring how near they are."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from pose_pipeline.algorithms.numerics.geometry import boxes, lengths, overlap, pairs_by_frame
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.candidates import Candidates

UNMATCHED = -1


def from_dense(tracks: ArrayLike) -> Candidates:
    """Poses with identities, from a (frames, tracks, K, 2) array that is NaN where something is missing."""
    points = np.asarray(tracks)
    frame, identity = np.indices(points.shape[:2]).reshape(2, -1)
    return Candidates.of(points.reshape(-1, *points.shape[2:]), frame=frame, identity=identity, score=1.0)


def on_labelled_frames(predicted: Candidates, truth: Candidates) -> Candidates:
    """The predictions that can be judged when only some frames are labelled."""
    return predicted[np.isin(predicted.frame, truth.frame)]


def take(points: Floats, rows: Ints) -> Floats:
    """`points[rows]`, NaN where the row is `UNMATCHED`."""
    return np.concatenate([points, np.full((1, *points.shape[1:]), np.nan, points.dtype)])[rows]


def distances(predicted: Floats, truth: Floats) -> Floats:
    """Pixels between (..., 2) points; NaN where either is missing."""
    return lengths(predicted - truth)


def mean_of_known(values: Floats) -> Floats:
    """The mean over the last axis, leaving out NaN; NaN if nothing is left."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=-1) / np.isfinite(values).sum(axis=-1)


@dataclass(frozen=True)
class Pairs:
    """All (label, prediction) pairs that share a frame, in order of label and then of prediction."""

    predicted: Candidates
    truth: Candidates
    truth_row: Ints
    predicted_row: Ints

    @classmethod
    def of(cls, predicted: Candidates, truth: Candidates) -> "Pairs":
        return cls(predicted, truth, *pairs_by_frame(truth.frame, predicted.frame))

    def __getitem__(self, kept: Bools) -> "Pairs":
        return Pairs(self.predicted, self.truth, self.truth_row[kept], self.predicted_row[kept])

    def distances(self) -> Floats:
        """(pairs, K) pixels; NaN where either keypoint is missing."""
        return distances(self.predicted.points[self.predicted_row], self.truth.points[self.truth_row])

    def overlaps(self, least_aspect: float = 0.0) -> Floats:
        """(pairs,) overlap of the two boxes. A keypoint that has no label is left out of the prediction's box too."""
        truth = self.truth.points[self.truth_row]
        predicted = np.where(np.isnan(truth), np.nan, self.predicted.points[self.predicted_row])
        return overlap(boxes(predicted, least_aspect), boxes(self.truth.points, least_aspect)[self.truth_row])

    def by_frame(self) -> list[slice]:
        """Return a slice of the pairs for each frame that has any."""
        starts = np.unique(self.truth.frame[self.truth_row], return_index=True)[1]
        return [slice(start, stop) for start, stop in pairwise([*starts, len(self.truth_row)])]


def cheapest_matching(rows: Ints, columns: Ints, costs: Floats) -> tuple[Ints, Ints]:
    """Match as many of the listed (row, column) pairs one to one as possible, at the least total cost."""
    from scipy.optimize import linear_sum_assignment  # `status` imports this module, and SciPy is slow to load.

    row_names, row = np.unique(rows, return_inverse=True)
    column_names, column = np.unique(columns, return_inverse=True)
    forbidden = 2 * float(np.abs(costs).sum()) + 1
    table = np.full((len(row_names), len(column_names)), forbidden)
    table[row, column] = costs
    row, column = linear_sum_assignment(table)
    allowed = table[row, column] < forbidden
    return row_names[row[allowed]], column_names[column[allowed]]
