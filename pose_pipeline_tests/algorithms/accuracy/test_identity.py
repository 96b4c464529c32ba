import motmetrics
import numpy as np
import pytest

from pose_pipeline.algorithms.accuracy.identity import identity_scores
from pose_pipeline.algorithms.accuracy.pairs import from_dense
from pose_pipeline.core.candidates import Candidates


def crowd(seed):
    """Four boxes that jostle, and tracks of them with noise, gaps, swaps and a phantom."""
    random = np.random.default_rng(seed)
    corner = random.uniform(0, 50, (4, 2)) + random.normal(0, 4, (40, 4, 2)).cumsum(axis=0)
    truth = np.stack([corner, corner + 40], axis=2)
    tracks = np.concatenate([truth, truth[:, :1] + 8], axis=1) + random.normal(0, 5, (40, 5, 1, 2))
    for frame in random.integers(0, 40, 3):
        tracks[frame:] = tracks[frame:, random.permutation(5)]
    tracks[random.random((40, 5)) < 0.2] = np.nan
    truth[random.random((40, 4)) < 0.2] = np.nan
    return from_dense(tracks), from_dense(truth)


def distance_costs(labels, tracks):
    apart = np.linalg.norm(labels[:, None] - tracks[None], axis=-1).mean(axis=-1)
    return np.where(apart <= 20, apart, np.nan)


def overlap_costs(labels, tracks):
    first, second = (np.hstack([box[:, 0], box[:, 1] - box[:, 0]]) for box in (labels, tracks))
    apart = 1 - motmetrics.distances.boxiou(first[:, None], second[None])
    return np.where(apart <= 0.5, apart, np.nan)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("costs", "min_overlap"), [(distance_costs, None), (overlap_costs, 0.5)])
def test_agrees_with_motmetrics(seed, costs, min_overlap):
    predicted, truth = crowd(seed)
    events = motmetrics.MOTAccumulator(auto_id=True)
    for frame in range(40):
        labels, tracks = truth.between(frame, frame + 1), predicted.between(frame, frame + 1)
        events.update(labels.identity, tracks.identity, costs(labels.points, tracks.points))
    theirs = motmetrics.metrics.create().compute(events, metrics=["idf1", "mota", "num_switches"]).iloc[0]

    ours = identity_scores(predicted, truth, min_overlap=min_overlap)

    assert theirs.num_switches > 0
    assert (ours.idf1, ours.mota, ours.switches) == pytest.approx(tuple(theirs))


def test_no_predictions_score_nothing():
    scores = identity_scores(Candidates.empty(2), crowd(0)[1])
    assert (scores.idf1, scores.mota, scores.switches) == (0, 0, 0)
