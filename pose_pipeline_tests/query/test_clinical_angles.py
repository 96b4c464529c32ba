"""Clinical angles, against a jointed figure whose angles are set and against motion capture."""

import shutil

import numpy as np
import pytest
from pytest import approx

from pose_pipeline import connect
from pose_pipeline.report.joint_curves import MOVEMENTS
from pose_pipeline_tests.studies import rows, update
from testbed.figure import KEYPOINTS, figure
from testbed.gait import RATE, SIDES, read_walks
from testbed.given import given_study

STRIDE = np.array([[30, 20, 10, -25, 40], [-15, 45, -20, 35, 70]])
"""Each side's angles, in the order of `MOVEMENTS`."""


def study_of(folder, tracks, keypoints=KEYPOINTS, **options):
    """A study of one clip. A single pose is held for three frames."""
    held = {name: points if points.ndim == 3 else np.stack([points] * 3) for name, points in tracks.items()}
    return given_study(folder, {"a.mp4": held}, keypoints=keypoints, **options)


def angles(study, column="angle_deg"):
    """Each track's (frames, sides, movements) values."""
    found = rows(study, f"SELECT track, frame, side, movement, {column} FROM clinical_angles")
    shape = max(row[1] for row in found) + 1, len(SIDES), len(MOVEMENTS)
    tracks = {track: np.full(shape, np.nan) for track in {row[0] for row in found}}
    for track, frame, side, movement, value in found:
        tracks[track][frame, SIDES.index(side), MOVEMENTS.index(movement)] = np.nan if value is None else value
    return tracks


def without(points, *parts):
    return np.where(np.array([name.endswith(parts) for name in KEYPOINTS])[:, None], np.nan, points)


def test_neutral_zero_by_hand(tmp_path):
    # Someone sits facing the image's left, with arms straight ahead and toes pointed down.
    places = {"shoulder": (100, 0), "elbow": (73, 0), "wrist": (49, 0), "hip": (100, 50), "knee": (61, 50)}
    places |= {"ankle": (61, 89), "heel": (63, 91), "toe": (51, 103)}
    names = tuple(f"{side}_{name}" for side in SIDES for name in places)
    found = angles(study_of(tmp_path, {"p": np.array([*places.values()] * 2, float)}, names))
    assert found["p"][0] == approx(np.array([[90, 90, -45, 90, 0]] * 2))


@pytest.mark.parametrize("pixel_aspect", [1.0, 1.5])
def test_any_pose_comes_back_whichever_way_the_person_faces_or_lies(tmp_path, pixel_aspect):
    rng = np.random.default_rng(0)
    wanted = rng.uniform([-30, -10, -50, -60, -10], [130, 150, 30, 195, 150], (40, 2, 5))
    poses = (figure(each, rng.choice([0, 180]), roll_deg=rng.uniform(0, 360)) * rng.uniform(0.3, 5) for each in wanted)
    tracks = {str(number): pose / (pixel_aspect, 1) for number, pose in enumerate(poses)}
    found = angles(study_of(tmp_path, tracks, pixel_aspect=pixel_aspect))
    assert np.array([found[name][1] for name in tracks]) == approx(wanted, abs=0.01)


def test_someone_who_turns_round_keeps_the_signs_and_has_a_gap(tmp_path):
    turns = np.r_[np.zeros(20), np.linspace(0, 180, 41), np.full(20, 180)]
    study = study_of(tmp_path, {"p": np.array([figure(STRIDE, turn) for turn in turns])}, fps=30)
    found = angles(study)["p"]
    assert found[[0, 20, 60, 80]] == approx(np.stack([STRIDE] * 4), abs=0.01)
    assert np.isnan(found[26:55]).all() and np.nanmax(np.abs(found - STRIDE)) < 4
    views = "SELECT DISTINCT frame, view, facing FROM human_views WHERE frame IN (0, 29, 40, 80) ORDER BY 1"
    assert rows(study, views) == [(0, "side", 1), (29, "oblique", 1), (40, "front or back", None), (80, "side", -1)]
    summary = "SELECT measured_share, withheld, max_deg, range_deg FROM range_of_motion"
    share, withheld, most, span = rows(study, f"{summary} WHERE side = 'right' AND movement = 'knee_flexion'")[0]
    assert (share, most, span) == approx(
        (np.isfinite(found[:, 1, 1]).mean(), 45, 45 - np.nanmin(found[:, 1, 1])), abs=0.01
    )
    assert withheld == "not seen from the side"


def test_any_one_cue_tells_the_facing(tmp_path):
    straight = STRIDE * [1, 0, 1, 1, 1] - [0, 8, 0, 0, 0]  # The knees are overstretched, which must stay negative.
    tracks = {
        "feet": without(figure(straight, 180), "nose", "ear"),
        "ears": without(figure(straight, 180), "heel", "index"),
        "nose": without(figure(straight, 180), "heel", "index", "ear"),
        "knees": without(figure(STRIDE, 180), "heel", "index", "ear", "nose"),
        "legs alone": without(figure(STRIDE, 180), "nose", "ear", "shoulder", "elbow", "wrist"),
    }
    knees = {name: found[0, 1, 1] for name, found in angles(study_of(tmp_path, tracks)).items()}
    assert knees == approx({"feet": -8, "ears": -8, "nose": -8, "knees": 45, "legs alone": 45}, abs=0.01)


def test_each_reason_to_withhold_an_angle(tmp_path):
    short = figure(STRIDE)
    elbow, wrist = (KEYPOINTS.index(f"left_{name}") for name in ("elbow", "wrist"))
    short[wrist] = short[elbow] + 0.4 * (short[wrist] - short[elbow])
    tracks = {
        "beyond the joint's range": figure(STRIDE * [1, 1, 1, 1, -2]),
        "facing unclear": without(figure(STRIDE * [1, 0, 1, 1, 1]), "heel", "index", "ear", "nose"),
        "foreshortened": short,
        "not seen from the side": figure(STRIDE, 35),
        "view unknown": without(figure(STRIDE), "right_shoulder", "right_hip"),
    }
    query = """SELECT track, withheld, angle_deg FROM clinical_angles
        WHERE frame = 0 AND side = 'left' AND movement = 'elbow_flexion'"""
    assert sorted(rows(study_of(tmp_path, tracks), query)) == [(reason, reason, None) for reason in tracks]


def test_a_missing_point_costs_only_its_own_angles(tmp_path):
    found = angles(study_of(tmp_path, {"p": without(figure(STRIDE), "left_wrist", "right_heel")}))["p"][0]
    assert found == approx(STRIDE * [[1, 1, 1, 1, np.nan], [1, 1, np.nan, 1, 1]], abs=0.01, nan_ok=True)


def test_the_usual_spellings(tmp_path):
    spellings = ["{S}{Part}", "{part}_{s}", "{Side} {Part}", "{part}.{side}"]
    for number, spelling in enumerate(spellings):
        names = ["Nose"]
        for side, _, part in (name.replace("foot_index", "bigToe").partition("_") for name in KEYPOINTS[1:]):
            words = {"side": side, "s": side[0], "part": part}
            names.append(spelling.format(**words, **{key.title(): word.title() for key, word in words.items()}))
        found = angles(study_of(tmp_path / str(number), {"p": figure(STRIDE)}, tuple(names)))
        assert found["p"][0] == approx(STRIDE, abs=0.01), names


@pytest.mark.parametrize(
    ("first_keypoint", "options", "refusal"),
    [
        ("tail_base", {}, "the keypoint tail_base is an animal's"),
        ("nose", {"metadata": "path,species\na.mp4,macaque\n"}, "its species is macaque"),
        ("nose", {"sides": "image"}, "its left and right are the image's, not the person's"),
        ("tailbone", {}, None),
        ("ponytail", {"metadata": "path,species\na.mp4,Human\n"}, None),
    ],
)
def test_only_a_person_with_their_own_sides_has_angles(tmp_path, first_keypoint, options, refusal):
    study = study_of(tmp_path, {"p": figure(STRIDE)}, (first_keypoint, *KEYPOINTS[1:]), **options)
    query = "SELECT refusal, (SELECT count(angle_deg) FROM clinical_angles) FROM human_tracks"
    assert rows(study, query) == [(refusal, 0 if refusal else 30)]


def test_a_query_about_one_clip_reads_no_other(tmp_path):
    pose = {"p": np.stack([figure(STRIDE)] * 3)}
    with connect(given_study(tmp_path, {"a.mp4": pose, "b.mp4": pose}, keypoints=KEYPOINTS)) as study:
        key = study.sql("SELECT min(clip) FROM clips").fetchall()[0][0]
        for view in ("clinical_angles", "range_of_motion"):
            plan = study.sql(f"EXPLAIN (FORMAT json) FROM {view} WHERE clip = '{key}'").fetchall()[0][1]
            assert plan.count('"name": "READ_PARQUET"') == plan.count('"Scanning Files": "1/2"') > 0


@pytest.mark.parametrize("name", ["overground", "treadmill"])
def test_motion_capture_is_right_from_the_side_and_withheld_from_elsewhere(data, tmp_path, name):
    walk = read_walks(data)[name]
    tracks = {str(turn): walk.seen(turn)[:400] for turn in (0, 180, 10, 170, 35, 90, 225, 270)}
    found = angles(study_of(tmp_path, tracks, tuple(walk.joints), fps=RATE))
    assert all(np.isnan(found[turn]).all() for turn in ("35", "90", "225", "270"))
    movements = MOVEMENTS if name == "overground" else MOVEMENTS[1:3]
    for turn, side, movement in ((t, s, m) for t in ("0", "180", "10", "170") for s in SIDES for m in movements):
        ours = found[turn][:, SIDES.index(side), MOVEMENTS.index(movement)]
        assert np.abs(ours - walk.true_angle(side, movement)[:400]).mean() < (5 if turn in ("0", "180") else 8)
        if (side, movement) in walk.laboratory:  # The laboratory's own model confirms each sign.
            assert np.corrcoef(ours, walk.laboratory[side, movement][:400])[0, 1] > 0.8


@pytest.mark.slow
def test_real_predictions_of_people_and_of_a_mouse(data, tmp_path):
    recordings, people = tmp_path / "recordings", data / "people/jhmdb/mediapipe/train"
    shutil.copytree(data / "cameras/person-4cam/pose/cam03_json", recordings / "frontal_json")
    shutil.copy(people / "walk_59.mediapipe.csv", recordings / "walks_right.csv")
    shutil.copy(people / "jump_22.mediapipe.csv", recordings / "jumps_left.csv")
    shutil.copy(min((data / "behaviour/gait/mouse-beam").glob("*SIMI*")), recordings / "mouse.csv")
    (tmp_path / "metadata.csv").write_text("path,fps\nfrontal,60\nwalks_right,30\njumps_left,30\nmouse,100\n")
    (tmp_path / "pose.yaml").touch()
    update(tmp_path)
    query = """SELECT path, min(p05_deg) > -10, max(max_deg) > 40 FROM range_of_motion JOIN clips USING (clip)
        WHERE movement = 'knee_flexion' GROUP BY path ORDER BY path"""
    bent = [("frontal_json", None, None), ("jumps_left.csv", True, True), ("walks_right.csv", True, True)]
    assert rows(tmp_path, query) == bent
    unsure = (
        "SELECT count(angle_deg), bool_or(withheld = 'a point is unsure') FROM clinical_angles WHERE confidence < 0.5"
    )
    assert rows(tmp_path, unsure) == [(0, True)]
