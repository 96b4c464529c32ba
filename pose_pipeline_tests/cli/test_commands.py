import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image as Pillow

from pose_pipeline.demo.study import ACCURACY
from pose_pipeline_tests.studies import add_clip, command, configure, rows, update

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    subprocess.run(
        [*pip, "install", "--no-deps", "--target", "site", *tmp_path.glob("*.whl")], cwd=tmp_path, check=True
    )
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site"), "HF_HUB_OFFLINE": "1"}}
    result = command("demo", "my demo", **outside)
    assert result.returncode == 0, result.stderr
    assert list((tmp_path / "site").rglob("*.nbi")), "the wheel's code is what ran"
    assert "distance_px" in result.stdout and "3 clips updated" in result.stderr
    study = tmp_path / "my demo"
    assert rows(study, "SELECT count(*), min(coverage) > 0.95 FROM track_metrics") == [(6, True)]
    errors = {(path, points): error for path, points, error in rows(study, ACCURACY)}
    assert errors["day1/pair 1.mp4", "poses"] < errors["day1/pair 1.mp4", "raw predictions"] / 2
    assert "3 clips already fresh" in command("demo", "my demo", **outside).stderr


@pytest.mark.slow
def test_init_makes_a_study_that_runs_and_overwrites_nothing(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    study = tmp_path / "50% of [it's] #1?"
    assert command("init", study).returncode == 0
    assert "no recordings yet" in command("run", cwd=study).stderr
    assert command("sql", "SELECT count(*) AS n FROM poses", "--format", "csv", cwd=study).stdout == "n\n0\n"
    add_clip(study, "día [1]/it's 100%.v2.mp4")
    assert command("run", cwd=study).returncode == 0
    assert rows(study, "SELECT DISTINCT path FROM poses JOIN clips USING (clip)") == [("día [1]/it's 100%.v2.mp4",)]
    assert list(tmp_path.iterdir()) == [study]
    for again in ("init", "demo"):
        assert command(again, study).returncode == 1


def test_status_says_what_is_stale_and_why(study):
    configure(study, recordings={"day 2": {"tracking": {"count": 1}}})
    lines = command("status", "--study", study).stdout.splitlines()
    assert any(line.startswith("a.mp4") and line.split()[-2:] == ["fresh", "all"] for line in lines)
    assert any("b.mp4" in line and "stale" in line and "trajectories: tracking.count changed" in line for line in lines)


@pytest.mark.slow
def test_other_commands_name_a_failed_clip_and_a_damaged_table(study):
    add_clip(study, "cut.mp4", seed=2)
    (study / "recordings/cut.mp4").write_bytes(b"")
    assert command("run", "cut", "--study", study).returncode == 1
    for arguments in (["export", "cut"], ["report", "--no-videos"]):
        assert "failed in frames: recordings/cut.mp4: the file is empty" in command(*arguments, cwd=study).stderr
    next(study.glob("lake/poses/*/data.parquet")).write_text("junk")
    assert "`pose-pipeline run` makes it again" in command("sql", "SELECT count(*) FROM poses", cwd=study).stderr


@pytest.mark.slow
def test_sql_prints_results_alone_on_standard_output(study):
    configure(study, tracking={"count": 1})
    query = "SELECT path, frame_count, NULL AS nothing FROM clips ORDER BY path"
    as_json = command("sql", query, "--format", "json", "--study", study)
    assert json.loads(as_json.stdout)[1] == {"path": "day 2/b.mp4", "frame_count": 30, "nothing": None}
    assert "a.mp4 is incomplete" in as_json.stderr
    as_csv = command("sql", query, "--format", "csv", "--study", study).stdout
    assert list(csv.reader(io.StringIO(as_csv)))[:2] == [["path", "frame_count", "nothing"], ["a.mp4", "30", ""]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sql", "FROM posse"], "Did you mean poses?"),
        (["sql", "SELECT path::INTEGER FROM clips"], "Conversion"),
        (["run", "c.mp4"], "no clip has the key or path 'c.mp4'"),
        (["status", "--study", "nowhere"], "is not a study"),
        (["predict", "none.mat", "a.png"], "none.mat"),
    ],
)
def test_a_mistake_gets_one_message(study, arguments, message):
    result = command(*arguments, cwd=study)
    assert result.returncode == 1 and message in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["run"], ["sql", "FROM track_metrics"]])
def test_quick_commands_import_nothing_heavy(study, arguments):
    command("status", cwd=study)
    imported = command(*arguments, cwd=study, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    names = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "typer" in names and not names & {"dagster", "numba", "scipy", "cv2", "av", "matplotlib", "sleap_io"}


@pytest.mark.slow
def test_a_real_videos_flow_takes_under_5_kb_a_frame(data, tmp_path):
    (tmp_path / "recordings").mkdir()
    shutil.copy(data / "animals" / "mouse-openfield" / "videos" / "m3v1mp4.mp4", tmp_path / "recordings")
    update(tmp_path, "flow_fields")
    (file,) = (tmp_path / "lake" / "flow_fields").rglob("*.parquet")
    assert rows(tmp_path, "SELECT count(*) FROM flow_fields") == [(2329,)]
    assert file.stat().st_size / 2329 < 5000


def test_a_broken_sql_file_is_named_and_spares_the_other_views(study):
    (study / "sql").mkdir()
    (study / "sql" / "bad.sql").write_text("SELECT nope FROM poses")
    assert "bad.sql: Binder Error" in command("run", cwd=study).stderr
    assert (study / "lake" / "views.sql").read_text().rstrip().endswith("SELECT nope FROM poses\n;")


def test_predict_says_when_an_image_has_no_subject(tmp_path):
    Pillow.new("RGB", (24, 24)).save(tmp_path / "tiny.png")
    result = command("predict", "upper-body", "tiny.png", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "image,instance,keypoint,x,y,confidence\n")
    assert "no subject was found in tiny.png" in result.stderr
