from dataclasses import replace

import numpy as np
import pytest

from pose_pipeline.algorithms.accuracy.keypoints import inter_ocular_error
from pose_pipeline.algorithms.body.ellipses import ELLIPSE, ellipses_of
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.flow import FlowFields
from pose_pipeline.detectors.cascade import box_training, regression, training
from pose_pipeline.detectors.cascade.labels import LabelledShapes
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.formats.labels.reading import read_labelled_set

MOUSE_ENDS = ("snout", "tailbase", "leftear", "rightear")


def quickly_trained(labelled, count, path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "PATCHES", 800)
        patch.setattr(regression, "STAGES", 20)
        patch.setattr(box_training, "POSITIVES", 800)
        patch.setattr(box_training, "IMAGES_PER_ROUND", 15)
        training.train(replace(labelled, images=labelled.images[:count])).save(path)
    return path


@pytest.fixture(scope="module")
def faces(data):
    return read_labelled_set(data / "people/faces-lfpw/train.json")


@pytest.fixture(scope="module")
def face_model(faces, tmp_path_factory):
    return quickly_trained(faces, 200, tmp_path_factory.mktemp("cascade") / "face.model")


@pytest.fixture(scope="module")
def mice(data):
    return read_labelled_set(data / "animals/mouse-openfield")


@pytest.mark.slow
def test_landmarks_of_unseen_faces_are_far_better_than_the_mean_shape(faces, face_model):
    detector, unseen = load_model(face_model), faces.images[-20:]
    unregressed = replace(detector, cascade=replace(detector.cascade, stages=[]))
    truth = np.concatenate([image.poses for image in unseen])
    found = [[each.detect(image.load()) for image in unseen] for each in (detector, unregressed)]
    ours, start = (np.median(inter_ocular_error(np.array([f.points[0] for f in each]), truth)) for each in found)
    assert ours < 0.08 < 0.12 < start
    assert np.median([len(each) for each in found[0]]) > 4


@pytest.mark.parametrize("size", [(240, 320), (8, 8), (1, 500)])
@pytest.mark.slow
def test_an_empty_picture_has_no_pose(face_model, size):
    assert len(load_model(face_model).subjects(np.full((*size, 3), 128, np.uint8))) == 0


@pytest.mark.slow
def test_frames_on_two_threads_get_what_each_gets_alone(faces, face_model):
    detector = load_model(face_model, DetectorOptions(threads=2))
    images = [image.load() for image in faces.images[:4]]
    images.insert(2, np.zeros((100, 100, 3), np.uint8))
    for image, found in zip(images, detector.detect_video(images, FlowFields.empty()), strict=True):
        alone = detector.detect(image)
        np.testing.assert_array_equal(found.score, alone.score)
        np.testing.assert_allclose(found.points[:1], alone.points[:1], atol=1)


@pytest.mark.slow
def test_a_stills_results_are_merged_into_one_pose_a_face(faces, face_model):
    detector, image = load_model(face_model), faces.images[-1]
    merged, starts = detector.subjects(image.load()), detector.detect(image.load())
    assert (merged.score > 0.5).sum() == 1
    assert not (merged.points[0] == starts.points).all(axis=(1, 2)).any()
    assert inter_ocular_error(merged.points[:1], image.poses) < 0.1


@pytest.mark.slow
def test_options(faces, face_model):
    assert len(load_model(face_model, DetectorOptions(candidates=2)).detect(faces.images[0].load())) == 2
    with pytest.raises(UserError, match="esip has no effect on a cascade"):
        load_model(face_model, DetectorOptions(esip=True))
    with pytest.raises(UserError, match="enlarge"):
        load_model(face_model, DetectorOptions(enlarge=50)).detect(faces.images[0].load())


@pytest.mark.slow
def test_ellipses_know_head_from_tail_whichever_way_the_mouse_faces(mice, tmp_path):
    labelled = training.as_ellipses(mice, MOUSE_ENDS)
    detector = load_model(quickly_trained(labelled, 93, tmp_path / "mouse.model"))
    assert detector.skeleton == ELLIPSE
    turns, shifts = [], []
    for image in labelled.images[93:]:
        upside_down = np.ascontiguousarray(image.load()[::-1, ::-1])
        for picture, truth in ((image.load(), image.poses[0]), (upside_down, (639, 479) - image.poses[0])):
            error = ellipses_of(detector.subjects(picture).points[0]) - ellipses_of(truth)
            turns.append(abs(np.angle(np.exp(1j * error[2]), deg=True)))
            shifts.append(np.hypot(*error[:2]))
    assert np.quantile(turns, 0.9) < 12
    assert np.median(shifts) < 4


def test_a_face_is_mirrored_without_names_for_its_sides(faces):
    subjects = LabelledShapes.of(faces)
    assert subjects.directions == 1
    assert subjects.mirrored[[0, 8, 36, 48]].tolist() == [16, 8, 45, 54]


def test_hidden_keypoints_are_filled_from_the_mean_shape(faces):
    hidden = np.random.default_rng(0).random((len(faces.images), 1, 68, 1)) < 0.2
    images = [
        replace(each, poses=np.where(gap, np.nan, each.poses)) for each, gap in zip(faces.images, hidden, strict=True)
    ]
    whole, holed = LabelledShapes.of(faces), LabelledShapes.of(replace(faces, images=tuple(images)))
    assert abs(holed.mean - whole.mean).max() < 0.01
    assert (abs(holed.shapes - whole.shapes) / abs(whole.gain[:, None])).mean() < 0.01


def test_labels_that_cannot_teach_a_cascade_are_refused(mice):
    with pytest.raises(UserError, match="these labels have 3"):
        training.train(replace(mice, images=mice.images[:3]))
    snoutless = tuple(replace(image, poses=image.poses * np.c_[[np.nan, 1, 1, 1]]) for image in mice.images)
    with pytest.raises(UserError, match="never labelled: snout"):
        training.train(replace(mice, images=snoutless))
    with pytest.raises(UserError, match="snout, leftear, rightear, tailbase"):
        training.as_ellipses(mice, ("nose", *MOUSE_ENDS[1:]))
