from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.algorithms.clip.tracks import Origin
from pose_pipeline.algorithms.flow.sampling import grid_of
from pose_pipeline.algorithms.smoothing import jumps, smooth
from pose_pipeline.algorithms.smoothing.noise import jitter_variance
from pose_pipeline.algorithms.smoothing.smoother import solve_chain
from pose_pipeline.core.arrays import read_only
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
    (x, drift), (weight, stiffness) = rng.normal(size=(2, frames, 1, 2)), rng.uniform(0.1, 5, (2, frames, 1))
    weight[np.arange(frames) != rng.integers(frames)] *= rng.integers(2, size=(frames - 1, 1))
    rows = np.vstack([np.sqrt(weight) * np.eye(frames), np.sqrt(stiffness[:-1]) * np.diff(np.eye(frames), axis=0)])
    targets = np.vstack([np.sqrt(weight) * x[:, 0], np.sqrt(stiffness[:-1]) * drift[:-1, 0]])
    assert solve_chain(x, weight, drift, stiffness)[:, 0] == pytest.approx(np.linalg.lstsq(rows, targets)[0], abs=1e-4)


@given(st.integers(0, 9999))
def test_the_runs_kept_are_the_cheapest_choice(seed):
    rng = np.random.default_rng(seed)
    first, last, worth = np.arange(6) * 3, np.arange(6) * 3 + 2, rng.uniform(0, 6, 6)
    x = rng.normal(0, 8, (18, 2)).astype(np.float32)

    def total(kept):
        runs = np.flatnonzero(kept)
        cost = worth[~kept].sum() + worth[: runs[0]].sum() + worth[runs[-1] + 1 :].sum()
        for one, other in pairwise(runs):
            jump = max(np.linalg.norm(x[first[other]] - x[last[one]]) - (first[other] - last[one]) / 4, 0)
            cost += min(jump, jumps.JUMP_CAP) if other == one + 1 else jump + jumps.RUN_COST
        return cost

    chosen, cap = np.zeros(6, bool), np.full(18, jumps.JUMP_CAP)
    arrays = read_only(x, np.float32), read_only(np.ones(18), np.float32), cap, np.append(0, worth.cumsum())
    jumps._choose_runs(first, last, *arrays, grid_of(NO_FLOW), 0, chosen)
    options = (np.array(kept) for kept in product([False, True], repeat=6) if any(kept))
    assert total(chosen) == pytest.approx(min(map(total, options)), rel=1e-4)


@pytest.mark.parametrize("noise_px", [0.3, 3])
def test_jitter_is_measured_whatever_the_motion(noise_px):
    steps = np.diff(noisy(noise_px), axis=0) - np.diff(PATH, axis=0)[:, None] / 2
    assert np.sqrt(np.median(jitter_variance(steps))) == pytest.approx(noise_px, rel=0.25)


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
    assert error(result.points).max() < 3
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
