"""Poses in single images."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import least_of_each
from pose_pipeline.core.arrays import Image
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.core.threads import cores, map_ahead
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import FEWEST_FOR_BACKGROUND, PERSON, SILHOUETTE, DetectorOptions, resolve_model
from pose_pipeline.detectors.subjects import subjects_in
from pose_pipeline.formats.video import read_image

Point = tuple[int, str, float, float, float]
"""An instance, a keypoint, its x and y, and its confidence."""


def predict(
    model: str, images: Sequence[Path], enlarge: float | None, min_score: float, weights: Path | None = None
) -> Iterator[list[Point]]:
    """The points of each image: those of its best subject, and of any other that scores `min_score`."""
    if weights and model != PERSON:
        raise UserError(f"--weights has no effect unless the model is `{PERSON}`")
    options = DetectorOptions(enlarge=enlarge, weights=weights)
    if (named := resolve_model(model, Path())) == SILHOUETTE:
        options.allow_only(model=f"`{SILHOUETTE}`")
        skeleton, found = _silhouettes(images)
    else:
        detector = load_model(named, options)
        skeleton = detector.skeleton
        found = map_ahead(lambda image: subjects_in(detector, read_image(image)), images, cores())
    return (_points(each[(each.score >= min_score) | (each.rank == 0)], skeleton) for each in found)


def _points(found: Candidates, skeleton: Skeleton) -> list[Point]:
    return [
        (pose, skeleton.keypoints[keypoint], *found.points[pose, keypoint], found.confidence[pose, keypoint])
        for pose, keypoint in np.argwhere(np.isfinite(found.points[..., 0]))
    ]


def _silhouettes(images: Sequence[Path]) -> tuple[Skeleton, Iterator[Candidates]]:
    """The images are taken for frames of one recording, whose background is learned from them all."""
    from pose_pipeline.detectors.silhouette.detector import SilhouetteDetector
    from pose_pipeline.detectors.silhouette.samples import Samples, as_grey

    shape = read_image(images[0]).shape
    if len(images) < FEWEST_FOR_BACKGROUND:
        raise UserError(
            f"`{SILHOUETTE}` learns the background from the images, so give {FEWEST_FOR_BACKGROUND} or more"
        )

    def grey(path: Path) -> Image:
        if (image := read_image(path)).shape != shape:
            raise UserError(f"{path}: its size differs from that of {images[0]}; give images from one fixed camera")
        return as_grey(image)

    frames, samples = [partial(grey, path) for path in images], Samples()
    for index, frame in enumerate(frames):
        samples.offer(index, frame, len(frames))
    detector = SilhouetteDetector(samples, f"{images[0]} and the other images", threads=cores())
    found = Candidates.concatenate([*detector.detect_frames(frames)])
    found = found[np.sort(least_of_each(found.frame * detector.count + found.identity, -found.score))]
    return detector.skeleton, (found.between(index, index + 1) for index in range(len(images)))
