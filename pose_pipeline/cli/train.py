"""`pose-pipeline train`: make a detector from labelled frames."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pose_pipeline.cli.shared import counted, print_table, progress_bar, say


def train(
    labels: Annotated[
        Path,
        typer.Argument(
            help="A DeepLabCut project or label file, a SLEAP .slp, COCO keypoints JSON, "
            "or a folder of videos with .labels.csv files."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    method: Annotated[Literal["learned", "parts", "cascade"], typer.Option(help="The kind of detector.")] = "learned",
    from_poses: Annotated[
        bool, typer.Option("--from-poses", help="Give a study that has been run, and learn from its surest poses.")
    ] = False,
    hold_out: Annotated[
        float, typer.Option(min=0, max=0.5, help="The share of images kept from training, to measure the error on.")
    ] = 0.1,
    effort: Annotated[
        float | None, typer.Option(min=0.01, max=100, help="learned: train this many times as long as usual.")
    ] = None,
    turns: Annotated[
        bool | None,
        typer.Option(
            "--turns/--upright", help="learned: whether subjects turn freely in the image. By default the labels tell."
        ),
    ] = None,
    backbone: Annotated[
        str | None, typer.Option(help="learned: a timm ResNet-18 or -34, by its Hugging Face name or as a folder.")
    ] = None,
    negatives: Annotated[
        Path | None, typer.Option(metavar="DIR", help="parts, cascade: a folder of images without any subject.")
    ] = None,
    ellipse: Annotated[
        str | None,
        typer.Option(metavar="FRONT,BACK,LEFT,RIGHT", help="cascade: learn the ellipse through these four keypoints."),
    ] = None,
) -> None:
    """Train a detector, and print its error on images that it has not seen."""
    from pose_pipeline.api.train import train

    with progress_bar() as progress:
        result = train(
            labels, out, method=method, from_poses=from_poses, hold_out=hold_out, effort=effort, turns=turns,
            backbone=backbone, negatives=negatives, ellipse=ellipse, progress=progress,
        )  # fmt: skip
    say(f"Trained on {counted(result.trained_on, 'image')}, with {result.held_out:,} held out.")
    say(f"Wrote {out}. Use it in a study's pose.yaml, as `model:` under `detector:`.")
    if from_poses:
        say("The labels were the study's own poses, so the errors below show agreement with those, and not accuracy.")
    say(f"Its error on the {'held-out images' if result.held_out else 'training images, which flatters it'}:")
    print_table(list(result.errors[0]), (list(row.values()) for row in result.errors))
    say(f"The worst of them are in {result.worst}: rings are labels, and dots are the model's.")
