import shutil

import numpy as np
import pytest

from pose_pipeline.algorithms.accuracy import keypoints
from pose_pipeline.algorithms.accuracy.detection import detection_scores
from pose_pipeline.algorithms.accuracy.identity import identity_scores
from pose_pipeline.algorithms.accuracy.pairs import from_dense, on_labelled_frames, take
from pose_pipeline.algorithms.accuracy.tracks import track_errors
from pose_pipeline.algorithms.body.ellipses import ELLIPSE, points_of
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.demo.mice import KEYPOINTS
from pose_pipeline.tables.evaluation import comparison
from pose_pipeline_tests.studies import add_clip, configure, rows, update

SCORING = {"labels", "pose_matches", "point_errors"}
FRAMES = 30


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracked")
    add_clip(folder, "a.mp4", frames=FRAMES)
    configure(folder)
    update(folder)
    return folder


@pytest.fixture(autouse=True)
def windows_of_a_few_frames(monkeypatch):
    monkeypatch.setattr(comparison, "_POINTS_PER_WINDOW", 8 * len(KEYPOINTS))


@pytest.fixture
def study(tracked, tmp_path):
    return shutil.copytree(tracked, tmp_path / "study")


def final_poses(study, names=KEYPOINTS):
    """(frames, tracks, K, 3) x, y and confidence."""
    found = rows(study, "SELECT frame, dense_rank() OVER (ORDER BY track) - 1, keypoint, x, y, confidence FROM poses")
    values = np.full((FRAMES, max(row[1] for row in found) + 1, len(names), 3), np.nan)
    for frame, track, keypoint, *point in found:
        values[frame, track, names.index(keypoint)] = point
    return values


def write(file, points, names=KEYPOINTS, subject="track"):
    cells = np.argwhere(np.isfinite(points[..., 0]))
    lines = (f"{t},{s},{names[k]},{points[t, s, k, 0]},{points[t, s, k, 1]}" for t, s, k in cells)
    file.write_text("\n".join([f"frame,{subject},keypoint,x,y", *lines]))


def label(study, points, **options):
    write(study / "recordings/a.labels.csv", points, **options)
    return update(study)


def test_the_views_give_what_the_measures_give_on_arrays(study):
    random, poses = np.random.default_rng(0), final_poses(study)
    labels = np.concatenate([poses[..., :2], poses[:, :1, :, :2] + 90], axis=1)
    labels += random.normal(0, 5, (FRAMES, 3, 1, 2)) + random.normal(0, 2, labels.shape)
    labels[20:, :2] = labels[20:, 1::-1].copy()
    labels[random.random(labels.shape[:3]) < 0.1] = labels[random.random(labels.shape[:2]) < 0.1] = labels[5:9] = np.nan
    configure(study, evaluation={"pck_alphas": [0.15], "thresholds_px": [4, 9]})
    label(study, labels)
    truth, (frame, track) = from_dense(labels), np.indices(poses.shape[:2]).reshape(2, -1)
    flat = poses[frame, track]
    predicted = Candidates.of(flat[..., :2], frame=frame, identity=track, score=np.nan_to_num(flat[..., 2]).mean(1))
    predicted = on_labelled_frames(predicted, truth)

    found = detection_scores(predicted, truth, least_aspect=0.25)
    assert 0.2 < found.recall < found.precision < 1
    assert rows(study, "SELECT precision, recall, f1 FROM detection_accuracy") == [
        pytest.approx((found.precision, found.recall, found.f1))
    ]
    curve = np.column_stack([found.curve.precision, found.curve.recall])
    assert np.array(rows(study, "SELECT precision, recall FROM precision_recall")) == pytest.approx(curve)

    identities = identity_scores(predicted, truth)
    assert identities.switches >= 2
    assert rows(study, "SELECT idf1, mota, switches FROM identity_accuracy") == [
        pytest.approx((identities.idf1, identities.mota, identities.switches))
    ]
    errors = track_errors(predicted, truth)
    assert rows(study, "SELECT mean_error_px, wrong, velocity_error_px FROM track_accuracy") == [
        pytest.approx((errors.mean_px, errors.wrong, errors.velocity_px), rel=1e-5)
    ]
    detected = found.partner >= 0
    correct = keypoints.correct_keypoints(take(predicted.points, found.partner), truth.points, 0.15)[detected]
    by_name = dict(zip(KEYPOINTS, np.nanmean(correct, axis=0), strict=True))
    assert dict(rows(study, "SELECT keypoint, pck_detected FROM pck")) == pytest.approx(by_name)


def test_labels_never_reach_the_estimation(study):
    before = final_poses(study)
    assert {table for _, table in label(study, before[..., :2] + 3)} == SCORING
    shutil.rmtree(study / "lake")
    update(study)
    np.testing.assert_array_equal(final_poses(study), before)
    assert rows(study, "SELECT round(mean_error_px, 3), wrong FROM track_accuracy") == [(4.243, 0)]


def test_a_few_frames_and_keypoints_without_identities(study):
    labels = final_poses(study)[..., :2] + np.array([0, 17])
    labels[np.arange(FRAMES) % 10 > 0] = np.nan
    label(study, labels, names=["unheard_of", *KEYPOINTS[1:]], subject="instance")

    assert rows(study, "SELECT count(DISTINCT frame), count(track) FROM labels") == [(3, 0)]
    assert rows(study, "SELECT labelled, predicted FROM detection_accuracy") == [(6, 6)]
    by_threshold = "SELECT threshold_px, avg(accuracy) FROM localisation_accuracy GROUP BY ALL ORDER BY ALL"
    assert rows(study, by_threshold) == [(15, 0), (20, 1), (25, 1), (30, 1), (35, 1), (40, 1)]
    assert rows(study, "SELECT round(mean_error_px), velocity_error_px FROM track_accuracy") == [(17, None)]
    assert rows(study, "FROM identity_accuracy") == []


def test_a_stretch_labelled_only_with_unknown_keypoints_is_not_scored(study):
    labels = final_poses(study)[..., :2]
    labels[10:20, :, 1:] = np.nan
    label(study, labels, names=["unheard_of", *KEYPOINTS[1:]])
    assert rows(study, "SELECT labelled, predicted, recall FROM detection_accuracy") == [(40, 40, 1)]


def test_only_analysed_frames_are_scored(study):
    labels = final_poses(study)[..., :2]
    (study / "metadata.csv").write_text("path,start_s\na.mp4,0.5\n")
    label(study, labels)
    assert rows(study, "SELECT labelled, recall FROM detection_accuracy") == [(FRAMES, 1)]


def test_inter_ocular_error(study):
    labels = final_poses(study)[..., :2]
    apart = np.linalg.norm(labels[:, :, 0] - labels[:, :, 1], axis=-1)
    errors = np.where(np.arange(FRAMES) < 6, 0.12, 0.02)[:, None] + 0 * apart
    labels[..., 0] += (apart * errors)[..., None]
    errors = errors[np.isfinite(errors)]  # A pose that lacks an eye has no label.
    configure(study, evaluation={"eyes": [[KEYPOINTS[0]], [KEYPOINTS[1]]]})
    label(study, labels)
    assert rows(study, "SELECT mean_error, failure_rate FROM inter_ocular_accuracy") == [
        pytest.approx((errors.mean(), (errors > 0.1).mean()), 1e-3)
    ]


def test_an_ellipses_angle_is_averaged_as_an_angle_and_reaches_sql(study):
    ellipse = np.tile([160, 120, np.pi, 6, -1], (FRAMES, 4, 1))
    wobbly = ellipse + np.radians([-12, -4, 4, 12])[:, None] * [0, 0, 1, 0, 0]
    write(study / "recordings/a.csv", points_of(wobbly), ELLIPSE.keypoints, "instance")
    ends = ["nose", "tail", "left", "right"]
    configure(study, evaluation={"ellipse": ends, "ellipse_spreads": [1, 1, 1, 1, 1], "ellipse_failure": 2})
    label(study, points_of(ellipse[:, :1] + np.array([6, 0, 0, 0, 0]))[:, :, 1:], names=ends)

    measured = "SELECT count(*), min(abs(angle_deg)), min(length_px), max(width_px) FROM ellipses"
    assert rows(study, measured) == [pytest.approx((FRAMES, 180, 64, 32), abs=0.5)]
    assert rows(study, "SELECT mean_error, failure_rate FROM ellipse_accuracy") == [
        pytest.approx((6 / 5**0.5, 1), 0.05)
    ]


def test_labels_that_cannot_be_this_clips_are_refused(study):
    labels = final_poses(study)[..., :2]
    with pytest.raises(UserError, match=r"a\.labels\.csv: it labels frame 59, but frames run from 0 to 29"):
        label(study, np.concatenate([labels, labels]))
    with pytest.raises(UserError, match="no keypoint in common"):
        label(study, labels, names=[f"other_{name}" for name in KEYPOINTS])
    configure(study, evaluation={"eyes": [["eye"], ["other_eye"]]})
    with pytest.raises(UserError, match=r"evaluation\.eyes names 'eye'"):
        label(study, labels)


def test_a_sleap_projects_own_labels_score_its_predictions(data, tmp_path):
    (tmp_path / "recordings").mkdir()
    for source, name in (("predictions.slp", "flies.slp"), ("labels.v000.slp", "flies.labels.slp")):
        shutil.copy(data / "animals/flies-pair-courtship" / source, tmp_path / "recordings" / name)
    configure(tmp_path, video={"fps": 25})
    update(tmp_path)
    assert rows(tmp_path, "SELECT labelled, recall FROM detection_accuracy") == [(8, 1)]
    assert rows(tmp_path, "SELECT mean_error_px < 5 FROM track_accuracy") == [(True,)]


def test_labelled_frames_in_which_nothing_was_found(study):
    poses = final_poses(study)[..., :2]
    early = (np.arange(FRAMES) < 15)[:, None, None, None]
    write(study / "recordings/a.csv", np.where(early, poses, np.nan), subject="instance")
    label(study, np.where(early, np.nan, poses))
    assert rows(study, "SELECT predicted, precision, recall, f1 FROM detection_accuracy") == [(0, None, 0, 0)]
    assert rows(study, "SELECT mean_error_px, wrong FROM track_accuracy") == [(None, 1)]
    assert rows(study, "SELECT idf1, mota FROM identity_accuracy") == [(0, 0)]
    assert rows(study, "SELECT DISTINCT pck, pck_detected FROM pck") == [(0, None)]
