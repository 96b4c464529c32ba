"""What release b06726f stored and documented still works. `b06726f/README.md` describes the files."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
import sleap_io
from pytest import approx

import pose_pipeline
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.engine.plan import plan_clip
from pose_pipeline.study.fates import notes
from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from pose_pipeline_tests.studies import configure, rows, states, update, written

RELEASE = Path(__file__).with_name("b06726f")
EXPECTED = json.loads((RELEASE / "expected.json").read_bytes())
KEYS = {path: key for key, path, _ in next(iter(EXPECTED["queries"].values()))}
NON_LATIN, PIXELS, ARCHIVED = "対照群マウス.mp4", "from_pixels.mp4", "day 1/archived.mp4"
STATES = {NON_LATIN: "complete", PIXELS: "complete", ARCHIVED: "source_missing"}


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(RELEASE / "study", tmp_path / "maze")


def checksums(study, table):
    """Each clip's count of rows, and a hash of their values in the columns that the release had."""
    row = " || '|' || ".join(f"coalesce(\"{name}\"::VARCHAR, 'NULL')" for name in EXPECTED["tables"][table]["columns"])
    query = f"SELECT clip, count(*), md5(string_agg(r, ';' ORDER BY r)) FROM (SELECT clip, {row} AS r FROM {table})"
    return {clip: rest for clip, *rest in study.sql(f"{query} GROUP BY clip").fetchall()}


def check_brought_up_to_date(study, before):
    """The present clips are whole under their old keys, and the archived one keeps what needs its recording."""
    assert states(study) == STATES
    assert dict(rows(study, "SELECT path, clip FROM clips")) == KEYS
    assert sorted(Study(study).lake.clips("poses")) == sorted(KEYS.values())
    kept = [(KEYS[ARCHIVED], name) for name in EXPECTED["tables"] if STAGES[name].needs_recording]
    after = written(study)
    assert (KEYS[ARCHIVED], "poses") in kept and all(after[place] == before[place] for place in kept)
    tracks = "SELECT path, count(*) FROM track_metrics JOIN clips USING (clip) WHERE distance_px > 0 GROUP BY path"
    assert dict(rows(study, tracks)) == dict.fromkeys(KEYS, 2)


def test_every_table_reads_whole(old):
    assert len(EXPECTED["tables"]) == 17
    with pose_pipeline.connect(old) as study:
        for table, stored in EXPECTED["tables"].items():
            assert checksums(study, table) == stored["clips"], table
        for query, answer in EXPECTED["queries"].items():
            assert answer and study.sql(query).fetchall() == [approx(tuple(row)) for row in answer], query


def test_a_table_is_stale_only_if_its_version_or_its_sql_is_newer(old):
    """So the old pose.yaml and metadata.csv mean what they did, and an upgrade recomputes no more than it must."""
    study = Study(old)
    assert not notes(study)
    for key in KEYS.values():
        plan = plan_clip(STAGES, study, study.clip(key))
        for name in EXPECTED["tables"]:
            table, then = plan.tables[name], study.lake.open(name, key).stamp.recipe
            has_sql = any(role.startswith("sql/") for role in then["files"])
            causes = ("version", "inputs", "files") if has_sql else ("version", "inputs")
            assert table.is_current or any(table.recipe[part] != then[part] for part in causes), (name, table.reason)


def test_a_column_that_the_release_lacked_can_be_read_before_and_after_a_run(old):
    ranked = "SELECT count(risk) FROM doubtful_moments"
    assert rows(old, ranked) == [(0,)]
    update(old, "poses")
    assert rows(old, ranked) == [(0,)] and not any("failed" in state for state in states(old).values())
    update(old)
    assert rows(old, f"{ranked} WHERE risk IS NULL OR risk NOT BETWEEN 0 AND 1") == [(0,)] and states(old) == STATES


def test_a_stored_clip_keeps_a_key_that_a_new_one_would_not_get(old):
    assert KEYS[NON_LATIN] == "clip-a881fd6f5b" and clip_key(NON_LATIN) == "対照群マウス-a881fd6f5b"
    assert {clip.path: clip.key for clip in pose_pipeline.status(old).clips} == KEYS


@pytest.mark.slow
def test_run_works_on_it(old):
    before = written(old)
    (old / "lake" / "poses" / f"clip={KEYS[NON_LATIN]}" / "data.parquet").unlink()
    result = pose_pipeline.run(old)
    assert NON_LATIN in result.updated and result.without_source == [ARCHIVED]
    check_brought_up_to_date(old, before)
    assert pose_pipeline.load_poses(old, ARCHIVED).position.shape == (10, 2, 5, 2)
    assert pose_pipeline.run(old).updated == []


@pytest.mark.slow
def test_a_newer_tracker_redoes_the_present_clips_and_keeps_the_archived_one(old, monkeypatch):
    stage, before = STAGES["trajectories"], written(old)
    monkeypatch.setitem(STAGES, stage.name, replace(stage, version=stage.version + 1))
    assert {path for path, table in update(old) if table == "poses"} == {NON_LATIN, PIXELS}
    check_brought_up_to_date(old, before)


def test_the_model_detects_what_it_did():
    """It is given the first frame's luma, which decodes exactly, since processors convert colours differently."""
    with av.open(RELEASE / "study" / "recordings" / PIXELS) as video:
        luma = next(video.decode()).to_ndarray()[:240]
    found = load_model(RELEASE / "study" / "models" / "mice.model").detect(np.dstack([luma] * 3))[:2]
    # The two best poses tie, so either can come first.
    apart_px = np.abs(found.points[:, None] - EXPECTED["detected"]["points"]).max(axis=(2, 3))
    assert min(apart_px.diagonal().max(), apart_px[::-1].diagonal().max()) < 0.5
    assert found.score == approx(EXPECTED["detected"]["score"], abs=0.02)


def documented(name):
    return (RELEASE / "documented" / f"{name}.py.txt").read_text(encoding="utf-8")


def executed(code, **given):
    exec(code, given)
    return given


def test_each_documented_block_has_a_test_here():
    tests = Path(__file__).read_text(encoding="utf-8")
    names = [file.name.removesuffix(".py.txt") for file in (RELEASE / "documented").iterdir()]
    assert len(names) == 7 and all(f'documented("{name}")' in tests for name in names)


def test_documented_tracking():
    made = executed(documented("algorithms-1"))
    assert made["poses"].shape == (100, 1, 2, 2)
    assert np.abs(made["poses"][:, 0] - made["points"]).mean() < 1.5


def test_documented_evaluation(capsys):
    reference = np.arange(40.0).reshape(5, 2, 2, 2) * 10
    executed(documented("evaluation-1"), ours=reference + np.array([3, 4]), reference=reference)
    assert [*map(float, capsys.readouterr().out.split())] == approx([5, 1])


def test_documented_readers(old, monkeypatch, capsys):
    monkeypatch.chdir(old)
    shutil.copy(old / "recordings" / NON_LATIN, "a.mp4")
    points = np.arange(40.0).reshape(10, 1, 2, 2)
    video, skeleton = sleap_io.Video("a.mp4"), sleap_io.Skeleton(["nose", "tail"])
    frames = [
        sleap_io.LabeledFrame(video, index, [sleap_io.Instance.from_numpy(pose, skeleton)])
        for index, (pose,) in enumerate(points)
    ]
    sleap_io.save_slp(sleap_io.Labels(frames), "a.slp")
    made = executed(documented("formats-1") + documented("formats-2"))
    assert made["image"].shape == (240, 320, 3) and made["points"].tolist() == points[-1].tolist()
    assert made["first_second"].points.tolist() == points[:, 0].tolist()
    assert capsys.readouterr().out == "[0] (10, 2, 2)\n"


def test_documented_notebook(old, monkeypatch, capsys):
    monkeypatch.chdir(old)
    made = executed(documented("tutorial-1"))
    assert sorted(made["mice"]["genotype"]) == ["mutant"] * 4 + ["wild type"] * 2
    assert "wild type" in capsys.readouterr().out


def test_documented_detector(old):
    study = old.with_name("own")
    (study / "recordings").mkdir(parents=True)
    shutil.copy(old / "recordings" / PIXELS, study / "recordings")
    (study / "darkest.py").write_text(documented("detectors-1"))
    configure(study, detector={"python": "darkest.py:Darkest", "arguments": {"blur_px": 3}})
    update(study, "detections")
    assert rows(study, "SELECT keypoint, count(*) FROM detections GROUP BY ALL") == [("body", 6)]


@pytest.mark.slow
def test_documented_deployment(old):
    import dagster as dg

    gait = shutil.copytree(old, old.with_name("second"))
    code = documented("deployment-1").replace('"/data/maze"', "MAZE").replace('"/data/2027/gait"', "GAIT")
    made = executed(code, MAZE=str(old), GAIT=str(gait))
    dg.Definitions.validate_loadable(made["defs"])
    assert {dg.AssetKey([name, "track_metrics"]) for name in ("maze", "gait")} <= {
        *made["defs"].resolve_all_asset_keys()
    }
    distances = EXPECTED["queries"]["SELECT clip, track, distance_px, distance_mm FROM track_metrics ORDER BY ALL"]
    assert made["total_distance_px"]() == approx(sum(row[2] for row in distances))
