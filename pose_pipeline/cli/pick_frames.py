"""`pose-pipeline pick-frames`: choose frames to label."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pose_pipeline.cli.shared import HERE, ClipsArgument, StudyOption, counted, progress_bar, say
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton

if TYPE_CHECKING:
    from pose_pipeline.detectors.protocol import Detector
    from pose_pipeline.pipeline.clip import Clip

PLACEHOLDERS = "keypoint1,keypoint2,keypoint3"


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
    from pose_pipeline.formats.labels.new_project import write_labelling_project
    from pose_pipeline.pipeline.picking import unsure_frames, varied_frames
    from pose_pipeline.pipeline.study import Study

    opened = Study(study)
    filmed = opened.filmed(clips)
    if not filmed:
        raise UserError(f"{opened.folder / 'recordings'}: there is no video to pick frames from")
    expected = [subjects or clip.metadata.count or clip.settings.tracking.count or 1 for clip in filmed]
    folder = out or opened.folder / "labelling"
    if folder.resolve().is_relative_to((opened.folder / "recordings").resolve()):
        raise UserError(f"{folder}: the frames would be taken for recordings there; choose another --out")
    with progress_bar() as progress:
        if unsure or model:
            if keypoints is not None:
                raise UserError("--keypoints has no effect with a detector, which has its own")
            detectors = _detectors(filmed, model)
            skeleton = detectors[0].skeleton
            frames = unsure_frames(filmed, count, detectors, expected, progress)
        else:
            skeleton = _named(PLACEHOLDERS if keypoints is None else keypoints)
            frames = varied_frames(filmed, count, progress)
        project = write_labelling_project(folder, frames, skeleton, tool, max(expected))
    print(project)
    say(f"Picked {counted(len(list(folder.rglob('img*.png'))), 'frame')}. Open that file in your tool, and label them.")
    if not (unsure or model or keypoints):
        say("Name your keypoints there first, since none were given with --keypoints.")
    say(f"Then: pose-pipeline train {project if tool == 'sleap' else project.parent} --out models/subject.model")


def _named(keypoints: str) -> Skeleton:
    names = tuple(name.strip() for name in keypoints.split(","))
    if "" in names or len(set(names)) < len(names):
        raise UserError(f"--keypoints takes different names with commas between them, not {keypoints!r}")
    return Skeleton(names)


def _detectors(clips: "list[Clip]", model: str | None) -> "list[Detector]":
    """One for each clip. Clips with the same settings share one."""
    from pose_pipeline.detectors.loading import load_model
    from pose_pipeline.detectors.options import resolve_model
    from pose_pipeline.pipeline.detector import build_detector

    if model:
        return [load_model(resolve_model(model, Path()))] * len(clips)
    built: dict[int, Detector] = {}
    for clip in clips:
        if not clip.settings.detector.from_pixels:
            raise UserError(f"recordings/{clip.path}: pose.yaml names no detector for it; give one with --model")
        if id(clip.settings) not in built:
            built[id(clip.settings)] = build_detector(clip, threads=1)
        if len({detector.skeleton.keypoints for detector in built.values()}) > 1:
            raise UserError(f"recordings/{clip.path}: its detector has other keypoints; pick from it alone")
    return [built[id(clip.settings)] for clip in clips]
