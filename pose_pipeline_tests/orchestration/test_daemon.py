"""`ui` with the real daemon: ingestion, and whether what Dagster shows is true."""

import os
from contextlib import ExitStack

import pytest

from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from pose_pipeline_tests.dagster_ui import LEAP_DAY, dagster_ui
from pose_pipeline_tests.processes import wait_for
from pose_pipeline_tests.studies import add_clip, command, configure, rows, states, update, written

A, B = clip_key("a.mp4"), clip_key("day 2/b.mp4")
ONLY_ON_LEAP_DAYS = {"schedule": LEAP_DAY, "settle_s": 0}


def test_a_schedule_ingests_five_recordings_of_which_one_is_corrupt_and_then_rests(tmp_path):
    paths = ["a.mp4", "day 2/b.mp4", "対照群マウス.mp4", "sparse.mp4", "corrupt.mp4"]
    for seed, path in enumerate(paths):
        add_clip(tmp_path, path, seed)
    corrupt, sparse = tmp_path / "recordings" / "corrupt.mp4", tmp_path / "recordings" / "sparse.csv"
    corrupt.write_bytes(corrupt.read_bytes()[:3000])
    header, *lines = sparse.read_text().splitlines(keepends=True)
    sparse.write_text("".join([header, *(line for line in lines if int(line.split(",")[0]) >= 22)]))
    configure(tmp_path, ingestion={"schedule": "* * * * *", "settle_s": 0})
    with dagster_ui(tmp_path) as ui:
        wait_for(lambda: len(ui.runs("SUCCESS", "FAILURE")) == 5)
        before = written(tmp_path)
        second, first = wait_for(lambda: (ticks := ui.ticks("ingest_on_schedule"))[1:] and ticks)
        assert (first["status"], len(first["runIds"]), second["status"]) == ("SUCCESS", 5, "SKIPPED")
        assert "corrupt.mp4" in second["words"] and written(tmp_path) == before
        ends = {run["tags"]["recording"]: run["status"] for run in ui.runs()}
        assert len(ui.runs()) == 5 and ends == dict.fromkeys(paths, "SUCCESS") | {"corrupt.mp4": "FAILURE"}
        assert ui.wait_until_idle_and_true() == {("corrupt.mp4", table) for table in STAGES}
        assert rows(tmp_path, "SELECT clip FROM clips WHERE path LIKE '対%'") == [("対照群マウス-a881fd6f5b",)]

        def failed_checks():
            checks = ui.checks("poses").items()
            return {
                (name, key) for name, at in checks for key in at["failedPartitions"] + at["executionFailedPartitions"]
            }

        assert failed_checks() == {("coverage", clip_key("sparse.mp4"))}
        wait_for(lambda: ui.overview() == ("FAILED", "4 of 5 clips are up to date."))
        # A backfill selects the checks too, and Dagster blames them all for its failure until that is withdrawn.
        assert ui.backfill_outcome(ui.backfill([clip_key("corrupt.mp4"), A])) == "COMPLETED_FAILED"
        wait_for(lambda: failed_checks() == {("coverage", clip_key("sparse.mp4"))})


@pytest.mark.parametrize("ingestion", [{"settle_s": 0}, ONLY_ON_LEAP_DAYS], ids=["sensor", "schedule"])
def test_work_cut_short_by_ctrl_c_and_by_kill_9_finishes_after_a_restart(study, ingestion):
    add_clip(study, "c.mp4", seed=2)
    configure(study, ingestion=ingestion, tracking={"count": 1})
    keys, backfill = list(Study(study).paths), None

    def in_their_step():
        return {run["id"] for run in ui.runs("STARTED")} & {
            mark.name for mark in study.glob(".pose-pipeline/running/*")
        }

    with ExitStack() as held:  # Holding the clips keeps their runs in flight.
        for key in keys:
            held.enter_context(Study(study).lock(key))
        with dagster_ui(study) as ui:
            if "schedule" in ingestion:
                ui.wait_for_tick("ingest", "SKIPPED", "Waiting for the schedule")
                backfill = ui.backfill(keys)
            wait_for(in_their_step)
            printed = ui.interrupt()
        assert printed.splitlines()[2:] == ["Stopped. Unfinished work goes on at the next `ui` or `run`."]
        with dagster_ui(study) as ui:
            wait_for(in_their_step)
            os.kill(ui.process.pid, 9)
    with dagster_ui(study) as ui:
        wait_for(lambda: set(states(study).values()) == {"complete"})
        assert ui.wait_until_idle_and_true() == set()
        assert len(ui.runs("FAILURE")) >= 2
        # Either verdict is possible after a retry, as in test_celery.py. The tables decide.
        assert backfill is None or ui.backfill_outcome(backfill) in ("COMPLETED_SUCCESS", "COMPLETED_FAILED")


def test_what_the_ui_shows_as_out_of_date_is_what_status_says(tmp_path):
    changes = {
        "skeleton": {"skeleton": {"mirror_pairs": []}},
        "tracking": {"tracking": {"smoothing": 3}},
        "arena": {"arena": {"circle": [160, 120, 150]}},
        "zones": {"zones": {"left": {"rectangle": [0, 0, 160, 240]}}},
        "analysis": {"analysis": {"centre": ["nose"]}},
    }
    others = [
        "video",
        "poses",
        "count",
        "corrections",
        "fps",
        "span",
        "scale",
        "genotype",
        "deleted",
        "damaged",
        "renamed",
        "archived",
    ]
    for seed, name in enumerate([*changes, *others]):
        add_clip(tmp_path, f"{name}.mp4", seed, frames=12)
    configure(tmp_path, ingestion=ONLY_ON_LEAP_DAYS)
    update(tmp_path)
    recordings, lake = tmp_path / "recordings", Study(tmp_path).lake
    with dagster_ui(tmp_path) as ui:
        assert ui.wait_until_idle_and_true() == set()  # Though Dagster made none of these tables.

        add_clip(tmp_path, "video.mp4", 90, frames=12)
        add_clip(tmp_path, "new.mp4", 91, frames=12)
        predictions = (recordings / "poses.csv").read_text().splitlines(keepends=True)
        (recordings / "poses.csv").write_text("".join(predictions[:-1]))
        (recordings / "corrections.corrections.csv").write_text("frame,x,y,track\n0,100,100,anna\n")
        (tmp_path / "metadata.csv").write_text(
            "path,count,fps,start_s,px_per_mm,genotype\n"
            "count,1,,,,\nfps,,10,,,\nspan,,,0.1,,\nscale,,,,2,\ngenotype,,,,,wt\n"
        )
        lake.remove("trajectories", clip_key("deleted.mp4"))
        lake.file("poses", clip_key("damaged.mp4")).write_bytes(b"damaged")
        for suffix in (".mp4", ".csv"):
            (recordings / f"renamed{suffix}").rename(recordings / f"other name{suffix}")
            (recordings / f"archived{suffix}").unlink()
        overrides = {f"{name}.mp4": settings for name, settings in changes.items()}
        configure(tmp_path, ingestion=ONLY_ON_LEAP_DAYS, recordings=overrides)
        stale = ui.wait_until_idle_and_true()
        changed = {*changes, *others, "new", "other name"} - {"genotype", "archived", "renamed"}
        assert {path for path, _ in stale} == {f"{name}.mp4" for name in changed}
        assert {table for path, table in stale if path == "zones.mp4"} == {"zone_metrics"}
        assert {table for path, table in stale if path == "deleted.mp4"} == {"trajectories"}
        assert ("fps.mp4", "frames") in stale and ("fps.mp4", "flow_fields") not in stale
        ui.wait_for_tick("ingest", "SKIPPED", f"UTC ({len(changed)} clips)")
        assert {run["tags"]["pose_pipeline/purpose"] for run in ui.runs()} == {"confirm"}

        def materialize(name, table):
            run = ui.materialize(clip_key(f"{name}.mp4"), table)
            wait_for(lambda: run in [each["id"] for each in ui.runs("SUCCESS")])
            return {table for path, table in ui.wait_until_idle_and_true() if path == f"{name}.mp4"}

        assert {"trajectories", "poses"} & materialize("arena", "trajectories") == {"poses"}
        assert {"trajectories", "poses", "centres"} & materialize("count", "poses") == {"centres"}

        # Undoing a change makes its tables fresh again, except where they were made anew in between.
        configure(tmp_path, ingestion=ONLY_ON_LEAP_DAYS)
        assert {path[:-4] for path, _ in ui.wait_until_idle_and_true()} & set(changes) == {"arena"}
        (tmp_path / "sql").mkdir()
        (tmp_path / "sql" / "checks.sql").write_text(Study(tmp_path).sql["checks"].sql.replace("0.8", "0.9"))
        assert ("genotype.mp4", "checks") in ui.wait_until_idle_and_true()

        assert command("run", "--study", tmp_path).returncode == 0
        assert ui.wait_until_idle_and_true() == set()
        assert ui.backfill_outcome(ui.backfill([clip_key("archived.mp4")])) == "COMPLETED_SUCCESS"


def test_a_mistake_shows_in_a_tick_and_ingestion_resumes_when_it_is_mended(study):
    (study / "sql").mkdir()
    mistakes = {
        "pose.yaml": (
            "trackng: {count: 2}",
            "unknown key trackng (did you mean tracking?)",
            "ingestion: {settle_s: 0}",
        ),
        "metadata.csv": ("path,fps\na.mp4,fast\n", "fast", "path,fps\na.mp4,25\n"),
        "sql/mine.sql": ("SELECT speed FROM poses", "mine.sql", "SELECT x FROM poses"),
    }
    (study / "pose.yaml").write_text(mistakes["pose.yaml"][0])  # It starts even so.
    with dagster_ui(study) as ui:
        for seed, (file, (mistaken, message, mended)) in enumerate(mistakes.items()):
            (study / file).write_text(mistaken)
            ui.wait_for_tick("watch", "FAILURE", message)
            assert ui.overview()[0] == "FAILED" and message in ui.overview()[1]
            add_clip(study, f"new {seed}.mp4", seed + 2)
            (study / file).write_text(mended)
            ui.wait_for_tick("watch", "SKIPPED", f"{seed + 3} of {seed + 3} clips are up to date")
        assert ui.wait_until_idle_and_true() == set()
        assert "Traceback" not in ui.interrupt()


def test_no_intact_table_stays_red_after_a_failure_is_undone_or_a_run_is_cancelled(study):
    configure(study, ingestion={"settle_s": 0})
    with dagster_ui(study) as ui:
        assert ui.wait_until_idle_and_true() == set()
        before = written(study)
        configure(study, ingestion={"settle_s": 0}, detector={"model": "absent.model"})
        wait_for(lambda: len(ui.runs("FAILURE")) == 2)
        assert ("a.mp4", "poses") in ui.wait_until_idle_and_true()
        configure(study, ingestion={"settle_s": 0})
        assert ui.wait_until_idle_and_true() == set()
        assert {table for (key, table), when in written(study).items() if before[key, table] != when} <= {
            "clip_updates"
        }

        def checks_are_shown():
            return all(len(at["succeededPartitions"]) == 2 for at in ui.checks("poses").values())

        # No run that only reports may be left, or it would be cancelled in place of the ingestion.
        wait_for(checks_are_shown)
        ui.wait_until_idle_and_true()
        with Study(study).lock(A), Study(study).lock(B):
            configure(study, ingestion={"settle_s": 0}, zones={"left": {"rectangle": [0, 0, 160, 240]}})
            wait_for(lambda: len(ui.runs("STARTED")) == min(2, len(os.sched_getaffinity(0))))
            ui.cancel(ui.materialize(A, *STAGES))
            for run in ui.runs("QUEUED", "STARTED"):
                ui.cancel(run["id"])
            wait_for(lambda: len(ui.runs("CANCELED")) == 3)
        ui.wait_for_tick("ingest", "SKIPPED", "cancelled")
        assert ui.wait_until_idle_and_true() == {("a.mp4", "zone_metrics"), ("day 2/b.mp4", "zone_metrics")}
        wait_for(checks_are_shown)


def test_a_worker_that_dies_fails_its_clip_alone_and_none_runs_a_labs_old_code(study, monkeypatch):
    module = study / "code" / "lab_model.py"
    module.parent.mkdir()
    monkeypatch.setenv("PYTHONPATH", str(module.parent), prepend=os.pathsep)
    monkeypatch.syspath_prepend(module.parent)
    module.write_text("import os\n\ndef build():\n    os.kill(os.getpid(), 9)\n")
    configure(study, ingestion={"settle_s": 0}, recordings={"a.mp4": {"detector": {"python": "lab_model:build"}}})
    add_clip(study, "c.mp4", seed=2)
    with dagster_ui(study) as ui:
        wait_for(lambda: len(ui.runs("FAILURE")) == 3)
        ui.wait_for_tick("ingest", "SKIPPED", "its process ended with status -9")
        assert states(study) == {"a.mp4": "failed", "c.mp4": "complete", "day 2/b.mp4": "complete"}
        for attempt in ("first", "second"):
            module.write_text(f"def build():\n    raise ValueError('the {attempt} edit')\n")
            ui.wait_for_tick("ingest", "SKIPPED", f"the {attempt} edit")
        assert len(ui.runs("FAILURE")) == 5
