"""`pose-pipeline pick-frames`: choose frames to label."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pose_pipeline.cli.shared import HERE, ClipsArgument, StudyOption, counted, progress_bar, say


def pick_frames(
    clips: ClipsArgument = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder for the project. By default, the study's labelling/."),
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=500, help="How many frames, in all.")] = 40,
    tool: Annotated[Literal["deeplabcut", "sleap"], typer.Option(help="The tool to label them in.")] = "deeplabcut",
    keypoints: Annotated[str | None, typer.Option(metavar="A,B,...", help="The keypoints to label.")] = None,
    subjects: Annotated[
        int | None, typer.Option(min=1, max=100, help="Subjects in a frame. By default the study's `count`, or 1.")
    ] = None,
    unsure: Annotated[
        bool, typer.Option("--unsure", help="Pick the frames that the study's detector is least sure of.")
    ] = False,
    model: Annotated[str | None, typer.Option(help="Pick the frames that this model is least sure of.")] = None,
    study: StudyOption = HERE,
) -> None:
    """Pick frames to label, and write them as a DeepLabCut or SLEAP project."""
    from pose_pipeline.api.pick_frames import pick_frames

    with progress_bar() as progress:
        project = pick_frames(study, clips, out, count, tool, keypoints, subjects, unsure, model, progress)
    print(project)
    picked = len(list(project.parent.rglob("img*.png")))
    say(f"Picked {counted(picked, 'frame')}. Open that file in your tool, and label them.")
    if not (unsure or model or keypoints):
        say("Name your keypoints there first, since none were given with --keypoints.")
    say(f"Then: pose-pipeline train {project if tool == 'sleap' else project.parent} --out models/subject.model")
