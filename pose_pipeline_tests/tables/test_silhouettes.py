"""A study of bare videos, from `init` to a trained model."""

import csv
import io

import cv2
import numpy as np
import pytest
import sleap_io
import yaml

import pose_pipeline
from pose_pipeline.api.sure_poses import sure_poses
from pose_pipeline.core.errors import UserError
from pose_pipeline.detectors.silhouette.pasting import pasted_together
from pose_pipeline.formats.video import write_video
from pose_pipeline_tests.studies import command, configure, contents, rows, update
from testbed.silhouettes.rendered import FPS, Rig

pytestmark = pytest.mark.slow
SILHOUETTE = {"model": "silhouette"}
RIGS = {"one.mp4": Rig(1, frames=150), "two.mp4": Rig(2, shades=(235, 235), floor=110, frames=150)}


def film(study, name, rig):
    (study / "recordings").mkdir(exist_ok=True)
    write_video(study / "recordings" / name, rig.images(), FPS)


@pytest.fixture
def bare(tmp_path):
    for name, rig in RIGS.items():
        film(tmp_path, name, rig)
    configure(tmp_path, detector=SILHOUETTE)
    return tmp_path


def tracks(study):
    return dict(rows(study, "SELECT path, count(*) FROM track_metrics JOIN clips USING (clip) GROUP BY path"))


def test_a_bare_video_fails_with_both_choices_until_one_is_made(tmp_path):
    offered = command("init", tmp_path)
    film(tmp_path, "one.mp4", RIGS["one.mp4"])
    with pytest.raises(UserError, match=r"one\.mp4.*model: silhouette.*model: person"):
        update(tmp_path)
    assert "model: silhouette" in offered.stdout + offered.stderr and "model: person" in offered.stdout + offered.stderr

    assert command("init", tmp_path / "chosen", "--model", "silhouette").returncode == 0
    assert yaml.safe_load((tmp_path / "chosen/pose.yaml").read_text())["detector"] == SILHOUETTE
    (tmp_path / "chosen/pose.yaml").replace(tmp_path / "pose.yaml")
    assert {table for _, table in update(tmp_path)} >= {"detections", "track_metrics"}
    assert tracks(tmp_path) == {"one.mp4": 1}


def test_each_recording_is_learned_alone_and_the_same_with_or_without_the_pass_for_flow(bare):
    update(bare)
    assert tracks(bare) == {"one.mp4": 1, "two.mp4": 2}
    first = contents(bare)
    for file in (bare / "lake/detections").glob("*/*.parquet"):
        file.unlink()
    assert "flow_fields" not in {table for _, table in update(bare)}
    assert all(table.equals(contents(bare)[place]) for place, table in first.items() if place[1] == "detections")


def test_a_count_and_a_correction_need_no_new_detections(bare):
    update(bare)
    x, y = RIGS["two.mp4"].truth[0, 1, 1]
    (bare / "recordings/two.corrections.csv").write_text(f"frame,x,y,track\n0,{x},{y},Rosa\n")
    assert "detections" not in {table for _, table in update(bare)}
    (last,) = rows(bare, "SELECT x, y FROM centres WHERE track = 'Rosa' AND frame = 149")
    assert last == pytest.approx(RIGS["two.mp4"].truth[149, 1, 1], abs=4)
    (bare / "recordings/two.corrections.csv").unlink()
    configure(bare, detector=SILHOUETTE, tracking={"count": 1})
    assert "detections" not in {table for _, table in update(bare)}
    assert tracks(bare) == {"one.mp4": 1, "two.mp4": 1}


def test_a_count_keeps_the_mouse_and_not_a_ball_that_rolls_once(tmp_path):
    rig, places = Rig(1, frames=200), np.interp(range(200), (80, 110), (20, 100)).astype(int).tolist()
    images = (cv2.circle(image, (x, 16), 15, 45, -1) for image, x in zip(rig.images(), places, strict=True))
    (tmp_path / "recordings").mkdir()
    write_video(tmp_path / "recordings/a.mp4", images, FPS)
    configure(tmp_path, detector=SILHOUETTE, tracking={"count": 1})
    update(tmp_path)
    assert rows(tmp_path, "SELECT count(DISTINCT imported_track) FROM detections") == [(2,)]
    assert np.abs(rows(tmp_path, "SELECT x, y FROM centres ORDER BY frame") - rig.truth[:, 0, 1]).max() < 4


def test_a_start_after_the_camera_was_moved_saves_the_recording(tmp_path):
    film(tmp_path, "a.mp4", rig := Rig(1, frames=210, camera=lambda t: (12 * (t < 60), 0)))
    configure(tmp_path, detector=SILHOUETTE)
    with pytest.raises(UserError, match=r"recordings/a\.mp4.*camera moves between frames"):
        update(tmp_path)
    (tmp_path / "metadata.csv").write_text("path,start_s\na.mp4,2\n")
    update(tmp_path)
    found = np.array(rows(tmp_path, "SELECT frame, x, y FROM centres ORDER BY frame"))
    assert found[:, 0].tolist() == list(range(60, 210))
    assert np.abs(found[:, 1:] - rig.truth[60:, 0, 1]).max() < 3


@pytest.mark.parametrize("setting", [{"enlarge": 2}, {"weights": "net.task"}])
def test_a_setting_without_effect_is_refused(bare, setting):
    configure(bare, detector=SILHOUETTE | setting)
    with pytest.raises(UserError, match="has no effect"):
        update(bare)


def test_predict_learns_the_background_from_the_images_that_it_is_given(tmp_path):
    rig = Rig(4, frames=300)
    paths = [tmp_path / f"{frame}.png" for frame in range(20)]
    for path, image in zip(paths, list(rig.images())[::15], strict=True):
        cv2.imwrite(str(path), image)
    table = csv.DictReader(io.StringIO(command("predict", "silhouette", *paths).stdout))
    found = np.array([(row["x"], row["y"]) for row in table], float).reshape(20, 3, 2)
    assert np.abs(found - rig.truth[::15, 0]).max() < 5
    assert "give 8 or more" in command("predict", "silhouette", paths[0]).stderr


def test_unsure_frames_are_picked_with_each_recordings_own_background(bare):
    assert command("pick-frames", "--study", bare, "--unsure", "--count", 6, "--tool", "sleap").returncode == 0
    labels = sleap_io.load_slp(str(next((bare / "labelling").glob("*.slp"))), open_videos=False)
    assert labels.skeleton.node_names == ["nose", "centre", "tail_base"]
    assert sum(bool(frame.instances) for frame in labels.labeled_frames) >= 4


def test_sure_poses_and_pasted_animals_lie_on_their_pictures(bare):
    with pytest.raises(UserError, match="use `run` first"):
        sure_poses(bare)
    update(bare)
    images = sure_poses(bare).labelled.images
    pasted = pasted_together(images)
    assert {(image.group, len(image.poses)) for image in images} == {("one.mp4", 1), ("two.mp4", 2)}
    assert {(image.group, len(image.poses)) for image in pasted} == {("one.mp4", 2), ("two.mp4", 3)}
    for image in (*images[::9], *pasted[::9]):
        x, y = np.rint(image.poses[-1:, 1]).astype(int).T
        assert np.abs(image.load()[y, x, 0].astype(int) - RIGS[image.group].shades[0]).max() < 20


def test_a_model_trained_on_silhouettes_needs_no_fixed_camera(tmp_path):
    film(tmp_path, "a.mp4", Rig(1, frames=300))
    configure(tmp_path, detector=SILHOUETTE)
    update(tmp_path)
    with pytest.raises(UserError, match="--from-poses"):
        pose_pipeline.train(tmp_path, tmp_path / "mouse.model")
    result = pose_pipeline.train(tmp_path, tmp_path / "mouse.model", from_poses=True, effort=0.3)
    assert result.held_out >= 10 and result.errors[-1]["median_px"] < 3

    (tmp_path / "recordings/a.mp4").unlink()
    film(tmp_path, "b.mp4", rig := Rig(5, shades=(45, 45), frames=90, camera=lambda t: (t / 9, 0)))
    configure(tmp_path, detector={"model": "mouse.model"})
    update(tmp_path)
    found = pose_pipeline.load_poses(tmp_path, "b.mp4").position.values[:, :, 0].swapaxes(1, 2)
    truth = rig.truth[:, :, 0] + np.outer(np.arange(90) / 9, (1, 0))[:, None]
    assert found.shape[1] == 2
    assert min(np.nanmedian(np.abs(each - truth)) for each in (found, found[:, ::-1])) < 3
