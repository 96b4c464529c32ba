"""`pose-pipeline prune`: the only command that removes tables."""

from typing import Annotated

import typer

from pose_pipeline.cli.shared import HERE, StudyOption, counted, print_table, say


def prune(
    clips: Annotated[list[str], typer.Argument(help="Keys, paths, folders or patterns.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    study: StudyOption = HERE,
) -> None:
    """Remove the tables of these clips, after showing them and asking. Recordings are never touched."""
    from pose_pipeline.pipeline.freshness.relocation import remove_clip
    from pose_pipeline.pipeline.graph import STAGES
    from pose_pipeline.pipeline.study import Study
    from pose_pipeline.pipeline.views.script import write_views_script

    opened = Study(study)
    keys = opened.chosen(clips)
    rows = []
    for key in keys:
        sizes = [file.stat().st_size for name in STAGES if (file := opened.lake.file(name, key)).exists()]
        after = "its recording is gone: they cannot be made again" if key in opened.absent else "`run` makes them again"
        rows.append((opened.paths[key], key, len(sizes), sum(sizes) / 1e6, after))
    print_table(("path", "clip", "tables", "megabytes", "afterwards"), rows)
    if not yes:
        typer.confirm(f"Remove the tables of {counted(len(keys), 'clip')}?", abort=True, err=True)
    for key in keys:
        remove_clip(opened, key)
    write_views_script(Study(study))
    say(f"Removed the tables of {counted(len(keys), 'clip')}.")
