"""`pose-pipeline report`: the study in pictures."""

from pathlib import Path
from typing import Annotated

import typer

from pose_pipeline.cli.shared import HERE, ClipsArgument, StudyOption, progress_bar, say


def report(
    clips: ClipsArgument = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Compare groups by this column of metadata.csv. May be repeated."),
    ] = None,
    videos: Annotated[bool, typer.Option(help="Draw an overlay video for each clip.")] = True,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where to write. Absent: report/ in the study, where named clips get their own page."
        ),
    ] = None,
    study: StudyOption = HERE,
) -> None:
    """Write an HTML report with group comparisons, and an overlay video for each clip."""
    from pose_pipeline.api.pages import report

    with progress_bar() as progress:
        page = report(study, clips, by or (), videos, out, progress)
    for note in page.notes:
        say(f"note: {note}")
    print(page.file)
