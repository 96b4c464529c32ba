"""`pose-pipeline init`: make a study."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pose_pipeline.cli.shared import HERE, say


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to make it.")] = HERE,
    model: Annotated[
        Literal["silhouette", "person"] | None,
        typer.Option(help="For videos without pose files: `silhouette` for animals under a fixed camera, or `person`."),
    ] = None,
) -> None:
    """Make a study: a folder for recordings, and a commented pose.yaml."""
    from pose_pipeline.api.lifecycle import create_study

    create_study(folder, model)
    say(f"Made a study in {folder.resolve()}")
    say(f"Put videos in its recordings/{'' if model else ', with their pose files'}. Then `pose-pipeline run` there.")
    if not model:
        say("If you have only videos, set one of these under `detector:` in pose.yaml. Neither needs labels.")
        say("  model: silhouette   for animals under a fixed camera")
        say("  model: person       for people")
