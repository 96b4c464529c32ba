"""`pose-pipeline run`: bring every clip up to date."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pose_pipeline.cli.shared import HERE, ClipsArgument, StudyOption, bars, counted, progress_bar, say
from pose_pipeline.core.errors import UserError

if TYPE_CHECKING:
    from pose_pipeline.pipeline.study import Study


def run(
    clips: ClipsArgument = None,
    study: StudyOption = HERE,
    dagster_home: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Record the runs in your own Dagster instance.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The study's name there. Absent: its folder's.")] = None,
) -> None:
    """Bring every clip up to date, redoing only what is stale or failed."""
    try:
        succeeded = update_study(study, clips or [], dagster_home, name)
    except KeyboardInterrupt:
        say("Stopped. Finished tables are kept, and the next `run` goes on from them.")
        raise typer.Exit(130) from None
    if not succeeded:
        raise typer.Exit(1)


def update_study(folder: Path, names: list[str], dagster_home: Path | None = None, name: str | None = None) -> bool:
    """Do the work, say how it went, and return whether every clip succeeded."""
    from pose_pipeline.pipeline.freshness.plan import plan_study
    from pose_pipeline.pipeline.freshness.record import UPDATES
    from pose_pipeline.pipeline.freshness.relocation import as_moved, drop_redundant, moves
    from pose_pipeline.pipeline.study import Study
    from pose_pipeline.pipeline.views.connection import broken_sql_files
    from pose_pipeline.pipeline.views.script import write_views_script

    if dagster_home and not (dagster_home / "dagster.yaml").is_file():
        raise UserError(f"{dagster_home} has no dagster.yaml; give the folder that your DAGSTER_HOME names")
    if name is not None and not dagster_home:
        raise UserError("a name has an effect only in your own Dagster instance; give its folder too")
    study = Study(folder)
    chosen = as_moved(study.chosen(names), moves(study, study.clips.values()))
    # The others are surely due, and their workers hash them side by side.
    seen_before = [key for key in chosen if study.lake.identity(UPDATES.name, key)]
    with progress_bar() as progress:
        plans = plan_study(study, progress=progress, keys=seen_before)
    settled = {plan.key for plan in plans if plan.is_settled}
    due = [key for key in chosen if key not in settled]
    failed = (
        _run_with_bars(study, due, dagster_home and dagster_home.resolve(), name if dagster_home else "") if due else 0
    )

    study = Study(folder) if due else study
    drop_redundant(study)
    for note in (*study.notes, *broken_sql_files(study)):
        say(f"note: {note}")
    if not study.paths:
        say(f"There are no recordings yet: put videos in {study.folder / 'recordings'}")
        return True
    write_views_script(study)
    fresh = len(settled.intersection(study.clips))
    counts = {
        "updated": len(due) - failed,
        "already fresh": fresh,
        "failed": failed,
        "without source": len(study.absent.keys() & chosen),
    }
    say(", ".join(f"{counted(count, 'clip')} {what}" for what, count in counts.items() if count) + ".")
    return not failed


def _run_with_bars(study: "Study", keys: list[str], dagster_home: Path | None, name: str | None) -> int:
    from pose_pipeline.orchestration.local.runner import run_clips

    failed = 0
    with bars() as shown:
        overall = shown.add_task("Clips", total=len(keys))
        tasks = {}

        def progress(key: str, activity: str, done: int, total: int) -> None:
            if key not in tasks:
                tasks[key] = shown.add_task("", total=None)
            shown.update(
                tasks[key], description=f"{study.clip(key).path}: {activity}", completed=done, total=total or None
            )

        for key, error in run_clips(study, keys, progress, dagster_home, name):
            if key in tasks:
                shown.remove_task(tasks.pop(key))
            shown.advance(overall)
            failed += error is not None
            path = study.clip(key).path
            say(f"failed: {path}: {error.removeprefix(f'recordings/{path}: ')}" if error else f"updated: {path}")
    return failed
