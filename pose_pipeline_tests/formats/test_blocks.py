"""Reading a block at a time gives what reading in one block does, in memory that does not grow."""

import json
import random
import shutil
import tempfile
import tracemalloc

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats import spool
from pose_pipeline.formats.poses import nwb, pandas_hdf5, read_poses, sleap_analysis, sleap_instances
from pose_pipeline.formats.poses.series import PoseSeries
from pose_pipeline.formats.spreadsheet import blocks, sheet


def use_small_blocks(patch, size):
    for module, name in (
        (blocks, "_BLOCK_BYTES"),
        (pandas_hdf5, "_VALUES_PER_BLOCK"),
        (nwb, "_POINTS_PER_BLOCK"),
        (sleap_instances, "POINTS_PER_BLOCK"),
        (sleap_instances, "_INSTANCES_PER_SCAN"),
        (sleap_analysis, "POINTS_PER_BLOCK"),
        (sleap_analysis, "_MAX_POINTS_PER_READ"),
        (spool, "_MEMORY_BYTES"),
    ):
        patch.setattr(module, name, size)
    patch.setattr(sheet, "_CELLS_PER_BLOCK", size // 8)
    patch.setattr(spool, "_PAGE_BYTES", size // 8)
    patch.setattr(spool, "_PAGES_PER_WINDOW", 3)


def assert_same(ours, expected):
    np.testing.assert_equal(vars(ours), vars(expected))


def written(folder, *lines):
    (folder / "a.csv").write_text("\n".join(lines), encoding="utf-8")
    return folder / "a.csv"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 2)))), st.integers(1, 999), st.integers(1, 5))
def test_a_series_gives_back_its_blocks_as_one_candidates(rows, size, step):
    random = np.random.default_rng(0)
    blocks = [
        Candidates.of(
            random.random((len(block), 2, 2)), frame=[row[0] for row in block], score=[row[1] for row in block]
        )
        for block in rows
    ]
    whole = Candidates.concatenate([Candidates.empty(2), *blocks])
    with pytest.MonkeyPatch.context() as patch:
        use_small_blocks(patch, size)
        series = PoseSeries("a", 2, blocks)
        windows = list(series.windows())
        assert_same(series.every(step), whole[::step])
    assert (len(series), series.last_frame) == (len(whole), whole.frame.max(initial=-1))
    assert_same(series.between(3, 9), whole.between(3, 9))
    assert [rank for window in windows for rank in window.rank] == whole.rank.tolist()
    assert [x for window in windows for x in window.points[:, 0, 0]] == whole.points[:, 0, 0].tolist()


@pytest.mark.parametrize("pattern", ["deeplabcut/predictions-*/*", "sleap/*", "nwb-ndx-pose/*.nwb"])
def test_public_samples_in_small_blocks(data, pattern):
    paths = [path for path in (data / "formats").glob(pattern) if path.suffix != ".txt"]
    assert paths
    for path in paths:
        whole = read_poses(path)
        with pytest.MonkeyPatch.context() as patch:
            use_small_blocks(patch, 20_000 if path.suffix == ".csv" else 1000)
            blocked = read_poses(path)
        assert (blocked.track_names, blocked.frame_count) == (whole.track_names, whole.frame_count)
        assert_same(blocked.candidates, whole.candidates)


@pytest.mark.parametrize("shape", [(-1,), None])
def test_a_slp_whose_tables_are_plain_numbers(data, tmp_path, monkeypatch, shape):
    path = shutil.copyfile(data / "animals/flies-pair-courtship/predictions.slp", tmp_path / "a.slp")
    expected = read_poses(path).candidates
    with h5py.File(path, "a") as file:
        for name in ("frames", "instances", "pred_points"):
            rows = file.pop(name)[()]
            matrix = np.column_stack([rows[field].astype(float) for field in rows.dtype.names])
            file[name] = matrix.reshape(shape or matrix.shape)
            file[name].attrs["field_names"] = json.dumps(rows.dtype.names)
    use_small_blocks(monkeypatch, 5000)
    assert_same(read_poses(path).candidates, expected)


def test_a_plain_csv_in_no_order(tmp_path, monkeypatch):
    use_small_blocks(monkeypatch, 200)
    names = ["nose", '"tail,\n""tip"""']
    rows = [f"{frame},m{track},{names[k]},{frame},{track + k / 2}" for frame, track, k in np.ndindex(40, 3, 2)]
    random.Random(0).shuffle(rows)
    file = read_poses(written(tmp_path, "frame,track,keypoint,x,y", *rows))
    poses, tail = file.candidates, file.skeleton.keypoints.index('tail,\n"tip"')
    assert poses.frame.tolist() == poses.points[:, 1 - tail, 0].tolist() == np.repeat(range(40), 3).tolist()
    assert poses.points[:, tail, 1].tolist() == [int(file.track_names[track][1]) + 0.5 for track in poses.identity]


def test_images_are_numbered_over_all_blocks(tmp_path, monkeypatch):
    use_small_blocks(monkeypatch, 30)
    rows = [f"img{number}.png,{number},1,1" for number in range(12, 1, -1)]
    poses = read_poses(written(tmp_path, "scorer,n,n,n", "bodyparts,a,a,a", "coords,x,y,likelihood", *rows)).candidates
    assert (poses.frame.tolist(), poses.points[:, 0, 0].tolist()) == (list(range(11)), list(range(2, 13)))


def test_a_decimal_mark_shown_in_one_block_holds_in_the_others(tmp_path, monkeypatch):
    use_small_blocks(monkeypatch, 30)
    rows = [f"{frame};a;21.521;1" for frame in range(9)]
    poses = read_poses(written(tmp_path, "frame;keypoint;x;y", *rows, "9;a;21.521;0.5")).candidates
    assert poses.points[:, 0, 0] == pytest.approx([21.521] * 10)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("3,a,1,2", "line 44: a second a in one pose"),
        ("41,A,1,2", "line 44: 'A' is spelled 'a' above"),
        ("41,a,one,2", "line 44: x 'one' is not a number"),
        ("41,a,1,2,3", "line 44: 5 cells under 4 headings"),
        ('41,"a,1,2\n42,a,1,2', "line 44: a quotation mark is never closed"),
    ],
)
def test_a_mistake_in_a_later_block_has_its_line(tmp_path, monkeypatch, row, message):
    use_small_blocks(monkeypatch, 50)
    with pytest.raises(UserError, match=message):
        read_poses(written(tmp_path, "A title", "frame,keypoint,x,y", "", *(f"{n},a,1,2" for n in range(40)), row))


def test_names_that_differ_in_case_are_two_if_one_pose_has_both(tmp_path, monkeypatch):
    use_small_blocks(monkeypatch, 50)
    rows = [f"{frame},{'aA'[frame % 2]},1,2" for frame in range(40)]
    assert read_poses(written(tmp_path, "frame,keypoint,x,y", *rows, "20,A,1,2")).skeleton.keypoints == ("a", "A")


def test_a_crowd_spread_over_blocks_is_refused():
    series = PoseSeries("a.csv", 1, [Candidates.of(np.ones((1500, 1, 2)))] * 2)
    with pytest.raises(UserError, match=r"a\.csv: 3,000 poses in one frame"):
        list(series.windows())


def test_a_temporary_folder_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    use_small_blocks(monkeypatch, 8)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(UserError, match=r"gone: cannot hold a temporary file.*TMPDIR"):
        read_poses(written(tmp_path, "frame,keypoint,x,y", "0,a,1,2", "1,a,1,2"))


@pytest.mark.slow
def test_memory_grows_far_less_than_the_file(tmp_path, monkeypatch):
    use_small_blocks(monkeypatch, 2**17)

    def peak(frames):
        path = written(tmp_path, "frame,keypoint,x,y", *(f"{n // 10},k{n % 10},1.5,2.5" for n in range(frames * 10)))
        tracemalloc.start()
        try:
            assert sum(map(len, read_poses(path).series.windows())) == frames
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    _, short, long = map(peak, (1, 2000, 20_000))  # the first imports the reader
    assert long < 1.3 * short
