"""The real networks, on real people."""

from itertools import islice

import cv2
import numpy as np
import pytest

from pose_pipeline.algorithms.accuracy.identity import identity_scores
from pose_pipeline.algorithms.accuracy.keypoints import within
from pose_pipeline.algorithms.accuracy.pairs import from_dense
from pose_pipeline.algorithms.flow import optical_flow
from pose_pipeline.algorithms.tracking import track_poses
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import NO_FLOW
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.detectors.protocol import detect_clip
from pose_pipeline.detectors.subjects import subjects_in
from pose_pipeline.formats.video import read_frames, read_image, write_video
from pose_pipeline_tests.studies import command, configure, rows, update
from testbed.people import LIMB_INDICES, PEOPLE, WEIGHTS, elbow_while_eating, limbs_in

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def golfer(data):
    """Ten frames of a golfer, with his limb joints and their tolerance."""
    video = PEOPLE / "jhmdb/train/golf_16.avi"
    _, truth, tolerance_px = limbs_in(video.with_suffix(".labels.csv"))
    return [frame.rgb() for frame in islice(read_frames(video), 10)], truth[:10], tolerance_px[:10]


@pytest.mark.parametrize("change", ["none", "lying down", "small"])
def test_one_person_is_found_in_an_image_with_their_own_sides(person, golfer, change):
    image, truth, tolerance_px = (each[0] for each in golfer)
    if change == "lying down":
        image, truth = np.rot90(image).copy(), truth[:, ::-1] * (1, -1) + (0, image.shape[1] - 1)
    if change == "small":
        image, truth = np.pad(image, ((600, 240), (1300, 300), (0, 0))), truth + np.array([1300, 600])
    found = subjects_in(person, image)
    assert len(found) == 1
    assert within(found.points[0, LIMB_INDICES], truth, tolerance_px).sum() >= 11


def test_nobody_is_found_in_scenery_or_in_a_tiny_image(person):
    for file in sorted((PEOPLE / "no-people").rglob("*.jpg"))[:3]:
        assert not len(person.detect(read_image(file)))
    assert not len(person.detect(np.zeros((1, 2, 3), np.uint8)))


def test_a_late_person_has_poses_from_their_first_frame_on_any_number_of_threads(golfer):
    images = [np.zeros_like(golfer[0][0])] * 2 + golfer[0]
    detectors = (load_model("person", DetectorOptions(3, threads=threads, weights=WEIGHTS)) for threads in (1, 3))
    one, three = (Candidates.concatenate(list(detect_clip(each, images, NO_FLOW))) for each in detectors)
    assert np.bincount(one.frame).tolist() == [0, 0] + [3] * 10
    for column in ("points", "confidence", "score"):
        np.testing.assert_array_equal(getattr(one, column), getattr(three, column))


def test_a_study_of_a_man_eating_has_a_bent_elbow_and_no_legs(person, tmp_path):
    (tmp_path / "recordings").mkdir()
    (tmp_path / "recordings/eat.mkv").write_bytes((PEOPLE / "unlabelled/eat.mkv").read_bytes())
    configure(tmp_path, detector={"model": "person", "weights": str(WEIGHTS)})
    update(tmp_path, "poses")
    poses = np.full((47, 33, 2), np.nan)
    for frame, keypoint, x, y in rows(tmp_path, "SELECT frame, keypoint, x, y FROM poses"):
        poses[frame, person.skeleton.keypoints.index(keypoint)] = x, y
    assert rows(tmp_path, "SELECT count(DISTINCT track) FROM poses") == [(1,)]
    assert (elbow_while_eating(poses) < 45).all()
    assert np.isnan(poses[:, person.skeleton.keypoints.index("left_knee") :]).all()


def test_four_people_who_cross_keep_their_tracks(person):
    frames = list(read_frames(PEOPLE / "posetrack-crossing/frames"))
    images, flow = [frame.rgb() for frame in frames], optical_flow(frame.grey() for frame in frames)
    found = Candidates.concatenate(list(detect_clip(person, images, flow)))
    tracks = track_poses(found, person.skeleton, flow, fps=25, images=images).poses.dense(len(images))
    labels, points, _ = limbs_in(PEOPLE / "posetrack-crossing/labels.csv")
    truth = Candidates.of(points, frame=labels.frame, identity=labels.identity)
    scores = identity_scores(from_dense(tracks[:, :, LIMB_INDICES]), truth)
    assert (tracks.shape[1], scores.switches) == (4, 0)
    assert scores.idf1 > 0.85


@pytest.mark.slow
def test_predict_takes_the_weights_by_their_path(data, tmp_path):
    cv2.imwrite(
        str(photo := tmp_path / "a.png"), next(read_frames(data / "people/unlabelled/eat.mkv")).rgb()[..., ::-1]
    )
    assert ",0,left_shoulder," in command("predict", "person", photo, "--weights", WEIGHTS).stdout


@pytest.mark.slow
def test_someone_who_leaves_the_picture_has_no_points_outside_it(data, tmp_path):
    images = [frame.rgb() for frame in islice(read_frames(data / "people/unlabelled/eat.mkv"), 30)]
    (tmp_path / "recordings").mkdir()
    slid = (np.pad(image, ((0, 0), (14 * t, 0), (0, 0)), "edge")[:, : image.shape[1]] for t, image in enumerate(images))
    write_video(tmp_path / "recordings/a.mp4", slid, 30)
    configure(tmp_path, detector={"model": "person", "weights": str(WEIGHTS)})
    update(tmp_path)
    ((width, farthest),) = rows(
        tmp_path, "SELECT max(width), max(x) FROM poses JOIN clips USING (clip) WHERE origin != 'detected'"
    )
    assert 0.9 * width < farthest < width
