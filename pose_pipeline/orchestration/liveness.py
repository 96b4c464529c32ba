"""Finding runs whose process was killed.

Dagster's monitoring asks the run launcher, and neither its default launcher nor Celery's can tell. Such a run would
show as running for ever, and keep its place in the queue.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from pose_pipeline.orchestration.names import Names
from pose_pipeline.study.study import Study

_SILENCE_S = 120
"""A run of ours that is outside its one step for this long has died there."""


@contextmanager
def alive(study: Study, run_id: str) -> Iterator[None]:
    """Leave a mark while the step runs, under a lock that the system frees if the process is killed."""
    mark = _mark(study, run_id)
    with FileLock(mark.with_suffix(".lock")):
        mark.touch()
        try:
            yield
        finally:
            mark.unlink()
    mark.with_suffix(".lock").unlink(missing_ok=True)


def fail_dead_runs(study: Study, names: Names, instance: dg.DagsterInstance) -> None:
    for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
        if _is_dead(study, names, instance, run):
            instance.report_run_failed(run, "The process of this run was killed.")


def _is_dead(study: Study, names: Names, instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    mark = _mark(study, run.run_id)
    if not mark.exists():
        if run.job_name != names.job:
            return False
        latest = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
        return any(time.time() - record.timestamp > _SILENCE_S for record in latest)
    try:
        with FileLock(mark.with_suffix(".lock"), blocking=False):
            abandoned = mark.exists()
            mark.unlink(missing_ok=True)
    except Timeout:
        return False
    mark.with_suffix(".lock").unlink(missing_ok=True)
    return abandoned


def _mark(study: Study, run_id: str) -> Path:
    return study.state_folder / "running" / run_id
