"""Dagster's web server and daemon, as `ui` runs them."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import yaml
from dagster_graphql import DagsterGraphQLClient, DagsterGraphQLClientError
from filelock import Timeout

from pose_pipeline.core.errors import UserError
from pose_pipeline.orchestration.instance import prepare_home
from pose_pipeline.pipeline.study import Study

HOST = "127.0.0.1"
_LOCATION = "pose_pipeline"
_PATIENCE_S = 20
_SCRIPT = """
import importlib.metadata, sys
del sys.argv[0]
importlib.metadata.entry_points(group="console_scripts")[sys.argv[0]].load()()
"""
"""Runs a command of this environment, whose scripts need not be on the PATH."""


def serve(study: Study, port: int, on_ready: Callable[[str], None]) -> None:
    """Run both until one of them ends, or this process is interrupted."""
    ingestion = study.settings.study.ingestion
    if _is_listening(port):
        raise UserError(f"port {port} is in use; choose another with --port")
    try:
        only_daemon = study.lock("ui").acquire(blocking=False)
    except Timeout:
        raise UserError(f"`pose-pipeline ui` is already running on {study.folder}") from None
    with only_daemon:
        services = _start(prepare_home(study), study.folder, port)
        try:
            ready = False
            while all(service.poll() is None for service in services):
                time.sleep(0.5)
                if not ready and (ready := _is_listening(port)):
                    on_ready(f"http://{HOST}:{port}")
                # A schedule is part of the definitions. The daemon reloads those itself; the web server is told.
                with suppress(UserError, DagsterGraphQLClientError):
                    if ready and (edited := Study(study.folder).settings.study.ingestion) != ingestion:
                        DagsterGraphQLClient(HOST, port).reload_repository_location(_LOCATION)
                        ingestion = edited
            raise UserError("Dagster's web server or daemon stopped; its last words are above")
        finally:
            _stop(services)


def _start(home: Path, study_folder: Path, port: int) -> list[subprocess.Popen[bytes]]:
    location = {"module_name": "pose_pipeline.orchestration.standalone", "location_name": _LOCATION}
    (home / "workspace.yaml").write_text(yaml.safe_dump({"load_from": [{"python_module": location}]}))
    environment = os.environ | {"DAGSTER_HOME": str(home), "POSE_PIPELINE_STUDY": str(study_folder)}
    quiet = ["--workspace", "workspace.yaml", "--log-level", "warning", "--code-server-log-level", "warning"]
    commands = (["dagster-webserver", "--host", HOST, "--port", str(port)], ["dagster-daemon", "run"])
    return [
        subprocess.Popen(
            [sys.executable, "-c", _SCRIPT, *command, *quiet], cwd=home, env=environment, stdout=sys.stderr
        )
        for command in commands
    ]


def _stop(services: list[subprocess.Popen[bytes]]) -> None:
    for service in services:
        service.terminate()
    for service in services:
        try:
            service.wait(_PATIENCE_S)
        except subprocess.TimeoutExpired:
            service.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
