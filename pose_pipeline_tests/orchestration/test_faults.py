"""`run`, through Dagster and its worker processes, when things go wrong."""

import os
import resource
import shutil
import signal
import subprocess
import wave
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from pose_pipeline_tests.processes import POSE_PIPELINE, kill, running, wait_for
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
    tracked = rows(study, "SELECT DISTINCT path FROM poses JOIN clips USING (clip) ORDER BY path")
    assert tracked == [("A.mp4",), ("a.mp4",), ("day 2/b.mp4",)]  # `a.mov` is a copy of `a.mp4`.

    for path in causes:
        (recordings / path).unlink()
    assert command("run", "--study", study).returncode == 0
    before = written(study)
    assert command("run", "--study", study).returncode == 0
    assert written(study) == before


HOLD = """
import pathlib, sys, threading

replaced = 0

def hold(event, arguments):
    global replaced
    if event == "os.rename" and pathlib.Path(arguments[1]).match("clip=*/data.parquet"):
        replaced += pathlib.Path(arguments[1]).parts[-3] in {tables}
        if replaced == {step}:
            pathlib.Path(__file__).with_name("held").touch()
            threading.Event().wait()

sys.addaudithook(hold)
"""


@contextmanager
def held_run(study, step, **options):
    """A `run` whose worker stands still just before it puts its `step`th table file in place."""
    with TemporaryDirectory() as hook:
        Path(hook, "sitecustomize.py").write_text(HOLD.format(tables=list(STAGES), step=step))
        path = os.pathsep.join(filter(None, [hook, os.environ.get("PYTHONPATH")]))
        line = (*POSE_PIPELINE, "run", "--study", study)
        with running(*line, env=os.environ | {"PYTHONPATH": path}, **options) as process:
            wait_for(lambda: Path(hook, "held").exists() or process.poll() is not None, every_s=0.05)
            assert process.poll() is None, f"the run ended before step {step}"
            yield process
    # The worker ends when it finds that its parent has, and that frees the clip's lock.
    with Study(study).lock(clip_key("a.mp4")).acquire(timeout=150):
        pass


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Two fresh studies of one clip, whose recordings differ so that every table does."""
    folders = [tmp_path_factory.mktemp("version") for _ in range(2)]
    for seed, folder in enumerate(folders):
        add_clip(folder, "a.mp4", seed, frames=25 + seed)
        update(folder)
    return folders


def record_again(study, version):
    shutil.copytree(version / "recordings", study / "recordings", dirs_exist_ok=True)


@pytest.mark.parametrize("step", range(1, 2 * len(STAGES), 2))
def test_kill_9_leaves_whole_tables_that_belong_together(versions, tmp_path, step):
    """A new recording withdraws every table but one and then writes each, and these steps span all of that."""
    old, new = map(contents, versions)
    study = shutil.copytree(versions[0], tmp_path / "study")
    record_again(study, versions[1])
    with held_run(study, step) as process:
        kill(process)
    stored = contents(study)
    assert stored.items() <= (old if step <= len(STAGES) else new).items()
    assert len(stored) == (len(STAGES) - step + 1 if step <= len(STAGES) else step - len(STAGES))
    assert states(study)["a.mp4"] == "incomplete" and leftovers(study)

    put_back = shutil.copytree(study, tmp_path / "put back")
    record_again(put_back, versions[0])
    for folder, expected in ((study, new), (put_back, old)):
        update(folder)
        assert contents(folder) == expected and not leftovers(folder)


def test_a_run_finishes_after_two_were_killed(versions, tmp_path):
    study = shutil.copytree(versions[0], tmp_path / "study")
    for version, step in ((versions[1], len(STAGES) + 5), (versions[0], 8)):
        record_again(study, version)
        with held_run(study, step) as process:
            kill(process)
        assert contents(study).items() < contents(version).items()
    assert command("run", "--study", study).returncode == 0
    assert contents(study) == contents(versions[0]) and not leftovers(study)


def test_ctrl_c_prints_one_line_and_the_next_run_finishes(versions, tmp_path):
    study = shutil.copytree(versions[0], tmp_path / "study")
    record_again(study, versions[1])
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job ignores Ctrl-C.
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "preexec_fn": as_in_a_terminal}
    with held_run(study, len(STAGES) + 5, **options) as process:
        os.killpg(process.pid, signal.SIGINT)
        printed, _ = process.communicate(timeout=150)
    assert (process.returncode, printed) == (130, "Stopped. Tables that were finished are kept.\n")
    finished = {place: time for place, time in written(study).items() if place in contents(study)}
    assert len(finished) == 5 and states(study)["a.mp4"] == "incomplete"
    assert command("run", "--study", study).returncode == 0
    assert contents(study) == contents(versions[1]) and not leftovers(study)
    assert finished.items() <= written(study).items()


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
