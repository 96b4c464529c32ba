"""The tables and JSON that labs' scripts and other tools write."""

import gzip
import json

import cv2
import numpy as np
import pytest
import sleap_io as sio
from pytest import approx

from pose_pipeline import UserError
from pose_pipeline.formats.corrections import read_corrections
from pose_pipeline.formats.labels.reading import read_labelled_set
from pose_pipeline.formats.poses import is_pose_file, read_poses
from pose_pipeline.formats.spreadsheet import blocks
from pose_pipeline_tests.lab_files import (
    NAMES,
    encode,
    film,
    recording,
    walk,
    write_deeplabcut,
    write_plain,
    write_table,
)
from pose_pipeline_tests.studies import configure, rows, states, update

POINTS = walk(0, 40)


@pytest.mark.parametrize(
    "spelling",
    [
        ("{}_x", "{}_y", "{}_likelihood"),
        ("{}.X", "{}.Y", "{}.visibility"),
        ("x_{}", "y_{}", "conf_{}"),
        ("{} x (px)", "{} y (px)", "{}_p"),
    ],
)
@pytest.mark.parametrize("key", ["Frame", "frame number", "time_ms", "", None])
def test_a_wide_table(tmp_path, spelling, key):
    values = np.dstack([POINTS, np.full((40, 5), 0.75)]).reshape(40, -1)
    header = [title.format(name) for name in NAMES for title in spelling]
    kept = np.r_[:10, 14:40] if key else np.arange(40)
    first = np.rint(kept * 1000 / 30) if key == "time_ms" else kept
    body = [[int(at)] * (key is not None) + list(row) for at, row in zip(first, values[kept], strict=True)]
    poses = read_poses(write_table(tmp_path / "a.csv", [[key] * (key is not None) + header], body))
    assert poses.skeleton.keypoints == NAMES and poses.candidates.frame.tolist() == kept.tolist()
    assert poses.candidates.points == approx(POINTS[kept]) and (poses.candidates.confidence == 0.75).all()


def test_a_table_that_names_its_video_and_says_when_nothing_was_found(tmp_path):
    header = [["File", "Frame", "X", "Y", "Detected"]]
    body = [["a.mp4", frame, 5 + frame, 9, frame != 2] for frame in range(4)]
    assert read_poses(write_table(tmp_path / "a.csv", header, body)).candidates.frame.tolist() == [0, 1, 3]
    with pytest.raises(UserError, match="poses of 2 videos"):
        read_poses(write_table(tmp_path / "b.csv", header, [*body, ["b.mp4", 0, 5, 9, True]]))


def test_a_centroid_trackers_rows_and_the_columns_that_are_no_places(tmp_path):
    header = ["frame", "id", "x", "y", "velocity_x", "velocity_y", "x_cm", "y_cm", "area"]
    body = [
        [frame, name, frame + offset, 7, 1, 1, 0.1, 0.1, 50]
        for frame in range(3)
        for name, offset in enumerate((1, 90))
    ]
    poses = read_poses(write_table(tmp_path / "a.csv", [header], body))
    assert (poses.skeleton.keypoints, poses.track_names) == (("centre",), ("0", "1"))
    assert poses.candidates.points[poses.candidates.identity == 1, 0, 0].tolist() == [90, 91, 92]


def test_mediapipes_numbered_landmarks_get_their_names(tmp_path):
    header = ["frame", *(f"{axis}{number}" for number in range(33) for axis in "xyzv")]
    poses = read_poses(write_table(tmp_path / "a.csv", [header], [[0, *np.tile([5, 6, -1, 0.5], 33)]]))
    assert [poses.skeleton.keypoints[index] for index in (0, 11, 16, 32)] == [
        *("nose", "left_shoulder", "right_wrist", "right_foot_index")
    ]


@pytest.mark.parametrize("layout", ["sleap", "dlc", "points", "instances", "frames"])
@pytest.mark.parametrize("is_tracked", [True, False])
def test_sleap_ios_layouts_give_the_values_of_the_project(tmp_path, layout, is_tracked):
    if layout == "dlc" and not is_tracked:
        pytest.skip("sleap-io writes only one untracked animal in this layout")
    film(tmp_path, "a.mp4")
    video, skeleton = sio.load_video(str(recording(tmp_path, "a.mp4"))), sio.Skeleton(list(NAMES))
    tracks = [sio.Track(name) if is_tracked else None for name in "ab"]

    def instance(frame, animal):
        points, scores = POINTS[frame] + 100 * animal, np.full(5, 0.9)
        return sio.PredictedInstance.from_numpy(points, skeleton, scores, 0.9, track=tracks[animal])

    frames = [sio.LabeledFrame(video, at, [instance(at, 0), instance(at, 1)]) for at in (*range(2, 9), *range(12, 40))]
    sio.save_slp(labels := sio.Labels(frames), str(tmp_path / "a.slp"), verbose=False)
    sio.save_csv(labels, str(tmp_path / "a.csv"), format=layout)
    expected, found = read_poses(tmp_path / "a.slp"), read_poses(tmp_path / "a.csv")
    order = [found.skeleton.keypoints.index(name) for name in NAMES]
    assert found.track_names == expected.track_names
    assert found.candidates.frame.tolist() == expected.candidates.frame.tolist()
    assert found.candidates.points[:, order] == approx(expected.candidates.points)


@pytest.mark.parametrize(
    "header", [("frame", "keypoint", "x", "y", "likelihood"), ("Frame Index", "body part", "X (px)", "Y (px)", "score")]
)
def test_the_usual_synonyms(tmp_path, header):
    found = read_poses(write_plain(tmp_path / "a.csv", POINTS, header=header)).candidates
    assert found.points == approx(POINTS, abs=1e-3) and found.confidence == approx(0.95)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (lambda p: 100 * p, lambda p: p),
        (lambda p: 7 * p, lambda p: p / 0.9),
        (lambda p: np.log(p / (1 - p)), lambda p: p),
        (np.log, lambda p: p),
        (lambda p: 0 * p - 1, np.ones_like),
    ],
    ids=["percent", "total", "logit", "log", "none"],
)
def test_scores_on_any_scale(tmp_path, stored, expected):
    chances = np.linspace(0.1, 0.9, 40)
    body = [[frame, "nose", 5, 6, score] for frame, score in enumerate(stored(chances))]
    found = read_poses(write_table(tmp_path / "a.csv", [["frame", "keypoint", "x", "y", "score"]], body)).candidates
    assert found.confidence[:, 0] == approx(expected(chances), abs=1e-4) == found.score


def test_one_stray_score_is_a_mistake_and_no_scale(tmp_path):
    body = [[frame, "nose", 5, 6, 95 if frame == 7 else 0.95] for frame in range(200)]
    with pytest.raises(UserError, match="a confidence of 95, but the rest run from 0 to 1"):
        read_poses(write_table(tmp_path / "a.csv", [["frame", "keypoint", "x", "y", "confidence"]], body))


@pytest.mark.parametrize("write", [write_plain, write_deeplabcut])
def test_a_gzipped_table(tmp_path, write, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", 500)
    packed = gzip.compress(write(tmp_path / "a.csv", POINTS).read_bytes())
    (tmp_path / "a.csv.gz").write_bytes(packed)
    assert read_poses(tmp_path / "a.csv.gz").candidates.points == approx(POINTS, abs=1e-3)
    (tmp_path / "a.csv.gz").write_bytes(packed[:-200])
    with pytest.raises(UserError, match=r"a\.csv\.gz"):
        read_poses(tmp_path / "a.csv.gz")


@pytest.mark.parametrize(
    "text", ["frame,keypoint,x,y\n", "frame,nose_x,nose_y\n", "scorer,n,n,n\nbodyparts,a,a,a\ncoords,x,y,likelihood\n"]
)
def test_a_header_without_rows_means_that_nobody_was_seen(tmp_path, text):
    film(tmp_path, "a.mp4")
    recording(tmp_path, "a.csv").write_text(text)
    configure(tmp_path, analysis={"centre": ["nose"]})
    update(tmp_path)
    assert states(tmp_path) == {"a.mp4": "complete"} and rows(tmp_path, "FROM poses") == []
    assert rows(tmp_path, "SELECT standing, reason FROM clip_standing") == [("left out", "no subject was found")]


@pytest.mark.parametrize(
    ("name", "count", "last"), [("cam01_{:06}", 26, "right_heel"), ("a.{:05}", 33, "right_foot_index")]
)
def test_pose2sims_and_sports2ds_json(tmp_path, name, count, last):
    for frame in range(3):
        values = np.column_stack([np.arange(count) + frame + 1, np.arange(count) ** 2 + 1, np.full(count, 0.8)])
        people = [{}, {"person_id": [-1], "pose_keypoints_2d": values.ravel().tolist()}]
        people.append({"person_id": [-1], "pose_keypoints_2d": [np.nan] * 3 * count})
        (tmp_path / f"{name.format(frame)}.json").write_text(json.dumps({"version": 1.3, "people": people}))
    poses = read_poses(tmp_path)
    assert poses.skeleton.keypoints[-1] == last and poses.candidates.points[:, 0, 0].tolist() == [1, 2, 3]


def test_numbered_json_files_of_another_kind_are_left_alone(tmp_path):
    (tmp_path / "trial1.json").write_text('{"reward": 1}')
    assert not is_pose_file(tmp_path)


def test_body_25b_is_told_from_body_25(data):
    assert read_poses(data / "cameras/person-4cam/pose/cam02_json").skeleton.keypoints[5] == "left_shoulder"


@pytest.mark.parametrize(
    "name_of",
    [
        lambda t: f"2020-01-01T10_00_{0.007 + t / 20:09.6f}.png",
        lambda t: f"cam1_{1577872800007 + 50 * t}.jpg",
        lambda t: f"{t:04}_cam1.png",
        lambda t: f"20200101_100000_{t}.png",
    ],
)
def test_images_that_are_named_by_their_time_or_with_other_numbers(tmp_path, name_of):
    frames = [*range(30), *range(35, 60)]
    results = [{"image_id": name_of(frame), "keypoints": [frame + 1, 5, 0.9] * 17} for frame in frames]
    (tmp_path / "a.json").write_text(json.dumps(results))
    found = read_poses(tmp_path / "a.json").candidates
    assert found.frame.tolist() == frames and (found.points[:, 0, 0] == found.frame + 1).all()


@pytest.mark.parametrize("count", [2, 3000])
def test_frame_numbers_that_are_a_counter_are_refused_at_once(tmp_path, count):
    write_plain(recording(tmp_path, "a.csv"), walk(0, count), first_frame=150_000_000)
    configure(tmp_path, video={"fps": 30})
    with pytest.raises(UserError, match="but its frames run to 150,00"):
        update(tmp_path)


@pytest.mark.parametrize(("x", "share"), [(-20, 0.02), (20, 0)])
def test_without_a_video_only_points_before_its_corner_are_outside(tmp_path, x, share):
    points = np.array([(100.0, 100), (110, 100)]) + np.zeros((100, 1, 1))
    points[:, 0, 0] = np.interp(np.arange(100), [0, 3, 4, 99], [x, x, 5, 100])
    write_plain(recording(tmp_path, "a.csv"), points)
    configure(tmp_path, video={"fps": 30}, tracking={"smoothing": 0, "repair": False})
    update(tmp_path)
    assert rows(tmp_path, "SELECT value FROM checks WHERE name = 'inside_image'") == [(share,)]


@pytest.mark.parametrize(("header", "named"), [("keypoint", "'keypoint'"), ("", "5")])
def test_an_unknown_column_of_corrections_is_an_error(tmp_path, header, named):
    (tmp_path / "a.csv").write_text(f"frame,x,y,track,{header}\n0,1,2,a,nose\n")
    with pytest.raises(UserError, match=f"column {named} is not understood"):
        list(read_corrections(tmp_path / "a.csv", None))


@pytest.mark.parametrize("dropped", [slice(0, 0), slice(30, 40), slice(5, 90, 4)])
def test_a_sleap_label_gets_the_image_that_sleap_showed(tmp_path, dropped):
    stamps = np.delete(np.arange(120), dropped)
    encode(tmp_path / "a.mp4", [np.full((48, 64), 2 * index, np.uint8) for index in range(len(stamps))], stamps)
    video, skeleton, labelled = sio.load_video(str(tmp_path / "a.mp4")), sio.Skeleton(["nose"]), range(0, 90, 7)
    frames = [sio.LabeledFrame(video, at, [sio.Instance.from_numpy(np.ones((1, 2)), skeleton)]) for at in labelled]
    sio.save_slp(sio.Labels(frames), str(tmp_path / "a.slp"), verbose=False)

    def shown(frame):
        capture = cv2.VideoCapture(str(tmp_path / "a.mp4"))
        capture.set(cv2.CAP_PROP_POS_FRAMES, frame)
        return capture.read()[1].mean()

    found = [image.load().mean() for image in read_labelled_set(tmp_path / "a.slp").images]
    assert found == approx([*map(shown, labelled)], abs=1.2)


def test_a_missing_time_does_not_cost_a_table_its_rate(tmp_path):
    body = [[frame, frame / 25 if frame != 1 else "", 5 + frame, 9] for frame in range(6)]
    assert read_poses(write_table(tmp_path / "a.csv", [["frame", "time", "x", "y"]], body)).row_rate == approx(25)


def test_cells_that_look_the_same_are_one_group_and_one_keypoint(tmp_path):
    for seed, name in enumerate(("a\xa0b.csv", "c.csv")):
        body = [[frame, ("k\xe9", "ke\u0301")[frame % 2], *at] for frame, at in enumerate(walk(seed, 40)[:, 0])]
        write_table(recording(tmp_path, name), [["frame", "keypoint", "x", "y"]], body)
    cells = [["a\xa0b.csv", 30, "M\xfcller lab"], ["c.csv", 30, "Mu\u0308ller\xa0lab"]]
    write_table(tmp_path / "metadata.csv", [["path", "fps", "source"]], cells)
    update(tmp_path)
    assert rows(tmp_path, "SELECT source, count(*) FROM metadata GROUP BY ALL") == [("M\xfcller lab", 2)]
    assert rows(tmp_path, "SELECT DISTINCT keypoint FROM poses") == [("k\xe9",)]
