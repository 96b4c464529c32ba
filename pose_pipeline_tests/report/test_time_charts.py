import re
from xml.etree import ElementTree

import numpy as np
import pytest

from pose_pipeline.report.palette import FAINT, colour
from pose_pipeline.report.time_charts import raw_and_final, traces

NAN = np.nan


def elements(chart, tag, style=""):
    found = ElementTree.fromstring(chart).iter(f"{{http://www.w3.org/2000/svg}}{tag}")
    return [element for element in found if style in element.get("style", "")]


def test_a_point_lies_at_the_ticks_of_its_time_and_value_and_a_gap_breaks_the_line():
    chart = traces({0: (np.arange(5.0), np.array([0, 30, NAN, 10, 20]))}, "speed <px/s>")
    ticks = {text.text: text.attrib for text in elements(chart, "text")}  # "0" is the vertical axis's.
    (line,) = elements(chart, "path", colour(0))
    first, second = (np.array(re.findall(r"[\d.]+", run), float) for run in line.get("d").split("M")[1:])
    baseline = float(ticks["0"]["y"]) - first[1]  # A label's baseline is a little below its tick.
    for point, time_s, value in ((first[2:], "1", "30"), (second[2:], "4", "20")):
        assert point == pytest.approx([float(ticks[time_s]["x"]), float(ticks[value]["y"]) - baseline], abs=0.01)
    assert 0 < baseline < 5 and "speed <px/s>" in ticks


def both_charts(values):
    time_s, points = np.arange(float(len(values))), np.repeat(np.array(values)[:, None], 2, axis=1)
    return traces({0: (time_s, points[:, 0])}, "speed"), raw_and_final(time_s, points, points, time_s < 0, 0)


@pytest.mark.parametrize("values", [[], [NAN], [7.0], [7.0, 7.0]])
def test_little_or_nothing_to_show(values):
    charts = both_charts(values)
    assert len(elements(charts[1], "use", f"fill: {FAINT}")) == 2 * np.isfinite(values).sum()
    assert all(b"nan" not in chart and elements(chart, "text") for chart in charts)


@pytest.mark.parametrize("values", [[], [NAN], [7.0], [3.0, 9.0]])
def test_a_chart_keeps_nothing_of_the_one_before(values):
    both_charts([1.0, 2.0])
    expected = both_charts(values)
    both_charts(np.arange(-500.0, 900))
    assert both_charts(values) == expected


def test_an_excerpt_from_late_in_a_recording_is_in_view():
    time_s = np.linspace(12, 18, 7)
    points = np.full((7, 2), 500.0)
    ticks = [text.text for text in elements(raw_and_final(time_s, points, points, time_s < 0, 0), "text")]
    assert {"12", "18"} <= set(ticks)
