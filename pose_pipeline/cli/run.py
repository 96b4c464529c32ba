"""`pose-pipeline run`: bring every clip up to date."""

from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from pose_pipeline.cli.shared import HERE, ClipsArgument, StudyOption, bars, counted, say

_MOST_LISTED = 20


def run(
    clips: ClipsArgument = None,
    study: StudyOption = HERE,
    dagster_home: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Record the runs in your own Dagster instance.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The study's name there. Absent: its folder's.")] = None,
) -> None:
    """Bring every clip up to date, redoing only what is stale or failed."""
    from pose_pipeline.api.run import run

    with bars() as shown:
        tasks = {}

        def progress(path: str, activity: str, done: int, total: int) -> None:
            if path not in tasks:
                tasks[path] = shown.add_task("", total=None)
            words = f"{path}: {activity}" if path else activity
            shown.update(tasks[path], description=words, completed=done, total=total or None)

        def finished(path: str, error: str | None) -> None:
            if path in tasks:
                shown.remove_task(tasks.pop(path))
            say(f"failed: {path}: {error}" if error else f"updated: {path}")

        result = run(
            study, clips, check=False, dagster_home=dagster_home, name=name, progress=progress, finished=finished
        )
    clips_by_decision = defaultdict(list)
    for path, decisions in result.decisions.items():
        for decision in decisions:
            clips_by_decision[decision].append(path)
    for decision, (first, *others) in clips_by_decision.items():
        say(f"decided: {first}{f' and {len(others):,} more' if others else ''}: {decision}")
    for path, checks in islice(result.failed_checks.items(), _MOST_LISTED):
        say(f"check failed: {path}: {'; '.join(checks)}")
    if len(result.failed_checks) > _MOST_LISTED:
        say(f"check failed: {len(result.failed_checks):,} clips in all; the view clip_standing lists them")
    for note in result.notes:
        say(f"note: {note}")
    groups = {
        "updated": result.updated,
        "already fresh": result.fresh,
        "failed": result.failed,
        "without source": result.without_source,
        "with a failed check": result.failed_checks,
    }
    counts = ", ".join(f"{counted(len(paths), 'clip')} {what}" for what, paths in groups.items() if paths)
    say(f"{counts}." if counts else f"There are no recordings yet: put videos in {study.resolve() / 'recordings'}")
    if result.failed:
        raise typer.Exit(1)
