"""Which keypoints are the body, and contact between bodies, against cases worked out by hand."""

import numpy as np
import pytest
from pytest import approx

from pose_pipeline_tests.studies import rows
from testbed.given import given_study, walker


@pytest.mark.parametrize(
    "parts",
    [
        {"nose": "nose", "earL": "ear", "trunk": None, "tail_base": "tail_base", "tail0": "tail", "tail_tip": "tail"},
        {"nose_top": "nose", "tailBase_top": "tail_base", "tailMid_top": "tail", "side_left": None, "TailEnd": "tail"},
        {"Snout": "nose", "Left Ear": "ear", "Tailbase": "tail_base", "Tail": "tail", "rear": None},
        {"headcentre": "head", "neck": "neck", "tail": "tail_base", "tip of tail": "tail"},
        {"tail_10": "tail", "tail_2": "tail_base", "tail_3": "tail"},
    ],
)
def test_parts_are_found_by_their_usual_names(tmp_path, parts):
    study = given_study(tmp_path, {"a.mp4": {"m": np.ones((2, len(parts), 2))}}, keypoints=list(parts))
    assert dict(rows(study, "SELECT keypoint, part FROM body_parts")) == parts


def test_a_tail_is_no_touch(tmp_path):
    # The follower's nose is on the leader's tail at a gap of 45 px, and 2 px from its rump at a gap of 22.
    body = np.array([(10.0, 0), (-10, 0), (-22, 0), (-35, 0)])
    gap = np.repeat([45.0, 22, 32], [10, 4, 6])
    tracks = {"a": walker(np.zeros(20), body=body), "b": walker(gap, body=body)}
    study = given_study(tmp_path, {"a.mp4": tracks}, keypoints=("nose", "tail_base", "tail0", "tail_tip"))
    for view in ("pair_metrics", "contact_metrics"):
        assert rows(study, f"SELECT contact_s, contacts FROM {view}") == [approx((0.4, 1))] * 2


def test_contact_reaches_the_summary_once_for_each_company(tmp_path):
    def visitor(start, stop, side=1):
        return walker(np.where((np.arange(20) >= start) & (np.arange(20) < stop), 22, 80) * side)

    host = walker(np.zeros(20))
    clips = {
        "three.mp4": {"x": host, "y": visitor(0, 6), "z": visitor(3, 12, -1)},
        "two.mp4": {"x": host, "y": visitor(0, 3)},
        "apart.mp4": {"x": host, "y": visitor(0, 0)},
        "alone.mp4": {"x": host},
    }
    described = (f"{path},{track},{path[:2]}{track},wt\n" for path, tracks in clips.items() for track in tracks)
    study = given_study(tmp_path, clips, "path,track,animal,genotype\n" + "".join(described))
    own = "SELECT track, contact_s, contacts FROM contact_metrics WHERE clip LIKE 'three%' ORDER BY track"
    assert rows(study, own) == [approx(("x", 1.2, 2)), approx(("y", 0.6, 1)), approx(("z", 0.9, 1))]
    summary = "SELECT tracks, animals, mean FROM group_summary WHERE factor = 'genotype' AND metric = 'contact_s'"
    assert rows(study, summary) == [approx((7, 3, (0.9 + 0.3 + 0) / 3))]


def test_contact_is_unknown_without_the_scale_that_its_threshold_needs(tmp_path):
    tracks = {"a": walker(np.zeros(5)), "b": walker(np.full(5, 22))}
    study = given_study(tmp_path, {"a.mp4": tracks}, analysis={"contact_distance": "5 mm"})
    assert rows(study, "SELECT contact_s, contacts FROM contact_metrics") == [(None, None)] * 2


def test_a_crowds_contacts_are_those_of_comparing_every_two_points(tmp_path):
    rng = np.random.default_rng(0)
    points = rng.uniform(-40, 260, (12, 150, 1, 2)) + rng.normal(0, 10, (12, 150, 3, 2))
    points[rng.random(points.shape[:3]) < 0.02] *= 500  # A stray point stretches its animal over the whole grid.
    tracks = {f"m{number:02}": own for number, own in enumerate(points)}
    study = given_study(tmp_path, {"a.mp4": tracks}, analysis={"contact_distance": "15 px", "contact_s": 0})
    apart_px = np.linalg.norm(points[:, None, :, :, None] - points[None, :, :, None], axis=-1).min(axis=(3, 4))
    expected = [(f"m{a:02}", f"m{b:02}", frame) for a, b, frame in np.argwhere(apart_px <= 15) if a < b]
    found = rows(study, "SELECT track, other, unnest(range(start_frame, end_frame + 1)) FROM contact_bouts")
    assert sorted(found) == expected and len(expected) > 100
