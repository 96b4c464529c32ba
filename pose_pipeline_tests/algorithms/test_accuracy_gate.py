"""A quick version of `python -m benchmarks.tracks`: default settings must keep reaching these figures."""

from dataclasses import replace

import numpy as np
import pytest

from pose_pipeline.algorithms.accuracy.identity import identity_scores
from pose_pipeline.algorithms.accuracy.pairs import from_dense
from pose_pipeline.algorithms.accuracy.tracks import track_errors
from pose_pipeline.algorithms.tracking import track_poses
from testbed import cases, measures, scenes
from testbed.faults import injected


def subjects(poses):
    return len(np.unique(poses.identity))


@pytest.mark.slow
def test_courtship(data):
    case = cases.animals(data, "courtship")
    poses = case.poses().as_candidates()
    errors = track_errors(poses, case.truth)
    assert subjects(poses) == 2
    assert errors.velocity_px <= 0.62 and errors.wrong <= 0.005 and errors.mean_px <= 3.3


@pytest.mark.slow
def test_pair_clip(data):
    case = cases.animals(data, "pair-clip")
    errors = track_errors(case.poses().as_candidates(), case.truth)
    assert errors.velocity_px <= 0.5 and errors.mean_px <= 15
    assert errors.wrong < 0.41, "the mean must not be bought by dropping points"


@pytest.mark.slow
def test_centered_pair(data):
    case = cases.animals(data, "centered-pair").anonymous()
    poses = case.poses().as_candidates()
    scores = identity_scores(poses, case.truth, max_distance_px=20)
    assert (subjects(poses), scores.switches) == (2, 0) and scores.idf1 >= 0.995


@pytest.mark.slow
def test_homecage(data):
    case = cases.animals(data, "homecage")
    poses = case.poses().as_candidates()
    assert (subjects(poses), len(measures.frames_named_rightly(poses, case.truth))) == (2, 10)


@pytest.mark.slow
def test_tud_campus(data):
    case = cases.tud_campus(data)
    assert identity_scores(case.poses().as_candidates(), case.truth, min_overlap=0.5).idf1 >= 0.72


@pytest.mark.slow
def test_injected_faults_are_undone(data):
    case = cases.reference(data, "courtship")
    clean, counts = cases.dense(case.truth), []
    for seed in range(3):
        faulty, _ = injected(clean, case.skeleton.mirror_pairs, (0, 2), seed)
        poses = replace(case, detections=from_dense(faulty)).poses().as_candidates()
        counts.append(measures.faults_undone(poses, clean, faulty, within_px=20))
    made_wrong, undone = np.sum(counts, axis=0)
    assert made_wrong > 500 and undone / made_wrong >= 0.95


@pytest.mark.slow
def test_a_clean_reference_is_not_harmed(data):
    case = cases.reference(data, "courtship")
    moved = measures.moves(case.poses().as_candidates(), case.truth)
    assert np.median(moved) < 0.5 and np.mean(moved >= 10) < 0.005


def x_of(scene):
    poses = track_poses(scene.detections, scene.skeleton, scene.flow).poses
    return poses.dense(len(scene.points))[:, 0, :, 0], scene.points[:, 0, :, 0]


@pytest.mark.parametrize("beats", [slice(None), slice(60, 80)])
def test_a_beating_limb_keeps_its_swing(beats):
    seen, true = (each[beats] for each in x_of(scenes.beating_limb(0, beats=beats)))
    amplitude, lag = measures.swing_kept(seen[:, -1] - true[:, 0], true[:, -1] - true[:, 0])
    assert amplitude == pytest.approx(1, abs=0.05) and abs(lag) < 0.1


@pytest.mark.parametrize("options", [{}, {"duration": 3}, {"back_after": 12}])
def test_a_leap_keeps_its_speed(options):
    seen, true = x_of(scenes.leap(0, **options))
    speed, lag = measures.peak_kept(seen.mean(axis=1), true[:, 0])
    assert speed == pytest.approx(1, abs=0.05) and abs(lag) < 0.1


def test_animals_in_contact_keep_their_identities_through_a_confused_detector():
    scene = scenes.tussle(10, frames=250)
    poses = track_poses(scene.detections, scene.skeleton, scene.flow).poses.as_candidates()
    assert subjects(poses) == 2 and identity_scores(poses, scene.truth).idf1 >= 0.95


def test_walkers_keep_their_identities_through_occlusion():
    scene = scenes.street(10)
    poses = track_poses(scene.detections, scene.skeleton, scene.flow, images=scene.images).poses.as_candidates()
    assert identity_scores(poses, scene.truth, min_overlap=0.5).idf1 >= 0.7
