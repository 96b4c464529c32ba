import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.algorithms.body.measures import body_centres, body_ends, body_lengths, jitter


@given(st.integers(0, 2**32), st.integers(1, 8), st.floats(0, 0.9))
def test_a_rigid_body_has_its_true_centre_whichever_points_are_missing(seed, keypoints, missing):
    rng = np.random.default_rng(seed)
    whole = np.cumsum(rng.normal(0, 5, (40, 1, 2)), axis=0) + rng.normal(0, 30, (keypoints, 2))
    hidden = rng.random((40, keypoints)) < missing
    hidden[:, 0] = hidden[rng.integers(40)] = False
    assert np.allclose(body_centres(np.where(hidden[..., None], np.nan, whole)), whole.mean(axis=1))


def test_a_point_that_returns_elsewhere_is_eased_there():
    points = np.zeros((6, 2, 2))
    points[:, 1, 0] = 10, np.nan, np.nan, np.nan, np.nan, 20
    assert np.allclose(body_centres(points)[:, 0], [5, 6, 7, 8, 9, 10])


def test_length_and_jitter():
    points = np.array([[(0, 0), (3, 4), (6, 8)], [(0, 2), (3, 4), (np.nan, np.nan)], [(0, 0), (3, 4), (6, 8)]])
    assert np.allclose(body_lengths(points), [10, 13**0.5, 10])
    assert np.allclose(body_lengths(points, 1, 2), [5, 13**0.5, 5])
    assert np.isnan(body_lengths(points[:, :1])).all()
    assert np.allclose(jitter(points, np.arange(3)), [np.nan, 1, np.nan], equal_nan=True)
    assert np.isnan(jitter(points, np.array([0, 1, 5]))).all()


def test_the_ends_are_found_by_name():
    assert body_ends(["head", "Tail base", "tail_tip", "Snout"]) == (1, 3)
    assert body_ends(["a", "b"]) == (None, None)


def test_the_ends_are_found_whatever_the_cameras_view():
    assert body_ends(["neck_top", "tailBase_top", "tailTip_top", "nose_top"]) == (1, 3)
