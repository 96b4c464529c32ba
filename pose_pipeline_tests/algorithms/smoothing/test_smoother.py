import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.algorithms.clip.tracks import Origin
from pose_pipeline.algorithms.smoothing import smooth
from pose_pipeline.algorithms.smoothing.chain import solve_chain
from pose_pipeline.algorithms.smoothing.evidence import Track, _vote
from pose_pipeline.core.flow import NO_FLOW, FlowFields
from pose_pipeline.core.skeleton import Skeleton

BODY = Skeleton(("head", "earL", "earR", "tail"), mirror_pairs=((1, 2),))
SHAPE = np.array([[40.0, 0], [25, -12], [25, 12], [-40, 0]])
FRAMES = 200
TIME_S = np.arange(FRAMES) / 30
PATH = np.stack([100 + np.arange(FRAMES), 100 + 30 * np.sin(np.arange(FRAMES) / 6)], axis=1)
TRUE = PATH[:, None] + SHAPE
FLOW = FlowFields.from_pixels(np.diff(PATH, axis=0)[:, None, None], 1000)


def noisy(noise_px=0.5):
    return TRUE + np.random.default_rng(0).normal(0, noise_px, TRUE.shape)


def smoothed(points, flow=FLOW, **options):
    return smooth(points, TIME_S, BODY, 90, flow, **options)


def error(points):
    return np.linalg.norm(points - TRUE, axis=2)


@given(st.integers(0, 9999), st.integers(1, 9))
def test_the_chain_solves_its_least_squares_problem(seed, frames):
    rng = np.random.default_rng(seed)
    (x, drift), (weight, stiffness, inertia) = (
        rng.normal(size=(2, frames, 2, 2)),
        rng.uniform(0.1, 5, (3, frames, 2, 1)),
    )
    path, steps = (
        solve_chain(x, weight[..., 0], drift, stiffness[..., 0], inertia[..., 0]),
        np.diff(np.eye(frames), axis=0),
    )
    for k in range(2):
        scale = np.sqrt(np.vstack([weight[:, k], stiffness[:-1, k], inertia[1:-1, k]]))
        rows = np.vstack([np.eye(frames), steps, np.diff(steps, axis=0)])
        targets = np.vstack([x[:, k], drift[:-1, k], np.diff(drift[:-1, k], axis=0)])
        assert path[:, k] == pytest.approx(np.linalg.lstsq(scale * rows, scale * targets)[0], abs=1e-6)


@given(st.integers(0, 9999), st.integers(1, 3))
def test_a_vote_takes_weiszfelds_steps_among_a_points_neighbours(seed, stride):
    rng = np.random.default_rng(seed)
    points, weight = rng.normal(0, 5, (12, 1, 2)), rng.uniform(0.1, 1, (12, 1))
    votes, _ = _vote(np.float32(points), np.float32(weight), stride, np.float32([0.5]))
    for t in range(12):
        others = [
            other for other in range(t - 4 * stride, t + 4 * stride + 1, stride) if other != t and 0 <= other < 12
        ]
        pull = weight[others, 0]
        for _ in range(4):
            median = np.average(points[others, 0], axis=0, weights=pull)
            pull = weight[others, 0] / (np.linalg.norm(points[others, 0] - median, axis=1) + 0.5)
        assert points[t, 0] + votes[t, 0] == pytest.approx(median, abs=0.02)


@pytest.mark.parametrize("noise_px", [0.3, 3])
def test_jitter_is_measured(noise_px):
    points, seen = noisy(noise_px) - TRUE + 2 * np.arange(FRAMES)[:, None, None], np.ones((FRAMES, 4), bool)
    assert Track(points, seen * 1.0, seen, 90, NO_FLOW, 0).jitter_px == pytest.approx([noise_px] * 4, rel=0.25)


@given(st.integers(0, 9999), st.integers(1, 40), st.floats(0, 0.95))
def test_any_track_gives_finite_points_wherever_it_was_believed(seed, frames, missing):
    rng = np.random.default_rng(seed)
    points, confidence = rng.uniform(0, 300, (frames, 4, 2)), rng.random((frames, 4))
    points[rng.random((frames, 4)) < missing] = np.nan
    result = smooth(points, TIME_S[:frames], BODY, 90, confidence=confidence, least_confidence=0.2, undo_swaps=False)
    assert np.isfinite(result.points[np.isfinite(points[..., 0]) & (confidence >= 0.2)]).all()
    assert ((result.doubt >= 0) & (result.doubt <= 1)).all()


def test_the_result_does_not_depend_on_the_images_scale_or_direction():
    points, turn = noisy(2), np.array([[0, 3.0], [-3, 0]])
    points[50:55, 0] += 60
    moved = smooth(points @ turn + 500, TIME_S, BODY, 270).points
    assert moved == pytest.approx(smoothed(points, NO_FLOW).points @ turn + 500, abs=0.2)


def test_a_keypoint_that_is_only_glimpsed_is_not_filled_in_between():
    points = noisy()
    points[np.arange(FRAMES) % 25 > 1, 0] = np.nan
    assert np.isfinite(smoothed(points).points[:, 0, 0]).sum() == 16


def test_flow_that_misses_a_limb_does_not_pull_its_good_points_off():
    truth = TRUE.copy()
    truth[:, 0, 0] += 25 * np.sin(np.arange(FRAMES) / 3)
    points = truth + np.random.default_rng(0).normal(0, 0.5, truth.shape)
    points[:70, 0] += np.random.default_rng(1).normal(0, 15, (70, 2))
    assert np.linalg.norm(smoothed(points).points - truth, axis=2)[73:].max() < 3


def test_a_point_is_detected_only_if_it_moved_little():
    points = noisy(1)
    points[::7, 0, 0] += np.linspace(0, 30, len(points[::7]))
    result = smoothed(points)
    moved = np.linalg.norm(result.points - points, axis=2)
    assert moved[result.origin == Origin.DETECTED].max() < 3.7 < moved[result.origin == Origin.REPAIRED].max()


@pytest.mark.parametrize("noise_px", [0.5, 4])
def test_flow_removes_most_jitter_and_without_it_nothing_gets_worse(noise_px):
    points = noisy(noise_px)
    assert error(smoothed(points).points).mean() < 0.7 * error(points).mean()
    assert error(smoothed(points, NO_FLOW).points).mean() < error(points).mean()


@pytest.mark.parametrize("flow", [FLOW, NO_FLOW])
@pytest.mark.parametrize("fault", ["jump", "sides", "ends"])
def test_faults_are_repaired_and_marked(fault, flow):
    points, run = noisy(), slice(80, 90)
    touched = {"jump": [0], "sides": [1, 2], "ends": [0, 3]}[fault]
    points[run, touched] = points[run, touched] + 70 if fault == "jump" else points[run, touched[::-1]]
    result = smoothed(points, flow)
    assert error(result.points).max() < 5
    assert (result.origin[run, touched] == Origin.REPAIRED).all()
    assert (result.origin != Origin.DETECTED).sum() == 10 * len(touched)


def test_short_gaps_are_filled_and_long_ones_and_the_ends_are_not():
    points = noisy()
    points[:5, 0] = points[20:40, 0] = points[100:140] = np.nan
    result = smoothed(points)
    assert (result.origin[20:40, 0] == Origin.FILLED).all()
    assert error(result.points)[20:40, 0].max() < 2
    assert np.isnan(result.points[:5, 0]).all() and np.isnan(result.points[100:140]).all()
    assert np.isnan(smoothed(points, max_gap_s=0.5).points[20:40, 0]).all()


def test_a_point_that_is_not_believed_counts_only_where_its_neighbours_bear_it_out():
    points, confidence = noisy(), np.ones((FRAMES, 4))
    confidence[[20, 30], 0] = confidence[100:150, 0] = 0.05
    points[30, 0] = 0
    result = smoothed(points, confidence=confidence, least_confidence=0.3)
    assert result.origin[[20, 30], 0].tolist() == [Origin.DETECTED, Origin.FILLED]
    assert np.isnan(result.points[100:150, 0]).all()
    assert np.nanmax(error(result.points)) < 2


def test_a_pinned_point_stays_however_odd():
    points, pinned = noisy().astype(np.float32), np.zeros((FRAMES, 4), bool)
    points[50, 0] += 60
    points[70, [1, 2]] = points[70, [2, 1]]
    pinned[50, 0] = pinned[70, 1] = True
    assert np.array_equal(smoothed(points, pinned=pinned).points[pinned], points[pinned])


def test_with_everything_off_the_points_are_unchanged():
    points = noisy().astype(np.float32)
    points[50, 0], points[60, 1] = 0, np.nan
    result = smoothed(points, strength=0, undo_swaps=False, drop_jumps=False, max_gap_s=0)
    assert np.array_equal(result.points, points, equal_nan=True)


def test_without_flow_a_gap_does_not_follow_one_keypoint_that_flits_about():
    points = np.broadcast_to(SHAPE + 100, TRUE.shape).copy()
    points[::2, 3] += 200
    points[51:54, 0] = np.nan
    filled = smoothed(points, NO_FLOW, drop_jumps=False).points[51:54, 0]
    assert filled == pytest.approx(np.array([SHAPE[0] + 100] * 3), abs=1)
