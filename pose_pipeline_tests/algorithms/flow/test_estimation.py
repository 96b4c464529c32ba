from itertools import islice, pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.algorithms.flow import optical_flow
from pose_pipeline.core.flow import FlowFields
from pose_pipeline.formats.poses import read_poses
from pose_pipeline.formats.video import read_frames


def texture(width, height, seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(height, width)), (0, 0), 4)
    return np.clip(128 + 600 * noise, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("cell_px", [4, 8, 12, 64])
def test_a_panning_camera_is_followed_at_any_size(cell_px):
    scene = texture(400, 300)
    flow = optical_flow([scene[20:257, 20:351], scene[23:260, 15:346]], cell_px)
    assert flow.sample(0, np.array([[100.0, 100], [250, 150]])) == pytest.approx(np.array([[5, -3]] * 2), abs=0.3)


def test_only_what_moves_has_flow():
    frames = [texture(640, 480) for _ in range(2)]
    frames[0][100:180, 100:180] = frames[1][102:182, 104:184] = texture(80, 80, seed=1)
    moving, still = optical_flow(frames).sample(0, np.array([[140.0, 140], [500, 400]]))
    assert moving == pytest.approx([4, 2], abs=0.3)
    assert still.tolist() == [0, 0]


@given(st.integers(1, 200), st.integers(1, 200), st.sampled_from([4, 8, 20]), st.integers(0, 99))
def test_any_frame_and_any_change_give_a_field_that_covers_it(width, height, cell_px, seed):
    rng = np.random.default_rng(seed)
    before = texture(width, height, seed)
    after = before.copy()
    after[rng.integers(height, size=3), rng.integers(width, size=3)] ^= 255
    assert optical_flow([before, after], cell_px).steps.shape == (1, -(-height // cell_px), -(-width // cell_px), 2)


def test_sampling_is_bilinear_and_unknown_outside_the_window():
    ramp = np.stack(np.meshgrid(np.arange(4), np.arange(3)), axis=-1)
    flow = FlowFields.from_pixels(ramp[None], cell_px=8, first_frame=5)
    assert flow.sample(5, np.array([[3.5, 3.5], [13.5, 7.5], [99, -9]])).tolist() == [[0, 0], [1.25, 0.5], [3, 0]]
    assert np.isnan(flow.sample([4, 6, 5], np.array([[1, 1], [1, 1], [np.nan, 1]]))).all()


@pytest.mark.slow
def test_skipping_still_tiles_keeps_the_flow_at_the_mouse(data):
    folder = data / "animals" / "mouse-openfield"
    frames = [frame.grey() for frame in islice(read_frames(folder / "videos" / "m3v1mp4.mp4"), 400, 460)]
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    full = FlowFields.from_pixels([solver.calc(*pair, None) for pair in pairwise(frames)])
    mouse = read_poses(folder / "predictions" / "openfield_dlc_inference_example.csv").candidates.between(400, 459)
    at = mouse.frame[:, None] - 400, mouse.points
    assert np.linalg.norm(optical_flow(frames).sample(*at) - full.sample(*at), axis=-1).mean() < 0.25
