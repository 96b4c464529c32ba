"""`pose-pipeline predict`: poses in single images."""

import csv
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pose_pipeline.cli.shared import say
from pose_pipeline.core.threads import cores, map_ahead

if TYPE_CHECKING:
    from pose_pipeline.core.candidates import Candidates


def predict(
    model: Annotated[str, typer.Argument(help="A model file, or the name of a bundled model.")],
    images: Annotated[list[Path], typer.Argument(help="The images to find poses in.")],
    enlarge: Annotated[
        float | None,
        typer.Option(min=0.05, max=8, help="Resize images by this factor first; above 1 finds smaller subjects."),
    ] = None,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out weaker subjects, apart from each image's best.")
    ] = 0.1,
) -> None:
    """Print the poses in each image as CSV. Instance 0 is the best."""

    from pose_pipeline.detectors.loading import load_model
    from pose_pipeline.detectors.options import DetectorOptions, resolve_model
    from pose_pipeline.detectors.subjects import subjects_in
    from pose_pipeline.formats.video import read_image

    detector = load_model(resolve_model(model, Path()), DetectorOptions(enlarge=enlarge))
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(["image", "instance", "keypoint", "x", "y", "confidence"])
    found = map_ahead(lambda image: subjects_in(detector, read_image(image)), images, cores())
    for image, subjects in zip(images, found, strict=True):
        if not len(subjects):
            say(f"note: no subject was found in {image}")
        believed = subjects[(subjects.score >= min_score) | (subjects.rank == 0)]
        out.writerows(_rows(image, believed, detector.skeleton.keypoints))


def _rows(image: Path, subjects: "Candidates", keypoints: Sequence[str]) -> Iterator[list[object]]:
    import numpy as np

    from pose_pipeline.formats.spreadsheet.cells import as_text

    for instance, keypoint in np.argwhere(np.isfinite(subjects.points[..., 0])):
        (x, y), confidence = subjects.points[instance, keypoint], subjects.confidence[instance, keypoint]
        yield [as_text(str(image)), instance, as_text(keypoints[keypoint]), f"{x:.2f}", f"{y:.2f}", f"{confidence:.3f}"]
