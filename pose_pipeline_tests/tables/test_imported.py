import numpy as np
import pytest

from pose_pipeline.core.errors import UserError
from pose_pipeline.formats import spool
from pose_pipeline.formats.video import write_video
from pose_pipeline.tables.ingest.pose_files import read_ensemble
from pose_pipeline_tests.studies import configure, rows, update

FRAMES = 50


@pytest.fixture(autouse=True)
def several_windows(monkeypatch):
    monkeypatch.setattr(spool, "_PAGE_BYTES", 1)
    monkeypatch.setattr(spool, "_PAGES_PER_WINDOW", 7)


def predictions(path, frames=range(FRAMES), track="m", keypoints=("nose", "tail"), shift=0, confidence=0.9):
    """The nose is at y = 10 and the tail at 20; x is the frame."""
    lines = [f"{t},{track},{k},{t + shift},{10 if k == 'nose' else 20},{confidence}" for t in frames for k in keypoints]
    path.write_text("\n".join(["frame,track,keypoint,x,y,confidence", *lines]))
    return path


def test_networks_are_merged_by_frame_and_a_copy_counts_once(tmp_path):
    files = [
        predictions(tmp_path / "a.csv", confidence=0.6),
        predictions(tmp_path / "copy.csv", keypoints=("tail", "nose"), shift=0.001),
        predictions(tmp_path / "b.csv", range(20, FRAMES, 2), "n", ("tail", "nose"), shift=3),
    ]
    ensemble = read_ensemble(files)
    poses = ensemble.candidates
    assert (ensemble.track_names, np.bincount(poses.network).tolist()) == (("m", "n"), [FRAMES, 15])
    assert poses.between(20, 22).network.tolist() == [1, 0, 0]
    np.testing.assert_array_equal(poses.identity, poses.network)
    np.testing.assert_array_equal(poses.points[:, 0, 0], poses.frame + 3 * poses.network)
    assert (poses.points[..., 1] == [10, 20]).all()


@pytest.mark.parametrize("tracks", ["mn", "mm"])
def test_a_file_for_each_animal_gives_every_animal(tmp_path, tracks):
    (folder := tmp_path / "recordings").mkdir()
    write_video(folder / "a.mp4", np.zeros((FRAMES, 80, 200), np.uint8), 30)
    for network, offset in enumerate((0, 1)):
        for animal, (track, shift) in enumerate(zip(tracks, (0, 100), strict=True)):
            predictions(folder / f"a.network{network}.animal{animal}.csv", track=track, shift=shift + offset)
    update(tmp_path)
    assert rows(tmp_path, "SELECT network, count(*) FROM detections GROUP BY ALL ORDER BY 1") == [(0, 200), (1, 200)]
    assert rows(tmp_path, "SELECT coverage FROM track_metrics") == [(1,), (1,)]


def test_files_that_differ_only_at_the_end_are_two_results(tmp_path):
    first, second = predictions(tmp_path / "a.csv"), tmp_path / "b.csv"
    second.write_text(first.read_text().replace("49,m,tail,49", "49,m,tail,48"))
    assert len(read_ensemble([first, second]).series) == 2 * FRAMES


def test_files_with_different_keypoints_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"different keypoints \(ear, tail\)"):
        read_ensemble([predictions(tmp_path / "a.csv"), predictions(tmp_path / "b.csv", keypoints=("nose", "ear"))])


def test_landmarks_reach_their_table(tmp_path):
    header = ["scorer,n,n,n,n,n,n", "individuals,m,m,single,single,single,single", "bodyparts,a,a,port,port,lid,lid"]
    lines = [f"{frame},5,6,{frame},2,{'3,4' if frame % 2 else ','}" for frame in range(FRAMES)]
    (tmp_path / "recordings").mkdir()
    (tmp_path / "recordings/a.csv").write_text("\n".join([*header, "coords,x,y,x,y,x,y", *lines]))
    configure(tmp_path, video={"fps": 30})
    update(tmp_path, "landmarks")
    summary = rows(tmp_path, "SELECT keypoint, count(*), max(x), min(y) FROM landmarks GROUP BY ALL ORDER BY ALL")
    assert summary == [("lid", 25, 3, 4), ("port", 50, 49, 2)]
