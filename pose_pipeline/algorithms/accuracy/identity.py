"""Whether tracks keep their identities: MOTA and switches (CLEAR MOT), and IDF1 (Ristani et al. 2016)."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.accuracy.pairs import UNMATCHED, Pairs, cheapest_matching, mean_of_known
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.candidates import Candidates

IDENTITY_PX = 20.0


@dataclass(frozen=True)
class IdentityScores:
    """The outcome for each label, and the tracking measures that follow from those."""

    followed: Bools
    """For each label, whether some track is near it."""
    switched: Bools
    """For each label, whether that track differs from the last one that was near the same subject."""
    identified: Bools
    """For each label, whether the track matched to its subject over the whole clip is near it."""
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
    """Score identities. A track matches a label within a mean `max_distance_px`, or by `min_overlap` if given.

    A prediction in a frame without labels counts as false: see `on_labelled_frames`.
    """
    near = near_pairs(predicted, truth, max_distance_px, min_overlap)
    return IdentityScorer([near[0]]).scores(*near)


def near_pairs(
    predicted: Candidates, truth: Candidates, max_distance_px: float, min_overlap: float | None
) -> tuple[Pairs, Floats]:
    """Return the pairs whose prediction is near enough to match the label, and the cost of each."""
    pairs = Pairs.of(predicted, truth)
    if min_overlap is None:
        costs, limit = mean_of_known(pairs.distances()), max_distance_px
    else:
        costs, limit = 1 - pairs.overlaps(), 1 - min_overlap
    return pairs[costs <= limit], costs[costs <= limit]


class OwnTracks:
    """The one-to-one matching of subjects to tracks with the highest total gain over all `windows` of a clip."""

    def __init__(self, windows: Iterable[tuple[Pairs, Floats]]) -> None:
        from scipy.optimize import linear_sum_assignment  # `status` imports this module, and SciPy is slow to load.

        gained: dict[int, float] = defaultdict(float)
        for pairs, gains in windows:
            couples, couple = np.unique(_couples(pairs), return_inverse=True)
            for key, gain in zip(couples.tolist(), np.bincount(couple, gains).tolist(), strict=True):
                gained[key] += gain
        high, low = np.divmod(np.array(list(gained), np.int64), 2**32)
        (subjects, subject), (tracks, track) = np.unique(high, return_inverse=True), np.unique(low, return_inverse=True)
        total = np.zeros((len(subjects), len(tracks)))
        total[subject, track] = list(gained.values())
        subject, track = linear_sum_assignment(total, maximize=True)
        self._matched = subjects[subject] * 2**32 + tracks[track]

    def partners(self, pairs: Pairs) -> Ints:
        """For each label, the prediction among its `pairs` that is on its subject's own track, or `UNMATCHED`."""
        kept = pairs[np.isin(_couples(pairs), self._matched)]
        partner = np.full(len(pairs.truth), UNMATCHED)
        partner[kept.truth_row] = kept.predicted_row
        return partner


def _couples(pairs: Pairs) -> Ints:
    """Encode each pair's subject and track as one integer."""
    subject, track = pairs.truth.identity[pairs.truth_row], pairs.predicted.identity[pairs.predicted_row]
    return subject.astype(np.int64) * 2**32 + (track + 1)


class IdentityScorer:
    """Scores a clip a window at a time. It is first given the `near_pairs` of all the windows."""

    def __init__(self, near: Iterable[Pairs]) -> None:
        self._own = OwnTracks((pairs, np.ones(len(pairs.truth_row))) for pairs in near)
        self._last_track: dict[int, int] = {}

    def scores(self, pairs: Pairs, costs: Floats) -> IdentityScores:
        """Score the next window, given its `near_pairs`."""
        followed, switched = _follow(pairs, costs, self._last_track)
        return IdentityScores(followed, switched, self._own.partners(pairs) != UNMATCHED, len(pairs.predicted))


def _follow(pairs: Pairs, costs: Floats, last_track: dict[int, int]) -> tuple[Bools, Bools]:
    """Frame by frame, a subject keeps its `last_track` while that is near enough; the rest are matched by cost."""
    followed, switched = np.zeros((2, len(pairs.truth)), bool)
    subject_of, track_of = pairs.truth.identity.tolist(), pairs.predicted.identity.tolist()
    taken = np.zeros(len(pairs.predicted), bool)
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
