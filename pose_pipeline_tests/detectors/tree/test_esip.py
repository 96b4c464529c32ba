import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.tree import PartTree, ScoreMaps, extremities, n_best, with_dummy_pose

ARM = PartTree.of([-1, 0], part=[1], type=0, offset=[[2, 0]], stiffness=0.1, bias=[[0]])


def springy(parents):
    children = np.flatnonzero(np.array(parents) >= 0)
    zeros = np.zeros((len(children), 2))
    return PartTree.of(parents, part=children, type=0, offset=zeros, stiffness=1, bias=zeros)


def test_extremities_are_the_last_bones_of_limbs_with_the_parts_along_them():
    person = Skeleton(("neck", "shoulder", "hip", "elbow", "wrist"), ((0, 1), (1, 2), (1, 3), (3, 4)))
    assert extremities(person, springy([-1, 0, 1, 1, 5, 3]), range(5)) == [[3, 5, 4]]
    fly = Skeleton(("thorax", "head", "abdomen"), ((0, 1), (0, 2)))
    assert extremities(fly, springy([-1, 0, 0]), range(3)) == [[1], [2]]


def test_the_next_frame_settles_a_doubtful_wrist():
    now, following = np.zeros((2, 2, 1, 9, 16), np.float32)
    now[0, 0, 4, 3], now[1, 0, 2, 5], now[1, 0, 6, 5] = 3, 1.1, 1.0
    following[0, 0, 4, 8], following[1, 0, 6, 10] = 3, 1.5
    maps = ScoreMaps(now, 4.0, (0, 0))
    # The next frame's maps cover another region, as a tracking crop does.
    next_maps = ScoreMaps(following[..., 2:], 4.0, (8, 0))
    refined = with_dummy_pose(ARM, [[0, 1]], maps, next_maps, lambda points: points * 0 + (20, 0), weight=0.5)

    assert n_best(ARM, [maps], 1).points[0].tolist() == [[12, 16], [20, 8]]
    assert n_best(ARM, [refined], 1).points[0].tolist() == [[12, 16], [20, 24]]


@given(st.integers(0, 2**32 - 1))
def test_the_added_score_bounds_the_best_dummy_and_meets_it_where_the_dummy_is_clear(seed):
    now, following = np.random.default_rng(seed).normal(size=(2, 2, 1, 3, 4)).astype(np.float32)
    cells = np.indices((3, 4))[::-1].reshape(2, -1).T
    steps = cells - cells[:, None]

    def gap():
        """Added score less Eq. 4's dummy terms, for each elbow and wrist."""
        maps = (ScoreMaps(scores, 1.0, (0, 0)) for scores in (now, following))
        elbow, wrist = (with_dummy_pose(ARM, [[0, 1]], *maps, np.zeros_like, 0.3).scores - now).reshape(2, -1)
        dummy = following[0].reshape(-1, 1) + following[1].ravel() - 0.1 * ((steps - (2, 0)) ** 2).sum(axis=2)
        link = 0.3 * (steps**2).sum(axis=2)
        exact = (dummy - link[:, None, :, None] - link[None, :, None, :]).max(axis=(2, 3))
        return elbow[:, None] + wrist - exact

    assert gap().min() > -1e-4
    following[0, 0, 1, 0] = following[1, 0, 2, 3] = 40
    np.testing.assert_allclose(gap(), 0, atol=1e-4)
