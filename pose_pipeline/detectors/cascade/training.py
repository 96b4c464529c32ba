"""Training a cascade, for `train --method cascade`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pose_pipeline.algorithms.body.ellipses import ELLIPSE, ellipses_of, is_ellipse, points_of
from pose_pipeline.core.arrays import Image
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledSet
from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.detectors.cascade.box_training import fit_box_detector
from pose_pipeline.detectors.cascade.detector import CascadeDetector
from pose_pipeline.detectors.cascade.labels import LabelledShapes
from pose_pipeline.detectors.cascade.patches import PATCH_CENTRE, SUBJECT_PX, patch
from pose_pipeline.detectors.cascade.regression import TrainingSet, fit_cascade
from pose_pipeline.detectors.cascade.shapes import Ellipses, Form, Landmarks, fit_boxes
from pose_pipeline.detectors.crops.views import as_pairs
from pose_pipeline.detectors.model_file import ModelFile

PATCHES = 3000
STARTS_PER_PATCH = 5
STRETCH = 0.02
SHAPE_COMPONENTS = 48
START_SHIFT, START_ZOOM, START_TURN = 0.08, 0.18, 0.25
"""The standard deviations of a detected box's error: in diameters, in natural log of size, and in radians."""


def as_ellipses(labelled: LabelledSet, names: Sequence[str]) -> LabelledSet:
    """The labels as ellipses, from the names of the keypoints at the front, back, left and right."""
    known = labelled.skeleton.keypoints
    if len(set(names)) != 4 or len(names) != 4 or not set(names) <= set(known):
        raise UserError(f"--ellipse takes four different keypoints, FRONT,BACK,LEFT,RIGHT, out of: {', '.join(known)}")
    columns = [known.index(name) for name in names]
    images = (replace(image, poses=points_of(ellipses_of(image.poses[:, columns]))) for image in labelled.images)
    return LabelledSet(ELLIPSE, tuple(images))


def train(
    labelled: LabelledSet, *, progress: Progress = silent, negatives: Sequence[Callable[[], Image]] = ()
) -> ModelFile:
    """A model of ellipses if the labels come from `as_ellipses`, and of landmarks otherwise."""
    random = np.random.default_rng(0)
    subjects = LabelledShapes.of(labelled)
    boxes = fit_box_detector(subjects, negatives, random, progress)
    samples = _training_set(subjects, random)
    form = Ellipses() if is_ellipse(labelled.skeleton) else _landmarks(subjects, samples)
    cascade = fit_cascade(form, subjects.mean, samples, random, progress)
    return CascadeDetector(labelled.skeleton, boxes, cascade).to_file()


def _training_set(subjects: LabelledShapes, random: np.random.Generator) -> TrainingSet:
    """Starts are placed as the box detector would place them. Half have the mean shape, and half another subject's."""
    views = subjects.views(PATCHES, SUBJECT_PX, STRETCH, random)
    cuts = [(patch(picture, view), shape) for picture, view, shape in views]
    patches, shapes = (np.array(column) for column in zip(*cuts, strict=True))
    patch_of = np.repeat(np.arange(PATCHES), STARTS_PER_PATCH)
    targets = shapes[patch_of].astype(np.complex64)
    centre, gain = fit_boxes(subjects.mean, targets)
    starts = random.permutation((targets - centre) / gain)
    starts[::2] = subjects.mean

    x, y, zoom, turn = random.standard_normal((4, len(starts), 1))
    centre = centre + np.abs(gain) * START_SHIFT * (x + 1j * y)
    gain = np.abs(gain) if subjects.directions == 1 else gain * np.exp(1j * START_TURN * turn)
    starts = (centre + gain * np.exp(START_ZOOM * zoom) * starts).astype(np.complex64)
    return TrainingSet(patches, patch_of, starts + PATCH_CENTRE, targets + PATCH_CENTRE)


def _landmarks(subjects: LabelledShapes, samples: TrainingSet) -> Form:
    offsets = (samples.targets - samples.starts) / fit_boxes(subjects.mean, samples.starts)[1]
    flat = as_pairs(offsets).reshape(len(offsets), -1).astype(float)
    components = np.linalg.eigh(flat.T @ flat).eigenvectors.T[::-1]
    return Landmarks(subjects.mean, components[:SHAPE_COMPONENTS].astype(np.float32))
