"""Fitting the smoother's networks by gradient descent through its least-squares solve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
from scipy.special import expit

from benchmarks.cleaning.examples import Example
from pose_pipeline.algorithms.numerics.series import dots
from pose_pipeline.algorithms.smoothing.chain import solve_chain, solve_normal_equations
from pose_pipeline.algorithms.smoothing.networks import LOG_RANGE, Network, Networks, Weights, activations, drift_shares
from pose_pipeline.algorithms.smoothing.smoother import Estimate
from pose_pipeline.core.arrays import Bools, Floats
from testbed.cleaning.measures import GROSS

PASSES = 2
WIDTHS = (48, 24)
STEPS, DOUBT_STEPS = 2000, 800
CHUNK_FRAMES, CHUNKS = 128, 4
"""Each step sees so many stretches of one keypoint from every group of examples."""
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.1
EVIDENCE_NOISE = 0.25
"""Each stretch's measures are shifted at random by this much, so that a network cannot recognise a clip by them."""
WRONG_COST, SPOILED_COST, DISTANCE_COST, VELOCITY_COST = 1.0, 0.7, 0.5, 0.25
"""The loss: a wrong point, one that was right before, and the errors of position and of velocity."""
GAP_SHARE = 0.3
"""A point that the detector did not believe counts for this much."""


@dataclass(frozen=True)
class Series:
    """Every keypoint of some tracks, end to end in time."""

    evidence: Floats
    drifts: Floats
    points: Floats
    path: Floats
    known: Bools
    believed: Bools
    linked: Bools
    """Whether the next row is the same keypoint's next frame."""
    truth: Floats
    tolerance_px: Floats
    jitter_px: Floats

    @classmethod
    def of(cls, examples: Sequence[Example], estimates: Sequence[Estimate]) -> "Series":
        parts = []
        for example, estimate in zip(examples, estimates, strict=True):
            track, shape = example.track, example.track.known.shape
            points = np.where(track.known[..., None], track.points, estimate.path)
            linked = np.broadcast_to(np.arange(shape[0])[:, None] < shape[0] - 1, shape)
            columns = estimate.evidence, np.moveaxis(estimate.drifts, 0, 2), points, estimate.path, track.known
            columns += (
                track.believed,
                linked,
                example.truth,
                example.tolerance_px,
                np.broadcast_to(track.jitter_px, shape),
            )
            judged = np.isfinite(example.truth[..., 0]).any(axis=0) & track.believed.any(axis=0)
            parts.append([each[:, judged].swapaxes(0, 1).reshape(-1, *each.shape[2:]) for each in columns])
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def batch(cls, groups: Sequence["Series"], rng: np.random.Generator) -> "Series":
        """(CHUNK_FRAMES, chunks) rows, as many from each group."""
        rows = [
            (rng.integers(len(each.known), size=CHUNKS) + np.arange(CHUNK_FRAMES)[:, None]) % len(each.known)
            for each in groups
        ]
        return cls(
            *(
                np.concatenate(
                    [getattr(each, column.name)[own] for each, own in zip(groups, rows, strict=True)], axis=1
                )
                for column in fields(cls)
            )
        )

    def error(self, path: Floats) -> Floats:
        """In tolerances, and 0 along an axis that the truth does not know."""
        return np.nan_to_num((path - self.truth) / self.tolerance_px[..., None])


def fit(groups: Sequence[Sequence[Example]], seed: int = 0) -> Networks:
    """Fit one pass after another, and then the doubt. Every group of examples counts the same."""
    rng, passes = np.random.default_rng(seed), list[Network]()
    estimates = [[Estimate.first(each.track) for each in group] for group in groups]
    for _ in range(PASSES):
        series = [Series.of(*pair) for pair in zip(groups, estimates, strict=True)]
        passes.append(_descend(series, _path_gradient, 6, STEPS, rng))
        estimates = [
            [estimate.refined(each.track, passes[-1]) for each, estimate in zip(*pair, strict=True)]
            for pair in zip(groups, estimates, strict=True)
        ]
    series = [Series.of(*pair) for pair in zip(groups, estimates, strict=True)]
    return Networks(passes, _descend(series, _doubt_gradient, 2, DOUBT_STEPS, rng))


def _descend(
    groups: Sequence[Series],
    gradient: Callable[[Series, Floats], Floats],
    width: int,
    steps: int,
    rng: np.random.Generator,
) -> Network:
    """Adam, with a learning rate that falls to 0."""
    sizes = (groups[0].evidence.shape[-1], *WIDTHS, width)
    network = [
        rng.normal(0, (1 / inputs) ** 0.5, (inputs + 1, units)).astype(np.float32) for inputs, units in pairwise(sizes)
    ]
    network[-1] *= 0.1
    means, squares = ([np.zeros_like(layer) for layer in network] for _ in range(2))
    for step in range(1, steps + 1):
        batch = Series.batch(groups, rng)
        offsets = rng.normal(0, EVIDENCE_NOISE, batch.evidence.shape[1:]).astype(np.float32)
        *inputs, output = activations(network, batch.evidence + offsets)
        back = gradient(batch, output.reshape(*batch.known.shape, -1)).reshape(output.shape).astype(np.float32)
        slopes = []
        for layer, given in zip(network[::-1], inputs[::-1], strict=True):
            slopes.insert(0, np.vstack([given.T @ back, back.sum(axis=0)]))
            back = (back @ layer[:-1].T) * (given > 0) if layer is not network[0] else back
        norm = np.sqrt(sum((slope**2).sum() for slope in slopes)) + 1e-12
        rate = LEARNING_RATE * min(step / 20, 1) * (1 - step / steps)
        for layer, slope, mean, square in zip(network, slopes, means, squares, strict=True):
            mean += 0.1 * (slope / norm - mean)
            square += 0.01 * ((slope / norm) ** 2 - square)
            layer -= rate * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + WEIGHT_DECAY * layer)
    return network


def _path_gradient(batch: Series, output: Floats) -> Floats:
    """The slope of the loss by each output, through the adjoint of `solve_chain`."""
    drifts = np.moveaxis(batch.drifts, 2, 0)
    weight, drift, stiffness, inertia = Weights.of(output, batch.known, drifts)
    linked = batch.linked.copy()
    linked[-1] = False
    stiffness, inertia = stiffness * linked, inertia * (linked & np.roll(linked, 1, axis=0))
    path = solve_chain(batch.points, weight, drift, stiffness, inertia)
    adjoint = solve_normal_equations(_loss_slope(batch, path, linked), weight, stiffness, inertia)
    step, pull = np.roll(path, -1, axis=0) - path - drift, np.roll(adjoint, -1, axis=0) - adjoint
    bend, twist = step - np.roll(step, 1, axis=0), inertia[..., None] * (pull - np.roll(pull, 1, axis=0))
    pull *= stiffness[..., None]
    by_logarithms = [weight * batch.known * dots(adjoint, batch.points - path), -dots(pull, step), -dots(twist, bend)]
    by_drift = pull + twist - np.roll(twist, -1, axis=0)
    squashed = 1 - np.tanh(output[..., :3] / LOG_RANGE) ** 2
    by_odds = drift_shares(output) * np.dstack([dots(by_drift, each - drift) for each in drifts])
    return np.dstack([np.dstack(by_logarithms) * squashed, by_odds])


def _loss_slope(batch: Series, path: Floats, linked: Bools) -> Floats:
    """Errors count in tolerances for being wrong, and by their logarithm for precision, so that any scale matters."""
    judged = np.isfinite(batch.truth[..., 0]) * np.where(batch.believed, 1, GAP_SHARE)
    error, before = batch.error(path), batch.error(batch.points)
    distance, jitter = np.sqrt(dots(error, error) + 1e-6), batch.jitter_px / batch.tolerance_px
    wrong = distance**4 / (1 + distance**4)
    cost = WRONG_COST + SPOILED_COST * (batch.believed & (dots(before, before) <= 1))
    by_distance = cost * 4 * wrong * (1 - wrong) / distance + DISTANCE_COST / (distance + 0.5 + 4 * jitter)
    change = np.roll(error, -1, axis=0) - error
    speed = np.sqrt(dots(change, change) + 1e-6)
    both = np.minimum(judged, np.roll(judged, -1, axis=0)) * linked
    by_change = (VELOCITY_COST * both / (speed + 0.1 + 4 * jitter) / speed)[..., None] * change
    slope = (judged * by_distance / distance)[..., None] * error + np.roll(by_change, 1, axis=0) - by_change
    return np.nan_to_num(slope / batch.tolerance_px[..., None])


def _doubt_gradient(batch: Series, output: Floats) -> Floats:
    error = batch.error(batch.path)
    is_wrong = np.sqrt(dots(error, error))[..., None] > (1, GROSS)
    return (expit(output) - is_wrong) * np.isfinite(batch.truth[..., :1])
