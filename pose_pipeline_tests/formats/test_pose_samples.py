"""Every public sample file, against the reader that its own tool uses."""

import json

import numpy as np
import pandas as pd
import pynwb
import pytest
import sleap_io as sio

from pose_pipeline.formats.poses import is_pose_file, read_poses
from pose_pipeline.formats.poses.deeplabcut_table import open_table


def found(data, *patterns):
    paths = [path for pattern in patterns for path in sorted(data.glob(pattern))]
    assert len(paths) >= len(patterns)
    return paths


def assert_holds(path, expected, tracks=None):
    """`expected` has a (frame, track, (K, 3) x, y and confidence) for each pose, in any order."""
    assert is_pose_file(path)
    file = read_poses(path)
    names, poses = [*(tracks or file.track_names), None], file.candidates
    values = np.dstack([poses.points, poses.confidence])
    ours = zip(poses.frame, (names[identity] for identity in poses.identity), values, strict=True)

    def canonical(rows):
        for frame, track, pose in rows:
            pose = np.array(pose, np.float32)
            pose[:, 2] = np.where(np.isnan(pose[:, 0]), 0, pose[:, 2].clip(0, 1))
            if not np.isnan(pose[:, 0]).all():
                yield int(frame), str(track), np.nan_to_num(pose, nan=-999).tolist()

    assert sorted(canonical(ours)) == sorted(canonical(expected)), path
    return file


def sleap_poses(labels):
    for frame in labels:
        for pose in frame:
            scores = pose.points["score"] if type(pose) is sio.PredictedInstance else np.ones(len(pose.points))
            yield frame.frame_idx, pose.track and pose.track.name, np.column_stack([pose.numpy(), scores])


def pandas_table(path):
    if path.suffix == ".h5":
        return pd.read_hdf(path)  # it unpickles, which is safe on these known files
    second = path.read_text().splitlines()[1]
    levels, index = 3 + second.startswith("individuals"), 3 if second.startswith("bodyparts,,,") else 1
    return pd.read_csv(path, header=list(range(levels)), index_col=list(range(index)))


@pytest.mark.slow
def test_slp(data):
    for path in found(data, "animals/*/*.slp", "formats/sleap/*.slp"):
        labels = sio.load_slp(str(path), open_videos=False)
        skeleton = assert_holds(path, sleap_poses(labels)).skeleton
        assert list(skeleton.keypoints) == labels.skeleton.node_names
        assert list(skeleton.edges) == labels.skeleton.edge_inds
        assert set(map(frozenset, skeleton.mirror_pairs)) == set(map(frozenset, labels.skeleton.symmetry_inds))


def test_sleap_analysis_files(data):
    for path in found(data, "formats/sleap/*.analysis.h5"):
        assert_holds(path, sleap_poses(sio.load_analysis_h5(str(path))))
    (path,) = found(data, "formats/sleap/*.analysis.csv")
    rows = pd.read_csv(path)
    assert_holds(path, zip(rows.frame_idx, rows.track, rows.iloc[:, 3:].to_numpy().reshape(-1, 3, 3), strict=True))


@pytest.mark.slow
def test_deeplabcut_and_lightning_pose_predictions(data):
    for path in found(data, "formats/deeplabcut/predictions-*/*", "formats/lightning-pose/*rng*", "*/*/predictions/*"):
        table = pandas_table(path)
        parts = tuple(table.columns.unique("bodyparts"))
        tracks = list(table.columns.unique("individuals")) if table.columns.nlevels == 4 else [None]
        values = table.to_numpy(copy=True).reshape(len(table), len(tracks), len(parts), 3)
        values[(values == 0).all(axis=3)] = np.nan
        rows = zip(table.index, values, strict=True)
        file = assert_holds(path, [(frame, *pose) for frame, row in rows for pose in zip(tracks, row, strict=True)])
        assert (file.skeleton.keypoints, file.frame_count) == (parts, len(table))


def test_deeplabcut_and_lightning_pose_labels(data):
    for path in found(data, "formats/deeplabcut/labels-*/CollectedData*", "formats/lightning-pose/CollectedData.csv"):
        table, theirs = open_table(path), pandas_table(path)
        ((rows, values),) = table.blocks()
        assert rows == ["/".join(row) if isinstance(row, tuple) else row for row in theirs.index]
        np.testing.assert_array_equal(table.poses(values)[..., :2].reshape(theirs.shape), theirs.to_numpy(np.float32))
        assert not is_pose_file(path)


@pytest.mark.filterwarnings("ignore")
def test_nwb(data):
    for path in found(data, "formats/nwb-ndx-pose/*.nwb"):
        keypoints, expected = read_poses(path).skeleton.keypoints, []
        with pynwb.NWBHDF5IO(path, load_namespaces=True) as stored:
            (module,) = stored.read().processing.values()
            for name, estimate in module.data_interfaces.items():
                if name != "Skeletons":
                    series = {key.removeprefix("ind1_"): one for key, one in estimate.pose_estimation_series.items()}
                    assert set(series) == set(keypoints)
                    columns = [np.column_stack([series[key].data[:, :2], series[key].confidence]) for key in keypoints]
                    track = "ind1" if "DLC" in path.name else name if "slp" in path.name else None
                    expected += [(frame, track, pose) for frame, pose in enumerate(np.stack(columns, axis=1))]
        file = assert_holds(path, expected)
        assert (file.fps is None) == ("DLC" in path.name or "slp" in path.name)  # these count frames, not seconds


def test_coco_results_and_alphapose(data):
    for path in found(data, "formats/coco-keypoints/*results.json", "formats/alphapose/*/*.json"):
        expected = []
        for record in json.loads(path.read_text()):
            pose = np.reshape(record["keypoints"], (17, 3)).astype(float)
            if "fake" in path.name:  # its third numbers are visibility flags
                pose[pose[:, 2] == 0], pose[:, 2] = np.nan, record["score"]
            expected.append((int(str(record["image_id"]).removesuffix(".jpg")), None, pose))
        official = json.loads((data / "formats/coco-keypoints/test_coco.json").read_text())["categories"][0]
        assert list(assert_holds(path, expected).skeleton.keypoints) == official["keypoints"]


def test_openpose(data):
    folder, expected = data / "formats/openpose/keypoints", []
    for frame, path in enumerate(sorted(folder.iterdir())):
        for person in json.loads(path.read_text())["people"]:
            pose = np.reshape(person["pose_keypoints_2d"], (25, 3)).astype(float)
            expected.append((frame, None, np.where(pose[:, 2:] > 0, pose, np.nan)))
    file = assert_holds(folder, expected)
    assert file.frame_count == 401
    assert [file.skeleton.keypoints[i] for i in (2, 8, 14, 24)] == [
        "right_shoulder",
        "mid_hip",
        "left_ankle",
        "right_heel",
    ]
    assert file.skeleton.is_tree
