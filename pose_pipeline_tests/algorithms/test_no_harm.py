"""Right input that looks like a fault must come out as it went in."""

import numpy as np
import pytest

from pose_pipeline.algorithms.tracking import track_poses
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.skeleton import Skeleton

NAMES = ("nose", "neck", "hip", "tail")
PLACES = np.array([40, 15, -15, -40])


def body(middle, heading):
    points = middle[:, None] + PLACES * heading[:, None]
    return np.stack([points.real, points.imag], axis=-1)


def cleaned(points, names=NAMES):
    frame = np.flatnonzero(np.isfinite(points).any(axis=(1, 2)))
    found = Candidates.of(points[frame], frame=frame, confidence=np.full(points[frame].shape[:2], 0.95))
    poses = track_poses(found, Skeleton(names)).poses.dense(len(points))
    assert poses.shape[1] == 1
    return poses[:, 0]


@pytest.mark.parametrize("seed", range(3))
def test_an_arenas_corners_do_not_change_how_the_animal_is_cleaned(seed):
    rng, t = np.random.default_rng(seed), np.arange(600)
    truth = body(500 + 400j + 200 * np.exp(1j * t / 150), np.exp(1j * (t / 150 + 0.5 * np.sin(t / 6))))
    corners = rng.uniform(0, 1000, (10, 2)) + np.zeros((600, 1, 1))
    points = np.concatenate([truth, corners], axis=1) + rng.normal(0, 0.7, (600, 14, 2))
    together = cleaned(points, (*NAMES, *(f"corner {number}" for number in range(10))))
    assert together[:, :4] == pytest.approx(cleaned(points[:, :4]), abs=0.5)
    assert np.abs(together[:, 4:] - corners).max() < 2


@pytest.mark.parametrize("hidden", [14, 25])
@pytest.mark.parametrize("speed_after", [0, 2])
def test_an_animal_that_turns_while_it_is_hidden_is_not_turned_back(hidden, speed_after):
    t = np.arange(200)
    middle = 200 + 200j + 2 * np.minimum(t, 100) - speed_after * np.maximum(t - 100 - hidden, 0)
    truth = body(middle, np.where(t < 100, 1, -1))
    points = truth + np.random.default_rng(0).normal(0, 0.5, truth.shape)
    points[100 : 100 + hidden] = np.nan
    assert np.abs(cleaned(points) - truth)[100 + hidden :].max() < 5


@pytest.mark.parametrize("frames", [1, 2, 3])
def test_a_clip_too_short_to_judge_is_left_alone(frames):
    points = body(100 + 100j + 4.0 * np.arange(frames), np.ones(frames))
    assert cleaned(points) == pytest.approx(points, abs=0.01)


@pytest.mark.parametrize("hidden", [2, 5])
def test_an_animal_that_is_briefly_hidden_at_the_end_of_its_path_keeps_its_track(hidden):
    t = np.arange(200)
    truth = body(200 + 200j + 3 * np.minimum(t, 200 - t), np.where(t < 100, 1, -1) * np.exp(0.2j))
    truth[100 : 100 + hidden] = np.nan
    assert np.isfinite(cleaned(truth)[[0, -1]]).all()


@pytest.mark.parametrize("frames", [4, 6, 10])
def test_a_quick_real_turn_is_kept(frames):
    t = np.arange(200)
    truth = body(200 + 200j + t, np.exp(1j * np.pi * np.clip((t - 100) / frames, 0, 1)))
    assert np.abs(cleaned(truth + np.random.default_rng(0).normal(0, 0.5, truth.shape)) - truth).max() < 6


def tracked(points, confidence, skeleton):
    found = Candidates.of(points, frame=np.arange(len(points)), confidence=confidence)
    return track_poses(found, skeleton).poses.dense(len(points))[:, 0]


@pytest.mark.parametrize(("leaves_points_out", "is_kept"), [(True, True), (False, False)])
def test_faint_points_are_sightings_only_from_a_detector_that_leaves_others_out(leaves_points_out, is_kept):
    points, confidence = body(200 + 200j + 2.0 * np.arange(200), np.ones(200)), np.full((200, 4), 0.9)
    confidence[120:, 0] = 0.12
    if leaves_points_out:
        points[20:30, 3] = np.nan
    assert np.isfinite(tracked(points, confidence, Skeleton(NAMES))[120:, 0]).all() == is_kept


def test_a_run_that_the_detector_is_surest_of_is_not_turned_round():
    heading, confidence = np.ones(200), np.full((200, 4), 0.5)
    heading[100:112], confidence[100:112] = -1, 0.95
    points = body(np.full(200, 200 + 200j), heading) + np.random.default_rng(0).normal(0, 0.5, (200, 4, 2))
    assert np.abs(tracked(points, confidence, Skeleton(NAMES)) - points)[102:110].max() < 10


def test_a_gap_is_not_filled_from_a_glimpse():
    points = body(200 + 200j + 1.0 * np.arange(200), np.ones(200))
    points[:80, 3], points[83:105, 3] = np.nan, np.nan
    assert np.isnan(tracked(points, 0.9, Skeleton(NAMES))[83:105, 3]).all()
