"""Whether tracks keep their identities: MOTA and switches (CLEAR MOT), and IDF1 (Ristani et al. 2016)."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.accuracy.pairs import UNMATCHED, Pairs, cheapest_matching, mean_of_known
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.candidates import Candidates

IDENTITY_PX = 20.0


@dataclass(frozen=True)
class IdentityScores:
    """What became of each label, and the measures that follow."""

    followed: Bools
    """Some track is on it."""
    switched: Bools
    """That track is not the one that was last on this subject."""
    identified: Bools
    """The track that is its subject's own, over the whole clip, is on it."""
    predictions: int

    @property
    def switches(self) -> int:
        return int(self.switched.sum())

    @property
    def mota(self) -> float:
        labels, followed = len(self.followed), int(self.followed.sum())
        return 1 - ((labels - followed) + (self.predictions - followed) + self.switches) / labels

    @property
    def idf1(self) -> float:
        return 2 * int(self.identified.sum()) / (len(self.identified) + self.predictions)


def identity_scores(
    predicted: Candidates,
    truth: Candidates,
    *,
    max_distance_px: float = IDENTITY_PX,
    min_overlap: float | None = None,
) -> IdentityScores:
    """A track is on a label within a mean distance of `max_distance_px` or, if that is given, by `min_overlap`.

    A prediction in a frame without labels counts as false: see `on_labelled_frames`.
    """
    pairs = Pairs.of(predicted, truth)
    if min_overlap is None:
        costs, limit = mean_of_known(pairs.distances()), max_distance_px
    else:
        costs, limit = 1 - pairs.overlaps(), 1 - min_overlap
    pairs, costs = pairs[costs <= limit], costs[costs <= limit]
    identified = pair_whole_tracks(pairs, np.ones(len(costs))) != UNMATCHED
    return IdentityScores(*_follow(pairs, costs), identified, len(predicted))


def pair_whole_tracks(pairs: Pairs, gains: Floats) -> Ints:
    """For each label, its prediction under the one-to-one matching of tracks whose `pairs` gain most in all."""
    from scipy.optimize import linear_sum_assignment

    subjects, subject = np.unique(pairs.truth.identity[pairs.truth_row], return_inverse=True)
    tracks, track = np.unique(pairs.predicted.identity[pairs.predicted_row], return_inverse=True)
    total = np.zeros((len(subjects), len(tracks)))
    np.add.at(total, (subject, track), gains)
    matched = np.zeros(total.shape, bool)
    matched[linear_sum_assignment(total, maximize=True)] = True
    kept = pairs[matched[subject, track]]
    partner = np.full(len(pairs.truth), UNMATCHED)
    partner[kept.truth_row] = kept.predicted_row
    return partner


def _follow(pairs: Pairs, costs: Floats) -> tuple[Bools, Bools]:
    """Frame by frame, a subject keeps its last track while that is near enough; the rest are matched by cost."""
    followed, switched = np.zeros((2, len(pairs.truth)), bool)
    subject_of, track_of = pairs.truth.identity.tolist(), pairs.predicted.identity.tolist()
    taken = np.zeros(len(pairs.predicted), bool)
    last_track: dict[int, int] = {}
    for frame in pairs.by_frame():
        labels, predictions = pairs.truth_row[frame], pairs.predicted_row[frame]
        for label, prediction in zip(labels, predictions, strict=True):
            if last_track.get(subject_of[label]) == track_of[prediction] and not taken[prediction]:
                followed[label] = taken[prediction] = True
        free = ~followed[labels] & ~taken[predictions]
        if free.any():
            chosen = cheapest_matching(labels[free], predictions[free], costs[frame][free])
            for label, prediction in zip(*chosen, strict=True):
                followed[label] = True
                switched[label] = subject_of[label] in last_track
                last_track[subject_of[label]] = track_of[prediction]
    return followed, switched
