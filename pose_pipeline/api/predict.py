"""Poses in single images."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pose_pipeline.core.threads import cores, map_ahead
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.options import DetectorOptions, resolve_model
from pose_pipeline.detectors.subjects import subjects_in
from pose_pipeline.formats.video import read_image

Point = tuple[int, str, float, float, float]
"""An instance, a keypoint, its x and y, and its confidence."""


def predict(model: str, images: Sequence[Path], enlarge: float | None, min_score: float) -> Iterator[list[Point]]:
    """The points of each image: those of its best subject, and of any other that scores `min_score`."""
    detector = load_model(resolve_model(model, Path()), DetectorOptions(enlarge=enlarge))

    def points_in(image: Path) -> list[Point]:
        found = subjects_in(detector, read_image(image))
        found = found[(found.score >= min_score) | (found.rank == 0)]
        return [
            (
                pose,
                detector.skeleton.keypoints[keypoint],
                *found.points[pose, keypoint],
                found.confidence[pose, keypoint],
            )
            for pose, keypoint in np.argwhere(np.isfinite(found.points[..., 0]))
        ]

    return map_ahead(points_in, images, cores())
