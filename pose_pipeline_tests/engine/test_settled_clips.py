"""A clip with nothing to do is not planned again, and yet is never taken for complete after a change."""

import os
import shutil
import time
from dataclasses import replace

import pytest

from pose_pipeline.detectors.options import BUNDLED
from pose_pipeline.engine import dates
from pose_pipeline.engine.plan import plan_clip, plan_study
from pose_pipeline.lake.record import Record
from pose_pipeline.lake.snapshot import Snapshot
from pose_pipeline.lake.store import Stamp
from pose_pipeline.query import connection
from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.sql_files import BUILT_IN
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from pose_pipeline_tests.studies import add_clip, configure, update

KEY = clip_key("a.mp4")


def settle(study):
    deadline = time.monotonic() + 30
    while any(plan.tables for plan in plan_study(STAGES, Study(study))):
        assert time.monotonic() < deadline, "the plans are never recalled"


def flip_last_byte(file):
    """An edit that keeps the size and the date."""
    content, before = file.read_bytes(), file.stat()
    file.write_bytes(content[:-1] + bytes([content[-1] ^ 7]))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_sql(study):
    (study / "sql").mkdir()
    (study / "sql" / "steps.sql").write_text((BUILT_IN / "metrics/steps.sql").read_text() + " AND step_px > 1")


CHANGES = {
    "video": lambda study: flip_last_byte(study / "recordings/a.mp4"),
    "pose file": lambda study: flip_last_byte(study / "recordings/a.csv"),
    "new labels": lambda study: shutil.copy(study / "recordings/a.csv", study / "recordings/a.labels.csv"),
    "video gone": lambda study: (study / "recordings/a.mp4").unlink(),
    "setting": lambda study: configure(study, tracking={"count": 1}),
    "its own setting": lambda study: configure(study, recordings={"a.mp4": {"px_per_mm": 2}}),
    "metadata": lambda study: (study / "metadata.csv").write_text("path,fps\na.mp4,10\n"),
    "sql file": replace_sql,
    "table deleted": lambda study: Study(study).lake.remove("centres", KEY),
    "table withdrawn": lambda study: Study(study).lake.write(STAGES["poses"].table, KEY, [], Stamp()),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_seen(study, change):
    settle(study)
    CHANGES[change](study)
    time.sleep(0.03)  # A file that is newer than this is planned in any case.
    opened = Study(study)
    plans = {plan.key: plan for plan in plan_study(STAGES, opened)}
    assert plans[KEY].state != "complete"
    for clip in opened.all_clips:
        assert replace(plans[clip.key], tables={}) == replace(plan_clip(STAGES, opened, clip), tables={})


@pytest.mark.slow
def test_a_model_that_changes_or_takes_a_bundled_ones_name_is_seen(tmp_path):
    add_clip(tmp_path, "a.mp4", frames=3, predicted=False)
    configure(tmp_path, detector={"model": "demo-mice", "candidates": 2})
    update(tmp_path)
    settle(tmp_path)
    shutil.copy(BUNDLED / "upper-body.model", tmp_path / "demo-mice")
    time.sleep(0.03)
    assert plan_study(STAGES, Study(tmp_path))[0].reason == "detections: model changed"


def test_other_code_plans_afresh(study, monkeypatch):
    settle(study)
    monkeypatch.setattr(dates, "CODE", "a later version")
    monkeypatch.setitem(STAGES, "poses", replace(STAGES["poses"], version=0))
    assert {plan.state for plan in plan_study(STAGES, Study(study))} == {"incomplete"}


def test_an_update_that_starts_between_the_survey_and_the_snapshot_is_mentioned(study, monkeypatch):
    def late_snapshot(lake, *arguments):
        Record("a.mp4", True, "incomplete", "being computed").write(lake, KEY)
        return Snapshot(lake, *arguments)

    settle(study)
    monkeypatch.setattr(connection, "Snapshot", late_snapshot)
    opened = connection.open_study(Study(study))
    assert [plan.path for plan in opened.doubtful] == ["a.mp4"]
    assert opened.connection.sql("SELECT path FROM clip_status WHERE state != 'complete'").fetchall() == [("a.mp4",)]
