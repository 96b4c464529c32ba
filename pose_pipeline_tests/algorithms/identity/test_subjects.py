"""Which subjects a clip has, given its file's names and its detector's confidence."""

import numpy as np
import pytest

from pose_pipeline.algorithms.clip.tracks import Trajectories
from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.algorithms.tracking import Tracked, track_poses
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton

BODY = Skeleton(("nose", "back", "tail"))
T = np.arange(360)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def in_chambers(count: int, apart_px: float = 300) -> Floats:
    """(frames, count, 3, 2) animals that each walk round their own chamber."""
    turn = np.exp(1j * (T[:, None] / 40 + 2 * np.arange(count)))
    middle = 150 + 150j + apart_px * (np.arange(count) % 10 + 1j * (np.arange(count) // 10)) + 80 * turn
    points = middle[..., None] + np.array([15j, 0, -15j]) * turn[..., None]
    return np.stack([points.real, points.imag], axis=-1) + np.random.default_rng(0).normal(0, 0.5, (*points.shape, 2))


def tracked(points: Floats, seen: Bools, names: Ints | int = -1, confidence: Floats | float = 0.95) -> Tracked:
    name, belief = np.broadcast_to(names, seen.shape)[seen], np.broadcast_to(confidence, points.shape[:-1])[seen]
    found = Candidates.of(points[seen], frame=np.nonzero(seen)[0], identity=name, confidence=belief)
    return track_poses(found, BODY)


def assert_names_kept(rows: Trajectories, seen: Bools) -> None:
    assert len(set(zip(rows.track, rows.identity, strict=True))) == len(set(rows.track)) == seen.shape[1]
    assert len(rows) >= 0.995 * seen.sum()


@pytest.mark.parametrize(
    "seen",
    [
        T[:, None] // 60 % 3 != np.arange(3),
        T[:, None] // 60 % 2 == np.arange(2),
        T[:, None] // 120 == np.arange(3),
        T[:, None] // 45 % 4 == np.arange(4),
    ],
    ids=["two of three", "in turns", "one after another", "four in turns"],
)
def test_named_animals_that_are_never_all_in_view_get_a_track_each(seen: Bools) -> None:
    count = seen.shape[1]
    assert_names_kept(tracked(in_chambers(count), seen, np.arange(count)).trajectories, seen)


def test_a_crowd_of_named_animals_that_cross_and_drop_out_keeps_its_names() -> None:
    seen = (np.random.default_rng(1).random((90, 40)) > 0.1).repeat(4, axis=0)
    assert_names_kept(tracked(in_chambers(40, apart_px=70), seen, np.arange(40)).trajectories, seen)


def test_an_animal_that_is_found_again_far_away_is_not_a_third_where_the_file_names_two() -> None:
    points, seen = in_chambers(2), np.ones((360, 2), bool)
    points[:, 0] += (T // 90 % 2)[:, None, None] * np.array([900, 500])
    seen[T % 90 > 80, 0] = False
    assert_names_kept(tracked(points, seen, np.arange(2)).trajectories, seen)


@pytest.mark.parametrize(
    "names",
    [
        2 * (T[:, None] // 50) + np.arange(2),
        np.where((T[:, None] // 50 == 3), [1, 0], [0, 1]),
        np.random.default_rng(2).integers(2, size=(360, 1)) ^ np.arange(2),
    ],
    ids=["a fresh name after each gap", "swapped for a while", "in random order"],
)
def test_names_lose_to_clear_motion(names: Ints) -> None:
    seen = np.broadcast_to(T[:, None] % 50 < 47, (360, 2))
    x = tracked(in_chambers(2), seen, names).trajectories.dense(360)[..., 1, 0]
    assert x.shape[1] == 2 and (np.nanmax(x, axis=0) - np.nanmin(x, axis=0) < 200).all()


@pytest.mark.parametrize(("count", "highest"), [(1, 0.15), (2, 0.25)])
def test_faint_points_that_land_anywhere_give_no_track(count: int, highest: float) -> None:
    rng = np.random.default_rng(3)
    points, confidence = rng.uniform(0, 240, (360, count, 3, 2)), rng.uniform(0, highest, (360, count, 3))
    result = tracked(points, np.ones((360, count), bool), confidence=confidence)
    assert not len(result.poses) and not result.scales.faint_subject


@pytest.mark.parametrize(("count", "confidence"), [(1, 0.05), (2, 0.01)])
def test_a_faint_body_that_travels_is_tracked(count: int, confidence: float) -> None:
    poses = tracked(in_chambers(count), np.ones((360, count), bool), confidence=confidence).poses
    assert np.bincount(poses.track).tolist() == [360] * count


def test_a_faint_body_that_rests_is_noted_and_is_tracked_only_on_request() -> None:
    found = Candidates.of(in_chambers(1)[0].repeat(360, axis=0), frame=T, confidence=0.05)
    result = track_poses(found, BODY)
    assert not len(result.poses) and result.scales.faint_subject
    assert len(track_poses(found, BODY, options=TrackingOptions(min_confidence=0.01)).poses) == 360
