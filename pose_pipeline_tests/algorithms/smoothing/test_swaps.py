from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pose_pipeline.algorithms.skeletons import complete_skeleton
from pose_pipeline.algorithms.smoothing.reversals import cheapest_groups
from pose_pipeline.algorithms.smoothing.swaps import limb_groups, relabelled
from pose_pipeline.algorithms.tracking import track_poses
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton

LEGS = Skeleton(("back", *(f"{side}_{joint}" for joint in ("hip", "knee", "ankle") for side in ("left", "right"))))
MOUSE = Skeleton(("snout", "left_ear", "right_ear", "tail_base"))
LOWER_LEGS = [0, 1, 2, 4, 3, 6, 5]


def as_xy(positions, seed=0):
    return np.stack([positions.real, positions.imag], axis=-1) + np.random.default_rng(seed).normal(
        scale=0.7, size=(*positions.shape, 2)
    )


def walker(fps=30, frames=240):
    """Legs seen from the side, which cross twice in every second."""
    time = np.arange(frames)[:, None] / fps
    phase = 2 * np.pi * time + np.array([0, np.pi])
    hip = 100 * time + np.array([0, 2])
    knee = hip + 45j * np.exp(-0.5j * np.sin(phase))
    ankle = knee + 45j * np.exp(-0.5j * np.sin(phase) + 0.4j * (1 + np.cos(phase)))
    return as_xy(np.column_stack([hip[:, 0] - 50j, hip, knee, ankle]))


def mouse(speed=2.0, frames=600):
    """A mouse seen from above, which runs along a wide curve."""
    heading = np.exp(1j * np.arange(frames) / 150)[:, None]
    return as_xy(np.cumsum(speed * heading, axis=0) + heading * np.array([50, 35 - 10j, 35 + 10j, -50]))


def run(points, skeleton, fps=30, pinned=None, size_px=120):
    seen = np.isfinite(points[..., 0])
    pinned = np.zeros_like(seen) if pinned is None else pinned
    skeleton, time_s = complete_skeleton(skeleton, points), np.arange(len(points)) / fps
    return relabelled(points, seen * 0.9, pinned, skeleton, time_s, size_px)


def renamed(points, frames, order):
    faulty = points.copy()
    faulty[frames] = points[frames][:, order]
    return faulty


def turned(points, frames):
    """Put every point at the other end of the body, so that no renaming can put the ears back."""
    faulty = points.copy()
    faulty[frames] = points[frames][:, [0, 3]].sum(axis=1, keepdims=True) - points[frames]
    return faulty


@pytest.mark.parametrize("fps", [25, 60, 250])
def test_legs_that_really_cross_are_left_alone(fps):
    result = run(walker(fps), LEGS, fps)
    assert (result.source == np.arange(7)).all()


@pytest.mark.parametrize("fps, first, length", list(product([25, 60], [40, 44, 47], [5, 23, 60])))
def test_a_swapped_limb_is_put_back_whole(fps, first, length):
    truth = walker(fps)
    result = run(renamed(truth, slice(first, first + length), LOWER_LEGS), LEGS, fps)
    assert np.abs(result.points - truth).max() < 12
    assert ((result.source[:, 3] == 3) == (result.source[:, 5] == 5)).all()


def test_a_swap_that_starts_while_one_joint_is_hidden_is_undone():
    truth = walker()
    truth[35:48, 3] = np.nan
    result = run(renamed(truth, slice(40, 70), LOWER_LEGS), LEGS)
    np.testing.assert_array_equal(result.points, truth)


def test_tracking_does_not_swap_a_lone_pose_joint_by_joint():
    truth = walker()
    candidates = Candidates.of(renamed(truth, slice(40, 58), LOWER_LEGS), frame=np.arange(len(truth)))
    tracked = track_poses(candidates, LEGS)
    assert not tracked.limbs.swapped.any()
    assert np.abs(tracked.poses.dense(len(truth))[:, 0] - truth).max() < 10


def test_groups_are_whole_limbs_or_single_pairs():
    groups = limb_groups(complete_skeleton(LEGS, walker())).astype(int).tolist()
    assert groups == [[0, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 1], [1, 0, 0], [1, 1, 1]]


@pytest.mark.parametrize("frames", [slice(100, 101), slice(100, 160), slice(0, 90), slice(150, 600)])
def test_a_flip_of_any_length_leaves_a_whole_body(frames):
    truth = mouse()
    result = run(turned(truth, frames), MOUSE)
    assert np.abs(result.points - truth).max() < 6
    assert (result.source[frames] == [3, -1, -1, 0]).all()
    assert result.confidence[frames, 1] == pytest.approx(0.45)


def test_a_flip_that_passes_through_a_collapsed_body_is_undone():
    truth = mouse()
    faulty = turned(truth, slice(105, 160))
    faulty[100:105, 3], faulty[160:164, 0] = truth[100:105, 0], truth[160:164, 3]
    assert np.abs(run(faulty, MOUSE).points - truth).max() < 6


def test_a_flip_is_found_without_names_and_renames_what_it_can():
    truth = mouse()[:, [0, 3]]
    truth = np.concatenate([truth, 0.75 * truth + 0.25 * truth[:, ::-1]], axis=1)
    result = run(renamed(truth, slice(200, 300), [1, 0, 3, 2]), Skeleton(tuple("abcd")))
    np.testing.assert_array_equal(result.points, truth)


@pytest.mark.parametrize("speed", [-3.0, 0.0])
def test_a_body_that_goes_backwards_or_nowhere_is_not_turned(speed):
    result = run(mouse(speed), MOUSE)
    assert (result.source == np.arange(4)).all() and result.doubt.max() < 0.2


def test_travelling_backwards_does_not_stop_a_flip_from_being_told_by_its_two_jumps():
    truth = mouse(-0.2)
    assert np.abs(run(turned(truth, slice(200, 220)), MOUSE).points - truth).max() < 6


def test_pinned_points_keep_their_names_and_places():
    for faulty, skeleton in (
        (renamed(walker(), slice(40, 70), LOWER_LEGS), LEGS),
        (turned(mouse(), slice(40, 70)), MOUSE),
    ):
        for keypoint in range(len(skeleton)):
            pinned = np.zeros(faulty.shape[:2], bool)
            pinned[50, keypoint] = True
            np.testing.assert_array_equal(run(faulty, skeleton, pinned=pinned).points[pinned], faulty[pinned])


def test_a_glimpse_between_long_gaps_is_more_doubtful_than_a_steady_run():
    points = turned(mouse(), slice(500, 520))
    points[200:290] = points[293:380] = np.nan
    doubt = run(points, MOUSE).doubt
    assert doubt[290:293].min() > 1000 * doubt[50:150].max()


@settings(deadline=None)
@given(st.integers(1, 9), st.integers(0, 30), st.floats(0, 1), st.integers(0, 999))
def test_any_points_give_a_consistent_result(keypoints, frames, missing, seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(3, size=(frames, keypoints, 2)) * 60.0
    points[rng.random((frames, keypoints)) < missing] = np.nan
    result = run(points, Skeleton(("head", "tail", "mid", *LEGS.keypoints[1:])[:keypoints]))
    frame, keypoint = np.nonzero(result.source >= 0)
    np.testing.assert_array_equal(result.points[frame, keypoint], points[frame, result.source[frame, keypoint]])
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in result.source)
    assert ((result.doubt >= 0) & (result.doubt <= 1)).all() and not np.isinf(result.points).any()


def test_five_hundred_keypoints_are_relabelled():
    names = [f"{side}_{number}" for number in range(200) for side in ("left", "right")] + list(map(str, range(100)))
    rng = np.random.default_rng(0)
    truth = rng.uniform(0, 100, (500, 2)) + rng.normal(scale=0.5, size=(40, 500, 2))
    faulty = renamed(truth, slice(10, 20), [*(np.arange(400) ^ 1), *range(400, 500)])
    np.testing.assert_array_equal(run(faulty, Skeleton(tuple(names))).points, truth)


@pytest.mark.parametrize("seed", range(20))
def test_the_path_and_its_alternatives_match_trying_every_path(seed):
    rng = np.random.default_rng(seed)
    groups = np.array([[0, 0], [0, 1], [1, 1]], bool)
    reversal, held = rng.normal(scale=3, size=(6, 2)).astype(np.float32), rng.random((6, 3))
    costs = {}
    for path in product(range(3), repeat=6):
        states = np.array([0, *path, 0])
        if not ((states[1:] != states[:-1]) & (states[1:] > 0) & (states[:-1] > 0)).any():
            turns = (reversal[1:] * np.diff(groups[list(path)], axis=0)).sum()
            costs[path] = turns + held[range(6), path].sum() + 0.7 * np.count_nonzero(np.diff(states))
    path, extra = cheapest_groups(reversal, groups, held, 0.7)
    assert tuple(path) == min(costs, key=costs.get)
    through = [[min(cost for each, cost in costs.items() if each[t] == s) for s in range(3)] for t in range(6)]
    np.testing.assert_allclose(extra, np.array(through) - min(costs.values()), atol=1e-4)


def test_a_reversal_across_a_gap_is_gained_only_once():
    reversal = np.array([[0], [9], [np.nan], [np.nan], [np.nan], [-5], [9], [9]])
    path, _ = cheapest_groups(reversal, np.array([[False], [True]]), np.outer(np.ones(8), [0, 2]), 1)
    assert not path.any()
