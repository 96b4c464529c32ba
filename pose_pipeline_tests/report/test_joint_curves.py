"""People's joint angles in the report."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from pose_pipeline.report import time_charts
from pose_pipeline.report.files import ReportFiles
from pose_pipeline.report.palette import SIDES
from pose_pipeline.report.study_report import write_report
from pose_pipeline.study.study import Study
from pose_pipeline_tests.report.test_time_charts import elements
from pose_pipeline_tests.studies import update
from testbed.figure import KEYPOINTS, figure

MARKUP = "<b>ape</b>"


def write_walk(file, turn_deg):
    """Two seconds in which the left knee bends from 10° to 60° and back, and the right one stays at 20°."""
    lines = ["frame,keypoint,x,y"]
    for frame, knee in enumerate(35 - 25 * np.cos(np.linspace(0, 2 * np.pi, 61))):
        pose = figure(np.array([[20, knee, 0, 10, 30], [-10, 20, 5, -10, 30]]), turn_deg) * 3 + (frame, 0)
        lines += [f"{frame},{name},{x},{y}" for name, (x, y) in zip(KEYPOINTS, pose, strict=True)]
    file.write_text("\n".join(lines))


@pytest.mark.slow
def test_curves_from_the_side_and_a_reason_otherwise(tmp_path, page):
    (tmp_path / "recordings").mkdir()
    for name, turn_deg in {"side": 180, "front": 90, "ape": 0}.items():
        write_walk(tmp_path / "recordings" / f"{name}.csv", turn_deg)
    (tmp_path / "metadata.csv").write_text(f"path,fps,species\nside,30,\nfront,30,\nape,30,{MARKUP}\n")
    (tmp_path / "pose.yaml").touch()
    update(tmp_path)
    study = Study(tmp_path)
    assert not write_report(study, ReportFiles(tmp_path / "report"), list(study.paths), videos=False)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "report" / "index.html").as_uri())

    side, front, ape = (page.locator(f".clip[id^={name}] .angles") for name in ("side", "front", "ape"))
    expect(side.locator("img")).to_have_count(5)
    expect(side.locator("figure", has_text="Knee flexion")).to_contain_text(re.compile(r"left\s+(9|10|11)° to 60°"))
    expect(side.locator("figure", has_text="Hip flexion")).to_contain_text("right -10° to -10°")
    expect(front).to_contain_text("not seen from the side")
    expect(front.locator("img")).to_have_count(0)
    expect(ape).to_contain_text(f"its species is {MARKUP}")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_each_side_has_its_line_and_a_band_only_where_frames_are_merged():
    time_s, angle = np.arange(4.0), np.array([0.0, 30, 10, 20])
    plain = {"left": np.array([time_s, angle, angle, angle]), "right": np.array([time_s, -angle, -angle, -angle])}
    merged = plain | {"left": plain["left"] + [[0], [-5], [0], [5]]}
    for curves, bands in ((merged, 1), (plain, 0)):
        chart = time_charts.both_sides(curves, "knee flexion (°)")
        assert chart.count(b"fill-opacity: 0.2") == bands and "knee flexion (°)" in chart.decode()
        left, right = (elements(chart, "path", f"fill: none; stroke: {SIDES[side]}")[0] for side in SIDES)
        assert float(left.get("d").split()[-1]) < float(right.get("d").split()[-1])  # Up the page is less.
