"""The run launcher of `ui`. It hands each run to a worker that has already started, where there is one."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.launcher import LaunchRunContext, RunLauncher
from dagster._serdes import ConfigurableClass, ConfigurableClassData

from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.update import record_crash
from pose_pipeline.orchestration.local.worker import Worker, WorkerDied
from pose_pipeline.orchestration.names import PARTITION_TAG
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES

_IDLE_S = 60
"""A worker with nothing to do for this long ends, and gives its memory back."""
_IN_WORKER = f"{__package__}.in_worker"


class WorkerLauncher(RunLauncher[Any], ConfigurableClass):
    def __init__(self, study: str, log: str, inst_data: ConfigurableClassData | None = None) -> None:
        super().__init__()
        self._study, self._log, self._inst_data = study, Path(log), inst_data
        self._guard = threading.Lock()
        self._idle: list[tuple[Worker, float]] = []
        self._busy: dict[str, tuple[Worker, threading.Thread]] = {}
        self._is_stopping = False
        self.run_ended = threading.Event()

    @property
    def inst_data(self) -> ConfigurableClassData | None:
        return self._inst_data

    @classmethod
    def config_type(cls) -> dict[str, type]:
        return {"study": str, "log": str}

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData, config_value: Any) -> "WorkerLauncher":
        return cls(**config_value, inst_data=inst_data)

    def launch_run(self, context: LaunchRunContext) -> None:
        run, worker = context.dagster_run, self._free_worker()
        with self._guard:
            thread = threading.Thread(target=self._attend, args=(run, worker), daemon=True)
            self._busy[run.run_id] = worker, thread
            thread.start()

    def terminate(self, run_id: str) -> bool:
        """Files are replaced atomically, so a run can be killed at any moment."""
        busy, run = self._busy.get(run_id), self._instance.get_run_by_id(run_id)
        if not busy or not run or run.is_finished:
            return False
        self._instance.report_run_canceling(run)
        busy[0].kill()
        return True

    def end_idle_workers(self) -> None:
        with self._guard:
            while self._idle and (self._is_stopping or time.monotonic() - self._idle[0][1] > _IDLE_S):
                self._idle.pop(0)[0].kill()

    def dispose(self) -> None:
        """Fail the runs in flight, which Dagster then retries when it next starts."""
        self._is_stopping = True
        for worker, thread in list(self._busy.values()):
            worker.kill()
            thread.join()
        self.end_idle_workers()

    def _free_worker(self) -> Worker:
        while True:
            with self._guard:
                if not self._idle:
                    break
                worker, _ = self._idle.pop()
            with suppress(WorkerDied):
                if not worker.call(f"{_IN_WORKER}:has_old_code"):
                    return worker
            worker.kill()
        with self._log.open("a") as log:
            return Worker(log)

    def _attend(self, run: dg.DagsterRun, worker: Worker) -> None:
        try:
            worker.call(f"{_IN_WORKER}:execute", self._study, run.run_id)
            with self._guard:
                self._idle.append((worker, time.monotonic()))
            self._close(run, None)
        except WorkerDied as death:
            self._close(run, str(death))
        finally:
            del self._busy[run.run_id]
            self.run_ended.set()

    def _close(self, launched: dg.DagsterRun, death: str | None) -> None:
        """End a run that its worker left unfinished."""
        run = self._instance.get_run_by_id(launched.run_id)
        if not run or run.is_finished:
            return
        if run.status == dg.DagsterRunStatus.CANCELING:
            self._instance.report_run_canceled(run)
        elif self._is_stopping:
            self._instance.report_run_failed(run, "`pose-pipeline ui` was stopped. The run is retried when it starts.")
        else:
            with suppress(UserError, OSError):
                record_crash(
                    STAGES, Study(self._study), run.tags.get(PARTITION_TAG, ""), death or "its run did not start"
                )
            self._instance.report_run_failed(run, f"This run failed: {death}. What it printed is in {self._log}.")
