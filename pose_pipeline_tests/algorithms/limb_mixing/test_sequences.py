from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.algorithms.limb_mixing import mix_limbs, single_image_pose, whole_pose_viterbi
from pose_pipeline.algorithms.numerics.viterbi import cheapest_path
from pose_pipeline.algorithms.options import MixingWeights
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowFields
from pose_pipeline.core.skeleton import Skeleton

TREE = Skeleton(("hand", "neck", "elbow", "head"), ((1, 2), (2, 0), (1, 3)))
SCALE = 10


def every_path(frame):
    return product(*(np.flatnonzero(frame == t) for t in np.unique(frame)))


def small_clip(seed):
    rng = np.random.default_rng(seed)
    frame = np.repeat(np.arange(4), rng.integers(1, 4, 4))
    candidates = Candidates.of(
        rng.uniform(0, 30, (len(frame), 4, 2)), frame=frame, score=rng.uniform(0.1, 1, len(frame))
    )
    return candidates, FlowFields.from_pixels(rng.normal(0, 4, (4, 4, 4, 2)), 8)


@given(st.integers(0, 9999), st.sampled_from([np.inf, 1.5]))
def test_the_path_is_the_cheapest_of_all(seed, cap):
    rng = np.random.default_rng(seed)
    frame = np.sort(rng.integers(6, size=rng.integers(1, 11)))
    (node, toll), (arrival, departure) = rng.uniform(0, 2, (2, len(frame))), rng.normal(size=(2, len(frame), 3))

    def total(path):
        linked = [(i, j) for i, j in pairwise(path) if frame[j] == frame[i] + 1]
        return node[list(path)].sum() + sum(
            min(cap, toll[i] + ((arrival[j] - departure[i]) ** 2).sum()) for i, j in linked
        )

    path, cost = cheapest_path(frame, node, arrival, departure, toll, cap)
    assert [total(path), cost.sum()] == pytest.approx([min(map(total, every_path(frame)))] * 2, rel=1e-4)


@given(st.integers(0, 9999), st.sampled_from([0, 3]), st.sampled_from([0, 2.0]), st.sampled_from([0, 0.5]))
def test_each_limb_minimises_equation_6_given_its_parent(seed, dense_points, motion, dynamics):
    candidates, flow = small_clip(seed)
    weights = MixingWeights(dense_points=dense_points, motion=motion, dynamics=dynamics, patch_px=0)
    mixed = mix_limbs(candidates, TREE, SCALE, flow, weights)

    def total(path, child):
        parent, poses = TREE.parents[child], candidates.points[list(path)]
        joints = poses[:, [child] if parent < 0 else [parent, child]]
        points = joints if parent < 0 else np.linspace(joints[:, 0], joints[:, 1], dense_points + 2, axis=1)
        moves = flow.sample(np.arange(4)[:, None], points)
        cost = -0.5 * np.log(candidates.score[list(path)]).sum()
        cost += (
            ((np.diff(points, axis=0) - moves[:-1]) ** 2).sum() + dynamics * (np.diff(joints, axis=0) ** 2).sum()
        ) / SCALE**2
        if parent >= 0:
            cost += 5 * ((joints[:, 0] - mixed.points[:, parent]) ** 2).sum() / SCALE**2
        if child in (0, 3):
            fastest = np.abs(flow.steps).max(axis=(1, 2, 3)) * flow.step_px
            cost -= motion * (np.linalg.norm(moves[:, 1:], axis=2).sum(axis=1) / fastest).sum()
        return cost

    for child in range(4):
        least = min(total(path, child) for path in every_path(candidates.frame))
        assert [total(mixed.choice[:, child], child), mixed.cost[:, child].sum()] == pytest.approx(
            [least] * 2, abs=5e-3
        )


@given(st.integers(0, 9999))
def test_whole_pose_viterbi_minimises_equation_5(seed):
    candidates, flow = small_clip(seed)

    def total(path):
        poses = candidates.points[list(path)]
        miss = np.diff(poses, axis=0) - flow.sample(np.arange(3)[:, None], poses[:-1])
        return -0.5 * np.log(candidates.score[list(path)]).sum() + (miss**2).sum() / SCALE**2

    chosen = whole_pose_viterbi(candidates, SCALE, flow, MixingWeights(patch_px=0)).choice[:, 0]
    assert total(chosen) == pytest.approx(min(map(total, every_path(candidates.frame))), rel=1e-4)


def test_mixing_builds_a_pose_that_no_candidate_has():
    true = np.array([[0.0, 40], [20, 10], [5, 25], [20, 0]])
    wrong_hand, wrong_head = true.copy(), true.copy()
    wrong_hand[0], wrong_head[3] = (60, 60), (60, -30)
    candidates = Candidates.of([true, wrong_hand, wrong_head, true], frame=[0, 1, 1, 2])
    assert mix_limbs(candidates, TREE, SCALE).points[1] == pytest.approx(true)
    assert single_image_pose(candidates).points[1] == pytest.approx(wrong_hand)


def test_a_missing_joint_does_not_cost_its_children_and_a_pinned_one_wins():
    poses = np.tile(np.array([[0.0, 40], [20, 10], [5, 25], [20, 0]]), (4, 1, 1))
    poses[:, 2], poses[2, 3] = np.nan, (90, 90)
    pinned = np.arange(16).reshape(4, 4) == 11
    mixed = mix_limbs(Candidates.of(poses, frame=[0, 1, 1, 2], pinned=pinned), TREE, SCALE)
    assert (mixed.choice[:, 2] == -1).all()
    assert mixed.points[1, [0, 3]].tolist() == [[0, 40], [90, 90]]


@pytest.mark.parametrize("poses", [0, 1])
def test_an_empty_clip_and_a_single_frame(poses):
    candidates = Candidates.of(np.ones((poses, 4, 2)))
    for mixed in (
        mix_limbs(candidates, TREE, SCALE),
        whole_pose_viterbi(candidates, SCALE),
        single_image_pose(candidates),
    ):
        assert np.array_equal(mixed.points, candidates.points)


@pytest.mark.parametrize("seed", range(3))
def test_a_limb_whose_parent_is_rarely_seen_is_chosen_as_if_it_had_none(seed):
    rng, frame = np.random.default_rng(seed), np.repeat(np.arange(60), 3)
    points = rng.uniform(0, 40, (180, 2, 2))
    points[frame % 10 > 0, 0] = np.nan
    candidates = Candidates.of(points, frame=frame, score=rng.uniform(0.3, 1, 180))
    hung, free = (mix_limbs(candidates, Skeleton(("obstacle", "paw"), edges), SCALE) for edges in (((0, 1),), ()))
    assert hung.choice[:, 1].tolist() == free.choice[:, 1].tolist()
