"""Which end of a body is the head, learned from the clip itself.

Two hints hold for most animals: they travel head first, and they trail something faint, such as a tail or wings.
Neither is sure in any one frame. But on average they show how this animal's two halves differ, and that difference
then tells the ends apart in every frame. It must turn with the body, which a shadow on one side does not.
"""

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.detectors.silhouette.shapes import Shapes

WALKING = 0.02
"""A step of this many body lengths in a frame is travel, and not jitter."""
TRAVEL_ODDS = 1.0
"""The log odds that an animal which travels does so head first."""
USUAL_ODDS = 4.0
"""Frames are not independent, so the log odds of a usual one are scaled down to this."""
STEADY_COSINE, STEADY_STEP = 0.9, 0.25
"""A body's ends are followed from frame to frame while it turns less than this, and moves fewer lengths than that."""
_RESTING = 0.1
"""The weight of a body at rest. Such frames are all alike, and would pass for a sharp difference between the ends."""
_ROUNDS, _MOST_ROWS = 10, 1000
_RIDGE, _LEAST_SCALE = 0.1, 0.002


def travel_votes(shapes: Shapes, step: Floats, length: float) -> Floats:
    """(N,) from 1 for a body that moves towards its first end, to -1 for one that moves towards its second."""
    return np.tanh((step * _directions(shapes)).sum(axis=1) / (WALKING * length))


def steady_runs(shapes: Shapes, identity: Ints, is_clear: Bools, length: float) -> tuple[Ints, Ints]:
    """Number the runs of frames in which an animal's ends can be followed.

    Returns each body's run, and 1 or -1, which is the same for the bodies of a run that have the same end first.
    """
    order = np.lexsort((shapes.frame, identity))
    before, directions = np.roll(order, 1), _directions(shapes)
    cosine = (directions[order] * directions[before]).sum(axis=1)
    follows = (identity[order] == identity[before]) & (shapes.frame[order] == shapes.frame[before] + 1)
    follows &= is_clear[before] & (np.abs(cosine) > STEADY_COSINE)
    follows &= lengths(shapes.centre[order] - shapes.centre[before]) < STEADY_STEP * length
    place = np.argsort(order)
    return np.cumsum(~follows)[place], np.cumprod(np.where(cosine < 0, -1, 1))[place]


def learn_weights(profile: Floats, travel: Floats, run: Ints) -> Floats:
    """(PROFILE_SIZE,) weights that turn a profile into the log odds that the first end is the head.

    The bodies of one `run` all have the same end first. Profiles are two Gaussians with opposite means, one for each
    direction. They are fitted from several starts, and the likeliest fit wins.
    """
    ends = np.cumsum(_RESTING + np.abs(travel))
    rows = np.unique(np.searchsorted(ends, np.linspace(0, ends[-1], _MOST_ROWS)))
    profile, travel, run = profile[rows].astype(float), travel[rows], np.unique(run[rows], return_inverse=True)[1]
    trailing = profile[:, -2:].sum(axis=1)  # The cover in the slices that lie beyond the body's ends.
    hints = 2 * TRAVEL_ODDS * travel - np.tanh(trailing / (np.abs(trailing).mean() + 1e-9))
    scale = np.sqrt((profile**2).mean(axis=0)) + _LEAST_SCALE
    features = profile / scale
    _, weights = max((_fit(features, run, start, hints) for start in (hints, *features.T)), key=lambda fit: fit[0])
    usual = np.median(np.abs(features @ weights))
    return weights / scale * min(USUAL_ODDS / (usual + 1e-9), 1)


def _fit(features: Floats, run: Ints, start: Floats, hints: Floats) -> tuple[float, Floats]:
    """Expectation maximisation. Returns the mean log likelihood, less a constant, and weights that suit the hints."""
    second_moment = features.T @ features / len(features) + _RIDGE * np.eye(features.shape[1])
    odds = 4 * start
    for _ in range(_ROUNDS):
        side = np.tanh(np.bincount(run, odds) / 2)[run]
        mean = side @ features / len(features)
        spread = second_moment - np.outer(mean, mean)
        weights = 2 * np.linalg.solve(spread, mean)
        odds = features @ weights
    weights *= 1 if side @ hints >= 0 else -1
    half = np.bincount(run, features @ weights + hints) / 2
    misfit = np.linalg.slogdet(spread)[1] + np.trace(np.linalg.solve(spread, second_moment + np.outer(mean, mean)))
    return float(np.logaddexp(half, -half).sum() / len(features) - misfit / 2), weights


def _directions(shapes: Shapes) -> Floats:
    return shapes.axis / (lengths(shapes.axis)[:, None] + 1e-6)
