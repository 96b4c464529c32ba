"""Drawing in a real browser gives lines that `pose.yaml` accepts, in the recording's own pixels."""

import numpy as np
import pytest
import yaml
from pytest import approx

from pose_pipeline import UserError
from pose_pipeline.formats.video import write_video
from pose_pipeline.report.drawing_page import write_drawing_page
from pose_pipeline.study.settings.template import template
from pose_pipeline.study.study import Study
from pose_pipeline_tests.studies import configure

ODD_NAME = "it's [2] <b>.mp4"


@pytest.fixture
def folder(tmp_path):
    write_video(tmp_path / "recordings" / "a.mp4", [np.full((240, 320), 128, np.uint8)], 30)
    write_video(tmp_path / "recordings" / ODD_NAME, [np.full((1000, 2000), 90, np.uint8)], 30)
    return tmp_path


def open_page(page, folder):
    study = Study(folder)
    write_drawing_page(study, list(study.clips.values()), folder / "draw.html")
    page.goto((folder / "draw.html").as_uri())


def move(page, x, y, size=(320, 240)):
    box = page.locator("#board image").bounding_box()
    page.mouse.move(box["x"] + (x + 0.5) / size[0] * box["width"], box["y"] + (y + 0.5) / size[1] * box["height"])


def drag(page, start, end, **size):
    move(page, *start, **size)
    page.mouse.down()
    move(page, *end, **size)
    page.mouse.up()


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.slow
def test_what_is_drawn_becomes_settings(page, folder):
    open_page(page, folder)
    drag(page, (200, 180), (100, 60))
    page.keyboard.type('no: "#1"')
    press(page, "Polygon")
    for corner in [(10, 10), (60, 10), (10, 50), (10, 10)]:
        drag(page, corner, corner)
    drag(page, (60, 10), (70, 20))
    press(page, "Arena", "Circle")
    drag(page, (160, 120), (160, 230))
    press(page, "Ruler")
    drag(page, (20, 220), (120, 220))
    assert page.locator("#copy").is_disabled()
    page.keyboard.type("50")
    page.select_option("#recording", index=1)
    page.select_option("#scope", "recording")
    press(page, "Zone")
    drag(page, (1500, 500), (1500, 800), size=(2000, 1000))

    (folder / "pose.yaml").write_text(template() + page.input_value("#yaml"), encoding="utf-8")
    first, second = (clip.settings for clip in Study(folder).clips.values())
    assert list(first.zones) == ['no: "#1"', "zone_1"]
    assert first.zones['no: "#1"'].rectangle == approx((100, 60, 200, 180), abs=0.5)
    assert np.allclose(first.zones["zone_1"].polygon, [(10, 10), (70, 20), (10, 50)], atol=0.5)
    assert first.arena.circle == approx((160, 120, 110), abs=0.5)
    assert first.px_per_mm == approx(2, rel=0.01)
    assert second.zones["zone_1"].circle == approx((1500, 500, 300), abs=3)


@pytest.mark.slow
def test_it_starts_from_what_pose_yaml_has_and_loses_nothing(page, folder):
    stated = {
        "px_per_mm": 1.5,
        "arena": {"polygon": [[0, 0], [300, 0], [0, 200]]},
        "zones": {"</script>": {"circle": [5, 6, 7]}},
        "recordings": {"*": {"tracking": {"count": 2}}, "a.mp4": {"zones": {"b": {"rectangle": [1, 2, 3, 4]}}}},
    }
    configure(folder, **stated)
    open_page(page, folder)
    assert yaml.safe_load(page.input_value("#yaml")) == stated
    page.get_by_role("button", name="Remove").first.click()
    assert "zones" not in yaml.safe_load(page.input_value("#yaml"))


def test_a_broken_video_is_named_and_left_out(folder):
    (folder / "recordings" / "broken.mp4").write_text("not a video")
    study = Study(folder)
    assert ["broken.mp4" in each for each in write_drawing_page(study, study.all_clips, folder / "page.html")] == [True]
    with pytest.raises(UserError, match="no video to draw on"):
        write_drawing_page(study, [], folder / "page.html")
