from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.demo import mice
from pose_pipeline.detectors.hog.training.examples import Cutout, Example
from pose_pipeline.detectors.hog.training.layout import Layout, Types
from pose_pipeline.detectors.hog.training.linear import PATCH_SIZE, Level, LinearModel, blank_model
from pose_pipeline.detectors.hog.training.svm import PATCH_STEP, Features, Svm
from pose_pipeline.detectors.hog.training.trainer import Recipe, train
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.model_file import ModelFile
from pose_pipeline.detectors.tree import n_best

MOUSE = Skeleton(mice.KEYPOINTS, ((3, 0), (0, 1), (0, 2), (3, 4)), ((1, 2),))
QUICK = Recipe(examples=300, backgrounds=20, rounds=2)


def drawn(seed, count):
    rng = np.random.default_rng(seed)
    paths = mice.wander(rng, count, 2, (300, 200), speed_px=40)
    images = [np.dstack([image] * 3) for image in mice.render(rng, paths, (300, 200))]
    pairs = zip(mice.true_poses(paths), images, strict=True)
    return tuple(LabelledImage("", "", poses, lambda image=image: image) for poses, image in pairs)


def with_poses(images, change):
    return tuple(replace(image, poses=change(image.poses.copy())) for image in images)


def hide(keypoints, subjects=slice(None)):
    def change(poses):
        poses[subjects, keypoints] = np.nan
        return poses

    return change


def scores_of(features, filters, shape):
    appearance = np.einsum("npd,npd->n", filters[features.filter], features.patch * PATCH_STEP)
    return appearance + (shape[features.term] * features.value).sum(axis=1) + features.fixed


@pytest.mark.slow
def test_a_trained_model_finds_each_new_mouse_despite_gaps_in_the_labels(tmp_path):
    images = drawn(0, 12)
    images = with_poses(images[:4], hide(1, subjects=0)) + images[4:]
    train(LabelledSet(MOUSE, images), recipe=QUICK).save(tmp_path / "mice.model")
    detector = load_model(tmp_path / "mice.model")

    assert detector.skeleton == MOUSE and len(detector.model.tree) > len(MOUSE)
    for image in drawn(1, 6):
        found = detector.subjects(image.load())
        found = found[found.score > 0.5]
        errors = np.linalg.norm(found.points[:, None] - image.poses, axis=-1).mean(axis=-1)
        assert len(found) == 2 and errors.min(axis=0).max() < 5

    stored = ModelFile.load(tmp_path / "mice.model")
    stored.arrays["part"][0] = 99
    stored.save(tmp_path / "mice.model")
    with pytest.raises(UserError, match="damaged"):
        load_model(tmp_path / "mice.model")


@pytest.mark.parametrize(
    ("change", "negatives", "message"),
    [
        (hide(4), (), "'back' and 'tail_base' are joined"),
        (lambda poses: poses + 5000, (), "inside its image"),
        (lambda poses: poses, [lambda: np.zeros((6, 6, 3), np.uint8)], "too small"),
    ],
)
def test_labels_that_cannot_be_learned_are_refused(change, negatives, message):
    with pytest.raises(UserError, match=message):
        train(LabelledSet(MOUSE, with_poses(drawn(0, 3), change)), negatives=negatives, recipe=QUICK)


def test_a_mirrored_and_turned_example_keeps_its_labels_on_their_pixels():
    keypoints = np.array([(70.0, 50), (60, 40), (60, 60), (45, 50), (30, 50)])
    image = np.zeros((100, 110), np.uint8)
    for shade, (x, y) in enumerate(keypoints.astype(int), 1):
        image[y - 3 : y + 4, x - 3 : x + 4] = 50 * shade
    example = Example.of(Cutout(image, keypoints, 4), 70, MOUSE.mirrored, np.array([1.1, 0.9]), np.zeros(2))
    x, y = np.rint(example.keypoints).astype(int).T
    assert example.image()[y, x].tolist() == [50, 150, 100, 200, 250]


def test_the_svm_and_the_detector_give_a_pose_the_same_score():
    rng, images = np.random.default_rng(0), drawn(0, 8)
    poses = np.concatenate([image.poses for image in images])
    layout = Layout.of(MOUSE, poses)
    types = Types.cluster(layout, layout.parts(poses) / 4, 3, rng)
    linear = LinearModel(blank_model(layout, types, 4, None), types, rng.random((900, PATCH_SIZE), np.float32) / 4)
    linear.svm.filters[:] = rng.normal(0, 0.01, linear.svm.filters.shape)
    linear.svm._unclipped[:] = rng.normal(0, 0.05, len(linear.svm.shape))

    model = linear.model()
    levels = Level.all_of(model, images[0].load(), 1, 0.8)
    found = n_best(model.tree, [level.maps for level in levels], 30, parts=range(5))
    by_svm = scores_of(linear.features(found, levels), linear.svm.filters, linear.svm.shape)
    np.testing.assert_allclose(by_svm, found.score, atol=0.01)


@pytest.mark.slow
def test_the_svm_reaches_the_optimum_that_a_general_solver_finds():
    rng, count, cost = np.random.default_rng(0), 8, 0.5

    def poses():
        patch, which = rng.integers(-127, 127, (count, 1, 3), np.int8), rng.integers(2, size=(count, 1))
        return Features(patch, which, rng.normal(size=(count, 2)), np.tile([0, 1], (count, 1)), rng.normal(size=count))

    right, wrong, false = poses(), poses(), poses()
    svm = Svm((2, 3), np.array([0, -np.inf]), parts=1, terms=2, capacity=4 * count)
    for better, worse, margin in ((right, None, 1), (None, false, 1), (right, wrong, 0.5)):
        svm.add(better, worse, margin, cost)
    objective = svm.solve(gap=1e-5)

    def surplus(x):
        r, w, f = (scores_of(each, x[:6].reshape(2, 3), x[6:8]) for each in (right, wrong, false))
        return np.concatenate([r - 1, -f - 1, r - w - 0.5]) + x[8:]

    bounds = [(None, None)] * 6 + [(0, None), (None, None)] + [(0, None)] * (3 * count)
    best = minimize(
        lambda x: x[:8] @ x[:8] / 2 + cost * x[8:].sum(),
        np.zeros(len(bounds)),
        bounds=bounds,
        constraints={"type": "ineq", "fun": surplus},
    )
    assert objective == pytest.approx(best.fun, rel=1e-3)
    np.testing.assert_allclose(np.append(svm.filters, svm.shape), best.x[:8], atol=0.02)


def test_a_full_cache_keeps_the_positives():
    def patches(value, count):
        first = np.zeros((count, 1), int)
        return Features(np.full((count, 1, 1), value, np.int8), first, first * 0.0, first, np.zeros(count))

    svm = Svm((1, 1), np.array([-np.inf]), parts=1, terms=1, capacity=10)
    svm.add(patches(64, 2), None, 1, 10)
    for _ in range(5):
        svm.add(None, patches(-127, 6), 1, 10)
        svm.solve(1e-4)
    assert svm.filters[0, 0] == pytest.approx(2, abs=0.01)
