from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.algorithms.body.ellipses import ellipses_of, points_of
from pose_pipeline.algorithms.box_nms import box_nms
from pose_pipeline.algorithms.pose_nms import pose_nms
from pose_pipeline.algorithms.pose_nms.pose_space import ellipse_space
from pose_pipeline.algorithms.pose_nms.solver import Problem
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import NO_FLOW, FlowFields

POSE = np.array([[0.0, 0], [20, 0], [10, 15]])


def scattered(seed, frames, keypoints=3, missing=0.2):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 6 * frames + 1))
    points = rng.integers(2, size=(count, 1, 1)) * 15 + rng.normal(20, 5, (count, keypoints, 2))
    points[:, 1:][rng.random((count, keypoints - 1)) < missing] = np.nan
    confidence = rng.uniform(0.1, 1, (count, keypoints))
    return Candidates.of(points, frame=rng.integers(frames, size=count), confidence=confidence)


def space_loss(candidates, frame, centres, radius):
    """Eq. 2, with no normalisation."""
    total = 0.0
    for t, pose, belief, score in zip(
        candidates.frame, candidates.points, candidates.confidence, candidates.score, strict=True
    ):
        distances = [radius**2]
        for centre in centres[frame == t]:
            squared = ((pose - centre) ** 2).sum(axis=1)
            if (shared := np.isfinite(squared)).any():
                distances.append(np.average(squared[shared], weights=belief[shared]))
        total += score * min(distances)
    return total


@given(
    st.integers(0, 9999),
    st.integers(1, 8),
    st.sampled_from([0, 1, 30]),
    st.sampled_from([None, 1, 2]),
    st.booleans(),
    st.booleans(),
)
def test_the_loss_never_rises(seed, frames, smoothing, count, with_flow, as_ellipses):
    rng = np.random.default_rng(seed)
    candidates = scattered(seed, frames, 5, 0) if as_ellipses else scattered(seed, frames)
    flow = FlowFields.from_pixels(rng.normal(0, 2, (frames, 6, 6, 2)), 8) if with_flow else NO_FLOW
    problem = Problem(candidates, np.full(len(candidates), 10.0), flow, ellipse_space(10) if as_ellipses else None)
    losses = np.array(problem.solve(problem.seed_order(rng, 0), smoothing, count, patience=2).losses)
    assert len(losses) > 1
    assert (np.diff(losses) <= 1e-6 * losses[:-1] + 1e-9).all()


@given(st.integers(0, 9999), st.integers(1, 6))
def test_the_data_term_is_equation_2(seed, frames):
    candidates = scattered(seed, frames)
    problem = Problem(candidates, np.full(len(candidates), 10.0), NO_FLOW, None)
    solved = problem.solve(problem.seed_order(None, 0), 0, 2, patience=2)
    expected = space_loss(candidates, solved.frame + problem.start, solved.centres, 10)
    assert solved.losses[-1] == pytest.approx(expected, rel=1e-4, abs=1e-6)


def test_one_track_reaches_the_minimum_of_equation_5():
    x = np.random.default_rng(1).normal(size=(12, 1, 2))
    steps = np.diff(np.eye(12), axis=0)
    exact = np.linalg.solve(np.eye(12) + 2 * steps.T @ steps, x[:, 0])
    found = pose_nms(Candidates.of(x, frame=np.arange(12)), 50, smoothing=2)
    assert found.points[:, 0] == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_restarts_find_the_best_clustering_of_a_single_frame(seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(3, size=(7, 1, 1)) * 40.0 + rng.normal(0, 2, (7, 2, 2))
    candidates = Candidates.of(points, score=rng.uniform(0.2, 1, 7))
    losses = []
    for labels in product(range(3), repeat=7):
        groups = [np.equal(labels, group) for group in (0, 1) if group in labels]
        means = [np.average(candidates.points[own], 0, candidates.score[own]) for own in groups]
        squared = [((candidates.points - mean) ** 2).sum(axis=2).mean(axis=1) for mean in means]
        losses.append(candidates.score @ np.min([np.full(7, 100), *squared], axis=0))
    found = pose_nms(candidates, 10, count=2, restarts=5)
    assert space_loss(candidates, found.frame, found.points, 10) == pytest.approx(min(losses), rel=1e-3)


def test_the_result_is_a_weighted_centroid_and_a_missing_keypoint_has_no_say():
    partial = POSE + 3
    partial[2] = np.nan
    found = pose_nms(Candidates.of([POSE, partial, POSE + 100], score=[3, 1, 0.5]), 10, least_score=0.6)
    assert found.points[0] == pytest.approx(POSE + np.array([[1], [1], [0]]))
    assert found.support.tolist() == [4]


def test_tracks_have_a_score_a_start_and_an_end_and_bridge_an_empty_frame():
    frames = [0, 1, 2, 4, 5, 6, 4, 5]
    found = pose_nms(Candidates.of([POSE] * 6 + [POSE + 100] * 2, frame=frames), 10)
    assert found.spans.tolist() == [[0, 6], [4, 5]]
    assert found.track_scores.tolist() == [6, 2]
    assert found.between(3, 4).support.tolist() == [0]
    assert found.between(3, 4).points[0] == pytest.approx(POSE)


def test_a_fixed_count_joins_tracks_across_a_long_absence():
    frames = np.r_[0:5, 30:35]
    candidates = Candidates.of([POSE] * 10 + [POSE + 300] * 10 + [POSE + 150], frame=[*frames, *frames, 2])
    assert len(pose_nms(candidates, 10).spans) == 5
    assert pose_nms(candidates, 10, count=2).spans.tolist() == [[0, 34], [0, 34]]


def test_windows_are_solved_alone():
    candidates = Candidates.of([POSE + t for t in range(6)], frame=range(6))
    assert pose_nms(candidates, 10, window=3).spans.tolist() == [[0, 2], [3, 5]]
    assert pose_nms(candidates, 10, window=1).points == pytest.approx(candidates.points)


def test_motion_that_the_flow_explains_is_not_smoothed():
    candidates = Candidates.of([POSE + 4 * t for t in range(8)], frame=range(8))
    flow = FlowFields.from_pixels(np.full((7, 2, 2, 2), 4.0), 8)
    assert pose_nms(candidates, 30, smoothing=10, flow=flow).points == pytest.approx(candidates.points, abs=1e-3)
    assert np.abs(pose_nms(candidates, 30, smoothing=10).points - candidates.points).max() > 3


@pytest.mark.parametrize("candidates", [Candidates.empty(3), Candidates.of([POSE], score=0)])
@pytest.mark.parametrize("options", [{}, {"count": 2}, {"window": 1}])
def test_nothing_to_merge_gives_no_tracks(candidates, options):
    assert pose_nms(candidates, 10, **options).points.shape == (0, 3, 2)


def test_an_angle_is_averaged_on_its_circle_and_opposite_directions_stay_apart():
    ellipses = np.array([[50, 50, angle, 6, -1] for angle in (np.pi - 0.3, 0.3 - np.pi, 0)])
    found = pose_nms(Candidates.of(points_of(ellipses), score=[1, 1, 0.5]), 16, space=ellipse_space(64))
    merged, flipped = ellipses_of(found.points)
    assert np.abs(merged) == pytest.approx([50, 50, np.pi, 6, 1], abs=1e-4)
    assert flipped[2] == pytest.approx(0, abs=1e-4)


def test_box_nms_keeps_the_best_of_overlapping_boxes_in_each_frame():
    candidates = Candidates.of([POSE, POSE + 2, POSE + 50, POSE + 2], frame=[0, 0, 0, 1], score=[1, 0.9, 0.8, 0.7])
    assert box_nms(candidates).score == pytest.approx([1, 0.8, 0.7])
