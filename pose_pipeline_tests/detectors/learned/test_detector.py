"""One model, trained through the command line on rendered mice, and all that is asked of it."""

import csv
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from pose_pipeline.core.flow import NO_FLOW
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.demo import mice
from pose_pipeline.detectors.evaluation.held_out import measure
from pose_pipeline.detectors.learned import training
from pose_pipeline.detectors.learned.detector import load
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.formats.labels.reading import read_labelled_set
from pose_pipeline_tests.studies import add_clip, command, configure, rows, update

SIZE = (320, 240)
OUTSIDE = (-200, -200, 0)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    add_clip(folder, "a.mp4", seed=5, frames=40, speed_px=9, labelled=True, predicted=False)
    result = command("train", folder / "recordings", "--out", folder / "mice.model", "--effort", 0.5)
    assert result.returncode == 0, result.stderr
    return SimpleNamespace(
        path=folder / "mice.model", printed=result.stdout, detector=load_model(folder / "mice.model")
    )


def scene(*frames):
    """RGB frames with a mouse at each x, y and heading, and the true poses."""
    paths = np.array(frames, float)
    greys = mice.render(np.random.default_rng(9), paths, SIZE)
    return [np.dstack([grey] * 3) for grey in greys], mice.true_poses(paths)


def errors(found, truth):
    """For each true pose, the mean error of the nearest pose found."""
    return np.linalg.norm(found.points - truth[:, None], axis=-1).mean(axis=2).min(axis=1)


@pytest.mark.slow
def test_training_ends_with_the_held_out_error_and_a_contact_sheet(trained):
    table = {line.split()[0]: line.split()[1:] for line in trained.printed.splitlines()[2:]}
    assert list(table) == [*mice.KEYPOINTS, "(all)"]
    assert table["(all)"][:2] == ["40", "0"]
    assert float(table["(all)"][2]) < 1.5
    assert np.array(Image.open(f"{trained.path}.worst.png")).std() > 20


@pytest.mark.slow
def test_it_finds_each_subject_at_any_heading(trained):
    (image,), (truth,) = scene([(70, 60, 0.3), (200, 170, 2.5), (180, 140, -0.6)])
    found = trained.detector.subjects(image)
    assert len(found) == 3
    assert (errors(found, truth) < 2.5).all()
    assert (found.score > 0.7).all()


@pytest.mark.slow
def test_a_frame_without_a_subject_has_no_pose(trained):
    (floor,), _ = scene([OUTSIDE])
    noise = np.random.default_rng(0).integers(0, 256, floor.shape, np.uint8)
    for image in (floor, noise, np.zeros_like(floor), np.full_like(floor, 255), floor[:3, :5]):
        assert len(trained.detector.detect(image)) == 0


@pytest.mark.slow
def test_a_keypoint_that_is_covered_or_out_of_the_frame_is_missing(trained):
    (covered, leaving), truth = scene([(160, 120, 0)], [(17, 120, 0)])
    cv2.circle(covered, truth[0, 0, 0].astype(int).tolist(), 11, (150,) * 3, -1)
    for image, hidden in ((covered, "nose"), (leaving, "tail_base")):
        (pose,) = trained.detector.subjects(image).points
        assert [name for name, point in zip(mice.KEYPOINTS, pose, strict=True) if np.isnan(point[0])] == [hidden]


@pytest.mark.parametrize("esip", [None, True])
@pytest.mark.slow
def test_a_subject_has_poses_from_the_frame_it_appears_in_to_the_one_it_leaves(trained, esip):
    there = [3 <= frame < 14 or frame >= 17 for frame in range(26)]
    images, truth = scene(*([(60 + 4 * t, 60, 0.1 * t), (220, 170, 2) if there[t] else OUTSIDE] for t in range(26)))
    found = list(load_model(trained.path, DetectorOptions(candidates=2, esip=esip)).detect_video(images, NO_FLOW))
    for poses, true, visitor in zip(found, truth, there, strict=True):
        assert (errors(poses, true) < 2.5).tolist() == [True, visitor]


@pytest.mark.slow
def test_threads_do_not_change_a_videos_poses(trained):
    images, _ = scene(*([(60 + 4 * t, 60, 0.1 * t), (220, 170, 2)] for t in range(12)))
    alone, shared = (load_model(trained.path, DetectorOptions(threads=n)).detect_video(images, NO_FLOW) for n in (1, 3))
    for one, other in zip(alone, shared, strict=True):
        assert len(one) >= 2 and np.array_equal(one.points, other.points, equal_nan=True)


@pytest.mark.slow
def test_enlarge_finds_the_subjects_of_a_smaller_video(trained):
    (image,), (truth,) = scene([(100, 100, 1)])
    small = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    found = load_model(trained.path, DetectorOptions(enlarge=2)).subjects(small)
    assert errors(found, (truth + 0.5) / 2 - 0.5) < 1.5


@pytest.mark.slow
def test_a_study_tracks_with_it(trained, tmp_path):
    truth = add_clip(tmp_path, "b.mp4", seed=2, predicted=False)
    configure(tmp_path, detector={"model": str(trained.path)})
    update(tmp_path)
    noses = rows(tmp_path, "SELECT list([x, y] ORDER BY frame) FROM poses WHERE keypoint = 'nose' GROUP BY track")
    apart = np.linalg.norm(np.array(noses)[:, 0, :, None] - truth[:, :, 0], axis=-1).mean(axis=1)
    assert sorted(apart.argmin(axis=1)) == [0, 1]
    assert apart.min(axis=1).max() < 2


@pytest.mark.slow
def test_pick_frames_takes_those_that_the_model_is_least_sure_of(trained, tmp_path):
    images, _ = scene(*([OUTSIDE if 10 <= frame < 14 else (60 + 5 * frame, 120, 0)] for frame in range(24)))
    (tmp_path / "recordings/walk").mkdir(parents=True)
    for frame, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"recordings/walk/{frame}.png", compress_level=0)
    result = command("pick-frames", "--study", tmp_path, "--model", trained.path, "--count", 2)
    assert result.returncode == 0, result.stderr
    picked = {int(path.stem[3:]) for path in (tmp_path / "labelling").rglob("*.png")}
    assert len(picked) == 2 and len(picked & {10, 11, 12, 13}) == 1, "frames without a pose get only a share"
    printed = command("predict", trained.path, tmp_path / "recordings/walk/0.png", tmp_path / "recordings/walk/11.png")
    assert [row["keypoint"] for row in csv.DictReader(printed.stdout.splitlines())] == list(mice.KEYPOINTS)


@pytest.mark.slow
def test_one_keypoint_in_images_of_mixed_size_and_colour_is_learned_the_same_every_time():
    rng = np.random.default_rng(0)

    def spot(index):
        image = rng.integers(0, 60, (90 + 7 * index, 140 - 5 * index, 3), np.uint8)
        x, y = rng.integers(20, 70, 2).tolist()
        cv2.circle(image, (x, y), 5, (255, 200, 40), -1)
        return LabelledImage("", "", np.array([[(x, y)]], float), lambda: image if index % 2 else image[..., 1].copy())

    labelled = LabelledSet(Skeleton(("spot",)), tuple(map(spot, range(8))))
    first, second = (training.train(labelled, effort=0.01) for _ in range(2))
    assert all(np.array_equal(first.arrays[name], second.arrays[name]) for name in first.arrays)
    detector = load(training.train(labelled, effort=0.15), DetectorOptions())
    assert max(each.penalised_error_px for each in measure(detector, [spot(8), spot(9)])) < 3


@pytest.mark.slow
def test_an_upright_subject_keeps_its_sides_when_averaged_with_its_mirror_image():
    images, truth = scene(*([(60 + 17 * frame, 70 + 9 * frame, 0.03 * (frame - 6) - np.pi / 2)] for frame in range(12)))
    stills = [LabelledImage("", "", poses, image.copy) for image, poses in zip(images, truth, strict=True)]
    skeleton = Skeleton(mice.KEYPOINTS, ((3, 0), (3, 1), (3, 2), (3, 4)), ((1, 2),))
    model = training.train(LabelledSet(skeleton, tuple(stills[::2])), effort=0.15)
    assert model.header["body"]["symmetric"] and not model.header["body"]["turns"]
    assert max(each.penalised_error_px for each in measure(load(model, DetectorOptions()), stills[1::2])) < 1


@pytest.mark.slow
def test_accuracy_on_real_stills(data):
    labelled = read_labelled_set(data / "animals/mouse-openfield")
    skeleton = Skeleton(labelled.skeleton.keypoints, ((0, 1), (0, 2), (0, 3)), ((1, 2),))
    detector = load(training.train(LabelledSet(skeleton, labelled.images[:93]), effort=0.5), DetectorOptions())
    assert np.mean([each.errors_px for each in measure(detector, labelled.images[93:])]) < 2.8
    empty_arena = np.median([image.load() for image in labelled.images[::8]], axis=0).astype(np.uint8)
    assert len(detector.detect(empty_arena)) == 0
