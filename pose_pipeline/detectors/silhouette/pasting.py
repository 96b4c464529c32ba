"""Making labelled pictures of animals that touch, from pictures in which they are apart."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

import cv2
import numpy as np

from pose_pipeline.algorithms.numerics.geometry import centres, extents, lengths
from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.labelled import LabelledImage
from pose_pipeline.detectors.options import FEWEST_FOR_BACKGROUND
from pose_pipeline.detectors.silhouette.background import learn_background
from pose_pipeline.detectors.silhouette.samples import KEPT, as_grey

APART = (0.3, 0.8)
"""A pasted animal's centre is this many lengths from another's."""
REACH = 0.45
"""What differs from the background is cut out up to this many lengths from an animal's keypoints."""


def pasted_together(images: Sequence[LabelledImage], seed: int = 0) -> list[LabelledImage]:
    """For each image, a copy with an animal from another frame of its recording laid against one of its own."""
    rng, made = np.random.default_rng(seed), []
    for _, group in groupby(images, lambda image: image.group):
        if len(own := list(group)) < FEWEST_FOR_BACKGROUND:
            continue
        background = learn_background([as_grey(image.load()) for image in own[:: len(own) // KEPT + 1]])[0]
        for image in own:
            donor = own[rng.integers(len(own))]
            pose, neighbour = rng.choice(donor.poses), rng.choice(image.poses)
            distance, bearing = rng.uniform(*APART) * extents(pose), rng.uniform(0, 2 * np.pi)
            move: Any = cv2.getRotationMatrix2D(centres(pose).tolist(), rng.uniform(0, 360), 1)
            move[:, 2] += centres(neighbour) + distance * np.array([np.cos(bearing), np.sin(bearing)]) - centres(pose)
            poses = np.concatenate([image.poses, [pose @ move[:, :2].T + move[:, 2]]]).astype(np.float32)
            height, width = background.shape
            if ((poses[-1] >= 0) & (poses[-1] < (width, height))).all():
                load = partial(_paste, image, donor, pose, move, background)
                made.append(LabelledImage(f"{image.name}, with a pasted animal", image.group, poses, load))
    return made


def _paste(image: LabelledImage, donor: LabelledImage, pose: Floats, move: Floats, background: Image) -> Image:
    source, size = donor.load(), background.shape[::-1]
    contrast = cv2.GaussianBlur(cv2.absdiff(as_grey(source), background), (0, 0), 1).astype(np.float32)
    places = np.moveaxis(np.indices(background.shape, np.float32)[::-1], 0, -1)
    own, nearest = (
        np.min([lengths(places - point) for point in each.reshape(-1, 2)], axis=0) for each in (pose, donor.poses)
    )
    is_near = (own <= nearest) & (own < REACH * extents(pose))
    opacity = np.clip(4 * contrast / (np.quantile(contrast[is_near], 0.95) + 1) - 1, 0, 1) * is_near
    moved, cover = cv2.warpAffine(source, move, size), cv2.warpAffine(opacity.astype(np.float32), move, size)
    return np.asarray(cv2.blendLinear(moved, image.load(), cover, 1 - cover), np.uint8)
