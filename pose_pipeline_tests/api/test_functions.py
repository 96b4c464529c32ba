"""The functions that `pose_pipeline` exports, as a script would call them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pose_pipeline import UserError, export, load_poses, run, status, train
from pose_pipeline.detectors.loading import load_model
from pose_pipeline_tests.studies import add_clip, configure, rows, update, written

BOTH = ["a.mp4", "day 2/b.mp4"]
either_path = pytest.mark.parametrize("path", [str, Path])


def test_clips_are_named_by_paths_too_and_an_empty_list_names_none(study, monkeypatch):
    monkeypatch.setenv("HOME", str(study.parent))
    found = sorted((study / "recordings").glob("*/*.mp4"))
    assert run("~/study", found).fresh == run(study, Path("day 2/b.mp4")).fresh == ["day 2/b.mp4"]
    assert load_poses(study, found[0]).attrs["source_file"] == "day 2/b.mp4"
    assert (status(study, []).clips, export(study, []).files, run(study, []).fresh) == ([], {}, [])
    with pytest.raises(UserError, match="is a file; name a folder"):
        export(study, out=found[0])


@either_path
def test_run_leaves_a_fresh_study_alone(study, path):
    before, result = written(study), run(path(study))
    assert (result.fresh, result.updated, result.failed, result.without_source) == (BOTH, [], {}, [])
    assert written(study) == before
    assert run(path(study), "day 2").fresh == ["day 2/b.mp4"] and run(path(study), BOTH).fresh == BOTH


@pytest.mark.slow
def test_run_finishes_the_other_clips_before_it_raises(study):
    (study / "recordings" / "empty.mp4").touch()
    configure(study, px_per_mm=2)
    ended = {}
    with pytest.raises(UserError, match=r"^empty\.mp4: .*is empty"):
        run(study, finished=ended.__setitem__)
    assert {path: bool(error) for path, error in ended.items()} == dict.fromkeys(BOTH, False) | {"empty.mp4": True}
    result = run(study, check=False)
    assert (result.fresh, result.updated, result.failed) == (BOTH, [], {"empty.mp4": ended["empty.mp4"]})


@pytest.mark.slow
def test_run_works_from_a_script_without_a_main_guard(study):
    configure(study, px_per_mm=2)
    (study / "script.py").write_text("import pose_pipeline\nprint('once')\nprint(pose_pipeline.run().updated)\n")
    done = subprocess.run([sys.executable, "script.py"], cwd=study, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"once\n{BOTH}\n", "")


@either_path
def test_status_says_what_is_stale_and_computes_nothing(study, path):
    configure(study, recordings={"a.mp4": {"tracking": {"smoothing": 2}}})
    before, (first, second) = written(study), status(path(study)).clips
    assert [(clip.path, clip.state) for clip in (first, second)] == [(BOTH[0], "incomplete"), (BOTH[1], "complete")]
    assert ("stale", ["poses"], "tracking.smoothing changed") in first.findings
    assert status(path(study), [second.key]).clips == [second]
    assert written(study) == before


@either_path
def test_export_writes_the_chosen_clips(study, tmp_path, path):
    out = tmp_path / "out"
    files = export(path(study), BOTH, out=path(out)).files
    assert files == {BOTH[0]: [out / "a.poses.csv"], BOTH[1]: [out / "day 2" / "b.poses.csv"]}
    counts = dict(rows(study, "SELECT path, count(*) FROM poses JOIN clips USING (clip) GROUP BY path"))
    assert {clip: len(file.read_text().splitlines()) - 1 for clip, (file,) in files.items()} == counts
    assert export(path(study), "a.mp4").files == {"a.mp4": [study / "exports" / "a.poses.csv"]}


def test_stale_poses_are_refused_and_the_others_are_not(study):
    configure(study, recordings={"a.mp4": {"tracking": {"smoothing": 2}}})
    for refused in (lambda: load_poses(study, "a.mp4"), lambda: export(study)):
        with pytest.raises(UserError, match=r"a\.mp4: poses are stale .*smoothing"):
            refused()
    assert [file.name for file in (study / "exports").rglob("*.csv")] == ["b.poses.csv"]
    result = export(study, check=False)
    assert (list(result.failed), list(result.files)) == (BOTH[:1], BOTH[1:])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda study: run(study, "c.mp4"), r"c\.mp4"),
        (lambda study: run(study, name="maze"), "only in your own Dagster instance"),
        (lambda study: run(study, dagster_home=str(study)), r"has no dagster\.yaml"),
        (lambda study: status(study / "absent"), "absent"),
        (lambda study: export(study, format="xlsx"), "no format 'xlsx'"),
        (lambda study: load_poses(study, "c.mp4"), r"c\.mp4"),
        (lambda study: load_poses(study, "*.mp4"), r"fits a\.mp4, day 2/b\.mp4"),
        (lambda study: train(study, study / "a.model", method="magic"), "no method 'magic'"),
        (lambda study: train(str(study), str(study / "a.model"), hold_out=0.9), "hold_out must be"),
    ],
)
def test_a_mistake_is_named(study, mistake, message):
    with pytest.raises(UserError, match=message):
        mistake(study)


@pytest.mark.parametrize(("path", "name", "clip"), [(str, "a.mp4", BOTH[0]), (Path, "b.mp4", BOTH[1])])
def test_load_poses_equals_sql(study, path, name, clip):
    poses = load_poses(path(study), name)
    columns = "frame, time_s, track, keypoint, x, y, confidence"
    stored = rows(study, f"SELECT {columns} FROM poses JOIN clips USING (clip) WHERE path = '{clip}'")
    assert len(stored) == poses.confidence.count() == poses.position.count() / 2 > 290
    tracks, keypoints = poses.individuals.values.tolist(), poses.keypoints.values.tolist()
    for frame, time_s, track, keypoint, x, y, confidence in stored:
        cell = keypoints.index(keypoint), tracks.index(track)
        assert poses.position.values[frame, :, *cell].tolist() == [x, y]
        assert (poses.confidence.values[frame, *cell], poses.time.values[frame]) == (confidence, time_s)


@pytest.mark.slow
def test_load_poses_works_in_movement(study):
    from movement.kinematics import compute_speed
    from movement.validators.datasets import ValidPosesInputs

    poses = load_poses(study, "a.mp4")
    ValidPosesInputs.validate(poses)
    speed = compute_speed(poses.position)
    query = """SELECT frame, track, keypoint, speed_px_s FROM keypoint_kinematics JOIN clips USING (clip)
        WHERE path = 'a.mp4' AND frame BETWEEN 5 AND 24"""
    ours = rows(study, query)
    theirs = [float(speed[frame].sel(individuals=track, keypoints=keypoint)) for frame, track, keypoint, _ in ours]
    assert len(ours) == 200 and theirs == pytest.approx([row[3] for row in ours], rel=1e-3, abs=0.01)


def test_a_name_that_two_clips_share_is_refused(study):
    add_clip(study, "day 3/b.mp4", frames=3)
    with pytest.raises(UserError, match=r"day 2/b\.mp4.*day 3/b\.mp4"):
        load_poses(study, "b.mp4")
    assert load_poses(study, "day 2/b.mp4").attrs["source_file"] == "day 2/b.mp4"


def test_a_clip_without_tracks_has_no_individuals(study):
    configure(study, recordings={"a.mp4": {"arena": {"rectangle": [0, 0, 2, 2]}}})
    update(study, "poses")
    poses = load_poses(study, "a.mp4")
    assert poses.position.shape == (30, 2, 5, 0) and poses.confidence.shape == (30, 5, 0)
    assert np.allclose(poses.time, np.arange(30) / 30)


@pytest.mark.slow
def test_train_writes_a_model_and_measures_it(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr("pose_pipeline.detectors.cascade.regression.STAGES", 2)
    monkeypatch.setattr("pose_pipeline.detectors.cascade.training.PATCHES", 200)
    activities, out = set(), tmp_path / "models" / "mice.model"
    result = train(labelled, out, method="cascade", hold_out=0, progress=lambda activity, *_: activities.add(activity))
    assert (result.model, result.trained_on, result.held_out) == (out, 12, 0)
    assert activities and result.worst.read_bytes().startswith(b"\x89PNG")
    assert [row["keypoint"] for row in result.errors[:-1]] == list(load_model(out).skeleton.keypoints)
