"""From candidates to poses, on paths whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.algorithms.accuracy.identity import identity_scores
from pose_pipeline.algorithms.accuracy.pairs import from_dense
from pose_pipeline.algorithms.accuracy.tracks import track_errors
from pose_pipeline.algorithms.body.ellipses import ELLIPSE, ellipses_of, points_of
from pose_pipeline.algorithms.identity import history
from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.algorithms.tracking import track_poses
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import NO_FLOW, FlowFields
from pose_pipeline.core.skeleton import Skeleton
from testbed import scenes

BODY = Skeleton(("nose", "earL", "earR", "tail"))
SHAPE = np.array([30, 15 - 10j, 15 + 10j, -30])
T = np.arange(300)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def walking(*paths):
    """(frames, subjects, 4, 2) poses that face the way they go, from paths of x + iy; absent outside 640×480."""
    path = np.stack(paths, axis=1).astype(complex)
    path[(np.abs(path.real - 320) > 320) | (np.abs(path.imag - 240) > 240)] = np.nan
    points = path[..., None] + SHAPE * np.exp(1j * np.angle(np.gradient(np.stack(paths, axis=1), axis=0)))[..., None]
    return np.stack([points.real, points.imag], axis=-1)


def circling(count=2, frames=T):
    return walking(*(320 + 240j + 150 * np.exp(1j * (frames / 50 + 2 * np.pi * k / count)) for k in range(count)))


def detected(points, noise_px=1.0, confidence=0.9, seed=0, **columns):
    noisy = points + np.random.default_rng(seed).normal(0, noise_px, points.shape)
    belief = np.broadcast_to(confidence, points.shape[:-1]).reshape(-1, points.shape[2])
    frame = np.arange(len(points)).repeat(points.shape[1])
    return Candidates.of(noisy.reshape(-1, *points.shape[2:]), frame=frame, confidence=belief, **columns)


def tracked(candidates, skeleton=BODY, window=1024, images=None, **options):
    chosen = TrackingOptions(**options)
    return track_poses(candidates, skeleton, options=chosen, image_size=(640, 480), window=window, images=images).poses


def assert_followed(poses, truth, idf1=0.999):
    assert len(np.unique(poses.track)) == truth.shape[1]
    assert identity_scores(poses.as_candidates(), from_dense(truth), max_distance_px=8).idf1 >= idf1


@pytest.mark.parametrize("count", [1, 2, 10])
def test_the_count_is_found(count):
    assert_followed(tracked(detected(circling(count))), circling(count))


@pytest.mark.parametrize("merged", [0, 6])
def test_identities_hold_through_a_crossing_even_if_one_hides_the_other(merged):
    truth = walking(20 + 2 * T + (90 + T) * 1j, 20 + 2 * T + (390 - T) * 1j)
    seen = truth.copy()
    seen[150 - merged : 150 + merged, 1] = np.nan
    assert_followed(tracked(detected(seen)), truth)


def test_subjects_that_enter_and_leave_get_a_track_each():
    truth = walking(4 * T + 100j, 640 - 4 * (T - 60) + 300j, 4 * (T - 170) + 420j)
    assert_followed(tracked(detected(truth)), truth)


def test_a_subject_that_hides_for_long_keeps_its_track_and_is_not_invented():
    truth = circling()
    truth[100:220, 0] = np.nan
    assert_followed(tracked(detected(truth)), truth, idf1=1)


@pytest.mark.parametrize("faint", [0.01, 0.2])
def test_faint_points_for_a_hidden_subject_are_missing(faint):
    truth, confidence = circling(1), np.full((300, 1, 4), 0.99)
    seen = truth.copy()
    truth[40:260], seen[40:260], confidence[40:260] = np.nan, seen[40], faint
    assert_followed(tracked(detected(seen, confidence=confidence)), truth, idf1=1)


def test_duplicates_and_phantoms_make_no_track_and_move_no_point():
    truth = circling()
    extra = np.full((300, 2, 4, 2), np.nan)
    extra[50:200, 0], extra[120:135, 1], extra[200:203, 1] = (
        truth[50:200, 0] + 3,
        truth[0, 0] - (150, 0),
        truth[0, 0] + 90,
    )
    confidence = np.array([0.9, 0.9, 0.6, 0.9])[:, None]
    poses = tracked(detected(np.concatenate([truth, extra], axis=1), confidence=confidence))
    assert_followed(poses, truth)
    assert track_errors(poses.as_candidates(), from_dense(truth)).wrong == 0


def test_a_phantom_during_an_absence_is_not_the_absent_subject():
    truth = circling()
    truth[80:250, 0] = np.nan
    seen = truth.copy()
    seen[160:163, 0] = truth[0, 1] * (0.3, 0.2) + 40
    assert_followed(tracked(detected(seen)), truth, idf1=1)


def test_a_gap_is_not_filled_on_another_body():
    truth = walking(100 + T / 2 + 240j, 120 + T / 2 + 228j).round()
    truth[:, 0, 0] = truth[:, 1].mean(axis=1) + np.array([4, 0])
    truth[:, 0, 1:, 1] += 25
    truth[100:110, 0, [0, 3]] = np.nan
    filled = tracked(detected(truth, 0.2)).between(105, 106).points
    assert sorted(np.isnan(filled[..., 0]).tolist()) == [[False] * 4, [True, False, False, False]]


def test_a_stated_count_keeps_the_surest():
    poses = tracked(detected(circling(3), confidence=np.array([0.9, 0.4, 0.9])[:, None]), count=2)
    assert_followed(poses, circling(3)[:, [0, 2]])


def test_a_count_above_those_present_does_not_split_one_that_hides():
    seen = circling(1)
    seen[80:200] = np.nan
    assert set(tracked(detected(seen), count=2).track) == {0}


def test_a_stated_count_holds_when_subjects_come_and_go():
    truth = walking(8 * T + 100j, 640 - 8 * (T - 100) + 300j, 8 * (T - 200) + 420j)
    poses = tracked(detected(truth), count=1)
    assert set(poses.track) == {0}
    assert len(poses) >= np.isfinite(truth[:, :, 0, 0]).sum()


def test_windows_change_neither_identities_nor_points():
    candidates = detected(circling(3))
    whole, windowed = tracked(candidates).dense(300), tracked(candidates, window=50).dense(300)
    assert np.abs(whole - windowed).max() < 1.5


def test_an_ensemble_is_one_subject_and_more_exact_than_a_member():
    members = [detected(circling(1), 3, seed=seed, network=seed) for seed in range(4)]
    members[0].points[100:160, 0] += 120
    members[2].points[180:260] -= 150
    one, all_four = (
        track_errors(tracked(each).as_candidates(), from_dense(circling(1)))
        for each in (members[1], Candidates.concatenate(members))
    )
    assert_followed(tracked(Candidates.concatenate(members)), circling(1))
    assert all_four.wrong == 0 and all_four.mean_px < 0.85 * one.mean_px


def test_an_ensemble_keeps_two_subjects_that_walk_side_by_side():
    truth = walking(100 + 200j + T, 100 + 213j + T)
    members = [detected(truth, 0.5, seed=seed, network=seed) for seed in range(3)]
    assert_followed(tracked(Candidates.concatenate(members)), truth)


def test_many_candidates_with_clutter_give_the_subjects_alone():
    rng, truth = np.random.default_rng(0), circling(frames=T[:60])
    variants = truth.repeat(30, axis=1) + rng.normal(0, 25, (60, 60, 4, 2)) * (rng.random((60, 60, 4, 1)) < 0.15)
    clutter = truth[:1, :1] + rng.uniform(-200, 100, (60, 10, 1, 2))
    score = np.column_stack([rng.uniform(0.5, 1, (60, 60)), rng.uniform(0, 0.2, (60, 10))]).ravel()
    assert_followed(tracked(detected(np.concatenate([variants, clutter], axis=1), 2, score=score)), truth)


@pytest.mark.parametrize("step", [3, 20])
def test_poses_on_every_few_frames_only_are_all_kept(step):
    truth = circling()
    seen = np.where((T % step == 0)[:, None, None, None], truth, np.nan)
    poses = tracked(detected(seen))
    assert_followed(poses[poses.frame % step == 0], seen)


def test_subjects_that_move_their_own_length_in_a_frame_are_followed_without_video():
    truth = circling(frames=T[:100] * 20)
    assert_followed(tracked(detected(truth)), truth)


def test_subjects_that_mostly_rest_are_followed_through_a_dash_and_a_crossing_without_video():
    way = 0.01 * T + 8 * np.clip(T - 240, 0, 40)
    truth = walking(150 + way + (160 + way / 2) * 1j, 150 + way + (320 - way / 2) * 1j)
    seen = truth.copy()
    seen[256:264, 1] = np.nan
    assert_followed(tracked(detected(seen)), truth)


def test_a_pose_that_a_person_placed_is_kept_wherever_it_is():
    seen = circling()
    seen[100:220, 0] = np.nan
    seen[160, 0], seen[50, 1] = seen[0, 0] - 100, seen[50, 1] + 90
    pinned = np.zeros((300, 2, 4), bool)
    pinned[160, 0] = pinned[50, 1] = True
    candidates = detected(seen, pinned=pinned.reshape(-1, 4))
    poses = tracked(candidates)
    assert len(np.unique(poses.track)) == 2
    for placed in np.flatnonzero(candidates.pinned.any(axis=1)):
        here = poses.points[poses.frame == candidates.frame[placed]]
        assert (here == candidates.points[placed]).all(axis=(1, 2)).any()


def test_subjects_of_one_keypoint():
    truth = circling(3)[:, :, :1]
    assert_followed(tracked(detected(truth), Skeleton(("centre",))), truth)


def test_colour_tells_who_is_who_after_both_hid_in_one_shelter():
    way = (np.abs(T - 150) - 40) * 2.0
    truth = walking(
        320 + way * np.where(T < 150, -1, 1) + 240j + T / 100, 320 + way * np.where(T < 150, 1, -1) + 240j + T / 100
    )
    truth[110:191] = np.nan
    for shades in ((40, 200), (200, 40)):
        images = np.full((300, 480, 640), 120, np.uint8)
        crossed = truth if shades[0] == 40 else np.where((T > 150)[:, None, None, None], truth[:, ::-1], truth)
        for t, who in np.argwhere(np.isfinite(crossed[:, :, 0, 0])):
            x = int(crossed[t, who, :, 0].mean())
            images[t, 220:260, x - 40 : x + 40] = shades[who]
        assert_followed(tracked(detected(crossed), images=images), crossed, idf1=0.97)


def test_a_files_names_settle_what_motion_cannot_and_lose_to_what_it_can():
    truth = circling()
    swapped = np.where((np.abs(T - 150) < 30)[:, None], [1, 0], [0, 1])
    assert_followed(tracked(detected(truth, identity=swapped.ravel())), truth)
    truth[60:215] = np.nan
    assert_followed(tracked(detected(truth, identity=np.tile([0, 1], 300))), truth)


def test_ellipses_stay_ellipses_and_a_flip_is_outvoted():
    true = np.column_stack([100 + T, 200 + 0 * T, T / 30, 6 + 0 * T, -1 + 0 * T])[:80]
    flipped = true + np.array([0, 0, np.pi, 0, 0])
    points = points_of(np.stack([true, true, true, flipped], axis=1))
    poses = tracked(detected(points, score=np.tile([0.9, 0.8, 0.8, 0.7], 80)), ELLIPSE)
    assert np.abs(ellipses_of(poses.points) - true).max(axis=0) == pytest.approx(np.zeros(5), abs=1.8)
    assert np.abs(ellipses_of(poses.points)[:, 2] - true[:, 2]).max() < 0.1


BASELINES = [
    {},
    {"merging": "box_nms", "limbs": "single_image"},
    {"merging": "track_by_detect", "limbs": "whole_pose"},
    {"window": 1, "limbs": "centroid"},
    {"window": 20, "time_weight": 5, "nms_overlap": 0.8, "restarts": 1, "smoothing": 0, "repair": False},
]


@pytest.mark.parametrize("options", BASELINES)
def test_every_baseline_follows_plain_subjects(options):
    assert_followed(tracked(detected(circling()), **options), circling(), idf1=0.99)


@pytest.mark.parametrize("options", BASELINES)
def test_a_single_frame_is_kept_as_it_is(options):
    candidates = detected(circling()[:1])
    assert tracked(candidates, **options).points == pytest.approx(candidates.points, abs=1e-3)


@given(
    seed=st.integers(0, 99999),
    frames=st.integers(1, 30),
    poses=st.integers(0, 60),
    keypoints=st.integers(1, 4),
    count=st.sampled_from([None, 1, 2]),
    options=st.sampled_from(BASELINES),
)
def test_any_candidates_give_sound_rows(seed, frames, poses, keypoints, count, options):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, rng.choice([0, 30, 300]), (poses, 1, 2)) + rng.normal(
        0, rng.choice([0, 10]), (poses, keypoints, 2)
    )
    points[rng.random((poses, keypoints)) < 0.3] = np.nan
    candidates = Candidates.of(
        points,
        frame=rng.integers(frames, size=poses),
        confidence=rng.random((poses, keypoints)) * rng.choice([0, 0.1, 1, 1]),
        identity=rng.integers(-1, 3, poses),
        pinned=rng.random((poses, keypoints)) < 0.02,
    )
    flow = FlowFields.from_pixels(rng.normal(0, 2, (frames - 1, 4, 4, 2)), 100) if seed % 2 else NO_FLOW
    skeleton, chosen = Skeleton(BODY.keypoints[:keypoints]), TrackingOptions(count=count, **options)
    rows = track_poses(candidates, skeleton, flow, chosen, window=12).poses
    assert len(np.unique(np.stack([rows.frame, rows.track]), axis=1).T) == len(rows)
    assert len(np.unique(rows.track)) <= (count or poses)
    assert np.isfinite(rows.points[..., 0]).any(axis=1).all() and not np.isinf(rows.points).any()
    assert ((rows.confidence >= 0) & (rows.confidence <= 1)).all()


def test_thinning_the_searchs_history_changes_nothing(monkeypatch):
    scene = scenes.tussle(10, frames=250)
    results = []
    for every in (10**9, 7):
        monkeypatch.setattr(history, "THIN_EVERY", every)
        results.append(track_poses(scene.detections, scene.skeleton, scene.flow).trajectories)
    assert (results[0].rival >= 0).any()
    np.testing.assert_equal(vars(results[0]), vars(results[1]))
