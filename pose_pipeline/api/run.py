"""Bringing a study's tables up to date."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.plan import plan_study
from pose_pipeline.engine.relocation import as_moved, drop_redundant, moves, note_absences, set_aside
from pose_pipeline.lake.record import UPDATES
from pose_pipeline.orchestration.local.runner import ClipProgress, run_clips
from pose_pipeline.query.connection import broken_sql_files
from pose_pipeline.query.script import write_views_script
from pose_pipeline.study.fates import notes
from pose_pipeline.study.study import ClipNames, Study
from pose_pipeline.tables.stages import STAGES


@dataclass(frozen=True)
class RunResult:
    """How a run went. Clips are named by their paths from `recordings/`.

    Attributes
    ----------
    updated : list of str
        The clips that had work, and finished it.
    fresh : list of str
        The clips that had none.
    failed : dict of str to str
        The cause of each clip's failure.
    without_source : list of str
        The clips whose recordings are gone, and whose tables are kept.
    notes : list of str
        What looks like a mistake in the study, but stops nothing.
    decisions : dict of str to list of str
        What was decided about each updated clip's pose files, such as which keypoints are landmarks.
    failed_checks : dict of str to list of str
        The checks that each clip's poses fail, whether it was updated or fresh.
    """

    updated: list[str]
    fresh: list[str]
    failed: dict[str, str]
    without_source: list[str]
    notes: list[str]
    decisions: dict[str, list[str]]
    failed_checks: dict[str, list[str]]


def run(
    study: Path | str = ".",
    clips: ClipNames = None,
    *,
    check: bool = True,
    dagster_home: Path | str | None = None,
    name: str | None = None,
    progress: ClipProgress = lambda path, activity, done, total: None,
    finished: Callable[[str, str | None], None] = lambda path, error: None,
) -> RunResult:
    """Bring a study's tables up to date, redoing only what is stale or failed.

    Each clip is a Dagster run in a worker process, and there is a worker for each core.

    Parameters
    ----------
    study : path
        The study's folder.
    clips : str, path or list of them, optional
        Keys, paths, folders or patterns. By default, every clip.
    check : bool
        Whether to raise `UserError` if a clip failed. The other clips are finished first.
    dagster_home : path, optional
        The folder of your own Dagster instance, in which to record the runs. By default, the study's own.
    name : str, optional
        The study's name in that instance, as given to `build_definitions`. By default, its folder's name.
    progress : callable, optional
        Called with a clip's path, an activity, how much of it is done, and its total. The path is empty for the whole
        run. Calls can come from several threads.
    finished : callable, optional
        Called with each clip's path and its error, or None, as it ends.

    Returns
    -------
    RunResult

    Examples
    --------
    >>> import pose_pipeline
    >>> _ = Path("maze/pose.yaml").write_text("zones: {left: {rectangle: [0, 0, 160, 240]}}")
    >>> result = pose_pipeline.run("maze", "day 2")
    >>> result.updated, result.failed
    (['day 2/b.mp4'], {})
    """
    home = None if dagster_home is None else Path(dagster_home).expanduser().resolve()
    if home and not (home / "dagster.yaml").is_file():
        raise UserError(f"{home} has no dagster.yaml; give the folder that your DAGSTER_HOME names")
    if name is not None and not home:
        raise UserError("a name has an effect only in your own Dagster instance; give its folder too")
    opened = Study(study)
    if set_aside(STAGES, opened, opened.clips.values()):
        opened = Study(study)
    chosen = as_moved(opened.chosen(clips), moves(opened, opened.clips.values()))
    # A clip that was never run is surely due, and the workers hash such clips side by side.
    seen_before = [key for key in chosen if opened.lake.identity(UPDATES.name, key)]
    plans = plan_study(STAGES, opened, progress=partial(progress, ""), keys=seen_before)
    note_absences(opened, plans)
    settled = {plan.key: plan.path for plan in plans if plan.is_settled}
    due, errors = [key for key in chosen if key not in settled], {}
    progress("", "Clips", 0, len(due))
    for path, error in run_clips(opened, due, progress, home, name if home else ""):
        errors[path] = error and error.removeprefix(f"recordings/{path}: ")
        progress("", "Clips", len(errors), len(due))
        finished(path, errors[path])

    opened = Study(study) if due else opened
    drop_redundant(STAGES, opened)
    good = {key: opened.paths[key] for key in chosen if key in opened.paths and not errors.get(opened.paths[key])}
    result = RunResult(
        decisions={
            path: said for key, path in good.items() if path in errors and (said := opened.stamps.decisions(key))
        },
        failed_checks={path: failed for key, path in good.items() if (failed := opened.stamps.failed_checks(key))},
        updated=sorted(path for path, error in errors.items() if not error),
        fresh=[path for key, path in settled.items() if key in opened.clips],
        failed={path: error for path, error in sorted(errors.items()) if error},
        without_source=[opened.paths[key] for key in chosen if key in opened.absent],
        notes=[*notes(opened), *broken_sql_files(opened)],
    )
    if opened.paths:
        write_views_script(opened)
    if check and result.failed:
        raise UserError("\n".join(f"{path}: {error}" for path, error in result.failed.items()))
    return result
