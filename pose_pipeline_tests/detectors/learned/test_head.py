"""The gradients that are written out in full, against finite differences of each loss as its definition gives it."""

import numpy as np
import pytest
from scipy.signal import correlate2d
from scipy.special import huber, log_expit, logsumexp

from pose_pipeline.detectors.learned import head, maps
from pose_pipeline.detectors.networks.heatmaps import centre_of_mass, highest_cells


def test_the_backward_pass_is_the_gradient_of_the_forward_pass():
    rng = np.random.default_rng(0)
    features = [rng.integers(0, 256, (2, 12 // step, 8 // step, 5), np.uint8) for step in (1, 2, 4)]
    weights = head.new_head(features, (6, 4, 3), (2, 1, 0), np.zeros(2), True, rng)
    weights = {name: values + rng.normal(0, 0.01, values.shape) for name, values in weights.items()}
    direction = rng.normal(size=(2, 12, 8, 2))
    gradients = head.ForwardPass(weights, features).gradients(direction)
    assert set(gradients) == {name for name in weights if name.endswith(("matrix", "bias"))}
    for name, gradient in gradients.items():
        nudge = rng.normal(0, 1e-7, gradient.shape)
        up, down = (head.ForwardPass(weights | {name: weights[name] + sign * nudge}, features).maps for sign in (1, -1))
        assert ((up - down) * direction).sum() / 2 == pytest.approx((gradient * nudge).sum(), rel=1e-4), name


def test_patches_make_a_convolution():
    rng = np.random.default_rng(0)
    values, kernel = rng.normal(size=(1, 5, 4, 1)), rng.normal(size=(3, 3))
    assert (head._patches(values) @ kernel.ravel())[0] == pytest.approx(correlate2d(values[0, ..., 0], kernel, "same"))


def assert_slope(loss, slope, at):
    nudge = np.random.default_rng(1).normal(0, 1e-6, at.shape)
    assert (loss(at + nudge) - loss(at - nudge)) / 2 == pytest.approx((slope * nudge).sum(), rel=1e-3)


def gaussian(cell, shape, sigma):
    y, x = np.indices(shape)
    return np.exp(-0.5 * abs(x + 1j * y - cell) ** 2 / sigma**2)


def test_close_ups_learn_by_cross_entropy_with_an_outcome_for_not_seen():
    points = [np.array([10 + 9j, np.nan, 14 + 12j]), np.full(3, np.nan, complex)]

    def cross_entropy(logits, point):
        total = logsumexp([0, *logits.ravel()])
        if np.isnan(point):
            return total
        target = gaussian(point / 4, logits.shape, maps.CLOSE_UP_SIGMA_CELLS)
        return total - (target * logits).sum() / target.sum()

    def loss(found):
        keypoints = np.mean([cross_entropy(found[0, ..., index], points[0][index]) for index in range(2)])
        return keypoints + maps.PRESENCE_WEIGHT * sum(cross_entropy(found[n, ..., 2], points[n][2]) for n in range(2))

    found = np.random.default_rng(0).normal(-3, 1, (2, 6, 7, 3))
    assert_slope(loss, maps.close_up_gradient(found, points), found)


def test_the_finder_learns_centres_everywhere_and_gains_near_subjects():
    centre, gain = 21 + 18j, 1.2 * np.exp(0.7j)
    near, wanted = gaussian(centre / 8, (6, 7), maps.FINDER_SIGMA_CELLS), [np.cos(0.7), np.sin(0.7), 2 * np.log(1.2)]

    def loss(found):
        centres = -(near * log_expit(found[0, ..., 0]) + (1 - near) * log_expit(-found[0, ..., 0])).sum()
        return centres + (near * (near > 0.01) * huber(0.5, found[0, ..., 1:] - wanted).sum(axis=-1)).sum()

    found = np.random.default_rng(0).normal(size=(1, 6, 7, 4))
    assert_slope(loss, maps.finder_gradient(found, [np.array([[centre, gain]])]), found)
    assert maps.finder_gains(np.array([0, *wanted])) == pytest.approx(gain)


def test_a_position_is_read_back_from_its_target_to_a_fiftieth_of_a_cell():
    cells = np.array([4.3 + 3.1j, 5.5 + 6.8j])
    targets = maps.gaussians(cells, 10, 10, maps.CLOSE_UP_SIGMA_CELLS)
    found, _ = centre_of_mass(targets, np.arange(2), highest_cells(targets), radius=2)
    assert found @ [1, 1j] == pytest.approx(cells, abs=0.02)
