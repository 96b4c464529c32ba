import duckdb
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline import UserError
from pose_pipeline.lake import store
from pose_pipeline.lake.snapshot import Snapshot
from pose_pipeline.lake.store import Lake, Stamp
from pose_pipeline.lake.table import FRAME, Column, Table, X
from pose_pipeline.lake.views import open_views, table_view, values_view

POINTS = Table("points", "", (FRAME, X))


def points(frames):
    return {"frame": np.array(frames), "x": np.array(frames, float)}


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    lake = Lake(tmp_path)
    lake.write(POINTS, "a", [points([1])], Stamp("old"))

    def failing():
        yield points([2])
        raise OSError

    with pytest.raises(OSError):
        lake.write(POINTS, "a", failing(), Stamp("new"))
    assert lake.open("points", "a").stamp.fingerprint == "old"
    assert [file.name for file in lake.file("points", "a").parent.iterdir()] == ["data.parquet"]


def test_any_window_of_frames_is_read_across_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "ROW_GROUP_BYTES", 1)
    batches = [[0, 1, 1, 2], [2, 9, 3], [], [5, 12]]
    Lake(tmp_path).write(POINTS, "a", map(points, batches), Stamp())
    stored = Lake(tmp_path).open("points", "a")
    for start, stop in np.ndindex(14, 14):
        expected = [frame for batch in batches for frame in batch if start <= frame < stop]
        assert stored.between(start, stop)["x"].to_pylist() == expected


@pytest.mark.parametrize("folder", ["plain", "it's [a] *?", "batch=7"])
def test_views_keep_keys_as_text_and_missing_as_null_wherever_the_lake_is(tmp_path, folder):
    lake = Lake(tmp_path / folder)
    assert open_views([table_view(lake, POINTS)]).sql("FROM points").fetchall() == []
    lake.write(POINTS, "001", [{"frame": [0], "x": np.array([np.nan])}], Stamp())
    assert open_views([table_view(lake, POINTS)]).sql("FROM points").fetchall() == [("001", 0, None)]


def test_a_folder_that_would_overwrite_a_column_is_refused(tmp_path):
    lake = Lake(tmp_path / "x=7")
    lake.write(POINTS, "a", [points([1])], Stamp())
    with pytest.raises(UserError, match="x=7"):
        table_view(lake, POINTS)


def test_a_newer_format_is_refused(tmp_path):
    Lake(tmp_path).write(POINTS, "a", [], Stamp(format=store.FORMAT_VERSION + 1))
    with pytest.raises(UserError, match="newer pose-pipeline"):
        Lake(tmp_path).open("points", "a")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_users_text_stays_text(text):
    view = values_view("v", [Column(f'a"{text}', "VARCHAR", "")], [(text,)])
    assert duckdb.sql(view.sql).fetchall() == [(text,)]


def test_a_snapshot_keeps_its_moment_and_cleans_up(tmp_path):
    lake, home = Lake(tmp_path / "lake"), tmp_path / "snapshots"
    (home / "clip=a").mkdir(parents=True)
    (home / "killed.lock").touch()
    (home / "clip=a" / "killed-points.parquet").touch()
    lake.write(POINTS, "a", [points([1])], Stamp())
    snapshot = Snapshot(lake, ["points"], ["a", "b"], home)
    Snapshot(lake, ["points"], ["a"], home).release()
    lake.write(POINTS, "a", [points([2])], Stamp())
    assert snapshot.lake.open("points", "a").read()["frame"].to_pylist() == [1]
    snapshot.release()
    assert not any(path.is_file() for path in home.rglob("*"))


def test_without_links_a_snapshot_reads_the_live_lake_and_knows_of_changes(tmp_path):
    lake = Lake(tmp_path / "lake")
    lake.write(POINTS, "a", [points([1])], Stamp())
    (tmp_path / "no folder").touch()
    snapshot = Snapshot(lake, ["points"], ["a"], tmp_path / "no folder")
    assert snapshot.lake is lake and not snapshot.has_changed
    lake.write(POINTS, "a", [points([2])], Stamp())
    assert snapshot.has_changed
