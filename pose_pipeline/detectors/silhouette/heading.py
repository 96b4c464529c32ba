"""Which end of a body is the head, learned from the clip itself.

Two hints hold for most animals: they travel head first, and they trail something faint, such as a tail or wings.
Neither is sure in any one frame. But on average they show how this animal's two halves differ, and that difference
then tells the ends apart in every frame.
"""

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.core.arrays import Floats
from pose_pipeline.detectors.silhouette.shapes import Shapes

WALKING = 0.02
"""A step of this many body lengths in a frame is travel, and not jitter."""
TRAVEL_ODDS = 1.0
"""The log odds that an animal which travels does so head first."""
USUAL_ODDS = 4.0
"""Frames are not independent, so the log odds of a usual one are scaled down to this."""
_ROUNDS = 10
_RIDGE = 0.3
_RESTING = 0.1
_MOST_ROWS = 1000
_LEAST_SCALE = 0.002


def travel_votes(shapes: Shapes, step: Floats, length: float) -> Floats:
    """(N,) from 1 for a body that moves towards its first end, to -1 for one that moves towards its second."""
    return np.tanh((step * shapes.axis).sum(axis=1) / (lengths(shapes.axis) + 1e-6) / (WALKING * length))


def learn_weights(profile: Floats, travel: Floats) -> Floats:
    """(PROFILE_SIZE,) weights that turn a profile into the log odds that the first end is the head.

    Profiles are two Gaussians with opposite means, one for each direction. They are fitted from several starts, and
    the likeliest fit wins. The hints then say which of the two is head first.
    """
    # Bodies that rest are all alike, and would pass for a sharp difference between the ends.
    rows = np.unique(
        np.searchsorted(ends := np.cumsum(_RESTING + np.abs(travel)), np.linspace(0, ends[-1], _MOST_ROWS))
    )
    profile, travel = profile[rows].astype(float), travel[rows]
    trailing = profile[:, -2:].sum(axis=1)  # The cover in the slices that lie beyond the body's ends.
    hints = 2 * TRAVEL_ODDS * travel - np.tanh(trailing / (np.abs(trailing).mean() + 1e-9))
    scale = np.sqrt((profile**2).mean(axis=0)) + _LEAST_SCALE
    features = profile / scale
    _, weights = max((_fit(features, start, hints) for start in (hints, *features.T)), key=lambda fit: fit[0])
    usual = np.median(np.abs(features @ weights))
    return weights / scale * min(USUAL_ODDS / (usual + 1e-9), 1)


def _fit(features: Floats, start: Floats, hints: Floats) -> tuple[float, Floats]:
    """Expectation maximisation. Returns the mean log likelihood, less a constant, and the weights."""
    second_moment = features.T @ features / len(features) + _RIDGE * np.eye(features.shape[1])
    side = np.tanh(2 * start)
    for _ in range(_ROUNDS):
        mean = side @ features / len(features)
        spread = second_moment - np.outer(mean, mean)
        weights = 2 * np.linalg.solve(spread, mean)
        side = np.tanh(features @ weights / 2)
    weights *= 1 if side @ hints >= 0 else -1
    odds = features @ weights + hints
    misfit = np.linalg.slogdet(spread)[1] + np.trace(np.linalg.solve(spread, second_moment + np.outer(mean, mean)))
    return float(np.logaddexp(odds / 2, -odds / 2).mean() - misfit / 2), weights
