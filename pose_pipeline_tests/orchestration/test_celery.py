"""docker-compose.yml: checked by Compose, then its commands and settings run as plain processes on loopback."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import dagster as dg
import pytest
import yaml

from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.study import Study
from pose_pipeline_tests.dagster_ui import DagsterUi
from pose_pipeline_tests.processes import free_port, is_listening, kill, running, wait_for
from pose_pipeline_tests.studies import configure, states

CHECKOUT = Path(__file__).parents[2]
PASSWORD = secrets.token_hex()


def program(name):
    found = shutil.which(name) or next(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), None)
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def compose_config(**variables):
    line = [program("docker-compose"), "--file", CHECKOUT / "docker-compose.yml", "config"]
    return subprocess.run(
        line, env={"PATH": os.environ["PATH"], **variables}, capture_output=True, text=True, check=False
    )


def services_of(study):
    resolved = compose_config(POSE_PIPELINE_STUDY=str(study), POSE_PIPELINE_PASSWORD=PASSWORD)
    assert resolved.returncode == 0, resolved.stderr
    return yaml.safe_load(resolved.stdout)["services"]


def test_compose_has_no_password_no_root_and_publishes_only_the_ui_on_loopback(tmp_path):
    assert "POSE_PIPELINE_PASSWORD" in compose_config(POSE_PIPELINE_STUDY=str(tmp_path)).stderr
    services = services_of(tmp_path)
    assert all(
        each["healthcheck"]["test"] and each["user"].split(":")[0] not in ("0", "root") for each in services.values()
    )
    assert [name for name, each in services.items() if "ports" in each] == ["webserver"]
    assert all("127.0.0.1" in str(port) for port in services["webserver"]["ports"])


def start_postgres(stack, port):
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    (folder / "password").write_text(PASSWORD)
    if user:
        shutil.chown(folder, user)
    options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
    login = ["--username", "dagster", "--auth", "scram-sha-256", "--pwfile", "password"]
    subprocess.run([program("initdb"), "--no-sync", "--encoding", "UTF8", *login, "data"], check=True, **options)
    server = stack.enter_context(
        running(program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder, **options)
    )
    stack.callback(server.wait)
    stack.callback(server.send_signal, 2)  # Its children leave the process group, so it must end them itself.
    create = [program("createdb"), "-h", "127.0.0.1", "-p", str(port), "-U", "dagster", "dagster"]
    wait_for(lambda: not subprocess.run(create, env=os.environ | {"PGPASSWORD": PASSWORD}, check=False).returncode)


def test_two_workers_share_a_backfill_and_killing_one_loses_no_clip(study, tmp_path, monkeypatch):
    services, home = services_of(study), tmp_path / "dagster"
    home.mkdir()
    for file in ("deploy/dagster.yaml", "workspace.yaml"):
        shutil.copy(CHECKOUT / file, home)
    ports = {"postgres": free_port(), "redis": free_port(), "webserver": free_port()}

    def local(text):
        text = text.replace("@postgres:5432", f"@127.0.0.1:{ports['postgres']}")
        return text.replace("@redis:6379", f"@127.0.0.1:{ports['redis']}").replace("0.0.0.0", "127.0.0.1")

    environment = {name: local(value) for name, value in services["worker"]["environment"].items()}
    environment |= {"POSE_PIPELINE_STUDY": str(study), "DAGSTER_HOME": str(home)}
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    # The sensor is there only for killed runs, so all other work is the backfill's.
    configure(study, ingestion={"schedule": "0 0 29 2 *", "settle_s": 0}, tracking={"count": 1})
    keys = [clip_key("a.mp4"), clip_key("day 2/b.mp4")]
    with ExitStack() as stack:

        def start(service, *more, **options):
            return stack.enter_context(running(*map(local, services[service]["command"]), *more, cwd=home, **options))

        start_postgres(stack, ports["postgres"])
        program("redis-server")
        start("redis", "--bind", "127.0.0.1", "--port", ports["redis"])
        start("webserver", "--port", ports["webserver"])
        wait_for(lambda: is_listening(ports["webserver"]))
        start("daemon")
        workers = [start("worker", "--hostname", f"worker{number}") for number in range(2)]
        ui = DagsterUi(study, ports["webserver"])
        instance = stack.enter_context(dg.DagsterInstance.get())
        ui.wait_for_tick("watch", "SKIPPED", "Out of date (2 clips)")

        # Holding the clips keeps both runs in their step until a worker has been killed.
        with ExitStack() as held:
            for key in keys:
                held.enter_context(Study(study).lock(key))
            backfill = ui.backfill(keys)
            marks = study / ".pose-pipeline" / "running"
            wait_for(lambda: sum(not mark.suffix for mark in marks.glob("*")) == 2)
            kill(workers[0])

        def runs(status):
            return instance.get_runs(dg.RunsFilter(statuses=[status]))

        # Dagster calls the backfill failed if the retry ends between its reading of the tables and of the runs.
        assert ui.backfill_outcome(backfill) in ("COMPLETED_SUCCESS", "COMPLETED_FAILED")
        succeeded = [run for run in runs(dg.DagsterRunStatus.SUCCESS) if run.tags.get("dagster/backfill") == backfill]
        assert sorted(run.tags["dagster/partition"] for run in succeeded) == sorted(keys)
        assert len(runs(dg.DagsterRunStatus.FAILURE)) == 1
        assert set(states(study).values()) == {"complete"}
        assert ui.wait_until_idle_and_true() == set()
        subprocess.run(services["daemon"]["healthcheck"]["test"][1:], check=True)
