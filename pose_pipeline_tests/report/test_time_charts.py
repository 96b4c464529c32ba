from xml.etree import ElementTree

import numpy as np
import pytest

from pose_pipeline.report.time_charts import raw_and_final, traces

NAN = np.nan


def elements(chart, tag):
    return list(ElementTree.fromstring(chart).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def test_a_point_lies_at_the_ticks_of_its_time_and_value_and_a_gap_breaks_the_line():
    chart = traces({0: (np.arange(5.0), np.array([0, 30, NAN, 10, 20]))}, "speed <px/s>")
    ticks = {text.text: text.attrib for text in elements(chart, "text")}
    first, second = (line.get("points").split() for line in elements(chart, "polyline"))
    assert first[1] == f"{ticks['1']['x']},{ticks['30']['y']}" and second[1] == f"{ticks['4']['x']},{ticks['20']['y']}"
    assert "speed <px/s>" in ticks


@pytest.mark.parametrize("values", [[], [NAN], [7.0], [7.0, 7.0]])
def test_little_or_nothing_to_show(values):
    time_s, points = np.arange(float(len(values))), np.repeat(np.array(values)[:, None], 2, axis=1)
    charts = traces({0: (time_s, points[:, 0])}, "speed"), raw_and_final(time_s, points, points, time_s < 0, 0)
    assert len(elements(charts[1], "circle")) == np.isfinite(points).sum()
    assert all(b"nan" not in chart and elements(chart, "text") for chart in charts)
