import json
import pickle
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io as sio

from pose_pipeline.core.candidates import Source
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.poses import is_pose_file, read_poses

NAN = np.nan


def read(folder, text, name="a.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    assert is_pose_file(folder / name)
    return read_poses(folder / name)


def deeplabcut_frame(values, individuals=None):
    levels = {"scorer": ["net"], "individuals": individuals, "bodyparts": ["nosé", "tail"]}
    levels = {name: names for name, names in levels.items() if names} | {"coords": ["x", "y", "likelihood"]}
    return pd.DataFrame(values, columns=pd.MultiIndex.from_product(levels.values(), names=levels))


def test_plain_csv_tracks_and_instances(tmp_path):
    file = read(
        tmp_path,
        "Labels\nFrame;Track;Instance;Keypoint;X;Y;Confidence\n"
        "3;bo;;nose;1,5;2;0,9\n3;bo;;tail;;;\n3;;0;nose;5;6;0,5\n3;;1;tail;7;8;0,01\n0;bo;;tail;0;0;\n",
    )
    assert (file.skeleton.keypoints, file.track_names) == (("nose", "tail"), ("bo",))
    assert (file.candidates.frame.tolist(), file.candidates.identity.tolist()) == ([0, 3, 3, 3], [0, 0, -1, -1])
    np.testing.assert_array_equal(file.candidates.points[..., 0], [[NAN, 0], [1.5, NAN], [5, NAN], [NAN, 7]])
    np.testing.assert_allclose(file.candidates.confidence.max(axis=1), [1, 0.9, 0.5, 0.01])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,a,1,2\n0,a,3,4", "line 3: a second a in one pose"),
        ("0,a,1,2\n1,A,3,4", "line 3: 'A' is spelled 'a' above"),
        ("0,a,1,2\n1,a,3", "line 3: only one of x and y"),
        ("-1,a,1,2", "line 2: the frame is negative"),
        ("0.5,a,1,2", "line 2: frame '0.5' is not a whole number"),
        ("99999999999,a,1,2", "frames is past the limit"),
        ("\n".join(f"0,k{index},1,2" for index in range(513)), "513 keypoints is past the limit"),
    ],
    ids=range(7),
)
def test_plain_csv_mistakes(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, f"frame,keypoint,x,y\n{rows}\n")


def test_deeplabcut_extra_peaks_are_candidates(tmp_path):
    header = "scorer,n,n,n,n,n,n\nbodyparts,a,a,a,a,a,a\ncoords,x,y,likelihood,x2,y2,likelihood2\n"
    poses = read(tmp_path, header + "0,1,2,0.9,5,6,0.2\n").candidates
    assert poses.points.tolist() == [[[1, 2]], [[5, 6]]]
    assert poses.source.tolist() == [Source.DETECTOR, Source.EXTRA_PEAK]


def test_deeplabcut_unique_body_parts_are_landmarks(tmp_path):
    file = read(
        tmp_path,
        "scorer,n,n,n,n,n,n,n,n,n\nindividuals,m1,m1,m1,m2,m2,m2,single,single,single\n"
        "bodyparts,a,a,a,a,a,a,port,port,port\ncoords,x,y,likelihood,x,y,likelihood,x,y,likelihood\n"
        "0,1,2,1,0,0,0,8,9,1\n1,,,1,-1,-1,-1,8,9,1\n2,,,,3,4,0.01,,,\n3,,,,,,,,,\n",
    )
    assert (file.skeleton.keypoints, file.track_names, file.frame_count) == (("a",), ("m1", "m2"), 4)
    assert (file.candidates.frame.tolist(), file.candidates.identity.tolist()) == ([0, 2], [0, 1])
    assert (file.landmarks.skeleton.keypoints, file.landmarks.candidates.points.tolist()) == (("port",), [[[8, 9]]] * 2)


def test_lightning_pose_smoother_columns_are_passed_over(tmp_path):
    text = "scorer,e,e,e,e,set\nbodyparts,a,a,a,a,\ncoords,x,y,likelihood,x_ens_var,\n0,1,2,0.5,77,train\n"
    assert read(tmp_path, text).candidates.points.tolist() == [[[1, 2]]]


@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_deeplabcut_h5_with_columns_of_several_types(tmp_path, layout):
    table = deeplabcut_frame(np.arange(1.0, 25).reshape(2, 12) / 32, ["m1", "m2"]).set_axis([5, 6])
    table = table.astype({column: "float32" for column in table if column[-1] == "y"})
    table.to_hdf(tmp_path / "a.h5", key="df_with_missing", format=layout)
    file = read_poses(tmp_path / "a.h5")
    first = file.candidates[(file.candidates.frame == 5) & (file.candidates.identity == 0)]
    assert (file.skeleton.keypoints, (first.points * 32).tolist()) == (("nosé", "tail"), [[[1, 2], [4, 5]]])


def test_a_pickled_object_in_an_h5_is_never_loaded(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "loaded").touch, ()

    deeplabcut_frame(np.ones((1, 6))).to_hdf(tmp_path / "a.h5", key="df_with_missing", format="table")
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file["df_with_missing"].attrs["non_index_axes"] = np.bytes_(pickle.dumps(Touch(), 0))
    assert is_pose_file(tmp_path / "a.h5")
    with pytest.raises(UserError, match=r"a\.h5.*never loaded"):
        read_poses(tmp_path / "a.h5")
    assert not (tmp_path / "loaded").exists()


def proofread_labels():
    skeleton, tracks = sio.Skeleton(["a", "b"]), [sio.Track("m"), sio.Track("m")]

    def predicted(x, track):
        return sio.PredictedInstance.from_numpy(np.full((2, 2), x), skeleton, np.array([1.2, 0.1]), 1, track)

    def placed(x, **links):
        return sio.Instance.from_numpy(np.array([[x, x], [NAN, NAN]]), skeleton, **links)

    video, wrong = sio.Video("a.mp4", open_backend=False), predicted(1.0, None)
    frames = [
        [wrong, predicted(2.0, None), placed(3.0, from_predicted=wrong)],
        [predicted(4.0, tracks[0]), predicted(5.0, tracks[1]), placed(6.0, track=tracks[0])],
    ]
    return sio.Labels([sio.LabeledFrame(video, index, poses) for index, poses in enumerate(frames)])


def test_a_persons_instance_is_pinned_and_replaces_its_prediction(tmp_path):
    proofread_labels().save(str(tmp_path / "a.slp"), verbose=False)
    file = read_poses(tmp_path / "a.slp")
    assert file.candidates.points[:, 0, 0].tolist() == [2, 3, 5, 6]
    assert file.candidates.pinned.tolist() == [[False, False], [True, False]] * 2
    np.testing.assert_allclose(file.candidates.confidence[0], [1, 0.1])
    assert file.track_names == ("m", "m_1")


@pytest.mark.parametrize("preset", ["matlab", "standard"])
def test_an_analysis_point_without_a_score_is_a_persons(tmp_path, preset):
    labels = proofread_labels()
    labels.labeled_frames.pop(0)
    sio.save_analysis_h5(labels, str(tmp_path / "a.h5"), preset=preset)
    poses = read_poses(tmp_path / "a.h5").candidates
    assert (poses.frame.tolist(), poses.points[:, 0, 0].tolist()) == ([1, 1], [5, 6])
    assert poses.pinned[:, 0].tolist() == [False, True]


def test_a_small_file_that_declares_a_huge_one_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["node_names"] = [b"a"]
        file.create_dataset("tracks", (1, 2, 1, 10**11), "f8", chunks=(1, 2, 1, 1000))
    with pytest.raises(UserError, match="past the limit"):
        read_poses(tmp_path / "a.h5")


@pytest.mark.parametrize(("people", "tracks"), [([[1.0], [2.0], [2.0]], ("1", "2")), ([[0.0]] * 3, ())])
def test_alphapose_has_identities_only_if_it_tracked(tmp_path, people, tracks):
    records = zip(["9.jpg", "9.jpg", "10.jpg"], people, strict=True)
    results = [{"image_id": image, "keypoints": [1, 2, 0.5] * 26, "idx": person} for image, person in records]
    file = read(tmp_path, json.dumps(results), "a.json")
    assert (file.track_names, file.candidates.frame.tolist()) == (tracks, [9, 9, 10])
    assert file.skeleton.keypoints[17:21] == ("head", "neck", "mid_hip", "left_big_toe")


def test_openpose_hands_and_empty_frames(tmp_path):
    person = {"person_id": [4], "pose_keypoints_2d": [1, 2, 0.5] * 18, "hand_left_keypoints_2d": [3, 4, 0.5] * 21}
    for frame, people in enumerate([[], [person], []]):
        (tmp_path / f"a_{frame:012}_keypoints.json").write_text(json.dumps({"people": people}))
    file = read_poses(tmp_path)
    assert (file.frame_count, file.track_names, file.skeleton.keypoints[-1]) == (3, ("4",), "left_hand_20")
    assert (file.candidates.frame.tolist(), file.candidates.points[0, -1].tolist()) == ([1], [3, 4])


@pytest.mark.filterwarnings("ignore")
def test_frames_that_sleap_left_out_of_an_nwb_keep_their_numbers(tmp_path):
    skeleton, video = sio.Skeleton(["a"], name="s"), sio.Video("a.mp4", open_backend=False)
    poses = {f: sio.PredictedInstance.from_numpy(np.full((1, 2), f), skeleton, np.ones(1), 1) for f in (2, 3, 7)}
    labels = sio.Labels([sio.LabeledFrame(video, frame, [pose]) for frame, pose in poses.items()])
    from sleap_io.io.nwb_predictions import write_nwb

    write_nwb(labels, str(tmp_path / "a.nwb"), pose_estimation_metadata={"video_timestamps": np.arange(8) / 30})
    file = read_poses(tmp_path / "a.nwb")
    assert (file.candidates.frame.tolist(), file.fps, file.track_names) == ([2, 3, 7], pytest.approx(30), ())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "corner,x,y\ntl,1,2\ntr,90,2\n"),
        ("a.csv", "scorer,mouse,bouts,notes\njo,m1,3,\n"),
        ("a.csv", ""),
        ("aDLC_resnet50_shuffle1_skeleton.csv", "bodyparts,a_b,a_b\ncoords,length,orientation\n0,1,2\n"),
        ("a.json", '{"camera": "top", "frames": [1, 2]}'),
        ("a.json", '[{"image_id": 1, "bbox": [1, 2, 3, 4]}]'),
        ("a.bin", "\0\1\2" * 99999),
    ],
    ids=range(7),
)
def test_unrelated_files_are_left_alone(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert not is_pose_file(tmp_path / name)


def test_unrelated_h5_files_are_left_alone(tmp_path):
    pd.DataFrame({"x": [1.0], "y": [2.0]}).to_hdf(tmp_path / "frame.h5", key="table", format="table")
    with h5py.File(tmp_path / "signal.h5", "w") as file:
        file["tracks"] = np.zeros(3)
    assert not any(map(is_pose_file, tmp_path.iterdir()))


@pytest.mark.parametrize("kept", [0.002, 0.6])
def test_a_cut_file_is_still_a_pose_file_and_fails_by_name(data, tmp_path, kept):
    for pattern in ("*/*v002.slp", "*/predictions-single/*", "*/*mice_new.analysis.*", "*/m3*.nwb", "alpha*/*/*.json"):
        for sample in (data / "formats").glob(pattern):
            path = tmp_path / sample.name
            start = sample.read_bytes()[: int(sample.stat().st_size * kept)]
            path.write_bytes(start.rpartition(b",")[0] if path.suffix == ".csv" else start)
            assert is_pose_file(path), path
            with pytest.raises(UserError, match=sample.name):
                read_poses(path)


def test_a_zeroed_stretch_of_an_h5s_strings_is_an_error_and_no_hang(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["node_names"], file["tracks"] = ["nose", "tail"], np.ones((1, 2, 2, 5))
    stored = bytearray((tmp_path / "a.h5").read_bytes())
    second = stored.index(b"tail") - 16
    stored[second : second + 24] = bytes(24)
    (tmp_path / "a.h5").write_bytes(stored)
    with pytest.raises(UserError, match=r"a\.h5.*its text is damaged"):
        read_poses(tmp_path / "a.h5")


def test_an_nwb_series_that_is_kept_in_another_file_is_refused(data, tmp_path):
    sample = data / "formats/nwb-ndx-pose/0.3.0_poseestimation_one_camera.nwb"
    with h5py.File(shutil.copyfile(sample, tmp_path / "a.nwb"), "a") as file:
        name = "processing/behavior/PoseEstimation/front_left_paw/data"
        del file[name]
        file[name] = h5py.ExternalLink(sample, name)
    with pytest.raises(UserError, match=r"a\.nwb.*front_left_paw/data is kept in another file"):
        read_poses(tmp_path / "a.nwb")


def test_an_nwb_with_two_cameras_and_raw_data_in_another_file_is_read(data, tmp_path):
    sample = data / "formats/nwb-ndx-pose/0.3.0_poseestimation_one_camera.nwb"
    with h5py.File(shutil.copyfile(sample, tmp_path / "a.nwb"), "a") as file:
        file.copy("general/devices/camera1", "general/devices/camera2")
        file["processing/behavior/PoseEstimation/camera2"] = h5py.SoftLink("/general/devices/camera2")
        file["acquisition/raw"] = h5py.ExternalLink("raw.nwb", "/acquisition/raw")
    np.testing.assert_equal(vars(read_poses(tmp_path / "a.nwb").candidates), vars(read_poses(sample).candidates))


def test_recognising_a_csv_imports_nothing_heavy(tmp_path):
    (tmp_path / "a.csv").write_text("frame,keypoint,x,y\n")
    program = (
        "import pathlib, sys; from pose_pipeline.formats import poses, suffixes;"
        "assert poses.is_pose_file(pathlib.Path(sys.argv[1]));"
        "print({'av', 'cv2', 'h5py', 'pandas', 'pyarrow', 'sleap_io'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.csv"], text=True).strip() == "set()"
