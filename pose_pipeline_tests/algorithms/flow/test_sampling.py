import numpy as np
import pytest

from pose_pipeline.algorithms.flow.sampling import fastest_motion, motion_at
from pose_pipeline.algorithms.proposals import propose
from pose_pipeline.core.candidates import Candidates, Source
from pose_pipeline.core.flow import NO_FLOW, FlowFields
from pose_pipeline.core.skeleton import Skeleton

rng = np.random.default_rng(0)
FLOW = FlowFields.from_pixels(rng.normal(0, 3, (3, 5, 6, 2)), cell_px=8, first_frame=2)
FRAME, POINTS = rng.integers(0, 7, 60), rng.uniform(-10, 60, (60, 3, 2)).astype(np.float32)
POINTS[::7, 1] = np.nan


def test_bilinear_motion_is_the_fields_own_sample_and_zero_where_unknown():
    expected = np.nan_to_num(FLOW.sample(FRAME[:, None], POINTS))
    assert motion_at(FLOW, FRAME, POINTS) == pytest.approx(expected, abs=1e-4)
    assert not motion_at(NO_FLOW, FRAME, POINTS).any()


def test_a_patch_gives_the_strongest_cell_of_each_axis_with_its_sign():
    y, x = np.indices((5, 6)) * 8 + 3.5
    for point in rng.uniform(4, 35, (20, 2)):
        inside = (np.abs(x - point[0]) <= 10) & (np.abs(y - point[1]) <= 10)
        cells = FLOW.steps[1][inside] * FLOW.step_px
        expected = cells[np.abs(cells).argmax(axis=0), [0, 1]]
        assert motion_at(FLOW, [3], point[None, None], patch_px=20)[0, 0] == pytest.approx(expected)


def test_fastest_motion_is_zero_for_frames_without_flow():
    expected = [0, np.abs(FLOW.steps[0]).max() * FLOW.step_px, 0]
    assert fastest_motion(FLOW, np.array([1, 2, 5])) == pytest.approx(expected)


@pytest.mark.parametrize("flow, shift", [(FlowFields.from_pixels(np.full((2, 4, 4, 2), 3.0), 8), 3), (NO_FLOW, 0)])
def test_proposals_are_carried_along_the_flow_and_mirrored(flow, shift):
    pose = np.array([[5.0, 5], [9, 5], [7, 9]])
    given = Candidates.of([pose, pose + 1, pose + 2], frame=[0, 1, 2])
    middle = propose(given, flow, Skeleton(("l", "r", "c"), mirror_pairs=((0, 1),))).between(1, 2)
    found = dict(zip(middle.source.tolist(), middle.points.tolist(), strict=True))
    assert middle.source[0] == Source.DETECTOR
    assert found == {
        Source.DETECTOR: (pose + 1).tolist(),
        Source.PREVIOUS_FRAME: (pose + shift).tolist(),
        Source.NEXT_FRAME: (pose + 2 - shift).tolist(),
        Source.MIRRORED: (pose[[1, 0, 2]] + 1).tolist(),
    }


def test_nothing_is_proposed_outside_a_clip_of_one_frame():
    assert propose(Candidates.of(np.ones((1, 2, 2))), NO_FLOW, Skeleton(("a", "b"))).frame.tolist() == [0]
