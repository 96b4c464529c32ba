"""The report's comparisons against cases worked out by hand."""

import numpy as np
import pytest

from pose_pipeline import connect
from pose_pipeline.report import groups
from pose_pipeline.report.palette import colour
from pose_pipeline.study.study import Study
from testbed.given import given_study, walker


def compared(study, factor, paths=None):
    keys = [key for key, path in Study(study).paths.items() if paths is None or path in paths]
    with connect(study) as connection:
        return {each.title: each for each in groups.comparisons(connection, factor, keys, "px")}


def walk(distance, y=50.0):
    return walker(np.linspace(20, 20 + distance, 21), y)


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    """Five mice on two days, each alone."""
    distances = {"m1": (40, 60), "m2": (60, 84), "m3": (50, 66), "m4": (100, 124), "m5": (120, 156)}
    clips = {f"{mouse}_{day}.mp4": {"x": walk(both[day])} for mouse, both in distances.items() for day in (0, 1)}
    lines = [f"{path},{path[:2]},{'wt' if path < 'm4' else 'ko'},day {path[3]}" for path in clips]
    return given_study(tmp_path_factory.mktemp("sessions"), clips, "\n".join(["path,animal,genotype,day", *lines]))


def test_an_animal_is_one_dot_however_often_it_was_filmed(sessions):
    figures = compared(sessions, "genotype")
    ko, wt = figures["Distance"].groups
    assert (ko.values, ko.recordings) == (pytest.approx([112, 138]), 4)
    assert (wt.values, wt.recordings) == (pytest.approx([50, 72, 58]), 6)
    assert ko.interval == pytest.approx(12.706 * 13, rel=1e-3)
    assert [figures["Distance"].chart.count(f"fill: {colour(group)}".encode()) for group in (0, 1)] == [2, 3]
    assert "Contact" not in figures
    with connect(sessions) as connection:
        assert groups.factors(connection, ()) == ["genotype", "day"]


def test_only_the_reported_clips_count(sessions):
    ko, wt = compared(sessions, "genotype", ["m1_0.mp4", "m1_1.mp4", "m2_1.mp4", "m4_0.mp4"])["Distance"].groups
    assert (ko.values, wt.values) == (pytest.approx([100]), pytest.approx([50, 84]))


def test_a_pair_is_one_dot_of_contact(tmp_path):
    clips = {f"{name}.mp4": {"x": walk(40), "y": walk(60, y)} for name, y in (("a", 51), ("b", 90), ("c", 90))}
    clips["a.mp4"]["y"] = walk(40, 51)
    lines = [f"{path},{track},{path[0]}{track},{'ko' if path < 'c' else 'wt'}" for path in clips for track in "xy"]
    figures = compared(given_study(tmp_path, clips, "\n".join(["path,track,animal,genotype", *lines])), "genotype")
    assert [group.values.tolist() for group in figures["Contact"].groups] == [pytest.approx([2.1, 0]), [0]]
    assert [group.values.tolist() for group in figures["Bouts of contact"].groups] == [[1, 0], [0]]
    assert [len(group.values) for group in figures["Distance"].groups] == [4, 2]
