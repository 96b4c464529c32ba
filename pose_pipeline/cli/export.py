"""`pose-pipeline export`: the final poses, as files for other tools."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pose_pipeline.cli.shared import HERE, ClipsArgument, StudyOption, counted, progress_bar, say

Format = Literal["csv", "deeplabcut", "sleap", "nwb", "coco"]


def export(
    clips: ClipsArgument = None,
    format: Annotated[Format, typer.Option(case_sensitive=False, help="csv is the plain CSV.")] = "csv",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Absent: exports/ in the study.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Also replace files changed by hand.")] = False,
    study: StudyOption = HERE,
) -> None:
    """Write each clip's poses for DeepLabCut, SLEAP, NWB, COCO or a spreadsheet, and list the files."""
    from pose_pipeline.api.export import export

    with progress_bar() as progress:
        result = export(study, clips, format=format, out=out, overwrite=overwrite, check=False, progress=progress)
    files = [file for own in result.files.values() for file in own]
    for file in files:
        print(file)
    for failure in result.failed.values():
        say(f"error: {failure}")
    say(f"Wrote {counted(len(files), 'file')} for {counted(len(result.files), 'clip')}.")
    if result.failed:
        raise typer.Exit(1)
