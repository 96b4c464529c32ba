"""A pose file is held against its video: what the files state is applied, and any other misfit fails the clip."""

import json
import pickle
import shutil
from fractions import Fraction

import cv2
import h5py
import numpy as np
import pytest
from pytest import approx

from pose_pipeline import UserError
from pose_pipeline.formats.video import write_video
from pose_pipeline_tests.lab_files import (
    FRAMES,
    NAMES,
    SCORER,
    SIZE,
    distances,
    encode,
    film,
    jittered,
    length_of,
    recording,
    scene,
    write_deeplabcut,
    write_plain,
    write_table,
)
from pose_pipeline_tests.studies import configure, rows, update
from testbed.pairs import TRAVELLING, verdicts


def largest_error(study, truth):
    update(study, "detections")
    found = rows(study, "SELECT frame, keypoint, x, y FROM detections")
    assert len(found) == truth[..., 0].size
    return max(np.abs(truth[frame, NAMES.index(name)] - (x, y)).max() for frame, name, x, y in found)


@pytest.mark.parametrize(
    ("misplace", "cause"),
    [
        (lambda points: points - (60, 25), r"an offset.* about \+(5\d|6\d) is added to x and \+(1\d|2\d|3\d) to y"),
        (lambda points: points / 2, "a scale: they were made on frames 0.5 times"),
        (lambda points: points * 1.5, "a scale: they were made on frames 1.5 times"),
        (lambda points: points[..., ::-1] * (-1, 1) + (SIZE[1] - 1, 0), "a rotation.* 90° clockwise"),
        (lambda points: points * (1, -1) + (0, SIZE[1] - 1), "a reflection: their y runs upwards"),
        (lambda points: points[24:], "a shift in time: they are about 2[246] frames ahead"),
        (lambda points: scene(5, 1, 120)[1][::-1, 0] * 0.8, "another video"),
    ],
)
def test_poses_that_do_not_fit_fail_with_the_cause(tmp_path, misplace, cause):
    write_deeplabcut(recording(tmp_path, "a.csv"), jittered(misplace(film(tmp_path, "a.mp4", frames=120))))
    with pytest.raises(UserError, match=rf"a\.csv: its poses do not fit the video\. The likely cause is {cause}"):
        update(tmp_path, "detections")
    configure(tmp_path, detector={"check_fit": False})
    assert ("a.mp4", "detections") in update(tmp_path, "detections")


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize(("ending", "is_added_already"), [("", False), ("_filtered", False), ("", True)])
def test_deeplabcuts_crop_is_undone(tmp_path, protocol, ending, is_added_already):
    truth = film(tmp_path, "a.mp4")
    write_deeplabcut(recording(tmp_path, f"a{SCORER}{ending}.csv"), truth - (0 if is_added_already else (60, 25)))
    config = {"cropping": False, "mean": np.ones(3), "folder": tmp_path}
    meta = {"data": {"config": config, "cropping": True, "cropping_parameters": (60, 300, 25, 215)}}
    recording(tmp_path, f"a{SCORER}_meta.pickle").write_bytes(pickle.dumps(meta, protocol))
    assert largest_error(tmp_path, truth) < 0.01


def test_a_crop_file_is_never_run_and_a_broken_one_is_named(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    truth = film(tmp_path, "a.mp4")
    write_deeplabcut(recording(tmp_path, f"a{SCORER}.csv"), truth)
    meta = recording(tmp_path, f"a{SCORER}_meta.pickle")
    meta.write_bytes(pickle.dumps({"data": {"trap": Trap(), "cropping": False}}))
    assert largest_error(tmp_path, truth) < 0.01 and not (tmp_path / "ran").exists()
    meta.write_bytes(meta.read_bytes()[:20])
    with pytest.raises(UserError, match=r"_meta\.pickle: it should say whether"):
        update(tmp_path, "detections")


@pytest.mark.parametrize(("scale", "first_frame"), [(SIZE, 0), (1, 1), (SIZE, 1)])
def test_coordinates_from_0_to_1_and_frames_from_1_are_understood(tmp_path, scale, first_frame):
    truth = film(tmp_path, "a.mp4")
    write_plain(recording(tmp_path, "a.csv"), truth / scale, first_frame=first_frame)
    assert largest_error(tmp_path, truth) < 0.01


def test_coordinates_from_0_to_1_need_their_video(tmp_path):
    write_plain(recording(tmp_path, "a.csv"), scene()[1][:, 0] / SIZE)
    configure(tmp_path, video={"fps": 30})
    with pytest.raises(UserError, match="coordinates run from 0 to 1"):
        update(tmp_path)


@pytest.mark.parametrize("first_number", [0, 1, 1000])
def test_results_for_a_folder_of_images_go_by_the_images_names(tmp_path, first_number):
    (images, truth), results = scene(), []
    for frame, image in enumerate(images):
        cv2.imwrite(str(recording(tmp_path, f"a/{first_number + frame}.png")), image)
        values = np.column_stack([truth[frame, 0], np.full(5, 0.9)]).ravel().tolist()
        results += [{"image_id": f"{first_number + frame}.png", "keypoints": values}] * (frame > 3)
    recording(tmp_path, "a.json").write_text(json.dumps(results))
    configure(tmp_path, video={"fps": 30})
    update(tmp_path, "detections")
    found = rows(tmp_path, "SELECT frame, x FROM detections WHERE keypoint = 'point_0' ORDER BY frame")
    assert np.array(found) == approx(np.column_stack([np.arange(FRAMES), truth[:, 0, 0, 0]])[4:], abs=0.01)


def test_a_file_may_end_when_its_animal_leaves_and_may_outlast_a_trimmed_video(tmp_path):
    truth = film(tmp_path, "early.mp4")
    with h5py.File(recording(tmp_path, "early.analysis.h5"), "w") as file:
        file["tracks"], file["node_names"] = truth[:40, None].transpose(1, 3, 2, 0), np.array(NAMES, "S")
    film(tmp_path, "dlc.mp4", seed=1)
    write_deeplabcut(recording(tmp_path, f"dlc{SCORER}_el.csv"), scene(1)[1][:30, 0])
    write_video(recording(tmp_path, "trimmed.mp4"), scene(2)[0][:45], 30)
    write_deeplabcut(recording(tmp_path, "trimmed.csv"), scene(2)[1][:, 0])
    update(tmp_path)
    seen = "SELECT path, count(DISTINCT frame), count(DISTINCT track) FROM poses JOIN clips USING (clip) GROUP BY ALL"
    assert set(rows(tmp_path, seen)) == {("early.mp4", 40, 1), ("dlc.mp4", 30, 1), ("trimmed.mp4", 45, 1)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("smoothed_over", [1, 5], ids=["jitter", "filtered jitter"])
def test_a_still_animal_passes_however_its_points_shake(tmp_path, seed, smoothed_over):
    (images, truth), rng = scene(seed), np.random.default_rng(seed)
    write_video(recording(tmp_path, "a.mp4"), [images[0]] * 400, 30)
    noise = rng.normal(0, 2.5 * smoothed_over**0.5, (400 + smoothed_over - 1, 5, 2))
    shaken = truth[0, 0] + np.lib.stride_tricks.sliding_window_view(noise, smoothed_over, axis=0).mean(axis=-1)
    write_deeplabcut(recording(tmp_path, "a.csv"), shaken)
    assert ("a.mp4", "detections") in update(tmp_path, "detections")


@pytest.mark.parametrize("radius", [2, 4])
def test_a_tiny_animal_on_rough_ground_passes(tmp_path, radius):
    ground = cv2.GaussianBlur(np.random.default_rng(0).uniform(0, 255, SIZE[::-1]), (0, 0), 2).astype(np.uint8)
    ground, path = cv2.equalizeHist(ground) // 2 + 100, scene(0, 1, 120)[1][:, 0].mean(axis=1, keepdims=True)
    images = (cv2.circle(ground.copy(), np.rint(at[0]).astype(int).tolist(), radius, 0, -1) for at in path)
    write_video(recording(tmp_path, "a.mp4"), images, 30)
    write_deeplabcut(recording(tmp_path, "a.csv"), jittered(path), ["centre"])
    assert ("a.mp4", "detections") in update(tmp_path, "detections")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"frames": 90}, "It covers 90 frames, and the video has 60"), ({"x": 500}, "100% of its points lie outside")],
)
def test_where_nothing_moves_a_file_must_still_be_possible(tmp_path, options, message):
    write_video(recording(tmp_path, "a.mp4"), scene()[0][:1] * FRAMES, 30)
    still = scene()[1][0] + np.zeros((options.get("frames", FRAMES), 1, 1)) + (options.get("x", 0), 0)
    write_deeplabcut(recording(tmp_path, "a.csv"), still)
    with pytest.raises(UserError, match=message):
        update(tmp_path, "detections")


MEASURES = """SELECT (SELECT distance_px FROM track_metrics), (SELECT body_length_px FROM track_metrics),
    (SELECT avg(distance_px) FROM keypoint_metrics), (SELECT avg(speed_px_s) FROM kinematics),
    (SELECT avg(speed_px_s) FROM keypoint_kinematics), (SELECT avg(length_px) FROM limb_lengths),
    (SELECT avg(angle_deg) FROM joint_angles), (SELECT tracked_s FROM track_metrics)"""
CHAIN = {"edges": [NAMES[index : index + 2] for index in range(4)]}


def measures_of_the_plain_video(study):
    write_deeplabcut(recording(study, "a.csv"), film(study, "a.mp4"))
    configure(study, skeleton=CHAIN)
    update(study)
    return rows(study, MEASURES)[0]


@pytest.mark.parametrize("aspect", [Fraction(4, 3), Fraction(8, 9)])
def test_lengths_are_measured_in_square_pixels(tmp_path, aspect):
    expected, (images, truth) = measures_of_the_plain_video(tmp_path), scene()
    encode(recording(tmp_path, "a.mp4"), [cv2.resize(each, (int(320 / aspect), 240)) for each in images], None, aspect)
    write_deeplabcut(recording(tmp_path, "a.csv"), truth[:, 0] / (float(aspect), 1))
    update(tmp_path)
    assert rows(tmp_path, MEASURES)[0] == approx(expected, rel=0.01)
    assert rows(tmp_path, "SELECT max(x) FROM poses")[0][0] == approx(truth[..., 0].max() / aspect, abs=1)


@pytest.mark.parametrize("pause_s", [3, 60])
def test_time_that_was_not_filmed_counts_for_nothing(tmp_path, pause_s):
    images, truth = scene(0, 1, 120)
    filmed, after = np.r_[:30, 90:120], np.arange(60) >= 30  # The mouse walks on during the pause.
    encode(recording(tmp_path, "a.mp4"), [images[each] for each in filmed], np.arange(60) + after * pause_s * 30)
    write_deeplabcut(recording(tmp_path, "a.csv"), truth[filmed, 0])
    last = truth[119, 0].mean(axis=0).tolist()
    configure(tmp_path, zones={"all": {"rectangle": [0, 0, *SIZE]}, "end": {"circle": [*last, 30]}})
    update(tmp_path)
    walked = length_of(truth[:30, 0]) + length_of(truth[90:, 0])
    totals = "SELECT tracked_s, immobile_s, distance_px, mean_speed_px_s, duration_s, fps FROM track_metrics, clips"
    assert rows(tmp_path, totals) == [approx((2, 0, walked, walked / 58 * 30, 2, 30), rel=0.02)]
    assert rows(tmp_path, "SELECT frame, end_s - start_s FROM pauses") == [(30, approx(pause_s))]
    assert rows(tmp_path, "SELECT duration_s FROM zone_visits WHERE zone = 'all'") == [approx((2,))]
    assert 1 < rows(tmp_path, "SELECT latency_s FROM zone_metrics WHERE zone = 'end'")[0][0] < 2
    assert rows(tmp_path, "SELECT avg(distance_px) FROM keypoint_metrics")[0][0] == approx(walked, rel=0.05)
    fastest = np.linalg.norm(np.diff(truth[:, 0].mean(axis=1), axis=0), axis=1).max() * 30
    assert rows(tmp_path, "SELECT max(speed_px_s) FROM kinematics")[0][0] < 1.1 * fastest


def test_a_stated_rate_closes_a_pause_but_no_step_crosses_it(tmp_path):
    images, truth = scene(0, 1, 120)
    filmed = np.r_[:30, 90:120]
    encode(recording(tmp_path, "a.mp4"), [images[each] for each in filmed], filmed)
    write_deeplabcut(recording(tmp_path, "a.csv"), truth[filmed, 0])
    (tmp_path / "metadata.csv").write_text("path,fps\na.mp4,60\n")
    update(tmp_path)
    assert distances(tmp_path) == {"track_0": approx(length_of(truth[:30, 0]) + length_of(truth[90:, 0]), rel=0.02)}
    assert rows(tmp_path, "SELECT frame, end_s - start_s, duration_s FROM pauses, clips") == [(30, 0, approx(1))]


@pytest.mark.parametrize(
    ("title", "kept", "times"),
    [
        ("time", np.r_[:FRAMES:3], np.r_[:FRAMES:3] / 30),
        ("time_ms", np.r_[10:FRAMES:2], np.rint(np.r_[10:FRAMES:2] * 1000 / 30)),
        ("timestamp", np.r_[:FRAMES], 1.7e9 + np.random.default_rng(0).uniform(0.02, 0.08, FRAMES).cumsum()),
        ("timestamp", np.r_[:50], 1.7e9 + np.random.default_rng(1).uniform(0.01, 0.2, 50).cumsum()),
    ],
)
def test_rows_that_give_only_times_go_to_their_frames(tmp_path, title, kept, times):
    centres = film(tmp_path, "a.mp4").mean(axis=1)[kept]
    write_table(recording(tmp_path, "a.csv"), [[title, "x", "y"]], np.column_stack([times, centres]).tolist())
    update(tmp_path)
    found = np.array(rows(tmp_path, "SELECT frame, x, y FROM detections ORDER BY frame"))
    assert found == approx(np.column_stack([kept, centres]), abs=0.01)


@pytest.mark.parametrize(("title", "per_second"), [("time", 1), ("Time (ms)", 1000), ("time_s", 1)])
@pytest.mark.parametrize("has_frames", [False, True])
def test_without_a_video_a_tables_times_give_its_rate(tmp_path, title, per_second, has_frames):
    body = [[frame] * has_frames + [frame * per_second / 10, 50 + 2 * frame, 50] for frame in range(40)]
    write_table(recording(tmp_path, "a.csv"), [["frame"] * has_frames + [title, "x", "y"]], body)
    configure(tmp_path, video={"fps": 30})
    update(tmp_path)
    assert rows(tmp_path, "SELECT duration_s, mean_speed_px_s FROM clips, track_metrics") == [approx((4, 20), rel=0.02)]


def test_a_time_lapse_has_no_pauses(tmp_path):
    encode(recording(tmp_path, "a.mp4"), scene()[0], np.arange(FRAMES) * 60)
    write_deeplabcut(recording(tmp_path, "a.csv"), scene()[1][:, 0])
    update(tmp_path)
    assert distances(tmp_path) == {"track_0": approx(length_of(scene()[1][:, 0]), rel=0.02)}


def test_a_converted_video_is_one_observation_and_another_of_that_name_is_not(tmp_path):
    write_deeplabcut(recording(tmp_path, "a.csv"), film(tmp_path, "a.mp4"))
    update(tmp_path)
    encode(recording(tmp_path, "a.avi"), scene()[0])
    assert update(tmp_path) == set() and list(distances(tmp_path, "path")) == ["a.mp4"]
    film(tmp_path, "other.mp4", seed=5)
    shutil.move(recording(tmp_path, "other.mp4"), recording(tmp_path, "a.avi"))
    with pytest.raises(UserError, match="do not fit the video"):
        update(tmp_path)


@pytest.mark.slow
def test_real_pairs_pass_and_fail_once_they_are_misplaced(data):
    judged = list(verdicts(lambda group: group in (*TRAVELLING, "zebrafish-group", "jhmdb test")))
    assert [pair.video.name for pair, causes in judged if causes.pop("as it is")] == []
    assert all(all(causes.values()) for pair, causes in judged if pair.group != "jhmdb test")
    assert np.mean([bool(cause) for _, causes in judged for cause in causes.values()]) > 0.7


def test_tables_with_added_columns_do_not_make_duckdb_compare_every_pair_of_frames(tmp_path):
    write_deeplabcut(recording(tmp_path, "a.csv"), scene()[1][:, 0])
    configure(tmp_path, video={"fps": 30})
    update(tmp_path)
    ((_, plan),) = rows(tmp_path, "EXPLAIN FROM immobility_bouts")
    assert plan.lower().replace("_", " ").count("asof join") == 2
