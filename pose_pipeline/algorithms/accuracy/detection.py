"""Whether subjects are found, by the PASCAL criterion on the boxes around their keypoints."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.accuracy.pairs import UNMATCHED, Pairs, cheapest_matching, mean_of_known
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.candidates import Candidates

PASCAL_OVERLAP = 0.5


def match_detections(
    predicted: Candidates, truth: Candidates, min_overlap: float = PASCAL_OVERLAP, least_aspect: float = 0.0
) -> Ints:
    """For each label, the row of the prediction that detects it, or `UNMATCHED`.

    From the best score down, a prediction takes the free label that it overlaps most, if by more than `min_overlap`.
    So dropping the predictions under a score never changes the matches of the rest.
    """
    pairs = Pairs.of(predicted, truth)
    overlaps = pairs.overlaps(least_aspect)
    order = np.lexsort((-overlaps, pairs.predicted_row))
    order = order[overlaps[order] > min_overlap]
    partner, used = np.full(len(truth), UNMATCHED), set()
    for label, prediction in zip(pairs.truth_row[order].tolist(), pairs.predicted_row[order].tolist(), strict=True):
        if partner[label] == UNMATCHED and prediction not in used:
            partner[label] = prediction
            used.add(prediction)
    return partner


def match_nearest(predicted: Candidates, truth: Candidates) -> Ints:
    """For each label, the row of a prediction in its frame, however far, so that the total distance is least."""
    pairs = Pairs.of(predicted, truth)
    costs = mean_of_known(pairs.distances())
    pairs, costs = pairs[np.isfinite(costs)], costs[np.isfinite(costs)]
    partner = np.full(len(truth), UNMATCHED)
    for frame in pairs.by_frame():
        labels, predictions = cheapest_matching(pairs.truth_row[frame], pairs.predicted_row[frame], costs[frame])
        partner[labels] = predictions
    return partner


@dataclass(frozen=True)
class Curve:
    """Precision and recall when only predictions that score at least `score` are kept, from the highest down."""

    score: Floats
    precision: Floats
    recall: Floats

    @classmethod
    def of(cls, scores: Floats, partner: Ints) -> "Curve":
        """Build the curve from the predictions' scores and the result of `match_detections`."""
        negated, level = np.unique(-scores, return_inverse=True)
        kept = np.bincount(level, minlength=len(negated)).cumsum()
        found = np.bincount(level[partner[partner != UNMATCHED]], minlength=len(negated)).cumsum()
        return cls(-negated, found / kept, found / max(len(partner), 1))

    @property
    def f1(self) -> Floats:
        total = self.precision + self.recall
        return np.divide(2 * self.precision * self.recall, total, out=np.zeros_like(total), where=total > 0)

    @property
    def average_precision(self) -> float:
        """The area under the curve of `precision_at` against recall."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(envelope @ np.diff(self.recall, prepend=0))

    def precision_at(self, recall: float) -> float:
        """The best precision with at least that recall; 0 if it is never reached."""
        return float(self.precision[self.recall >= recall].max(initial=0))


@dataclass(frozen=True)
class DetectionScores:
    """Precision, recall and F1, from 0 to 1, when no prediction is dropped for its score."""

    precision: float
    recall: float
    f1: float
    curve: Curve
    partner: Ints
    """For each label, the row of the prediction that detects it, or `UNMATCHED`."""


def detection_scores(
    predicted: Candidates, truth: Candidates, min_overlap: float = PASCAL_OVERLAP, least_aspect: float = 0.0
) -> DetectionScores:
    """A prediction in a frame without labels counts as false: see `on_labelled_frames`."""
    partner = match_detections(predicted, truth, min_overlap, least_aspect)
    found = int((partner != UNMATCHED).sum())
    return DetectionScores(
        precision=found / max(len(predicted), 1),
        recall=found / max(len(truth), 1),
        f1=2 * found / max(len(predicted) + len(truth), 1),
        curve=Curve.of(predicted.score, partner),
        partner=partner,
    )
