"""What is fresh, and why the rest is not."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.engine.plan import ClipPlan, plan_study
from pose_pipeline.engine.relocation import as_moved, moves
from pose_pipeline.study.fates import Fate, fates, notes
from pose_pipeline.study.study import ClipNames, Study
from pose_pipeline.tables.stages import STAGES

_GONE = "without source"


class Finding(NamedTuple):
    """Tables of one clip that share a state and a reason."""

    state: str
    tables: list[str]
    reason: str | None


@dataclass(frozen=True)
class ClipStatus:
    """The state of one clip.

    Attributes
    ----------
    path : str
        The recording's path from `recordings/`.
    key : str
        Its key, which is the `clip` column of every table.
    state : str
        `complete`, `incomplete`, `failed` or `without source`.
    findings : list of (state, tables, reason)
        Its tables in groups, each `fresh`, `stale`, `failed`, `moved` or `without source`.
    """

    path: str
    key: str
    state: str
    findings: list[Finding]


@dataclass(frozen=True)
class StudyStatus:
    """The state of a study.

    Attributes
    ----------
    clips : list of ClipStatus
        In order of path.
    notes : list of str
        What looks like a mistake in the study, but stops nothing.
    files : list of (path, role, recording, reason, looks_meant)
        With `files=True`, every file under `recordings/`: its role and its recording, or the reason that it is unused.
    """

    clips: list[ClipStatus]
    notes: list[str]
    files: list[Fate]


def status(
    study: Path | str = ".", clips: ClipNames = None, *, files: bool = False, progress: Progress = silent
) -> StudyStatus:
    """Compare a study's tables with its recordings and settings, and compute nothing.

    Parameters
    ----------
    study : path
        The study's folder.
    clips : str, path or list of them, optional
        Keys, paths, folders or patterns. By default, every clip.
    files : bool
        Whether to list what becomes of each file, too.
    progress : callable, optional
        Called with an activity, how much of it is done, and its total.

    Returns
    -------
    StudyStatus

    Examples
    --------
    >>> import pose_pipeline
    >>> _ = Path("maze/metadata.csv").write_text("path,px_per_mm\\na.mp4,2.5\\n")
    >>> first, second = pose_pipeline.status("maze").clips
    >>> first.state, second.state
    ('incomplete', 'complete')
    >>> first.findings[1]
    Finding(state='stale', tables=['track_metrics'], reason='scales changed')
    """
    opened = Study(study)
    moved = moves(opened, opened.clips.values())
    plans = plan_study(STAGES, opened, progress=progress, keys=as_moved(opened.chosen(clips), moved))
    origins = {new: opened.paths[old] for new, old in moved.items()}
    paths = {plan.path for plan in plans}
    listed = [fate for fate in fates(opened) if clips is None or fate.recording in paths] if files else []
    return StudyStatus([_clip_status(plan, origins.get(plan.key)) for plan in plans], notes(opened), listed)


def _clip_status(plan: ClipPlan, moved_from: str | None) -> ClipStatus:
    state = _GONE if plan.state == "source_missing" else plan.state
    if moved_from:
        findings = [Finding("moved", list(STAGES), f"from {moved_from}; its tables follow at the next run")]
    elif plan.is_settled:
        findings = [Finding("fresh" if state == "complete" else state, list(STAGES), plan.reason)]
    else:
        findings = [Finding(_GONE if each == "kept" else each, names, why) for each, names, why in plan.findings()]
    return ClipStatus(plan.path, plan.key, state, findings)
