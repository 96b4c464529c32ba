import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.detectors.tree import PartTree, ScoreMaps, n_best
from pose_pipeline.detectors.tree.distance import best_source, distance_transform
from pose_pipeline.detectors.tree.inference import Beliefs
from pose_pipeline.detectors.tree.nbest import around_subject, distinct_subjects

seeds = st.integers(0, 2**32 - 1)


def random_problem(seed, parts, types, height, width):
    """A tree in shuffled order, with several springs a type, forbidden pairs of types and forbidden cells."""
    rng = np.random.default_rng(seed)
    name = rng.permutation(parts)
    parents = np.full(parts, -1)
    for child in range(1, parts):
        parents[name[child]] = name[rng.integers(child)]
    part = np.repeat(name[1:], 2 * types)
    bias = np.where(rng.random((len(part), types)) < 0.3, -np.inf, rng.normal(size=(len(part), types)))
    bias[:: 2 * types, 0] = 0
    tree = PartTree.of(
        parents,
        part=part,
        type=np.arange(len(part)) % types,
        offset=rng.uniform(-3, 3, (len(part), 2)),
        stiffness=rng.uniform(0.02, 1, (len(part), 2)),
        bias=bias,
    )
    scores = rng.normal(size=(parts, types, height, width)).astype(np.float32)
    scores[..., 1:][rng.random(scores[..., 1:].shape) < 0.2] = -np.inf
    return tree, scores


def score_of(tree, scores, poses):
    """Eq. 1 as written, for (N, P, 3) x, y and type."""
    x, y, kind = np.moveaxis(poses, 2, 0)
    total = scores[np.arange(len(tree)), kind, y, x].sum(axis=1, dtype=float)
    for part in tree.top_down[1:]:
        parent = tree.parents[part]
        step = poses[:, part, :2] - poses[:, parent, :2]
        by_spring = [
            np.where(
                kind[:, part] == tree.type[spring],
                tree.bias[spring, kind[:, parent]] - (step - tree.offset[spring]) ** 2 @ tree.stiffness[spring],
                -np.inf,
            )
            for spring in np.flatnonzero(tree.part == part)
        ]
        total += np.max(by_spring, axis=0)
    return total


@given(seeds, st.integers(1, 12), st.integers(1, 40), st.sampled_from([0, 0.5, 0.98]))
def test_distance_transform_equals_brute_force(seed, height, width, forbidden):
    rng = np.random.default_rng(seed)
    scores = np.where(rng.random((height, width)) < forbidden, -np.inf, rng.normal(size=(height, width)))
    scores = scores.astype(np.float32)
    offset, stiffness = rng.uniform(-15, 15, 2), 10 ** rng.uniform(-3, 0, 2)
    cells = np.indices((height, width))[::-1].reshape(2, -1).T
    through = scores.ravel() - (cells - cells[:, None] - offset) ** 2 @ stiffness

    spread = np.empty_like(scores)
    distance_transform(scores, offset, stiffness, spread)
    np.testing.assert_allclose(spread.ravel(), through.max(axis=1), atol=1e-4, rtol=1e-5)

    cell = rng.integers(len(cells))
    value, column, row = best_source(scores, scores.max(), *(cells[cell] + offset), stiffness, -np.inf)
    assert value == pytest.approx(through[cell].max())
    assert value == -np.inf or row * width + column == through[cell].argmax()


@given(seeds, st.integers(1, 4), st.integers(1, 2))
def test_max_marginals_equal_the_best_of_every_pose(seed, parts, types):
    tree, scores = random_problem(seed, parts, types, height=2, width=3)
    states = list(itertools.product(range(3), range(2), range(types)))
    every_pose = np.array(list(itertools.product(states, repeat=parts)))
    totals = score_of(tree, scores, every_pose)

    beliefs = Beliefs(tree, scores)
    for part in range(parts):
        expected = np.full(scores.shape[1:], -np.inf)
        np.maximum.at(expected, tuple(every_pose[:, part, ::-1].T), totals)
        np.testing.assert_allclose(beliefs.max_marginals(part), expected, atol=1e-4)


@given(seeds, st.integers(1, 7), st.integers(1, 3))
def test_n_best_poses_differ_and_score_what_they_claim(seed, parts, types):
    tree, scores = random_problem(seed, parts, types, height=9, width=14)
    maps = ScoreMaps(scores, cell_px=4.0, origin_px=(1.5, -3.0))
    poses = n_best(tree, [maps], 20, parts=range(parts), spacing=1)

    states = np.dstack([np.rint(maps.to_cells(poses.points)).astype(int), poses.types])
    np.testing.assert_allclose(score_of(tree, scores, states), poses.score, atol=1e-4)
    assert poses.score[0] == pytest.approx(Beliefs(tree, scores).max_marginals(tree.root).max(), abs=1e-4)
    assert (np.diff(poses.score) <= 0).all()
    assert len(np.unique(poses.points, axis=0)) == len(poses) >= 10


@given(seeds)
def test_pooling_levels_loses_no_pose(seed):
    tree, scores = random_problem(seed, 4, 2, height=12, width=12)
    levels = [ScoreMaps(scores[..., start:, start:], 4.0 + start, (0, 0)) for start in (0, 3, 6)]
    apart = np.concatenate([n_best(tree, [maps], 15, parts=range(4)).score for maps in levels])
    np.testing.assert_allclose(n_best(tree, levels, 15, parts=range(4)).score, np.sort(apart)[::-1][:15], atol=1e-5)


def test_a_weak_subject_beside_a_strong_one_gets_poses_of_its_own():
    tree = PartTree.of([-1, 0], part=[1], type=0, offset=[[0, 3]], stiffness=0.05, bias=[[0]])
    scores = np.zeros((2, 1, 12, 20), np.float32)
    scores[0, 0, 4, 5], scores[1, 0, 7, 5] = 9, 2
    scores[0, 0, 4, 13], scores[1, 0, 7, 13] = 2, 2
    maps = ScoreMaps(scores, 1.0, (0, 0))

    subjects = distinct_subjects(n_best(tree, [maps], 50, floor=3), radius_cells=1, shared=0.4)
    assert subjects.points[:, 0].tolist() == [[5, 4], [13, 4]]
    assert (n_best(tree, [maps], 5, parts=[1]).points[:, 0] == [5, 4]).all()
    own = n_best(tree, [around_subject(tree, maps, subjects.points[1], margin_cells=9, root_cells=1)], 5, parts=[1])
    assert len(own) == 5 and (own.points[:, 0] == [13, 4]).all()


@pytest.mark.parametrize(
    "fault", [{"parents": [1, 0]}, {"part": [0]}, {"type": 1}, {"stiffness": 0}, {"offset": [[np.nan, 0]]}]
)
def test_a_broken_tree_never_reaches_the_kernels(fault):
    sound = {"parents": [-1, 0], "part": [1], "type": 0, "offset": [[0, 3]], "stiffness": 1, "bias": [[0]]}
    with pytest.raises(ValueError):
        PartTree.of(**sound | fault)
