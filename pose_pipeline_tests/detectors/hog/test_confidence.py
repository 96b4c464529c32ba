"""A part model's confidence as the chance that a keypoint is right."""

import shutil
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from pose_pipeline.detectors.hog.confidence import chance_right
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import BUNDLED, DetectorOptions
from pose_pipeline.detectors.tree import ScoreMaps, n_best
from pose_pipeline.formats.labels.reading import read_labelled_set
from pose_pipeline.formats.video import read_frames, read_image
from pose_pipeline_tests.studies import configure, rows, update
from testbed.confidence import calibration_error, judged

UPPER_BODY = BUNDLED / "upper-body.model"


@pytest.mark.parametrize("seed", range(5))
def test_a_keypoint_without_evidence_is_doubted_however_well_its_pose_scores(seed):
    model, rng = load_model(UPPER_BODY).model, np.random.default_rng(seed)
    noise = ScoreMaps(rng.normal(0, 0.01, (len(model.tree), 1, 60, 60)).astype(np.float32), 4.0, (0.0, 0.0))
    noise.scores[model.tree.root, 0, 15, 30] += 1
    x, y = np.rint(noise.to_cells(n_best(model.tree, [noise], 1).points[0])).astype(int).T
    keypoints = model.skeleton.keypoints
    lost, kept = rng.permutation([keypoints.index("left_wrist"), keypoints.index("right_wrist")])
    # Every part stands out at its place, but for those of one forearm.
    evidence, part = np.full(len(model.tree), 0.5), model.keypoint_parts[lost]
    while part != model.keypoint_parts[model.skeleton.parents[lost]]:
        evidence[part], part = 0, model.tree.parents[part]
    noise.scores[np.arange(len(model.tree)), 0, y, x] += evidence
    pose = replace(n_best(model.tree, [noise], 1), score=np.zeros(1))
    (chance,) = chance_right(model, noise, pose)
    assert chance[kept] > 0.95 and chance[lost] < 0.85
    elsewhere = replace(pose, points=pose.points + 400)
    assert chance_right(model, noise, pose.concatenate([pose, elsewhere]))[1].max() < 0.1


@pytest.mark.slow
def test_upper_body_is_not_sure_of_the_arm_that_it_misses(data, tmp_path):
    (tmp_path / "recordings").mkdir()
    shutil.copy(data / "people/unlabelled/eat.mkv", tmp_path / "recordings")
    configure(tmp_path, detector={"model": "upper-body"})
    update(tmp_path)
    # In these frames his right hand is at his mouth, so the wrist is above y = 260.
    query = "SELECT y, confidence FROM poses WHERE frame BETWEEN 18 AND 30 AND keypoint = "
    wrists, shoulders = (np.array(rows(tmp_path, query + name)) for name in ("'right_wrist'", "'left_shoulder'"))
    assert (wrists[wrists[:, 0] > 300, 1] < 0.75).all()
    assert len(wrists) == len(shoulders) == 13 and np.median(shoulders[:, 1]) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(("model", "images"), [(UPPER_BODY, "buffy"), ("models/PARSE_model.mat", "parse")])
def test_confidence_is_calibrated_on_people_that_it_was_not_fitted_to(data, model, images):
    detector, labelled = load_model(data / model), read_labelled_set(data / "people" / images / "test.json")
    order = [labelled.skeleton.keypoints.index(name) for name in detector.skeleton.keypoints]
    points = []
    for image in labelled.images[::8]:
        found = detector.subjects(image.load())
        for row, right in judged(found.points, image.poses[:, order], detector.skeleton):
            points += [(own, found.score[row], each) for own, each in zip(found.confidence[row], right, strict=True)]
    confidence, subject, right = np.array(points).T
    assert calibration_error(confidence, right) < 0.12
    assert np.mean((confidence - right) ** 2) < np.mean((subject - right) ** 2)
    assert confidence[right == 1].mean() > confidence[right == 0].mean() + 0.15


@pytest.mark.slow
def test_confidence_stays_faint_without_people_and_ignores_the_number_of_candidates(data):
    many, one = (load_model(UPPER_BODY, DetectorOptions(candidates=count)) for count in (100, 1))
    empty_scenes = sorted((data / "people/no-people").glob("*.jpg"))[::40]
    assert np.median([many.detect(read_image(path)).confidence.max() for path in empty_scenes]) < 0.07
    for name in ("bird", "brother"):
        image = next(islice(read_frames(data / f"people/unlabelled/{name}.mkv"), 20, None)).rgb()
        assert one.detect(image).confidence[0] == pytest.approx(many.detect(image).confidence[0])
