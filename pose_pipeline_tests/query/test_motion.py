"""Kinematics, immobility and quality, against cases worked out by hand."""

import numpy as np
import pytest
from pytest import approx

from pose_pipeline import UserError, connect
from pose_pipeline.tables.metrics import centres
from pose_pipeline_tests.studies import rows
from testbed.given import given_study, walker


def test_a_straight_walk_with_a_gap(tmp_path):
    points = walker(3 * np.arange(20), 4 * np.arange(20))
    points[8:12] = np.nan
    clips = {"a.mp4": {"m": points}, "b.mp4": {"m": points}}
    with connect(given_study(tmp_path, clips, "path,px_per_mm\na.mp4,2\n")) as study:
        # 16 frames are seen, in two runs of 7 steps of 5 px each, 0.1 s apart.
        totals = "coverage, tracked_s, distance_px, distance_mm, mean_speed_px_s, mean_speed_mm_s, body_length_px"
        assert study.sql(f"SELECT {totals} FROM track_metrics ORDER BY clip").fetchall() == [
            approx((0.8, 1.6, 70, 35, 50, 25, 20)),
            approx((0.8, 1.6, 70, None, 50, None, 20)),
        ]
        assert study.sql("SELECT count(*), max(speed_px_s), max(speed_mm_s) FROM steps").fetchall()[0] == (
            approx((28, 50, 25))
        )
        motion = "vx_px_s, vy_px_s, speed_mm_s, acceleration_px_s2, heading_deg, course_deg, x_mm"
        assert study.sql(
            f"SELECT {motion} FROM kinematics WHERE x_mm > 0 AND frame IN (6, 7) ORDER BY 7"
        ).fetchall() == [
            approx((30, 40, 25, 0, 0, 53.1301, 9), abs=1e-3),
            approx((30, 40, 25, None, 0, 53.1301, 10.5), abs=1e-3),
        ]
        assert study.sql(
            "SELECT coverage, distance_px, mean_speed_mm_s FROM keypoint_metrics WHERE keypoint = 'nose' ORDER BY clip"
        ).fetchall()[0] == approx((0.8, 70, 25))


def test_speed_and_acceleration_follow_real_timestamps(tmp_path):
    time_s = np.array([0, 0.1, 0.3, 0.35, 0.6])
    study = given_study(tmp_path, {"a.mp4": {"m": walker(100 * time_s**2)}}, time_s=time_s, px_per_mm=4)
    for view in ("kinematics", "keypoint_kinematics"):
        found = rows(study, f"SELECT time_s, speed_px_s, acceleration_mm_s2 FROM {view} WHERE frame BETWEEN 1 AND 3")
        assert found and all((speed, push) == approx((200 * at, 50), rel=1e-4) for at, speed, push in found)


def test_heading_turning_limbs_and_joints(tmp_path):
    # The tail stays left of the back. The nose points down, then left and a little down, then left and a little up.
    points = np.array([[nose, (0, 0), (-10, 0)] for nose in [(0, 10), (-30, 20), (-30, -20)]], float) + 50
    with connect(given_study(tmp_path, {"a.mp4": {"m": points}}, px_per_mm=2)) as study:
        assert study.sql("SELECT heading_deg, turning_deg_s FROM kinematics ORDER BY frame").fetchall() == [
            approx((45, None)),
            approx((135, 900)),
            approx((-135, 900)),
        ]
        assert study.sql(
            "SELECT parent, child, length_px, length_mm FROM limb_lengths WHERE frame = 0 ORDER BY 1"
        ).fetchall() == [
            ("back", "tail_base", 10, 5),
            ("nose", "back", 10, 5),
        ]
        assert study.sql("SELECT * EXCLUDE (clip, time_s, track) FROM joint_angles ORDER BY frame").fetchall() == [
            approx((0, "back", "nose", "tail_base", 90, 90)),
            approx((1, "back", "nose", "tail_base", 33.69, 33.69), abs=0.01),
            approx((2, "back", "nose", "tail_base", 33.69, -33.69), abs=0.01),
        ]


def test_keypoints_that_drop_out_move_nothing(tmp_path):
    points = walker(2 * np.arange(30))
    points[:4, 0] = points[10:20:2, 2] = points[15:25, 1] = points[27:, :2] = np.nan
    study = given_study(tmp_path, {"a.mp4": {"m": points}})
    assert np.allclose(
        rows(study, "SELECT x, step_px FROM centres WHERE frame > 0"), [(2 * t, 2) for t in range(1, 30)]
    )


def test_windows_join_without_a_jump(tmp_path, monkeypatch):
    monkeypatch.setattr(centres, "WINDOW_FRAMES", 20)
    monkeypatch.setattr(centres, "MARGIN_FRAMES", 4)
    whole, noseless = walker(np.arange(100)), walker(np.zeros(100))
    noseless[10:90, 0] = np.nan
    study = given_study(tmp_path, {"a.mp4": {"whole": whole, "noseless": noseless}})
    found = rows(study, "SELECT count(*), count(step_px), max(step_px) FROM centres GROUP BY track ORDER BY track")
    assert found == [approx((100, 99, 5 / 20)), approx((100, 99, 1))]  # Losing the nose shifts the mean by 5 px.


def test_the_centre_and_heading_can_be_chosen(tmp_path):
    clips = {"a.mp4": {"m": walker([30, 30])}}
    study = given_study(tmp_path / "a", clips, analysis={"centre": ["nose", "back"], "heading": ["nose", "back"]})
    assert rows(study, "SELECT DISTINCT x, heading_deg FROM centres") == [(35, 180)]
    with pytest.raises(UserError, match=r"analysis\.centre names 'neck', but the keypoints are nose, back"):
        given_study(tmp_path / "b", clips, analysis={"centre": ["neck"]})


@pytest.mark.parametrize("speed", ["0.2 bodies/s", "4 px/s", "0.2 cm/s"])
def test_immobility(tmp_path, speed):
    # It walks for 1 s, rests 2 s, walks 0.5 s, rests 0.6 s, walks 0.5 s, and rests 3 s, of which one frame is lost.
    steps = np.repeat([0, 5, 0, 5, 0, 5, 0], [1, 10, 20, 5, 6, 5, 30])
    points = walker(np.cumsum(steps))
    points[61] = np.nan
    study = given_study(tmp_path, {"a.mp4": {"m": points}}, px_per_mm=2, analysis={"immobile_speed": speed})
    assert rows(study, "SELECT start_frame, end_frame, start_s, duration_s FROM immobility_bouts ORDER BY 1") == [
        approx((10, 30, 1, 2)),
        approx((46, 60, 4.6, 1.4)),
        approx((62, 76, 6.2, 1.4)),
    ]
    assert rows(study, "SELECT immobile_s, immobile_bouts FROM track_metrics") == [approx((4.8, 3))]


def test_jitter_at_a_high_rate_is_still_rest(tmp_path):
    points = walker(50 + 0.1 * (-1) ** np.arange(501))  # 50 px/s from frame to frame
    study = given_study(tmp_path, {"a.mp4": {"m": points}}, time_s=np.arange(501) / 250)
    assert rows(study, "SELECT immobile_s, jitter_px FROM track_metrics") == [approx((2, 0.2), rel=1e-3)]


def test_a_threshold_in_millimetres_without_a_scale_gives_null(tmp_path):
    study = given_study(tmp_path, {"a.mp4": {"m": walker([1] * 30)}}, analysis={"immobile_speed": "5 mm/s"})
    assert rows(study, "SELECT immobile_s, immobile_bouts FROM track_metrics") == [(None, None)]


def test_shares_repaired_and_filled(tmp_path):
    origin = np.full((10, 3), "detected")
    origin[:3, 0], origin[4:, 2] = "repaired", "filled"
    study = given_study(tmp_path, {"a.mp4": {"m": walker(np.arange(10))}}, origin=origin)
    shares = "SELECT repaired_share, filled_share"
    assert rows(study, f"{shares}, tracks, coverage, jitter_px FROM clip_quality") == [approx((0.1, 0.2, 1, 1, 0))]
    assert rows(study, f"{shares} FROM keypoint_metrics ORDER BY keypoint") == [(0, 0), (0.3, 0), (0, 0.6)]
