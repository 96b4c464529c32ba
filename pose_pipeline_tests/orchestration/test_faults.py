"""`run`, through Dagster and its worker processes, when things go wrong."""

import os
import random
import resource
import shutil
import subprocess
import time
import wave

import pytest

from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.study import Study
from pose_pipeline_tests.processes import POSE_PIPELINE, kill, running
from pose_pipeline_tests.studies import add_clip, command, configure, contents, rows, states, update, written


def leftovers(study):
    return [
        file
        for file in (study / "lake").rglob("*")
        if file.is_file() and file.name not in ("data.parquet", "views.sql")
    ]


def test_each_bad_input_fails_alone_with_its_cause_and_a_second_run_rewrites_nothing(study):
    recordings = study / "recordings"
    for name, seed in (("A.mp4", 2), ("long.mp4", 3), ("small.mp4", 3), ("wide.mp4", 3), ("crowd.mp4", 3)):
        add_clip(study, name, seed)
    add_clip(study / "elsewhere", "other.mp4", frames=60)
    shutil.copy(study / "elsewhere" / "recordings" / "other.csv", recordings / "long.csv")
    add_clip(study / "elsewhere", "other.mp4", size=(1280, 960))
    shutil.copy(study / "elsewhere" / "recordings" / "other.csv", recordings / "small.csv")
    header = "frame,instance,keypoint,x,y\n"
    (recordings / "wide.csv").write_text(header + "".join(f"0,0,k{i},1,2\n" for i in range(600)))
    (recordings / "crowd.csv").write_text(header + "".join(f"0,{i},k,1,2\n" for i in range(3000)))
    (recordings / "giant.y4m").write_text("YUV4MPEG2 W16000 H16000 F25:1 Ip A1:1 Cmono\nFRAME\n")
    video = (recordings / "a.mp4").read_bytes()
    shutil.copy(recordings / "a.mp4", recordings / "a.mov")
    shutil.copy(recordings / "a.mp4", recordings / "huge.mp4")
    with (recordings / "huge.csv").open("w") as sparse:
        sparse.write(header)
        sparse.truncate(4 * 2**30 + 1)
    (recordings / "empty.mp4").touch()
    (recordings / "cut.mp4").write_bytes(video[: len(video) // 2])
    middle = len(video) * 3 // 4
    (recordings / "holed.mp4").write_bytes(video[:middle] + bytes(2000) + video[middle + 2000 :])
    (recordings / "text.avi").write_text("not a video\n" * 99)
    with wave.open(str(recordings / "sound.avi"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    causes = {
        "empty.mp4": "is empty",
        "cut.mp4": "at frame",
        "holed.mp4": "at frame",
        "text.avi": "not a video",
        "sound.avi": "only sound",
        "long.mp4": "covers 60 frames, and the video has 30",
        "small.mp4": "outside the video's 320×240 frame",
        "wide.mp4": "keypoints is past the limit",
        "crowd.mp4": "poses in one frame is past the limit",
        "giant.y4m": "past the limit",
        "huge.mp4": "bytes is past the limit",
    }

    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30,) * 2)

    result = command("run", "--study", study, preexec_fn=cap_memory)
    assert result.returncode == 1 and "Traceback" not in result.stderr, result.stderr
    failures = dict(rows(study, "SELECT path, reason FROM clip_status WHERE state != 'complete'"))
    assert failures.keys() == causes.keys()
    for path, cause in causes.items():
        assert cause in failures[path] and path.split(".")[0] in failures[path]
        assert f"failed: {path}: " in result.stderr
    assert len(rows(study, "SELECT DISTINCT clip FROM poses")) == 4

    for path in causes:
        (recordings / path).unlink()
    assert command("run", "--study", study).returncode == 0
    before = written(study)
    assert command("run", "--study", study).returncode == 0
    assert written(study) == before


def test_kill_9_at_random_moments_leaves_whole_tables_that_belong_together(tmp_path):
    """The recording keeps changing between two versions, so every kill lands in a change of all its tables."""
    versions = []
    for seed in range(2):
        add_clip(tmp_path / str(seed), "a.mp4", seed, frames=25 + seed)
        update(tmp_path / str(seed))
        versions.append(contents(tmp_path / str(seed)))
    study, rng, key = shutil.copytree(tmp_path / "0", tmp_path / "study"), random.Random(0), clip_key("a.mp4")
    cut_short = 0
    for attempt in range(1, 31):
        shutil.copytree(tmp_path / str(attempt % 2) / "recordings", study / "recordings", dirs_exist_ok=True)
        Study(study).lake.remove("checks", key)  # There is then work even if the last kill came before any change.
        before, progress = written(study), rng.randrange(2 * len(versions[0]))
        with running(*POSE_PIPELINE, "run", "--study", study, stderr=subprocess.DEVNULL) as process:
            # Moments are drawn by files written, since most of a short run's time goes on starting up.
            seen = set(before.items())
            while process.poll() is None and len(seen) <= len(before) + progress * rng.random():
                seen.update(written(study).items())
                time.sleep(0.02)
            kill(process)
        stored = contents(study)
        assert any(stored.items() <= version.items() for version in versions)
        assert states(study)["a.mp4"] == ("complete" if stored == versions[attempt % 2] else "incomplete")
        cut_short += stored not in versions
    assert cut_short >= 15
    assert command("run", "--study", study).returncode == 0
    assert contents(study) == versions[0] and not leftovers(study)


def test_two_runs_at_once_and_queries_meanwhile(study, tmp_path):
    for seed, path in enumerate(["a.mp4", "day 2/b.mp4"]):
        add_clip(study, path, seed + 7, frames=20)
    undisturbed = shutil.copytree(study, tmp_path / "undisturbed")
    update(undisturbed)
    lengths = """
        SELECT list_distinct(list(frames)) FROM (
            SELECT clip, count(*) AS frames FROM frames GROUP BY clip
            UNION ALL SELECT clip, count(*) + 1 FROM flow_fields GROUP BY clip
            UNION ALL SELECT clip, max(frame) + 1 FROM poses GROUP BY clip
        ) GROUP BY clip
    """
    line = (*POSE_PIPELINE, "run", "--study", study)
    with running(*line) as first, running(*line) as second:
        while first.poll() is None or second.poll() is None:
            assert all(found in ([20], [30]) for (found,) in rows(study, lengths))
        assert first.returncode == second.returncode == 0
    assert contents(study) == contents(undisturbed) and not leftovers(study)


def test_a_worker_that_dies_fails_its_clip_alone(study):
    (study / "crash.py").write_text("import os\n\ndef build():\n    os.kill(os.getpid(), 9)\n")
    configure(study, tracking={"count": 1}, recordings={"a.mp4": {"detector": {"python": "crash.py:build"}}})
    result = command("run", "--study", study)
    assert result.returncode == 1 and "failed: a.mp4: its process ended" in result.stderr
    assert states(study) == {"a.mp4": "failed", "day 2/b.mp4": "complete"}


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=False).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("on_it", ["lake", "study"])
def test_a_full_disk_fails_clearly_and_the_next_run_finishes(study, small_disk, on_it):
    old, reference = contents(study), study
    add_clip(reference, "a.mp4", seed=7)
    if on_it == "study":
        study = shutil.copytree(reference, small_disk / "study")
    else:
        study = shutil.copytree(reference, reference.with_name("linked"))
        (study / "lake").symlink_to(shutil.move(study / "lake", small_disk))
    update(reference)
    (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - 4096))
    result = command("run", "--study", study)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "No space left" in result.stderr or "disk is full" in result.stderr or "disk I/O" in result.stderr
    assert any(contents(study).items() <= version.items() for version in (old, contents(reference)))
    assert states(study)["a.mp4"] != "complete"
    (small_disk / "ballast").unlink()
    assert command("run", "--study", study).returncode == 0
    assert contents(study) == contents(reference) and not leftovers(study)
