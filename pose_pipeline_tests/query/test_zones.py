"""Zones, time bins and pairs, against cases worked out by hand."""

import numpy as np
import pytest
from pytest import approx

from pose_pipeline import UserError, connect
from pose_pipeline.study.settings.shapes import Shape
from pose_pipeline_tests.studies import rows
from testbed.given import BODY, given_study, walker

FIGURES = "zone, time_s, time_share, entries, latency_s, distance_px"


def test_a_walk_through_three_shapes(tmp_path):
    zones = {
        "box": {"rectangle": [20, 0, 50, 100]},
        "disc": {"circle": [80, 50, 12]},
        "it's a wedge": {"polygon": [[100, 0], [140, 0], [100, 100]]},
        "never": {"circle": [0, 0, 5]},
    }
    study = given_study(tmp_path, {"a.mp4": {"m": walker(5 * np.arange(30))}}, zones=zones, px_per_mm=5)
    assert rows(study, f"SELECT {FIGURES}, distance_mm FROM zone_metrics ORDER BY zone") == [
        approx(("box", 0.6, 0.2, 1, 0.4, 30, 6)),  # x = 20 to 45
        approx(("disc", 0.5, 5 / 30, 1, 1.4, 25, 5)),  # 70 to 90
        approx(("elsewhere", 1.5, 0.5, 3, 0, 70, 14)),  # 0 to 15, 50 to 65 and 120 on; 95 alone is too brief
        approx(("it's a wedge", 0.4, 4 / 30, 1, 2, 20, 4)),  # 100 to 115
        approx(("never", 0, 0, 0, None, 0, 0)),
    ]


def test_hovering_and_being_lost_are_not_entries(tmp_path):
    pattern = "....I....IIII.IIII????III.....III"
    points = walker([{".": 10, "I": 60, "?": np.nan}[each] for each in pattern])
    study = given_study(
        tmp_path,
        {"a.mp4": {"m": points}},
        "path,start_s\na.mp4,0.2\n",
        zones={"in": {"rectangle": [50, 0, 99, 99]}},
        analysis={"dwell_s": 0.3},
    )
    visits = rows(study, "SELECT start_frame, end_frame, duration_s FROM zone_visits WHERE zone = 'in' ORDER BY 1")
    assert visits == [approx((9, 24, 1.6)), approx((30, 32, 0.3))]
    assert rows(study, f"SELECT {FIGURES} FROM zone_metrics WHERE zone = 'in'") == [
        approx(("in", 1.5, 15 / 27, 2, 0.7, 200))
    ]


def test_zones_and_bins_add_up_to_the_total(tmp_path):
    rng = np.random.default_rng(0)
    points = walker(*rng.integers(0, 11, (2, 400)) * 10.0)  # Many centres lie on a shared edge.
    points[rng.random(400) < 0.1] = np.nan
    zones = {
        "left": {"rectangle": [0, 0, 30, 100]},
        "upper": {"polygon": [[30, 0], [90, 0], [30, 90]]},
        "lower": {"polygon": [[30, 90], [90, 0], [90, 90]]},
    }
    time_s = np.cumsum(rng.uniform(0.02, 0.05, 400))
    study = given_study(
        tmp_path, {"a.mp4": {"m": points}}, time_s=time_s - time_s[0], zones=zones, analysis={"bin_s": 1.5}
    )
    with connect(study) as connection:
        total = connection.sql("SELECT tracked_s, distance_px FROM track_metrics").fetchall()[0]
        for view, time in (("zone_metrics", "time_s"), ("time_bins", "tracked_s"), ("zone_bins", "inside_s")):
            assert connection.sql(f"SELECT sum({time}), sum(distance_px) FROM {view}").fetchall()[0] == approx(total)


def test_bins_start_with_the_analysis(tmp_path):
    study = given_study(
        tmp_path,
        {"a.mp4": {"m": walker(2 * np.arange(30))}},
        "path,start_s,px_per_mm\na.mp4,0.5,2\n",
        zones={"far": {"rectangle": [40, 0, 99, 99]}},
        analysis={"bin_s": 1},
        px_per_mm=100,
    )
    assert rows(study, "SELECT bin, start_s, tracked_s, distance_mm, mean_speed_px_s FROM time_bins ORDER BY 1") == [
        approx((0, 0.5, 1, 9, 20)),
        approx((1, 1.5, 1, 10, 20)),
        approx((2, 2.5, 0.5, 5, 20)),
    ]
    assert rows(study, "SELECT time_share FROM zone_bins WHERE zone = 'far' ORDER BY bin") == [
        (0,),
        approx((0.5,)),
        (1,),
    ]


def test_a_recording_has_its_own_zones(tmp_path):
    clips = {name: {"m": walker([10, 60, 60, 60])} for name in ("a.mp4", "b.mp4")}
    moved = {"b.mp4": {"zones": {"nest": {"circle": [60, 50, 5]}}}}
    study = given_study(tmp_path, clips, zones={"nest": {"rectangle": [0, 0, 20, 99]}}, recordings=moved)
    assert rows(study, "SELECT time_share FROM zone_metrics WHERE zone = 'nest' ORDER BY clip") == [
        approx((0.25,)),
        approx((0.75,)),
    ]


def test_in_zone_agrees_with_the_arena_test(tmp_path):
    rng = np.random.default_rng(1)
    zones = {f"tangle {i}": {"polygon": rng.uniform(0, 100, (3 + i, 2)).tolist()} for i in range(8)}
    zones |= {"disc": {"circle": [40, 60, 25]}, "box": {"rectangle": [10, 20, 70, 50]}}
    study = given_study(tmp_path, {"a.mp4": {"m": rng.uniform(0, 100, (100, 3, 2))}}, zones=zones)
    found = rows(study, "SELECT zone, x, y, in_zone(z, x, y) FROM poses JOIN zones AS z USING (clip)")
    assert len(found) == 3000
    assert all(Shape(**zones[zone]).contains(np.array([x, y])) == inside for zone, x, y, inside in found)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"zones": {"elsewhere": {"circle": [1, 1, 1]}}}, "give yours another name"),
        ({"zones": {"a": {"cirle": [1, 1, 1]}}}, "did you mean circle"),
        ({"analysis": {"immobile_speed": 20}}, "analysis.immobile_speed: give a number and its unit"),
        ({"analysis": {"contact_distance": "5 mm/s"}}, "such as `20 px`"),
    ],
)
def test_mistaken_settings_are_named(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        given_study(tmp_path, {"a.mp4": {"m": walker([1, 2])}}, **settings)


def test_one_follows_another_and_touches_it(tmp_path):
    # Both face right and are 20 px long, so nose and tail are within 4 px when the centres are within 24.
    gap = np.array([60, 40, 24, 22, 22, 30, 23, 30, 30, 30], float)
    beside = walker(np.full(10, 10.0), 90, BODY[:, ::-1])
    tracks = {"a": walker(np.full(10, 10.0)), "b": walker(10 + gap), "c": beside}
    with connect(given_study(tmp_path, {"a.mp4": tracks}, px_per_mm=2)) as study:
        assert study.sql(
            "SELECT other, distance_px, distance_mm, bearing_deg, facing FROM pairs "
            "WHERE frame = 1 AND track = 'a' ORDER BY 1"
        ).fetchall() == [("b", 40, 20, 0, True), ("c", 40, 20, 90, False)]
        assert study.sql("SELECT * EXCLUDE (clip) FROM contact_bouts").fetchall() == [
            approx(("a", "b", 2, 4, 0.2, 0.5, 0.3))
        ]
        assert study.sql(
            "SELECT * EXCLUDE (clip) FROM pair_metrics WHERE 'c' NOT IN (track, other) ORDER BY 1"
        ).fetchall() == [
            approx(("a", "b", 1, 31.1, 15.55, 1, 0.3, 1)),
            approx(("b", "a", 1, 31.1, 15.55, 0, 0.3, 1)),
        ]
