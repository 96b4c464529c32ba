"""The figures of docs/silhouettes.md, through every stage."""

import pytest

from pose_pipeline.core.errors import UserError
from testbed.silhouettes import figures
from testbed.silhouettes.rendered import NUISANCES, Rig

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("nuisance", NUISANCES)
def test_a_nuisance_leaves_the_distance_right(tmp_path, nuisance):
    found = figures.rendered(tmp_path, Rig(6, (nuisance,), frames=300))
    assert found["tracks"] == 1
    assert 95 < found["% of the true distance"] < 105
    assert found["% of noses within 10 px"] > 90


@pytest.mark.parametrize(
    "rig",
    [Rig(7, shades=(45,) * 4), Rig(7, shades=(35, 235), floor=130), Rig(7, ("shadow",), (235,), floor=120, frames=200)],
    ids=["four that touch", "black and white", "white with a shadow"],
)
def test_the_shade_and_number_come_from_the_video(tmp_path, rig):
    found = figures.rendered(tmp_path, rig)
    assert (found["tracks"], found["switches"]) == (len(rig.shades), 0)
    assert 97 < found["% of the true distance"] < 103


def test_the_open_field_stills(data, tmp_path):
    found = figures.open_field_stills(tmp_path)
    assert found["snout px"] <= 2.5 and found["tail base px"] <= 4 and not found["backwards"]


def test_the_open_field_video(data, tmp_path):
    found = figures.open_field_video(tmp_path)
    assert found["tracks"] == 1 and found["% within 10 px"] >= 97
    assert 97 <= found["% of their filtered distance"] <= 103


def test_two_flies_that_rest_for_most_of_the_clip(data, tmp_path):
    found = figures.flies(tmp_path, "pair clip")
    assert (found["tracks"], found["switches"]) == (2, 0)
    assert found["% of heads within 0.2 lengths"] >= 95


def test_fourteen_fish(data, tmp_path):
    found = figures.zebrafish(tmp_path)
    assert found["tracks"] == 14 and found["% of frames with a pose"] > 99


@pytest.mark.parametrize(
    "video", ["flies-centered-pair/centered_pair_low_quality.mp4", "mouse-mirror-wheel/videos/test_vid.mp4"]
)
def test_a_camera_that_follows_flies_and_a_turning_wheel_fail(data, tmp_path, video):
    with pytest.raises(UserError, match="the camera or the background moves"):
        figures.tracked(tmp_path, data / "animals" / video)
