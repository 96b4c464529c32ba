"""`pose-pipeline init`: make a study."""

from pathlib import Path
from typing import Annotated

import typer

from pose_pipeline.cli.shared import HERE, say


def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to make it.")] = HERE) -> None:
    """Make a study: a folder for recordings, and a commented pose.yaml."""
    from pose_pipeline.api.lifecycle import create_study

    create_study(folder)
    say(f"Made a study in {folder.resolve()}")
    say("Put videos in its recordings/, with their pose files or a model in pose.yaml. Then `pose-pipeline run` there.")
