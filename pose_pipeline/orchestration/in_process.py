"""Executing a study's runs in this process, recorded in the instance that `ui` shows."""

import time
from functools import cached_property
from pathlib import Path

import dagster as dg

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.progress import Progress
from pose_pipeline.orchestration.assets import OPEN_STUDY, PROGRESS
from pose_pipeline.orchestration.definitions import build_definitions
from pose_pipeline.orchestration.instance import open_instance, prepare_home
from pose_pipeline.orchestration.liveness import fail_dead_runs
from pose_pipeline.orchestration.names import THREADS_TAG, Names
from pose_pipeline.pipeline.study import Study

_SHARE_FOR_LISTING = 0.02
"""Of a worker's time."""


class InProcessRuns:
    def __init__(self, folder: Path, progress: Progress) -> None:
        self._names = Names.of(folder, "")
        self._study: Study | None = None
        self._reopen_at = 0.0
        PROGRESS.set(progress)
        OPEN_STUDY.set(self._recent_study)

    def execute(self, key: str, threads: int) -> str | None:
        """Update one clip, and return why that failed, if it did."""
        try:
            result = self._job.execute_in_process(
                {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},  # The caller reports failures.
                self._instance,
                key,
                raise_on_error=False,
                tags={THREADS_TAG: str(threads)},
            )
        except UserError as error:
            return str(error)
        except Exception as error:  # Such as a full disk under Dagster's own databases.
            cause = str(getattr(error, "orig", error)).strip().splitlines()[0]
            return f"Dagster could not record the run in {self._names.folder / '.pose-pipeline'}: {cause}"
        if result.success:
            return None
        failures = [event.step_failure_data for event in result.get_step_failure_events()]
        stated = (
            each.user_failure_data.description if each.user_failure_data else str(each.error) for each in failures
        )
        return "\n".join(filter(None, stated)) or "its run failed; the Dagster UI has the log"

    def _recent_study(self, folder: Path) -> Study:
        """Listing every recording again for each clip would grow with the square of their number."""
        if self._study is None or time.monotonic() > self._reopen_at:
            started, self._study = time.monotonic(), Study(folder)
            len(self._study.paths)  # It lists them on first use.
            self._reopen_at = started + (time.monotonic() - started) / _SHARE_FOR_LISTING
        return self._study

    @cached_property
    def _job(self) -> dg.JobDefinition:
        return build_definitions(self._names.folder, "").resolve_job_def(self._names.job)

    @cached_property
    def _instance(self) -> dg.DagsterInstance:
        study = Study(self._names.folder)
        instance = open_instance(prepare_home(study))
        with study.lock("dagster"):
            fail_dead_runs(study, self._names, instance)
            self._names.register_partitions(instance, list(study.paths))
        return instance
