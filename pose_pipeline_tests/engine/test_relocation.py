import shutil

import pytest

from pose_pipeline import UserError, run
from pose_pipeline.engine.plan import plan_study
from pose_pipeline.engine.relocation import drop_redundant
from pose_pipeline.study.cache.signatures import Budget
from pose_pipeline.study.fates import notes
from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from pose_pipeline_tests.lab_files import recording, walk, write_deeplabcut
from pose_pipeline_tests.studies import add_clip, command, configure, contents, rows, states, update


def paths(study):
    return sorted(path for (path,) in rows(study, "SELECT DISTINCT path FROM poses JOIN clips USING (clip)"))


def settle(study):
    computed = update(study)
    drop_redundant(STAGES, Study(study))
    return computed


def test_a_renamed_recording_or_folder_is_neither_recomputed_nor_counted_twice(study):
    recordings, poses = study / "recordings", contents(study)[clip_key("a.mp4"), "poses"]
    (recordings / "day 2").rename(recordings / "tuesday")
    for suffix in ("mp4", "csv"):
        (recordings / f"a.{suffix}").rename(recordings / f"mouse 1.{suffix}")
    assert "from day 2/b.mp4" in command("status", "day 2/b.mp4", "--study", study).stdout
    assert {table for _, table in settle(study)} <= {"clips", "checks", "contact_metrics"}
    assert paths(study) == ["mouse 1.mp4", "tuesday/b.mp4"]
    assert states(study) == {"mouse 1.mp4": "complete", "tuesday/b.mp4": "complete"}
    assert contents(study)[clip_key("mouse 1.mp4"), "poses"] == poses


def test_a_recording_copied_and_only_later_deleted_is_counted_once(study):
    shutil.copytree(study / "recordings" / "day 2", study / "recordings" / "sorted")
    settle(study)
    shutil.rmtree(study / "recordings" / "day 2")
    settle(study)
    assert paths(study) == ["a.mp4", "sorted/b.mp4"]


@pytest.mark.slow
def test_an_unmounted_drive_removes_nothing_and_only_prune_does(study):
    original = contents(study)
    (study / "recordings").rename(study.parent / "unmounted")
    assert command("run", "--study", study).returncode == 0
    assert command("status", "--study", study).stdout.count("without source") == 2
    assert "without its source" in command("sql", "FROM clips", "--study", study).stderr
    declined = command("prune", "a.mp4", "--study", study, input="n\n")
    assert declined.returncode == 1 and "cannot be made again" in declined.stdout
    assert contents(study) == original
    assert command("prune", "a.mp4", "--study", study, input="y\n").returncode == 0
    assert states(study) == {"day 2/b.mp4": "source_missing"}
    assert {key for key, _ in contents(study)} == {clip_key("day 2/b.mp4")}


def test_an_archived_videos_pose_file_passes_to_no_other_clip(study):
    add_clip(study, "a_top.mp4", seed=3)
    configure(study, video={"fps": 30})
    settle(study)
    (study / "recordings" / "a_top.mp4").unlink()
    assert settle(study) == set()
    assert states(study) == {"a.mp4": "complete", "a_top.mp4": "source_missing", "day 2/b.mp4": "complete"}


def test_poses_that_arrive_before_their_video_are_counted_once(study):
    add_clip(study, "c.mp4", seed=3)
    configure(study, video={"fps": 30})
    (study / "recordings" / "c.mp4").rename(study / "c.mp4")
    settle(study)
    assert "c.csv" in paths(study)
    (study / "c.mp4").rename(study / "recordings" / "c.mp4")
    settle(study)
    assert paths(study) == ["a.mp4", "c.mp4", "day 2/b.mp4"]


@pytest.mark.slow
def test_zones_drawn_after_a_recording_was_archived_apply_to_it(study):
    original = contents(study)
    shutil.rmtree(study / "recordings")
    configure(study, zones={"everywhere": {"rectangle": [0, 0, 320, 240]}}, tracking={"count": 1})
    assert command("run", "--study", study).returncode == 0
    assert rows(study, "SELECT count(*) FROM zone_metrics WHERE zone = 'everywhere'") == [(4,)]
    assert {table for (key, table), stored in contents(study).items() if stored != original[key, table]} <= {
        "zone_metrics",
        "checks",
    }
    assert set(states(study).values()) == {"source_missing"}


def test_metadata_by_bare_name_follows_a_moved_recording_but_not_a_new_namesake(study):
    (study / "metadata.csv").write_text("path,genotype\nb.mp4,mutant\n")
    (study / "recordings" / "day 2").rename(study / "recordings" / "cohort")
    settle(study)
    assert rows(study, "SELECT path FROM metadata WHERE genotype = 'mutant'") == [("cohort/b.mp4",)]
    shutil.rmtree(study / "recordings" / "cohort")
    add_clip(study, "day 3/b.mp4", seed=9)
    with pytest.raises(UserError, match="give its whole path"):
        settle(study)


def test_a_caller_with_no_time_to_hash_leaves_a_namesake_to_its_run(study):
    (study / "metadata.csv").write_text("path,genotype\nb.mp4,mutant\n")
    shutil.rmtree(study / "recordings" / "day 2")
    add_clip(study, "day 3/b.mp4", seed=9)
    plans = {plan.path: plan for plan in plan_study(STAGES, Study(study, Budget(0)))}
    assert plans["day 3/b.mp4"].state == "unchecked" and plans["day 3/b.mp4"].is_due
    with pytest.raises(UserError, match="give its whole path"):
        settle(study)


def test_an_archived_recording_says_which_settings_it_could_not_follow(study):
    (study / "recordings" / "a.mp4").unlink()
    configure(study, tracking={"count": 1}, video={"fps": 10})
    settle(study)
    ((reason,),) = rows(study, "SELECT reason FROM clip_status WHERE path = 'a.mp4'")
    assert reason.endswith("without the change to tracking.count")
    (study / "metadata.csv").write_text("path,end_s\na.mp4,0.5\n")
    with pytest.raises(UserError, match="its new end_s cannot be applied"):
        settle(study)
    assert states(study)["a.mp4"] == "failed"


def test_pose_files_left_behind_by_their_video_do_not_become_a_second_clip(study):
    recordings = study / "recordings"
    configure(study, video={"fps": 30})
    (recordings / "day 2" / "b.mp4").unlink()
    (recordings / "day 2").rename(recordings / "archived")
    (recordings / "a.mp4").rename(recordings / "renamed.mp4")
    for _ in range(2):
        with pytest.raises(UserError, match="no pose file"):
            settle(study)
        assert states(study) == {"day 2/b.mp4": "source_missing", "renamed.mp4": "failed"}
    assert any("a.csv is the pose file of renamed.mp4" in note for note in notes(Study(study)))


@pytest.mark.slow
@pytest.mark.parametrize("settings_change", [False, True])
def test_a_new_recording_at_an_archived_ones_path_overwrites_nothing(study, settings_change):
    totals = "SELECT path, round(sum(distance_px), 2) FROM track_metrics JOIN clips USING (clip) GROUP BY path"
    (study / "metadata.csv").write_text("path,genotype,start_s\nb.mp4,wt,0.1\n")
    run(study)
    first = dict(rows(study, totals))["day 2/b.mp4"]
    (study / "recordings" / "day 2").rename(study / "archive")
    if settings_change:
        configure(study, zones={"left": {"rectangle": [0, 0, 160, 240]}})
    run(study)
    add_clip(study, "day 2/b.mp4", seed=7)
    (note,) = run(study).notes
    found = dict(rows(study, totals))
    assert found.pop(note.partition(" holds the tables")[0]) == first != found["day 2/b.mp4"] and len(found) == 2
    assert rows(study, "SELECT path FROM metadata WHERE genotype = 'wt'") == [("day 2/b.mp4",)]
    (study / "archive").rename(study / "recordings" / "back")
    (study / "metadata.csv").write_text("path,start_s\nback/b.mp4,0.1\nday 2/b.mp4,0.1\n")
    assert not run(study).notes and dict(rows(study, totals)) == found | {"back/b.mp4": first}


@pytest.mark.slow
def test_a_recording_that_came_back_and_is_then_replaced_is_computed_again(study):
    (study / "recordings" / "day 2").rename(study / "archive")
    run(study)
    (study / "archive").rename(study / "recordings" / "day 2")
    run(study)
    add_clip(study, "day 2/b.mp4", seed=7)
    assert run(study).updated == ["day 2/b.mp4"] and paths(study) == ["a.mp4", "day 2/b.mp4"]


@pytest.mark.parametrize("named", ["m1.mp4", "m1", "m1DLC_resnet50_shuffle1.csv"])
def test_pose_files_on_an_unmounted_drive_keep_their_tables_and_groups(tmp_path, named):
    write_deeplabcut(recording(tmp_path, "m1DLC_resnet50_shuffle1.csv"), walk(0, 30))
    (tmp_path / "metadata.csv").write_text(f"path,fps,px_per_mm,genotype\n{named},30,2,wt\n")
    settle(tmp_path)
    query = "SELECT level, metric, mean FROM group_summary WHERE factor = 'genotype'"
    before = rows(tmp_path, query)
    (tmp_path / "recordings").rename(tmp_path / "unmounted")
    assert settle(tmp_path) == set() and rows(tmp_path, query) == before and before[0][0] == "wt"
