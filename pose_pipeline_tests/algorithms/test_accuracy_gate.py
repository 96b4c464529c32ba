"""Default settings must stay well ahead of their input, on the sets that the benchmarks of tracking use."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from pose_pipeline.algorithms.accuracy.identity import identity_scores
from pose_pipeline.algorithms.accuracy.pairs import from_dense
from pose_pipeline.algorithms.tracking import track_poses
from testbed import cases, measures, scenes
from testbed.cleaning.measures import core_figures
from testbed.cleaning.ours import clean
from testbed.cleaning.sets import SETS
from testbed.faults import injected


def subjects(poses):
    return len(np.unique(poses.identity))


@cache
def figures(name):
    """The input's figures and ours, on J-HMDB's test clips or on all of another set."""
    clips = [clip for clip in SETS[name].clips() if clip.split != "train"]
    results = [clip.given for clip in clips], [clean(clip) for clip in clips]
    return [core_figures(clips, each) | SETS[name].figures(clips, each) for each in results]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "share_left_wrong"),
    [
        ("jhmdb", 0.92),
        ("open-field", 0.4),
        ("fly-3cam", 0.9),
        ("person-4cam", 0.7),
        ("shelf-5cam", 0.9),
        ("gait", 0.1),
        ("mouse-3d", 0.35),
        ("flies-courtship", 0.4),
        ("flies-pair-clip", 0.9),
    ],
)
def test_cleaning_leaves_fewer_points_wrong_and_spoils_few(data, name, share_left_wrong):
    given, ours = figures(name)
    assert ours["wrong %"] < share_left_wrong * given["wrong %"]
    assert ours["spoiled %"] < 0.35 * given["wrong %"] and ours["velocity px"] < 0.85 * given["velocity px"]


@pytest.mark.slow
def test_swapped_limbs_and_flipped_bodies_are_put_right(data):
    gait, open_field = figures("gait")[1], figures("open-field")[1]
    assert min(gait["walking undone %"], gait["running undone %"], figures("mouse-3d")[1]["undone %"]) > 85
    assert max(frames for name, frames in open_field.items() if name.startswith(("backwards", "collapsed"))) <= 10


@pytest.mark.slow
def test_people_in_a_room_have_half_of_norfairs_392_identity_errors(data):
    assert figures("shelf-5cam")[1]["identity errors"] < 392 / 2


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
    assert identity_scores(case.poses().as_candidates(), case.truth, min_overlap=0.5).idf1 >= 0.64, "norfair has 0.61"


@pytest.mark.slow
def test_injected_faults_are_undone(data):
    case = cases.reference(data, "courtship")
    right, counts = cases.dense(case.truth), []
    for seed in range(3):
        faulty, _ = injected(right, case.skeleton.mirror_pairs, (0, 2), seed)
        poses = replace(case, detections=from_dense(faulty)).poses().as_candidates()
        counts.append(measures.faults_undone(poses, right, faulty, within_px=20))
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
    scores = []
    for scene in map(scenes.street, (10, 11, 12)):
        poses = track_poses(scene.detections, scene.skeleton, scene.flow, images=scene.images).poses.as_candidates()
        scores.append(identity_scores(poses, scene.truth, min_overlap=0.5).idf1)
    assert np.mean(scores) >= 0.65
