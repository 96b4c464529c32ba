"""Each export of a real study, opened by the tool that it is for, holds the numbers in `poses`."""

import csv
import json
import shutil

import numpy as np
import pynwb
import pytest
import sleap_io as sio
from movement.io import load_poses
from pycocotools.coco import COCO
from typer.testing import CliRunner

from pose_pipeline.api import final_poses as exporting
from pose_pipeline.api.export import WRITERS
from pose_pipeline.cli.main import app
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.poses import read_poses
from pose_pipeline_tests.studies import configure, rows, update

KEYPOINTS = ("=nose", 'tail, "tip"', "left/ear")
TRACKS = ("@fly é", "b/2")
FRAMES = 300


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two subjects with awkward names. One comes late, and the other loses a keypoint for good."""
    folder = tmp_path_factory.mktemp("export")
    (folder / "recordings/day 1").mkdir(parents=True)
    with (folder / "recordings/day 1/a.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["frame", "track", "keypoint", "x", "y", "confidence", "sides"])
        for frame, track, keypoint in np.ndindex(FRAMES, 2, 3):
            if frame >= 3 + 20 * track and not (track == 0 and keypoint == 2 and frame > 150) and frame != 100:
                x, y = 50 + frame / 3 + 20 * keypoint, 60.1 + 200 * track + 9 * keypoint**2
                writer.writerow([frame, TRACKS[track], KEYPOINTS[keypoint], x, y, 0.9 - keypoint / 10, "image"])
    configure(folder, video={"fps": 29.97})
    update(folder, "poses")
    return folder


@pytest.fixture(scope="module")
def expected(study):
    stored = rows(study, "SELECT frame, track, keypoint, x, y, confidence FROM poses")
    assert {row[1] for row in stored} == set(TRACKS)
    assert 1400 < len(stored) < FRAMES * 6
    return {row[:3]: row[3:] for row in stored}


@pytest.fixture(autouse=True)
def several_windows(monkeypatch):
    monkeypatch.setattr(exporting, "_POINTS_PER_WINDOW", 1)


def export(study, out, format, *options):
    line = ["export", "--study", study, "--out", out, "--format", format, *options]
    return CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False)


def exported(study, out, format):
    result = export(study, out, format)
    assert result.exit_code == 0, result.stderr
    return result.stdout.splitlines()


def assert_same(found, expected, tolerance=1e-4):
    found = {key: values for key, values in found.items() if not np.isnan(values[0])}
    assert found.keys() == expected.keys()
    np.testing.assert_allclose([found[key] for key in expected], list(expected.values()), atol=tolerance, rtol=0)


def of_movement(dataset, name_of):
    values = np.concatenate([dataset.position.values, dataset.confidence.values[:, None]], axis=1)
    keypoints, tracks = ([name_of(name) for name in dataset[axis].values] for axis in dataset.position.dims[2:])
    return {(f, tracks[t], keypoints[k]): values[f, :, k, t] for f, k, t in np.ndindex(dataset.confidence.shape)}


def test_deeplabcut_csv_in_movement(study, expected, tmp_path):
    (path,) = exported(study, tmp_path, "deeplabcut")
    assert_same(of_movement(load_poses.from_dlc_file(path), lambda name: name.lstrip("'")), expected)


def test_slp_in_sleap_io(study, expected, tmp_path):
    (path,) = exported(study, tmp_path, "sleap")
    labels = sio.load_slp(path)
    found = {
        (frame.frame_idx, pose.track.name, point["name"]): (*point["xy"], point["score"])
        for frame in labels
        for pose in frame
        for point in pose.points
    }
    assert_same(found, expected, 0)
    assert len(labels.skeleton.edges) == 2
    assert "Left and right are the image's" in labels.provenance["description"]


def test_nwb_in_movement(study, expected, tmp_path):
    found = {}
    for path in exported(study, tmp_path, "nwb"):
        assert not pynwb.validate(path=path)
        dataset = load_poses.from_nwb_file(path)
        assert dataset.fps == pytest.approx(29.97)
        found |= of_movement(dataset, lambda name: name.removeprefix("day 1/a.csv: ").replace("_", "/"))
    assert_same(found, expected, 0)


def test_coco_in_pycocotools(study, expected, tmp_path):
    (path,) = exported(study, tmp_path, "coco")
    coco, found = COCO(path), {}
    for pose in coco.anns.values():
        points = zip(
            coco.cats[1]["keypoints"], np.reshape(pose["keypoints"], (-1, 3)), pose["keypoint_scores"], strict=True
        )
        for keypoint, (x, y, flag), confidence in points:
            found[coco.imgs[pose["image_id"]]["frame_id"], pose["track"], keypoint] = (
                x if flag else np.nan,
                y,
                confidence,
            )
    assert_same(found, expected)
    assert len(coco.imgs) == FRAMES


@pytest.mark.parametrize("format", WRITERS)
def test_every_export_reads_back_and_says_whose_sides(study, expected, tmp_path, format):
    found = {}
    for path in exported(study, tmp_path, format):
        file = read_poses(tmp_path / path)
        poses = file.candidates
        assert (file.skeleton.keypoints, file.skeleton.sides) == (KEYPOINTS, "image")
        for pose, keypoint in np.ndindex(poses.confidence.shape):
            key = poses.frame[pose], file.track_names[poses.identity[pose]], KEYPOINTS[keypoint]
            found[key] = (*poses.points[pose, keypoint], poses.confidence[pose, keypoint])
    assert_same(found, expected)


@pytest.mark.parametrize("format", ["csv", "deeplabcut"])
def test_no_cell_is_a_formula(study, tmp_path, format):
    (path,) = exported(study, tmp_path, format)
    cells = {cell for row in csv.reader((tmp_path / path).read_text("utf-8").splitlines()) for cell in row}
    assert {"'=nose", "'@fly é"} <= cells
    assert not any(cell.startswith(("=", "@")) for cell in cells)


def test_a_file_changed_by_hand_is_kept(study, tmp_path):
    (path,) = exported(study, tmp_path, "csv")
    assert exported(study, tmp_path, "csv") == [path] == [str(tmp_path / "day 1/a.poses.csv")]
    (tmp_path / path).write_text("proofread")
    for _ in range(2):
        result = export(study, tmp_path, "csv")
        assert (result.exit_code, (tmp_path / path).read_text()) == (1, "proofread")
        assert "changed or put there by hand" in result.stderr
    assert export(study, tmp_path, "csv", "--overwrite").exit_code == 0
    assert (tmp_path / path).read_text("utf-8").startswith("frame,")


def test_stale_poses_and_the_recordings_folder_are_refused(study, tmp_path):
    changed = shutil.copytree(study, tmp_path / "study")
    configure(changed, video={"fps": 10})
    result = export(changed, tmp_path / "out", "csv")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "day 1/a.csv: poses are stale" in result.stderr
    with pytest.raises(UserError, match="cannot go in recordings/"):
        export(study, study / "recordings/out", "csv")


def test_a_clip_without_poses_exports_empty_files(tmp_path):
    (tmp_path / "recordings").mkdir()
    (tmp_path / "recordings/a.csv").write_text("scorer,n,n,n\nbodyparts,a,a,a\ncoords,x,y,likelihood\n0,,,\n1,,,\n")
    configure(tmp_path, video={"fps": 30})
    update(tmp_path, "poses")
    files = {format: [tmp_path / path for path in exported(tmp_path, tmp_path / "out", format)] for format in WRITERS}
    assert files["nwb"] == []
    assert len(files["csv"][0].read_text().splitlines()) == 1
    assert json.loads(files["coco"][0].read_text())["annotations"] == []
    assert len(sio.load_slp(str(files["sleap"][0]))) == 0
    assert read_poses(files["deeplabcut"][0]).frame_count == 2
