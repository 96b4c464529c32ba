"""`pose-pipeline export`: the final poses, as files for other tools."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pose_pipeline.cli.shared import HERE, ClipsArgument, StudyOption, counted, progress_bar, say
from pose_pipeline.core.errors import UserError


class Format(StrEnum):
    csv = "csv"
    deeplabcut = "deeplabcut"
    sleap = "sleap"
    nwb = "nwb"
    coco = "coco"


def export(
    clips: ClipsArgument = None,
    format: Annotated[Format, typer.Option(case_sensitive=False, help="csv is the plain CSV.")] = Format.csv,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Absent: exports/ in the study.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Also replace files changed by hand.")] = False,
    study: StudyOption = HERE,
) -> None:
    """Write each clip's poses for DeepLabCut, SLEAP, NWB, COCO or a spreadsheet, and list the files."""
    from pose_pipeline.pipeline.export import Export
    from pose_pipeline.pipeline.freshness.plan import plan_clip
    from pose_pipeline.pipeline.study import Study

    opened = Study(study)
    keys = opened.chosen(clips)
    if not keys:
        raise UserError(f"{opened.folder} has no recordings to export")
    exporting = Export(opened, format, out or opened.folder / "exports", overwrite)
    files, failures = [], []
    with progress_bar() as progress:
        for done, key in enumerate(keys):
            progress("Exporting", done, len(keys))
            try:
                # A file made from old settings would pass for the current result.
                plan = plan_clip(opened, opened.clips[key]) if key in opened.clips else None
                if plan and (table := plan.tables["poses"]).reason:
                    stale = f"poses are {table.state} ({table.reason}); use `run` first"
                    cause = f"it failed in {plan.reason}" if plan.state == "failed" else stale
                    raise UserError(f"{plan.path}: {cause}")
                files += exporting.write_clip(key)
            except UserError as error:
                failures.append(error)
    for file in files:
        print(file)
    for failure in failures:
        say(f"error: {failure}")
    say(f"Wrote {counted(len(files), 'file')} for {counted(len(keys) - len(failures), 'clip')}.")
    if failures:
        raise typer.Exit(1)
