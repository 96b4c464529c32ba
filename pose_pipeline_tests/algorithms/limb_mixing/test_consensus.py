import numpy as np

from pose_pipeline.algorithms.limb_mixing.consensus import consensus
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowFields

FRAMES = np.arange(40)
FLOW = FlowFields.from_pixels(np.broadcast_to([3.0, 1.0], (39, 4, 4, 2)), cell_px=100)
TRUTH = np.array([[50, 50], [50, 150], [90, 100]]) + FRAMES[:, None, None] * np.array([3.0, 1.0])


def test_a_weak_detectors_wild_guesses_are_outvoted_along_the_flow():
    random = np.random.default_rng(0)
    wild = random.random((40, 3, 1)) < 0.35
    guesses = TRUTH + random.normal(0, 3, TRUTH.shape) + wild * random.normal(0, 60, TRUTH.shape)
    kept = FRAMES != 20

    found = consensus(Candidates.of(guesses[kept], frame=FRAMES[kept]), FLOW, size_px=100)

    errors = np.linalg.norm(found.points - TRUTH[kept], axis=-1)
    assert found.frame.tolist() == FRAMES[kept].tolist()
    assert errors.mean() < 2.5
    assert errors.max() < 8


def test_a_good_detector_keeps_a_flick_that_the_flow_misses():
    flicked = TRUTH.copy()
    flicked[20, 2] += 40
    np.testing.assert_allclose(consensus(Candidates.of(flicked, frame=FRAMES), FLOW, 100).points, flicked, atol=1e-3)


def test_one_frame_with_a_missing_keypoint():
    pose = [[[10, 10], [np.nan, np.nan]]]
    np.testing.assert_array_equal(consensus(Candidates.of(pose, frame=7), FLOW, 100).points, pose)
