"""`pose-pipeline init`: make a study."""

from pathlib import Path
from typing import Annotated

import typer

from pose_pipeline.cli.shared import HERE, say
from pose_pipeline.core.errors import UserError


def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to make it.")] = HERE) -> None:
    """Make a study: a folder for recordings, and a commented pose.yaml."""
    from pose_pipeline.pipeline.settings.template import template

    if (folder / "pose.yaml").exists():
        raise UserError(f"{folder.resolve()} is already a study; its pose.yaml is left as it is")
    (folder / "recordings").mkdir(parents=True, exist_ok=True)
    (folder / "pose.yaml").write_text(template(), encoding="utf-8")
    say(f"Made a study in {folder.resolve()}")
    say("Put videos in its recordings/, with their pose files or a model in pose.yaml. Then `pose-pipeline run` there.")
