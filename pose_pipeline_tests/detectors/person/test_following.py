"""The logic around the networks, on made-up sightings."""

from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
from scipy.special import logit

from pose_pipeline.core.flow import NO_FLOW, FlowFields
from pose_pipeline.detectors.person import following
from pose_pipeline.detectors.person.anatomy import SKELETON, Circle
from pose_pipeline.detectors.person.following import follow_people
from pose_pipeline.detectors.person.landmarks import two_peaks
from pose_pipeline.detectors.person.poses import candidates_of
from pose_pipeline.detectors.person.probes import Motion
from pose_pipeline.detectors.person.sighting import MIRRORED, Sighting, same_person
from pose_pipeline.formats.poses.human_skeletons import numbered_landmarks

SHAPE = np.random.default_rng(0).uniform(-1, 1, (33, 2)) @ (20, 45j)
WRIST = SKELETON.keypoints.index("left_wrist")


def sighting(centre=100 + 100j, height=0.8, shape=SHAPE):
    return Sighting(1.0, Circle(centre, -50j), centre + shape, np.full(33, height), centre + shape, np.ones(33))


class Scene:
    """Stands in for both networks. A person walks 30 px a frame, and the search finds them only in one frame."""

    def __init__(self, found_at, height_at):
        self.found_at, self.height_at = found_at, height_at

    def look(self, picture, circle, mirrored=False, layers=()):
        frame = int(picture.halved(0)[0, 0, 0])
        return sighting(30 * frame, self.height_at(frame) * (abs(circle.centre - 30 * frame) < 20))

    def newcomers(self, picture, flow, known):
        return [sighting(30 * self.found_at)] if picture.halved(0)[0, 0, 0] == self.found_at else []

    def frames_with_the_person(self, frames):
        images = (np.full((4, 4, 3), frame, np.uint8) for frame in range(frames))
        flow = FlowFields.from_pixels(np.tile([30, 0], (frames - 1, 1, 1, 1)))
        return [number for number, frame in enumerate(follow_people(self, self, images, flow)) if frame.present]


def test_a_person_is_followed_along_the_flow_both_ways_and_across_a_short_absence():
    present = [*range(10, 20), *range(25, 50), *range(55, 60)]
    assert Scene(40, lambda frame: 0.8 * (frame in present)).frames_with_the_person(80) == present


def test_a_close_up_that_stays_unsure_is_given_up():
    frames = Scene(0, lambda frame: 0.8 if frame < 10 else 0.2).frames_with_the_person(100)
    assert frames == list(range(10 + following.MOST_DOUBTS))


@pytest.mark.parametrize(("side", "held"), [(4, following.WINDOW_FRAMES), (4096, 5)])
def test_only_a_window_of_frames_is_held(side, held):
    scene, read, image = Scene(None, None), count(), np.zeros((side, side, 3), np.uint8)
    frames = follow_people(scene, scene, (image for _ in read), NO_FLOW)
    assert len(list(islice(frames, 200))) == 200
    assert next(read) == 200 + held


def test_a_second_reading_of_a_body_is_a_second_person_only_if_the_first_was_painted_out():
    known, upside_down = sighting(), sighting(shape=-SHAPE)
    assert same_person(upside_down, known)
    assert not same_person(replace(upside_down, layers=(known.outline,)), known)
    assert same_person(replace(sighting(102 + 100j), layers=(known.outline,)), known)
    assert not same_person(sighting(160 + 100j), known)


def test_what_moves_against_a_panning_background_is_probed_unless_it_is_known():
    steps = np.tile([3.0, 0], (1, 30, 40, 1))
    steps[0, 10:20, 8:12] = -2, 0
    motion = Motion(FlowFields.from_pixels(steps, cell_px=8))
    assert [probe.area for probe in motion.probes([])] == [Circle(80 + 120j, -40j)]
    assert motion.probes([np.array([64 + 80j, 96 + 160j])]) == []
    assert motion.carries(np.array([80 + 120j]))
    assert not motion.carries(np.array([200 + 120j]))


def test_the_first_peak_is_the_one_near_the_regression_and_lies_between_cells():
    cells = np.arange(64) + 1j * np.arange(64)[:, None]
    near, far = 20.3 + 30.6j, 50 + 10j
    heat = 0.6 * np.exp(-(abs(cells - near) ** 2) / 3) + 0.9 * np.exp(-(abs(cells - far) ** 2) / 3) + 1e-6
    places, heights = two_peaks(logit(heat)[None], np.array([22 + 28j]))
    np.testing.assert_allclose(places[:, 0], [near, far], atol=0.05)
    np.testing.assert_allclose(heights[:, 0], [0.6, 0.9], atol=0.1)  # A height is that of a whole cell.


def test_close_ups_outvote_a_stray_point_and_are_less_sure_there():
    stray, back_to_front = sighting(shape=SHAPE + 40 * (np.arange(33) == WRIST)), sighting(shape=SHAPE[MIRRORED])
    found = candidates_of([sighting(height=0.81), stray, back_to_front])
    np.testing.assert_allclose(found.points[0] @ (1, 1j), sighting().points, atol=0.01)
    assert found.confidence[0].argmin() == WRIST
    assert found.confidence[:, WRIST].min() < 0.5 < found.confidence[0, WRIST]


def test_a_rival_peak_is_offered_and_a_point_out_of_view_is_missing():
    seen = replace(sighting(), rivals=sighting().points + 30 * (np.arange(33) == WRIST), in_view=np.arange(33) < 25)
    found = candidates_of([seen])
    assert found.points[-1, WRIST, 0] - found.points[0, WRIST, 0] == pytest.approx(30)
    assert np.isfinite(found.points[..., 0]).sum(axis=1).tolist() == [25] * 3


def test_the_skeleton_is_a_tree_with_the_names_that_mediapipe_files_get():
    imported = numbered_landmarks([f"landmark_{number}" for number in range(33)], has_depth=True)
    assert SKELETON.is_tree
    assert (SKELETON.keypoints, SKELETON.mirrored) == (imported.keypoints, imported.mirrored)
