"""`pose-pipeline predict`: poses in single images."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from pose_pipeline.cli.shared import say


def predict(
    model: Annotated[str, typer.Argument(help="A model file, a bundled model, `person` or `silhouette`.")],
    images: Annotated[list[Path], typer.Argument(help="The images to find poses in.")],
    enlarge: Annotated[
        float | None,
        typer.Option(min=0.05, max=8, help="Resize images by this factor first; above 1 finds smaller subjects."),
    ] = None,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out weaker subjects, apart from each image's best.")
    ] = 0.1,
    weights: Annotated[
        Path | None, typer.Option(help="person: BlazePose's .task file or a folder, in place of the download.")
    ] = None,
) -> None:
    """Print the poses in each image as CSV. Instance 0 is the best."""
    from pose_pipeline.api.predict import predict
    from pose_pipeline.formats.spreadsheet.cells import as_text

    found = predict(model, images, enlarge, min_score, weights)
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(["image", "instance", "keypoint", "x", "y", "confidence"])
    for image, points in zip(images, found, strict=True):
        if not points:
            say(f"note: no subject was found in {image}")
        for instance, keypoint, x, y, confidence in points:
            out.writerow(
                [as_text(str(image)), instance, as_text(keypoint), f"{x:.2f}", f"{y:.2f}", f"{confidence:.3f}"]
            )
