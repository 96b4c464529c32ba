"""Dagster's web server and daemons in one process, as `ui` runs them."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Any

import dagster as dg
import uvicorn
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import ModuleTarget
from dagster._daemon.controller import DagsterDaemonController, create_daemons_from_instance
from dagster._daemon.run_coordinator.queued_run_coordinator_daemon import QueuedRunCoordinatorDaemon
from dagster_webserver.app import create_app_from_workspace_process_context
from filelock import Timeout

from pose_pipeline.core.errors import UserError
from pose_pipeline.orchestration.local.instance import open_instance
from pose_pipeline.orchestration.local.launcher import WorkerLauncher
from pose_pipeline.study.study import Study

HOST = "127.0.0.1"
_LOCATION = "pose_pipeline"
_IN_FLIGHT = (dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING)


def serve(study: Study, port: int, say: Callable[[str], None]) -> None:
    """Serve the UI and ingest recordings until this process is interrupted."""
    with ExitStack() as stack:
        try:
            stack.enter_context(study.lock("ui").acquire(blocking=False))
            listener = stack.enter_context(socket.create_server((HOST, port)))
        except Timeout:
            raise UserError(f"`pose-pipeline ui` is already running on {study.folder}") from None
        except OSError as error:
            raise UserError(f"port {port} cannot be used ({error.strerror}); choose another with --port") from None
        logging.getLogger("dagster").addHandler(logging.NullHandler())  # The UI shows Dagster's errors.
        os.environ["POSE_PIPELINE_STUDY"] = str(study.folder)
        instance = stack.enter_context(open_instance(study))
        launcher = instance.run_launcher
        assert isinstance(launcher, WorkerLauncher)
        _end_orphaned_runs(instance)
        target = ModuleTarget("pose_pipeline.orchestration.standalone", None, instance.root_directory, _LOCATION)
        loaded = _schedule(study)
        workspace = WorkspaceProcessContext(instance, target, dg.__version__, code_server_log_level="CRITICAL")
        stack.enter_context(workspace)
        daemons = [
            _PromptQueue(launcher.run_ended) if isinstance(each, QueuedRunCoordinatorDaemon) else each
            for each in create_daemons_from_instance(instance)
        ]
        controller = stack.enter_context(DagsterDaemonController(workspace, [*map(stack.enter_context, daemons)]))
        app = create_app_from_workspace_process_context(workspace)
        server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
        threading.Thread(target=server.run, args=([listener],), daemon=True).start()
        say(f"Serving {study.folder} at http://{HOST}:{port} (Ctrl+C stops it)")
        while True:
            time.sleep(1)
            controller.check_daemon_threads()
            launcher.end_idle_workers()
            # A schedule is part of the definitions. And a laptop that slept finds its code server gone.
            if (edited := _schedule(study) or loaded) != loaded or not _answers(workspace):
                workspace.reload_code_location(_LOCATION)
                loaded = edited


class _PromptQueue(QueuedRunCoordinatorDaemon):
    """Starts the next run as soon as one ends. A short clip takes less time than the stock daemon waits."""

    def __init__(self, run_ended: threading.Event) -> None:
        super().__init__(interval_seconds=0)
        self._run_ended = run_ended

    def run_iteration(self, *arguments: Any, **options: Any) -> Iterator[Any]:  # type: ignore[override]
        self._run_ended.wait(0.5)
        self._run_ended.clear()
        yield from super().run_iteration(*arguments, **options)


def _end_orphaned_runs(instance: dg.DagsterInstance) -> None:
    """Only `ui` launches runs in this instance, so any that are in flight as it starts have lost their workers."""
    for run in instance.get_runs(dg.RunsFilter(statuses=_IN_FLIGHT)):
        if run.status == dg.DagsterRunStatus.CANCELING:
            instance.report_run_canceled(run)
        elif run.remote_job_origin:
            instance.report_run_failed(run, "`pose-pipeline ui` was killed during this run.")


def _schedule(study: Study) -> tuple[str | None, str | None] | None:
    """The cron line and time zone in `pose.yaml` now; None while that file has a mistake."""
    with suppress(UserError, OSError):
        ingestion = Study(study.folder).settings.study.ingestion
        return ingestion.schedule, ingestion.timezone
    return None


def _answers(workspace: WorkspaceProcessContext) -> bool:
    try:
        workspace.create_request_context().get_code_location(_LOCATION).client.ping("")  # type: ignore[attr-defined]
    except dg.DagsterError:
        return False
    return True
