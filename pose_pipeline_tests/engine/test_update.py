import os
import shutil
import time

import numpy as np
import pytest

from pose_pipeline import UserError, connect
from pose_pipeline.engine.plan import plan_study
from pose_pipeline.engine.update import update_clip
from pose_pipeline.formats import video as videos
from pose_pipeline.study.cache.signatures import Budget
from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.sql_files import BUILT_IN
from pose_pipeline.study.study import Study
from pose_pipeline.tables.ingest.stored_flow import StoredFlow
from pose_pipeline.tables.stages import STAGES
from pose_pipeline_tests.studies import add_clip, configure, contents, rows, states, update, written

A = clip_key("a.mp4")


def tables(computed):
    return {table for _, table in computed}


def downstream(table):
    return {name for name in STAGES if STAGES[table] in STAGES.with_upstream([name])}


def test_a_copied_study_is_fresh_and_nothing_is_rewritten(study):
    before = written(study)
    assert update(study) == set()
    assert written(study) == before
    assert set(states(study).values()) == {"complete"}


def test_a_new_video_computes_only_itself(study):
    add_clip(study, "c.mp4", seed=2)
    assert update(study) == {("c.mp4", table) for table in STAGES}


def test_one_pass_over_a_video_gives_both_its_frames_and_its_flow(study, monkeypatch):
    passes, original, read_frames = [], contents(study), videos.read_frames
    monkeypatch.setattr(videos, "read_frames", lambda path: passes.append(path.name) or read_frames(path))
    for wanted in ("frames", "flow_fields"):
        shutil.rmtree(study / "lake")
        passes.clear()
        assert tables(update(study, wanted)) == {"frames", wanted}
        assert sorted(passes) == ["a.mp4", "b.mp4"]
        assert contents(study).items() <= original.items()


def test_a_setting_recomputes_what_follows_from_it_and_changing_it_back_restores_the_results(study):
    original = contents(study)
    configure(study, tracking={"count": 1})
    assert plan_study(STAGES, Study(study))[0].reason.startswith("trajectories: ")
    assert "count changed" in plan_study(STAGES, Study(study))[0].reason
    assert tables(update(study)) == downstream("trajectories")
    assert rows(study, "SELECT count(*) FROM track_metrics") == [(2,)]
    configure(study)
    update(study)
    assert contents(study) == original


def test_a_pose_file_recomputes_from_the_detections_on(study):
    file = study / "recordings" / "a.csv"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))
    assert update(study) == {("a.mp4", table) for table in downstream("detections")}


def test_a_true_frame_rate_changes_times_and_speeds_but_not_flow_or_detections(study):
    (study / "metadata.csv").write_text("path,fps,genotype\na.mp4,60,wt\nb.mp4,,ko\n")
    computed = update(study)
    assert {path for path, _ in computed} == {"a.mp4"}
    assert not tables(computed) & {"flow_fields", "detections"}
    assert rows(study, f"SELECT max(time_s) FROM poses WHERE clip = '{A}'") == [(pytest.approx(29 / 60),)]
    (study / "metadata.csv").write_text("path,fps,genotype\na.mp4,60,het\n")
    assert update(study) == set()


def test_only_the_analysed_span_is_tracked(study):
    (study / "metadata.csv").write_text("path,start_s,end_s\na.mp4,0.2,0.8\n")
    update(study)
    assert rows(study, f"SELECT min(frame), max(frame) FROM poses WHERE clip = '{A}'") == [(6, 23)]
    assert rows(study, f"SELECT min(coverage) FROM track_metrics WHERE clip = '{A}'") == [(1,)]


def test_an_edited_sql_file_recomputes_only_its_table(study):
    (study / "sql").mkdir()
    (study / "sql" / "checks.sql").write_text((BUILT_IN / "tracking/checks.sql").read_text().replace(">= 0.8", ">= 2"))
    assert tables(update(study)) == {"checks"}
    assert rows(study, "SELECT DISTINCT name FROM checks WHERE NOT passed") == [("coverage",)]


def test_a_video_replaced_and_put_back_gives_its_own_results_each_time(study):
    original = contents(study)
    shutil.copytree(study / "recordings", study / "kept")
    for _ in range(2):
        add_clip(study, "a.mp4", seed=5)
        update(study)
        assert contents(study)[A, "poses"] != original[A, "poses"]
        shutil.copytree(study / "kept", study / "recordings", dirs_exist_ok=True)
        update(study)
        assert contents(study) == original


def test_an_edit_that_keeps_the_size_and_the_date_is_seen(study):
    update(study)
    file = study / "recordings" / "a.csv"
    before = file.stat()
    file.write_bytes(file.read_bytes().replace(b"0.9", b"0.8"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ("a.mp4", "detections") in update(study)


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_bytes(b"junk")])
def test_an_output_deleted_or_damaged_by_hand_is_made_again_alone(study, damage):
    original = contents(study)
    damage(Study(study).lake.file("trajectories", A))
    assert update(study) == {("a.mp4", "trajectories")}
    assert contents(study) == original


def test_no_new_table_is_ever_beside_an_old_one_and_a_connection_keeps_its_moment(study):
    old = contents(study)
    connection = connect(study)
    query = "SELECT count(*), sum(x) FROM poses JOIN frames USING (clip, frame)"
    answer = connection.sql(query).fetchall()
    add_clip(study, "a.mp4", seed=5, frames=20)
    made = {"flow_fields"}  # One pass over the video makes it and `frames`.
    for outcome in update_clip(STAGES, Study(study), A):
        made.add(outcome.table)
        assert {table for (key, table), stored in contents(study).items() if key == A and len(stored)} <= made
        if outcome.table == "detections":
            assert states(study)["a.mp4"] == "incomplete"
    assert contents(study) != old
    assert connection.sql(query).fetchall() == answer


def test_a_failed_recompute_keeps_the_old_tables_but_is_not_passed_off_as_current(study):
    original, video = contents(study), study / "recordings" / "a.mp4"
    good = video.read_bytes()
    video.write_bytes(good[:100])
    with pytest.raises(UserError, match=r"a\.mp4"):
        update(study)
    assert contents(study) == original
    assert states(study)["a.mp4"] == "failed"
    assert not plan_study(STAGES, Study(study))[0].is_due
    video.write_bytes(good[:200])
    assert plan_study(STAGES, Study(study))[0].is_due
    video.write_bytes(good)
    assert states(study)["a.mp4"] == "complete"


def test_a_file_that_changes_while_it_is_read_is_not_published(study):
    add_clip(study, "c.mp4", seed=2)

    def still_copying(activity, done, total):
        if activity == "flow_fields":
            with (study / "recordings" / "c.mp4").open("ab") as file:
                file.write(bytes(8))

    errors = [
        each.error
        for each in update_clip(STAGES, Study(study), clip_key("c.mp4"), progress=still_copying)
        if each.error
    ]
    assert "changed while it was being read" in str(errors[0])
    assert (clip_key("c.mp4"), "flow_fields") not in written(study)


def test_a_missing_model_fails_by_name_and_loses_nothing(study):
    original = contents(study)
    configure(study, detector={"model": "models/gone.model"})
    with pytest.raises(UserError, match=r"gone\.model"):
        update(study)
    assert contents(study) == original


def test_a_caller_with_no_time_to_hash_says_that_it_does_not_know(study):
    assert {plan.state for plan in plan_study(STAGES, Study(study), Budget(0))} == {"unchecked"}
    time.sleep(0.05)  # What is learned of a file that was only just written is not remembered.
    plan_study(STAGES, Study(study))
    assert {plan.state for plan in plan_study(STAGES, Study(study), Budget(0))} == {"complete"}


def test_the_sql_macro_reads_the_flow_as_python_does(study):
    flow = StoredFlow(Study(study).lake.open("flow_fields", A)).window(0, 29)
    query = f"""
        SELECT frame, x, y, unnest(flow_at(f, x, y)) FROM flow_fields f
        JOIN (SELECT clip, frame, x, y FROM poses UNION ALL SELECT '{A}', 3, -5, 999) USING (clip, frame)
        WHERE clip = '{A}'
    """
    found = np.array(rows(study, query))
    assert np.abs(found[:, 3:]).max() > 1
    assert found[:, 3:] == pytest.approx(flow.sample(found[:, 0].astype(int), found[:, 1:3]), abs=1e-3)
