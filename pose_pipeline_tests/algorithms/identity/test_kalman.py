import numpy as np
import pytest

from pose_pipeline.algorithms.flow.sampling import grid_of
from pose_pipeline.algorithms.identity import kalman
from pose_pipeline.core.flow import FlowFields


def test_the_steady_filter_is_a_kalman_filter_that_doubts_surprises():
    mean, covariance, seen = np.array([[1.0, 2], [0.5, -1]]), np.array([[4.0, 1], [1, 2]]), np.array([9.0, 3])
    state = np.array([*mean.ravel(), 4, 1, 2])
    squared, variance = kalman._velocity_step(state, 3.0, *seen, 5.0, 0.1)
    move = np.array([[1, 3], [0, 1]])
    mean, covariance = move @ mean, move @ covariance @ move.T + 0.1 * np.array([[9, 4.5], [4.5, 3]])
    assert (squared, variance) == pytest.approx((((seen - mean[0]) ** 2).sum(), covariance[0, 0] + 5))
    gain = covariance[:, :1] / (covariance[0, 0] + 5 * (4 + squared / variance) / 6)
    mean, covariance = mean + gain * (seen - mean[0]), covariance - gain * covariance[0]
    assert state == pytest.approx([*mean.ravel(), *covariance[np.triu_indices(2)]])


def test_the_middle_and_the_spots_ride_the_flow():
    flow = FlowFields.from_pixels(np.random.default_rng(0).normal(0, 2, (6, 8, 8, 2)), 8)
    places = np.array([[30.0, 30], [20, 35]])
    state = np.zeros(kalman.SPOTS + 3)
    state[:2], state[-3:-1], state[kalman.FRAME] = *places, 1
    kalman._predict_by_flow(state, grid_of(flow), 5, 0.0, 1.0)
    for frame in range(1, 5):
        places += flow.sample(frame, places)
    assert [*state[:2], *state[-3:-1]] == pytest.approx(places.ravel(), abs=1e-4)


def test_spots_count_on_any_part_of_a_body_but_in_place_only_at_their_own_keypoint():
    body = np.array([[0.0, 0], [100, 0], [np.nan, np.nan]])
    spots = [[0, 0, 0]] * 3 + [[0, 0, 1]] * 2 + [[100, 0, 2]] + [[50, 90, 0]] * 6
    state = np.append(np.zeros(kalman.SPOTS), spots)
    assert kalman._shares_near(state, body, 2.0) == pytest.approx((6 / 12, 3 / 12))
