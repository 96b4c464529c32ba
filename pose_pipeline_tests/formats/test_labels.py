import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sleap_io as sio
import yaml
from pycocotools.coco import COCO

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.labels import frame_store
from pose_pipeline.formats.labels.new_project import PickedFrame, write_labelling_project
from pose_pipeline.formats.labels.reading import read_labelled_set
from pose_pipeline.formats.poses import coco, read_video_labels
from pose_pipeline.formats.video import read_frames, write_video

SKELETON = Skeleton(("nose", "left ear", "right ear"), ((0, 1), (0, 2)), ((1, 2),))
POSES = np.array([[[1, 2], [3, 4], [np.nan, np.nan]], [[5, 6], [7, 8], [9, 10]]], np.float32)


def picture(level):
    return np.full((16, 24, 3), (level, 100, 20), np.uint8)


def picked(poses=POSES):
    places = [("day1/a.mp4", 12), ("day1/a.mp4", 3), ("day2/a.mp4", 3)]
    return [PickedFrame(Path(video), frame, picture(n), poses) for n, (video, frame) in enumerate(places)]


@pytest.mark.parametrize(
    ("path", "count", "shape", "size", "sides"),
    [
        ("animals/mouse-openfield", 116, (1, 4, 2), (480, 640), "subject"),
        ("animals/mouse-openfield/config.yaml", 116, (1, 4, 2), (480, 640), "subject"),
        ("animals/mouse-openfield/labeled-data/m4s1/CollectedData_Pranav.h5", 116, (1, 4, 2), (480, 640), "subject"),
        ("animals/mouse-mirror-wheel", 90, (1, 17, 2), (406, 396), "subject"),
        ("animals/mice-pair-homecage/human_labels.slp", 10, (2, 15, 2), (768, 1024), "subject"),
        ("formats/sleap/minimal_instance.pkg.slp", 1, (2, 2, 2), (384, 384), "subject"),
        ("people/buffy/train.json", 472, (1, 10, 2), (405, 720), "image"),
        ("people/faces-lfpw/test.json", 100, (1, 68, 2), (600, 430), "subject"),
        ("people/jhmdb/train", 2062, (1, 15, 2), (240, 320), "subject"),
        ("people/posetrack-crossing", 41, (4, 14, 2), (540, 960), "subject"),
    ],
)
def test_public_sets(data, path, count, shape, size, sides):
    labelled = read_labelled_set(data / path)
    first = labelled.images[0]
    assert (len(labelled.images), first.poses.shape, first.load().shape) == (count, shape, (*size, 3))
    assert labelled.skeleton.sides == sides


@pytest.mark.parametrize("name", ["coco", "fly", "macaque"])
def test_coco_annotations_agree_with_pycocotools(data, tmp_path, name):
    path = Path(shutil.copy(data / f"formats/coco-keypoints/test_{name}.json", tmp_path))
    theirs = COCO(str(path))
    with pytest.raises(UserError, match=r"cannot find .*\.jpg"):
        read_labelled_set(path)
    for image in theirs.imgs.values():
        (tmp_path / image["file_name"]).touch()
    ours = read_labelled_set(path)
    assert ours.skeleton.edges == tuple((a - 1, b - 1) for a, b in theirs.cats[1]["skeleton"])
    for image, (image_id, stated) in zip(ours.images, theirs.imgs.items(), strict=True):
        poses = np.array(
            [np.reshape(a["keypoints"], (-1, 3)) for a in theirs.imgToAnns[image_id] if a["num_keypoints"]]
        )
        assert image.name == stated["file_name"]
        np.testing.assert_allclose(image.poses, np.where(poses[..., 2:] > 0, poses[..., :2], np.nan), rtol=1e-6)


def test_coco_links_may_count_from_zero():
    document = {"annotations": [], "categories": [{"id": 1, "keypoints": ["a", "b"], "skeleton": [[0, 1]]}]}
    assert coco.annotations(Path("a.json"), json.loads(json.dumps(document)))[0].edges == ((0, 1),)


def test_frames_load_in_any_order_with_each_video_decoded_once(tmp_path, monkeypatch):
    for name, keypoints in (("a", ["nose", "tail"]), ("b", ["tail"])):
        write_video(tmp_path / f"{name}.mp4", [picture(20 * frame) for frame in range(10)], 25)
        rows = [f"{frame},{keypoint},{20 * frame},1" for frame in range(0, 10, 2) for keypoint in keypoints]
        (tmp_path / f"{name}.labels.csv").write_text("\n".join(["frame,keypoint,x,y", *rows]))
    opened = []
    monkeypatch.setattr(frame_store, "read_frames", lambda path: opened.append(path.name) or read_frames(path))
    labelled = read_labelled_set(tmp_path)
    assert labelled.skeleton.keypoints == ("nose", "tail")
    for index in np.random.default_rng(0).permutation(20) % 10:
        image = labelled.images[index]
        assert image.load()[0, 0, 0] == pytest.approx(image.poses[0, 1, 0], abs=5)
        assert np.isnan(image.poses[0, 0, 0]) == image.name.startswith("b.mp4")
    assert sorted(opened) == ["a.mp4", "b.mp4"]


def test_a_label_past_the_videos_end_is_named(tmp_path):
    write_video(tmp_path / "a.mp4", [picture(0)] * 3, 25)
    (tmp_path / "a.labels.csv").write_text("frame,keypoint,x,y\n3,nose,1,1\n")
    with pytest.raises(UserError, match=r"a\.mp4: frame 3 is labelled, but the video has 3 frames"):
        read_labelled_set(tmp_path).images[0].load()


@pytest.mark.parametrize("subjects", [1, 2])
def test_a_deeplabcut_project_goes_out_and_comes_back_labelled(tmp_path, subjects):
    path = write_labelling_project(tmp_path / "p", picked(POSES[:subjects]), SKELETON)
    config = yaml.safe_load(path.read_text())
    folders = sorted((path.parent / "labeled-data").iterdir())
    assert [Path(video).stem for video in config["video_sets"]] == [folder.name for folder in folders] == ["a", "a_1"]
    assert config["multianimalproject"] == (subjects > 1)
    with pytest.raises(UserError, match="no frames are labelled yet"):
        read_labelled_set(path.parent)
    for folder in folders:  # as DeepLabCut does when the guesses are accepted
        guesses = pd.read_hdf(folder / "machinelabels-iter0.h5").drop(columns="likelihood", level="coords")
        guesses.to_csv(folder / f"CollectedData_{config['scorer']}.csv")
    labelled = read_labelled_set(path.parent.rename(tmp_path / "moved"))
    assert (labelled.skeleton.keypoints, labelled.skeleton.edges) == (SKELETON.keypoints, SKELETON.edges)
    assert [image.load()[0, 0].tolist() for image in labelled.images] == [[n, 100, 20] for n in (1, 0, 2)]
    np.testing.assert_array_equal(labelled.images[2].poses, POSES[:subjects])
    frames = read_video_labels(next((tmp_path / "moved/labeled-data/a").glob("*.csv"))).candidates.frame
    assert np.unique(frames).tolist() == [3, 12]
    with pytest.raises(UserError, match="already exists"):
        write_labelling_project(tmp_path / "moved", picked(), SKELETON)


@pytest.mark.parametrize("embed", [False, "user"])
def test_a_sleap_project_goes_out_and_comes_back_labelled(tmp_path, embed):
    path = write_labelling_project(tmp_path / "p", picked(), SKELETON, "sleap")
    with pytest.raises(UserError, match="only predictions"):
        read_labelled_set(path)
    labels = sio.load_slp(str(path))
    assert len(labels.suggestions) == 3
    for frame in labels:
        frame.instances.append(sio.Instance.from_numpy(frame[0].numpy(), labels.skeleton, from_predicted=frame[0]))
    labels.save(str(path.with_name("done.slp")), embed=embed, verbose=False)
    labelled = read_labelled_set(path.parent.rename(tmp_path / "moved") / "done.slp")
    assert labelled.skeleton == SKELETON
    assert [image.load()[0, 0].tolist() for image in labelled.images] == [[n, 100, 20] for n in (1, 0, 2)]
    np.testing.assert_array_equal(labelled.images[0].poses, POSES[:1])


def test_windows_paths_and_unlabelled_rows(tmp_path):
    write_labelling_project(tmp_path, picked(None), SKELETON)
    rows = "labeled-data\\a\\img000003.png;1,5;2\nlabeled-data\\a\\gone.png;;\n"
    (tmp_path / "labeled-data/a/CollectedData_x.csv").write_text(f"scorer;x;x\nbodyparts;a;a\ncoords;x;y\n{rows}")
    (image,) = read_labelled_set(tmp_path).images
    assert (image.poses.tolist(), image.load()[0, 0, 0]) == ([[[1.5, 2]]], 1)
