"""What Windows does differently, by emulation."""

import os
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from pose_pipeline import connect
from pose_pipeline.core import files
from pose_pipeline.engine.update import is_transient
from pose_pipeline.study.cache.signatures import Signature
from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.study import Study
from pose_pipeline_tests.studies import add_clip, command, configure, rows, states, update


@pytest.fixture
def refusals(monkeypatch):
    """Refuse to replace, move or remove a file that this process has open. It lists the files that were refused."""
    if not Path("/proc/self/fd").is_dir():
        pytest.skip("needs /proc")
    refused = []

    def guarded(change):
        def attempt(*paths, **options):
            held = {os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()}
            for path in map(os.path.realpath, paths if not options.get("dir_fd") else ()):
                if any(each == path or each.startswith(f"{path}/") for each in held):
                    refused.append(path)
                    raise PermissionError(13, "The file is being used by another process", path)
            return change(*paths, **options)

        return attempt

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    return refused


def test_an_update_holds_no_file_that_it_replaces_or_moves(study, refusals):
    add_clip(study, "a.mp4", seed=5)
    (study / "recordings" / "day 2").rename(study / "recordings" / "moved")
    (study / "metadata.csv").write_text("path,fps\nb.mp4,10\n")
    update(study)
    configure(study, tracking={"count": 1})
    update(study)
    assert set(states(study).values()) == {"complete"}
    assert [path for path in refusals if not path.endswith(".lock")] == []


def test_a_table_is_replaced_once_its_reader_lets_go(study, refusals, monkeypatch):
    configure(study, px_per_mm=2)
    table = Study(study).lake.file("track_metrics", clip_key("a.mp4"))
    with table.open("rb"), monkeypatch.context() as patch, pytest.raises(OSError, match="another program") as error:
        patch.setattr(files, "_WAITS_S", (0, 0))
        update(study)
    assert is_transient(error.value)
    threading.Timer(0.3, table.open("rb").close).start()
    update(study)
    assert rows(study, "SELECT count(distance_mm) FROM track_metrics") == [(4,)]


def test_a_dead_querys_snapshot_is_swept_and_the_next_is_still_linked(study, refusals):
    home = study / ".pose-pipeline" / "snapshots"
    (home / "clip=x").mkdir(parents=True)
    for name in ("dead.lock", "clip=x/dead-poses.parquet"):
        (home / name).touch()
    with connect(study):
        assert not list(home.rglob("dead*")) and list(home.rglob("*-poses.parquet"))


def test_a_change_is_seen_where_ctime_is_the_time_of_creation(study, monkeypatch):
    def as_on_windows(path, **options):
        real = os.stat(path, **options)  # noqa: PTH116
        return SimpleNamespace(
            **{name: getattr(real, name) for name in dir(real) if name[:3] == "st_"} | {"st_ctime_ns": 0}
        )

    monkeypatch.setattr(Path, "stat", as_on_windows)
    monkeypatch.setattr(Signature, "is_recent", False)
    assert set(states(study).values()) == {"complete"}
    file = study / "recordings" / "a.csv"
    before = file.stat()
    file.write_bytes(file.read_bytes().replace(b"0.9", b"0.8"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert states(study)["a.mp4"] == "incomplete"


@pytest.mark.slow
@pytest.mark.parametrize("format", ["csv", "json", "table"])
def test_output_is_utf_8_under_any_code_page(study, format):
    query, environment = "SELECT 'é → 鼠' AS words", os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = command("sql", query, "--format", format, "--study", study, env=environment, encoding="utf-8")
    assert "é → 鼠" in printed.stdout
