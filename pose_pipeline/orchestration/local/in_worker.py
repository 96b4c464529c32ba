"""What a worker is called to do: a clip for `run`, or a run that the daemon has launched."""

import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import dagster as dg
from dagster._core.execution.api import execute_run
from dagster._utils.hosted_user_process import recon_job_from_origin

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.progress import Progress
from pose_pipeline.engine.plan import plan_clip
from pose_pipeline.orchestration.definitions import build_definitions
from pose_pipeline.orchestration.liveness import fail_dead_runs
from pose_pipeline.orchestration.local.instance import open_instance
from pose_pipeline.orchestration.names import REQUESTED_TAG, THREADS_TAG, Names
from pose_pipeline.orchestration.resource import PoseStudyResource
from pose_pipeline.orchestration.runs import ingestion_request, register_partitions
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES

_STARTED_S = time.time()
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class _Clips:
    """Makes and executes the runs of one `run` command."""

    def __init__(self, progress: Progress, folder: str, home: str | None, name: str | None, requested_s: float) -> None:
        class WatchedStudy(PoseStudyResource):
            def progress(self, activity: str, done: int, total: int) -> None:
                progress(activity, done, total)

        self._resource, self._requested_s = WatchedStudy(folder=folder), requested_s
        study = self._resource.open_for_run(requested_s)
        self._names = Names.of(study.folder, name)
        self._instance = dg.DagsterInstance.from_config(home) if home else open_instance(study)
        fail_dead_runs(study, self._names, self._instance)
        register_partitions(study, self._names, self._instance)
        job = build_definitions(self._resource, name).resolve_job_def(self._names.job)
        self._job_for = cache(lambda assets: job.get_subset(asset_selection=assets, asset_check_selection=frozenset()))

    def update(self, key: str, threads: int) -> str | None:
        study = self._resource.open_for_run(self._requested_s)
        request = ingestion_request(self._names, plan_clip(STAGES, study, study.clip(key)))
        # No daemon can load this run's code, so none is to retry it.
        tags = {THREADS_TAG: str(threads), REQUESTED_TAG: str(self._requested_s), "dagster/max_retries": "0"}
        result = self._job_for(frozenset(request.asset_selection or ())).execute_in_process(
            _QUIET, self._instance, key, raise_on_error=False, tags={**request.tags, **tags}
        )
        if result.success:
            return None
        failures = [event.step_failure_data for event in result.get_step_failure_events()]
        stated = (
            each.user_failure_data.description if each.user_failure_data else str(each.error) for each in failures
        )
        return "\n".join(filter(None, stated)) or "its run failed; the Dagster UI has the log"


_clips: _Clips | None = None


def update(progress: Progress, place: tuple[str, str | None, str | None, float], key: str, threads: int) -> str | None:
    """Update one clip, and return why that failed, if it did."""
    global _clips
    try:
        _clips = _clips or _Clips(progress, *place)
        return _clips.update(key, threads)
    except UserError as error:
        return str(error)
    except Exception as error:  # Such as a full disk under Dagster's own databases.
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        return f"Dagster could not record the run in {place[1] or Path(place[0], '.pose-pipeline')}: {cause}"


@cache
def _instance_of(folder: str) -> dg.DagsterInstance:
    return open_instance(Study(folder))


def execute(_: Progress, folder: str, run_id: str) -> None:
    instance = _instance_of(folder)
    run = instance.get_run_by_id(run_id)
    if run and run.job_code_origin and run.status == dg.DagsterRunStatus.STARTING:
        execute_run(recon_job_from_origin(run.job_code_origin), run, instance)


def has_old_code(_: Progress) -> bool:
    """Whether a module that this process has imported, such as a lab's detector, was edited since it started."""
    for module in list(sys.modules.values()):
        with suppress(OSError, TypeError):
            if _STARTED_S <= Path(vars(module).get("__file__")).stat().st_ctime <= time.time():  # type: ignore[arg-type]
                return True
    return False
