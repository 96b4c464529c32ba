"""Animals that go out of sight in or at a zone, against cases worked out by hand."""

import numpy as np
import pytest
from pytest import approx

from pose_pipeline import UserError, connect
from pose_pipeline_tests.studies import rows
from testbed.given import given_study, walker

LIGHT, DARK = {"rectangle": [0, 0, 100, 100]}, {"polygon": [[100, 0], [200, 0], [200, 100], [100, 100]]}


def scene(*parts):
    """Each part is the seconds for which a mouse is unseen, or (seconds, from x, to x) for a straight walk."""
    xs = [
        np.linspace(*part[1:], round(10 * part[0])) if isinstance(part, tuple) else np.full(round(10 * part), np.nan)
        for part in parts
    ]
    return walker(np.concatenate(xs))


SCENES = {
    "deep inside": scene((17, 50, 50), (3, 150, 150), 40, (3, 150, 150), (3, 50, 50)),
    "through the door": scene((13, 20, 98), 40, (13, 98, 20)),
    "still at the door": scene((13, 98, 98), 40, (13, 98, 98)),
    "to the end": scene((20, 50, 50), (6, 150, 150), 40),
    "from the start": scene(40, (6, 150, 150), (20, 50, 50)),
    "found far away": scene((6, 150, 150), 40, (20, 20, 20)),
    "lost in the light": scene((13, 50, 50), 40, (13, 50, 50)),
    "a lapse at the door": scene((32.5, 95, 95), 0.5, (33, 95, 95)),
    "a lapse inside": scene((32.5, 150, 150), 0.5, (33, 150, 150)),
}


def zone_times(folder, zones, scenes=None, **analysis):
    """By default the scenes are tracks of two recordings, apart where one could be the next piece of another."""
    early, late = SCENES.copy(), {"from the start": SCENES["from the start"]}
    del early["from the start"]
    study = given_study(
        folder, {"a.mp4": scenes} if scenes else {"a.mp4": early, "b.mp4": late}, zones=zones, analysis=analysis
    )
    found = rows(study, "SELECT zone, track, time_s, hidden_s, unplaced_s FROM zone_metrics")
    return {name: {track: approx(tuple(rest)) for zone, track, *rest in found if zone == name} for name, *_ in found}


def test_a_mouse_that_vanishes_at_a_shelter_stays_in_it(tmp_path):
    found = zone_times(tmp_path, {"light": LIGHT, "Dark box": DARK, "floor": {"rectangle": [0, 0, 200, 100]}})
    assert found["Dark box"] == {
        "deep inside": (46, 40, 0),
        "through the door": (40, 40, 0),
        "still at the door": (40, 40, 0),
        "to the end": (46, 40, 0),
        "from the start": (46, 40, 0),
        "found far away": (6, 0, 40),
        "lost in the light": (0, 0, 0),
        "a lapse at the door": (0, 0, 0),
        "a lapse inside": (66, 0.5, 0),
    }
    assert found["light"]["through the door"] == (26, 0, 0) and found["light"]["lost in the light"] == (66, 40, 0)
    assert found["floor"]["to the end"] == (66, 40, 0)
    figures = "SELECT track, time_share, entries, latency_s FROM zone_metrics WHERE zone = 'Dark box'"
    visits = {track: tuple(rest) for track, *rest in rows(tmp_path, figures)}
    assert visits["through the door"] == approx((40 / 66, 1, 13))
    assert visits["from the start"] == approx((46 / 66, 1, 0))


def test_any_other_zone_gets_the_time_only_where_the_evidence_is_clear(tmp_path):
    found = zone_times(tmp_path, {"hell": LIGHT, "dunkel": DARK})
    assert found["dunkel"] == {
        "deep inside": (46, 40, 0),
        "through the door": (40, 40, 0),
        "still at the door": (0, 0, 40),
        "to the end": (6, 0, 40),
        "from the start": (6, 0, 40),
        "found far away": (6, 0, 40),
        "lost in the light": (0, 0, 0),
        "a lapse at the door": (0, 0, 0),
        "a lapse inside": (65.5, 0, 0),
    }
    assert found["hell"]["through the door"] == (26, 0, 0) and found["hell"]["still at the door"] == (26, 0, 40)


def test_shelters_can_be_named(tmp_path):
    found = zone_times(tmp_path, {"dark": LIGHT, "dunkel": DARK}, shelters=["dunkel"])
    assert found["dunkel"]["to the end"] == (46, 40, 0) and found["dark"]["still at the door"] == (26, 0, 0)
    with pytest.raises(UserError, match=r"pose.yaml: analysis.shelters names 'dunkle', but the zones are dunkel"):
        zone_times(tmp_path, {"dunkel": DARK}, shelters=["dunkle"])


def test_a_mouse_that_leaves_the_only_zone_hides_elsewhere(tmp_path):
    found = zone_times(tmp_path, {"light": LIGHT}, {"m": SCENES["through the door"]})
    assert (found["light"]["m"], found["elsewhere"]["m"]) == ((26, 0, 0), (40, 40, 0))


def test_a_single_keypoint_can_hide(tmp_path):
    tracks = {"m": SCENES["through the door"][:, 1:2]}
    study = given_study(tmp_path, {"a.mp4": tracks}, keypoints=["centre"], zones={"far": DARK})
    assert rows(study, "SELECT time_s FROM zone_metrics WHERE zone = 'far'") == [approx((40,))]


def test_two_pieces_of_one_track_do_not_both_get_the_hidden_time(tmp_path):
    pieces = {"before": scene((3, 150, 150), 43), "after": scene(43, (3, 150, 150))}
    assert zone_times(tmp_path, {"dark": DARK}, pieces)["dark"] == {"before": (3, 0, 43), "after": (3, 0, 43)}


def test_hidden_time_is_counted_once_and_only_while_analysed(tmp_path):
    rng = np.random.default_rng(0)
    time_s = np.append(0, np.cumsum(rng.uniform(0.05, 0.15, 599)))
    tracks = {}
    for number in range(6):
        tracks[f"m{number}"] = walker(100 + 80 * np.sin(np.cumsum(rng.normal(0, 0.04, 600))))
        tracks[f"m{number}"][np.repeat(rng.random(40) < 0.4, 15)] = np.nan
    zones = {"light": LIGHT, "nest": {"circle": [150, 50, 15]}}
    study = given_study(tmp_path, {"a.mp4": tracks}, "path,start_s\na,5\n", time_s, zones=zones)
    with connect(study) as connection:
        totals = connection.sql(
            """SELECT any_value(tracked_s), sum(time_s - hidden_s), sum(time_share), sum(time_s), sum(hidden_s)
            FROM zone_metrics JOIN track_metrics USING (clip, track) GROUP BY track"""
        ).fetchall()
    tracked_s, seen_s, share, placed_s, hidden_s = np.transpose(totals)
    assert seen_s == approx(tracked_s) and share == approx(1)
    assert placed_s.max() < time_s[-1] - 4.8 and hidden_s.min() > 1
