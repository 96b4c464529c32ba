import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.algorithms.skeletons import complete_skeleton, mirror_pairs_from_names
from pose_pipeline.core.skeleton import Skeleton


@pytest.mark.parametrize(
    "left, right",
    [
        ("earL", "earR"),
        ("left_hip", "right_hip"),
        ("leftear", "rightear"),
        ("forelegL1", "forelegR1"),
        ("LWrist", "RWrist"),
        ("l_elbow", "r_elbow"),
        ("paw1LH_top", "paw4RH_top"),
    ],
)
def test_sides_are_read_from_names(left, right):
    assert mirror_pairs_from_names(["tail", right, "rear", left]) == ((3, 1),)


def test_numbered_joints_pair_with_their_own_number():
    assert mirror_pairs_from_names(["legL1", "legL2", "legR2", "legR1", "legL3"]) == ((0, 3), (1, 2))


def test_a_chain_is_recovered_from_the_data_and_rooted_in_its_middle():
    along = np.array([0, 40, 10, 30, 20])
    points = np.stack([along, 0 * along], axis=1) + np.random.default_rng(0).normal(size=(50, 5, 2))
    assert complete_skeleton(Skeleton(tuple("abcde")), points).parents == (2, 3, 4, 4, -1)


def test_mirror_pairs_hang_from_the_middle():
    points = np.array([[[0, 0], [30, -8], [30, 8], [44, 0], [-30, 0]]], float)
    parents = complete_skeleton(Skeleton(("back", "earL", "earR", "nose", "tail")), points).parents
    assert not {1, 2} & set(parents)


def test_a_stated_edge_is_kept_even_if_long():
    points = np.array([[[0, 0], [1, 0], [9, 0]]], float)
    edges = complete_skeleton(Skeleton(tuple("abc"), edges=((0, 2),)), points).edges
    assert set(map(frozenset, edges)) == {frozenset((0, 2)), frozenset((0, 1))}


@given(st.integers(1, 7), st.integers(0, 4), st.integers(0, 12), st.integers(0, 999))
def test_any_links_and_any_gaps_give_a_tree(keypoints, poses, links, seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(poses, keypoints, 2))
    points[rng.random((poses, keypoints)) < 0.4] = np.nan
    edges = tuple(map(tuple, rng.integers(keypoints, size=(links, 2)).tolist()))
    assert complete_skeleton(Skeleton(tuple(map(str, range(keypoints))), edges), points).is_tree


@pytest.mark.parametrize("kind", ["static", "independent", "rarely seen"])
def test_a_point_that_is_not_of_the_body_is_a_leaf(kind):
    rng = np.random.default_rng(0)
    points = rng.uniform(-150, 150, (200, 1, 2)) + np.array([(-60, 0), (-40, 0), (40, 0), (60, 0), (0, 0), (0, 5)])
    if kind == "rarely seen":
        points[20:, 4:] = np.nan
    else:
        points[:, 4:] = (kind == "independent") * rng.uniform(-150, 150, (200, 1, 2)) + np.array([(0, 0), (0, 5)])
    skeleton = complete_skeleton(Skeleton(tuple("abcdef")), points)
    assert skeleton.is_tree and not {4, 5} & set(skeleton.parents)


def test_the_still_trunk_of_a_tethered_animal_holds_its_legs():
    points = np.array([(0, 0), (50, 0), (-25, 43), (-25, -43)]) + np.zeros((200, 1, 2))
    points[:, 1:] += np.random.default_rng(0).normal(scale=8, size=(200, 3, 2))
    assert complete_skeleton(Skeleton(tuple("abcd")), points).parents == (-1, 0, 0, 0)


def test_named_limbs_are_chains_even_where_a_hand_rests_on_a_hip():
    joints = {"shoulder": 10, "elbow": 35, "wrist": 58, "hip": 60, "knee": 100, "ankle": 140}
    names = ("neck", *(f"{side}_{joint}" for side in ("left", "right") for joint in joints))
    points = np.array([[(0, 0), *((x, y) for x in (-10, 10) for y in joints.values())]], float)
    assert complete_skeleton(Skeleton(names), points).parents == (-1, 0, 1, 2, 1, 4, 5, 0, 7, 8, 7, 10, 11)


def test_unnamed_limbs_are_chains_although_their_sides_are_sometimes_swapped():
    swing = 0.6 * np.sin(np.arange(300)[:, None] / 5 + np.array([0, np.pi]))
    joints = np.cumsum([40j * np.exp(1j * swing * (1 + bone / 2)) for bone in range(3)], axis=0)
    joints[1:, 100:160] = joints[1:, 100:160, ::-1]
    body = np.column_stack([np.zeros(300), *joints])
    names = ("trunk", *(f"{side}{bone}" for bone in range(3) for side in "LR"))
    points = np.stack([body.real, body.imag], axis=-1)
    assert complete_skeleton(Skeleton(names), points).parents == (-1, 0, 0, 1, 2, 3, 4)
