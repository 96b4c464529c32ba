"""Time bins carry every metric, and agree with the totals."""

import numpy as np
import pytest
from pytest import approx

from pose_pipeline import connect
from pose_pipeline_tests.studies import configure, rows
from testbed.given import given_study, walker

ZONES = {"nest": {"rectangle": [0, 0, 40, 99]}, "far": {"circle": [80, 50, 20]}}
VIEWS = {
    "bin_values": ("metric_values", "clip, track, zone"),
    "pair_bins": ("pair_metrics", "clip, track, other"),
    "keypoint_bins": ("keypoint_metrics", "clip, track, keypoint"),
}


@pytest.fixture(scope="module")
def wanderers(tmp_path_factory):
    rng = np.random.default_rng(0)

    def wander():
        steps = rng.normal(0, 0.15, 450) * np.repeat(rng.random(30) < 0.7, 15)
        points = walker(50 + 50 * np.sin(np.cumsum(steps)))
        points[np.repeat(rng.random(30) < 0.2, 15)] = np.nan
        return points

    clips = {path: {track: wander() for track in "xyz"} for path in ("a.mp4", "b.mp4")}
    time_s = np.append(0, np.cumsum(rng.uniform(0.07, 0.13, 449)))
    folder = tmp_path_factory.mktemp("wanderers")
    return given_study(folder, clips, "path,start_s\na,2\n", time_s, zones=ZONES, px_per_mm=2)


def figures(connection, view, keys, only="true"):
    """Each figure by its keys and name, summed over the bins."""
    long = (
        view
        if view.endswith("values")
        else f"(UNPIVOT {view} ON COLUMNS('_(s|px|mm|share)$|cov|conf|contacts') INTO NAME metric VALUE value)"
    )
    query = f"SELECT {keys}, metric, sum(value) FROM {long} WHERE metric != 'start_s' AND {only} GROUP BY ALL"
    return {tuple(key): value for *key, value in connection.sql(query).fetchall()}


@pytest.mark.parametrize("binned", VIEWS)
@pytest.mark.parametrize(
    ("bin_s", "only"),
    [(1000, "true"), (3.7, "NOT regexp_matches(metric, 'mean|share|coverage|latency|length|jitter')")],
    ids=["one bin is the total", "bins add up"],
)
def test_bins_agree_with_the_totals(wanderers, binned, bin_s, only):
    configure(wanderers, zones=ZONES, px_per_mm=2, analysis={"bin_s": bin_s})
    total, keys = VIEWS[binned]
    with connect(wanderers) as connection:
        expected = figures(connection, total, keys, only)
        assert figures(connection, binned, keys, only) == approx(expected, abs=1e-6)
    found = {key[-1] for key, value in expected.items() if value}
    assert found >= {"hidden_s", "unplaced_s", "immobile_bouts", "contacts"} if binned == "bin_values" else found


def test_a_bout_is_shared_between_its_bins_and_counted_in_the_first(tmp_path):
    # From frame 5 to frame 24 the visitor rests in the zone, against its host.
    visitor = walker(np.concatenate([200 - 20 * np.arange(5), np.full(20, 72), 120 + 20 * np.arange(5)]))
    tracks, zones = {"host": walker(np.full(30, 50)), "visitor": visitor}, {"by": {"rectangle": [60, 0, 80, 99]}}
    study = given_study(tmp_path, {"a.mp4": tracks}, zones=zones, analysis={"bin_s": 1})
    query = "SELECT metric, list(value ORDER BY bin) FROM bin_values WHERE track = 'visitor'"
    found = dict(rows(study, f"{query} AND coalesce(zone, 'by') = 'by' GROUP BY metric"))
    assert found["immobile_bouts"] == found["contacts"] == found["entries"] == [1, 0, 0]
    assert found["contact_s"] == found["time_s"] == approx([0.5, 1, 0.5])
    assert found["immobile_s"] == approx([0.4, 1, 0.5]) and found["latency_s"] == approx([0.5])
