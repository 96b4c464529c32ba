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
    from pose_pipeline.api.lifecycle import prune

    def confirm(rows: list[tuple[object, ...]]) -> None:
        print_table(("path", "clip", "tables", "megabytes", "afterwards"), rows)
        if not yes:
            typer.confirm(f"Remove the tables of {counted(len(rows), 'clip')}?", abort=True, err=True)

    say(f"Removed the tables of {counted(prune(study, clips, confirm), 'clip')}.")
