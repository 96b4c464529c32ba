"""The report's comparisons against cases worked out by hand."""

import re

import numpy as np
import pytest
from scipy.stats import ttest_ind

from pose_pipeline import connect
from pose_pipeline.api.pages import report
from pose_pipeline.report import groups
from pose_pipeline.report.palette import colour
from pose_pipeline_tests.studies import add_clip, configure, rows, update
from testbed.given import given_study, walker


def compared(study, factor):
    with connect(study) as connection:
        return {each.title: each for each in groups.compare(connection, [factor], "px")[factor].comparisons}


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
        assert groups.factors(connection, (), tested=["Day"]) == ["day"]


def test_a_figure_has_its_own_effect_and_its_interactions(sessions):
    for factor in ("genotype", "day"):
        effects = compared(sessions, factor)["Distance"].effects
        assert [(row["effect"], row["metric"]) for row in effects] == [
            (name, "distance_px") for name in (factor, "genotype * day")
        ]


@pytest.mark.slow
def test_the_page_tests_the_dots_that_it_shows(tmp_path, page):
    """The fifth recording is in the study, and must be in neither the dots nor the test of a report on the others."""
    for seed in range(5):
        add_clip(tmp_path, f"m{seed}.mp4", seed, frames=8)
    lines = [f"m{seed}.mp4,{'<b>ko</b>' if seed < 2 else 'wt'},{seed}" for seed in range(5)]
    (tmp_path / "metadata.csv").write_text("\n".join(["path,genotype,weight", *lines]))
    update(tmp_path)
    query = "SELECT avg(distance_px) FROM track_metrics JOIN clips USING (clip) GROUP BY path ORDER BY path"
    distances = np.ravel(rows(tmp_path, query))

    def check(clips, count):
        page.goto(report(tmp_path, clips, ["genotype", "weight"], videos=False, out=None).file.as_uri())
        card = page.locator(".factor").first.locator("figure", has_text="Distance")
        assert card.locator("td:nth-child(2)").all_inner_texts() == ["2", str(count - 2)]
        welch, said = (
            ttest_ind(distances[:2], distances[2:count], equal_var=False),
            card.locator(".effect").inner_text(),
        )
        numbers = re.search(
            r"p = ([\d.]+), adjusted.* t\(([\d.]+)\) = (\S+), n = (\d)", " ".join(said.split())
        ).groups()
        assert float(numbers[0]) == pytest.approx(welch.pvalue, abs=0.001) and "<b>ko</b> minus wt" in said
        assert list(map(float, numbers[1:])) == pytest.approx([round(welch.df, 1), welch.statistic, count], rel=0.01)
        assert "This column is not tested" in page.locator(".factor").last.inner_text()

    check(None, 5)
    check([f"m{seed}.mp4" for seed in range(4)], 4)
    configure(tmp_path, recordings={"m4.mp4": {"px_per_mm": 2}})
    check(None, 4)


def test_a_pair_is_one_dot_of_contact(tmp_path):
    clips = {f"{name}.mp4": {"x": walk(40), "y": walk(60, y)} for name, y in (("a", 51), ("b", 90), ("c", 90))}
    clips["a.mp4"]["y"] = walk(40, 51)
    lines = [f"{path},{track},{path[0]}{track},{'ko' if path < 'c' else 'wt'}" for path in clips for track in "xy"]
    figures = compared(given_study(tmp_path, clips, "\n".join(["path,track,animal,genotype", *lines])), "genotype")
    assert [group.values.tolist() for group in figures["Contact"].groups] == [pytest.approx([2.1, 0]), [0]]
    assert [group.values.tolist() for group in figures["Bouts of contact"].groups] == [[1, 0], [0]]
    assert [len(group.values) for group in figures["Distance"].groups] == [4, 2]
