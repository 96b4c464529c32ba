import csv
import io
from itertools import islice

import cv2
import numpy as np
import pytest
from scipy.io import savemat

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.flow import FlowFields
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import DetectorOptions, resolve_model
from pose_pipeline.detectors.protocol import detect_clip
from pose_pipeline.formats.video import read_frames, read_image
from pose_pipeline_tests.studies import command


@pytest.fixture(scope="module")
def buffy(data):
    return load_model(data / "models" / "BUFFY_model.mat")


@pytest.fixture(scope="module")
def signer(data):
    return [frame.rgb() for frame in islice(read_frames(data / "people" / "unlabelled" / "book.mkv"), 20, 23)]


@pytest.mark.parametrize("name", ["buffy", "parse"])
@pytest.mark.slow
def test_predict_agrees_with_the_authors_program(data, name):
    with (data / "models" / f"{name}_best_poses.csv").open() as file:
        theirs = [row for row in csv.DictReader(file) if row["keypoint"]]
    images = sorted({row["image"] for row in theirs})[::20]
    model = data / "models" / f"{name.upper()}_model.mat"
    printed = command("predict", model, *images, cwd=data / "people" / name).stdout

    assert printed.startswith("image,instance,keypoint,x,y,confidence\n")
    ours = {
        (row["image"], row["keypoint"]): row for row in csv.DictReader(io.StringIO(printed)) if row["instance"] == "0"
    }
    gaps = [
        max(abs(float(row[axis]) - float(ours[row["image"], row["keypoint"]][axis])) for axis in "xy")
        for row in theirs
        if row["image"] in images
    ]
    assert np.mean(np.array(gaps) < 0.05) > 0.85


def test_a_released_model_names_the_sides_of_the_image(buffy):
    skeleton = buffy.skeleton
    assert skeleton.sides == "image" and skeleton.is_tree and len(skeleton) == 10
    assert skeleton.keypoints[skeleton.mirrored[skeleton.keypoints.index("left_wrist")]] == "right_wrist"
    assert skeleton.keypoints[skeleton.parents[skeleton.keypoints.index("left_wrist")]] == "left_elbow"


@pytest.mark.slow
def test_weights_tell_people_from_clutter(data, buffy, signer):
    person, *others = buffy.subjects(signer[0]).score
    assert person > 0.99 and sum(others) < 0.05
    empty_scenes = sorted((data / "people" / "no-people").glob("*.jpg"))[::20]
    assert np.median([buffy.detect(read_image(path)).score[0] for path in empty_scenes]) < 0.05


@pytest.mark.slow
def test_each_of_two_people_gets_candidates(buffy, signer):
    blurred = cv2.GaussianBlur(signer[0], (0, 0), 3)
    found = buffy.detect(np.hstack([signer[0], blurred]))
    on_the_right = found.points[:, 0, 0] > 640
    assert len(found) <= 100 and 25 < on_the_right.sum() < 75
    assert found.score[on_the_right].max() > 0.9


def test_video_is_enlarged_for_people_smaller_than_the_template(buffy, signer):
    small = cv2.resize(signer[0], None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    (found,) = detect_clip(buffy, [small], FlowFields.empty())
    head_to_shoulders = [0, 1, 2, 6]
    full_size = buffy.detect(signer[0]).points[0, head_to_shoulders]
    assert np.abs(found.points[0, head_to_shoulders] * 4 - full_size).max() < 25
    assert found.score[0] > 0.9 > buffy.detect(small).score[0]


@pytest.mark.slow
def test_esip_changes_every_frame_but_the_last(data, buffy, signer):
    refining = load_model(data / "models" / "BUFFY_model.mat", DetectorOptions(esip=True))
    still = FlowFields.from_pixels(np.zeros((2, 60, 80, 2)), cell_px=8)
    plain, refined = (list(detect_clip(detector, signer, still)) for detector in (buffy, refining))
    assert [np.array_equal(a.points, b.points) for a, b in zip(plain, refined, strict=True)] == [False, False, True]
    assert [found.score[0] for found in refined] == pytest.approx([found.score[0] for found in plain])


@pytest.mark.parametrize("shape", [(1, 1, 3), (8, 900, 3), (40, 40, 3), (60, 80)])
def test_a_tiny_or_blank_image_holds_nobody(buffy, shape):
    image = np.zeros(shape, np.uint8)
    for found in (buffy.detect(image), buffy.subjects(image), *detect_clip(buffy, [image] * 2, FlowFields.empty())):
        assert (found.score < 0.05).all()
    assert list(detect_clip(buffy, [], FlowFields.empty())) == []


def test_too_much_enlargement_is_refused(data):
    detector = load_model(data / "models" / "PARSE_model.mat", DetectorOptions(enlarge=8))
    with pytest.raises(UserError, match="lower `enlarge`"):
        detector.detect(np.zeros((1080, 1920, 3), np.uint8))


def test_files_that_are_not_models_are_named(data, tmp_path):
    (tmp_path / "cut.mat").write_bytes((data / "models" / "BUFFY_model.mat").read_bytes()[:50_000])
    (tmp_path / "page.mat").write_text("<!DOCTYPE html>" * 20)
    (tmp_path / "empty.mat").touch()
    (tmp_path / "empty.model").touch()
    savemat(tmp_path / "other.mat", {"model": np.eye(3)})
    for path in tmp_path.iterdir():
        with pytest.raises(UserError, match=path.name):
            load_model(path)
    with pytest.raises(UserError, match=r"absent.model: no such model"):
        resolve_model("absent.model", tmp_path)


def test_an_option_without_effect_is_refused():
    DetectorOptions(candidates=3).allow_only("candidates", model="a cascade")
    with pytest.raises(UserError, match=r"detector.esip has no effect on a cascade"):
        DetectorOptions(esip=False).allow_only("candidates", model="a cascade")


def test_the_bundled_upper_body_model_names_the_subjects_sides(signer, tmp_path):
    path = resolve_model("upper-body", tmp_path)
    detector = load_model(path)
    found = detector.subjects(signer[0])
    (pose,) = found.points[found.score > 0.5]
    x = dict(zip(detector.skeleton.keypoints, pose[:, 0], strict=True))
    assert detector.skeleton.sides == "subject" and x["right_shoulder"] < x["neck"] < x["left_shoulder"]
    assert x["head"] == pytest.approx(305, abs=25)
    assert path.stat().st_size < 2_000_000


@pytest.mark.slow
def test_threads_do_not_change_the_result(data, signer):
    still = FlowFields.from_pixels(np.zeros((2, 60, 80, 2)), cell_px=8)
    for esip in (False, True):
        one, two = (
            detect_clip(load_model(data / "models" / "BUFFY_model.mat", options), signer, still)
            for options in (DetectorOptions(esip=esip), DetectorOptions(esip=esip, threads=2))
        )
        assert all(np.array_equal(a.points, b.points) for a, b in zip(one, two, strict=True))
