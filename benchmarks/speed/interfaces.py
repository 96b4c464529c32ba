"""Each way in, on each kind of input: seconds for a whole process, start-up included."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.speed import inputs
from benchmarks.speed.cost import command_cost, cost_of
from benchmarks.speed.runs import SIZES, run
from testbed.processes import POSE_PIPELINE, free_port, running

SUMMARY = "SELECT keypoint, avg(confidence), count(*) FROM poses GROUP BY ALL"
SPEEDS = "SELECT keypoint, max(speed_px_s) FROM keypoint_kinematics GROUP BY ALL"
CONNECT = "import sys, pose_pipeline; pose_pipeline.connect(sys.argv[1]).sql('FROM track_metrics').fetchall()"
DAEMON_CLIPS = 20


def interfaces() -> None:
    computed = {what: run(*made()) for what, made in SIZES.items()}
    studies = [study for study, _ in computed.values()]

    def each(*arguments: object) -> list[float]:
        return [command_cost(*arguments, "--study", study).seconds for study in studies]

    rows = {
        "`run` from nothing": [cost.seconds for _, cost in computed.values()],
        "its peak memory, MB": [cost.peak_mb for _, cost in computed.values()],
        "`run` with nothing to do": each("run"),
        "`status`": each("status"),
        "`sql`, a summary of all poses": each("sql", SUMMARY),
        "`sql`, every keypoint's speed": each("sql", SPEEDS),
        "`connect()` and `track_metrics`": [cost_of(sys.executable, "-c", CONNECT, study).seconds for study in studies],
        "`export`": each("export"),
        "`report --no-videos`": each("report", "--no-videos"),
    }
    rounded = ((what, *(float(f"{value:.3g}") for value in values)) for what, values in rows.items())
    print_table("Seconds on two cores", ("", *SIZES), rounded)
    for study in studies:
        shutil.rmtree(study / "exports")


def daemon() -> None:
    rows = []
    for what, recording, copies in (
        ("one clip of 10 minutes", inputs.open_field(600), 1),
        (f"{DAEMON_CLIPS} clips of 2 s", inputs.rendered(2), DAEMON_CLIPS),
    ):
        study = inputs.study_of("daemon", recording, copies, {"ingestion": {"settle_s": 0}})
        rows.append((what, round(_ingestion_seconds(study, copies), 1), round(run(recording, copies)[1].seconds, 1)))
    print_table("Seconds on two cores, start-up included", ("", "through `ui`'s daemon", "through `run`"), rows)


def _ingestion_seconds(study: Path, clips: int) -> float:
    line, started = (*POSE_PIPELINE, "ui", "--study", study, "--port", free_port()), time.perf_counter()
    with running(*line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as ui:
        while len(list(study.glob("lake/point_errors/*/data.parquet"))) < clips:  # The last table.
            if ui.poll() is not None or time.perf_counter() - started > 600:
                raise RuntimeError(f"`ui` did not ingest {study}")
            time.sleep(0.2)
        return time.perf_counter() - started
