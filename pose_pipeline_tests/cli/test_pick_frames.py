import numpy as np
import pytest
import sleap_io
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.algorithms.frame_selection import representatives, sample_evenly
from pose_pipeline.cli.pick_frames import pick_frames
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.video import read_image, write_video
from pose_pipeline_tests.studies import rows, update


@pytest.fixture
def folder(tmp_path):
    """Two videos, each with one usual sight and two brief ones."""
    for name, width in (("a", 64), ("b", 66)):
        shades = [40] * 30 + [120] * 2 + [40] * 25 + [220] * 3
        write_video(
            tmp_path / f"recordings/{name}.mp4", (np.full((48, width), shade, np.uint8) for shade in shades), 10
        )
    return tmp_path


def shades(project, video):
    return sorted(round(read_image(path).mean(), -1) for path in (project / "labeled-data" / video).glob("*.png"))


def test_each_recording_gives_its_different_sights(folder):
    pick_frames(count=6, keypoints="nose, tail", study=folder)
    assert shades(folder / "labelling", "a") == shades(folder / "labelling", "b") == [40, 120, 220]
    assert yaml.safe_load((folder / "labelling/config.yaml").read_text())["bodyparts"] == ["nose", "tail"]
    with pytest.raises(UserError, match="may hold labels"):
        pick_frames(study=folder)


def test_only_the_named_clips_analysed_frames_are_picked(folder):
    (folder / "metadata.csv").write_text("path,start_s,end_s\nb.mp4,3,3.2\n")
    pick_frames(["b.mp4"], out=folder / "out", tool="sleap", study=folder)
    assert (shades(folder / "out", "a"), shades(folder / "out", "b")) == ([], [120, 120])
    assert len(sleap_io.load_slp(str(folder / "out/labels.slp")).suggestions) == 2


def test_a_rounded_timestamp_is_in_the_span_as_it_is_for_run(tmp_path):
    write_video(tmp_path / "recordings/a.mp4", (np.full((48, 64), 20 * i, np.uint8) for i in range(9)), 30)
    (tmp_path / "metadata.csv").write_text("path,start_s,end_s\na.mp4,0.067,0.167\n")
    pick_frames(study=tmp_path)
    update(tmp_path, "frames")
    picked = sorted((int(path.stem.removeprefix("img")),) for path in tmp_path.glob("labelling/labeled-data/a/*.png"))
    assert picked == rows(tmp_path, "SELECT frame FROM frames WHERE analysed ORDER BY frame") == [(2,), (3,), (4,)]


def test_mistakes_are_named(folder):
    for options, message in (
        ({"unsure": True}, "names no detector"),
        ({"keypoints": "a,a"}, "different names"),
        ({"out": folder / "recordings/picked"}, "taken for input"),
    ):
        with pytest.raises(UserError, match=message):
            pick_frames(study=folder, **options)
    (folder / "metadata.csv").write_text("path,start_s\nb.mp4,60\n")
    with pytest.raises(UserError, match=r"no frame of b\.mp4"):
        pick_frames(study=folder)


@given(st.integers(0, 500), st.integers(1, 20), st.sampled_from([0, 0.3, 1]))
def test_samples_are_evenly_spaced_and_reach_the_end(length, least, known):
    kept = sample_evenly(range(length), least, int, int(known * length))
    assert min(least, length) <= len(kept) < 2 * least
    assert kept == list(range(0, length, kept[1] if len(kept) > 1 else max(length, 1)))


def test_identical_frames_are_still_picked_only_once():
    assert len(set(representatives(np.ones((9, 4)), 5))) == 5
