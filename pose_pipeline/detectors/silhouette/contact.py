"""Dividing an outline among the animals that touch in it.

Each animal is a soft ellipse. The ellipses are moved until together they cover the outline and nothing else, while
each keeps near its own size and its expected place. They may overlap, as fish that cross do.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numba import njit
from scipy.optimize import linear_sum_assignment

from pose_pipeline.core.arrays import Floats
from pose_pipeline.detectors.silhouette.outlines import FULL, Patch

ELLIPSE = 5
"""An ellipse is the x and y of its centre, the angle of its long axis, and the logs of its two half axes."""
SIZE_PULL, PLACE_PULL = 0.6, 0.02
"""The cost of doubt, in animals' areas of wrongly covered pixels: for each squared log size, and squared half width."""
FRESH_COST = 0.25
"""What it costs to disregard the frame before, in the same unit."""
_EDGE_PX = 0.7
_ROUNDS = 8


def ellipses_of(centre: Floats, spread: Floats) -> Floats:
    """(N, ELLIPSE) the ellipses with these centres and covariances."""
    variances, directions = np.linalg.eigh(spread)
    angle = np.arctan2(directions[:, 1, 1], directions[:, 0, 1])
    return np.column_stack([centre, angle, np.log(2 * np.sqrt(variances[:, ::-1]))])


def fit_ellipses(patch: Patch, expected: Floats, sizes: Floats) -> Floats:
    """(N, ELLIPSE) for N animals with (N, 2) log half axes. The first of them are `expected` at those ellipses."""
    reach = 2 * int(np.exp(sizes[:, 1].max()) / 2) + 3
    rows, columns = np.nonzero(cv2.dilate(patch.body, np.ones((reach, reach), np.uint8)))
    step = max(int(np.exp(sizes[:, 1].min()) / 4), 1)
    rows, columns = (each[(rows % step == 0) & (columns % step == 0)] for each in (rows, columns))
    inside = patch.body[rows, columns] > 0
    target = np.where(inside, 1, 0.5 * np.minimum(patch.cover[rows, columns] / FULL, 1))
    pixels = np.column_stack([columns + patch.corner[0], rows + patch.corner[1]]).astype(float)
    pixel_cost = step**2 / (np.pi * np.exp(sizes.sum(axis=1)).mean())
    fits = []
    for start, is_fresh in _starts(pixels[inside], expected, sizes):
        goal, pull = np.column_stack([start[:, :3], sizes]), np.zeros_like(start)
        pull[:, 3:] = SIZE_PULL
        if not is_fresh:
            known = slice(len(expected))
            pull[known, :2], pull[known, 2] = PLACE_PULL * np.exp(-2 * sizes[known, 1:]), PLACE_PULL
        fitted, cost = _descend(pixels, target, start.ravel(), goal.ravel(), pull.ravel() / pixel_cost, step * _EDGE_PX)
        fitted = fitted.reshape(-1, ELLIPSE)
        fits.append((cost * pixel_cost + FRESH_COST * is_fresh * len(expected), fitted))
        if fits[0][0] <= FRESH_COST * len(expected):
            break
    best = min(fits, key=lambda each: each[0])[1]
    return best if best is fits[0][1] else _in_order(best, expected)


def _in_order(fitted: Floats, expected: Floats) -> Floats:
    """Put first the ellipses that are most like the `expected` ones, in their order."""
    turn = np.sin(expected[:, None, 2] - fitted[:, 2]) * np.exp(expected[:, None, 3]) / 2
    taken = linear_sum_assignment(((expected[:, None, :2] - fitted[:, :2]) ** 2).sum(axis=2) + turn**2)[1]
    return fitted[np.append(taken, np.setdiff1d(np.arange(len(fitted)), taken))]


def divided(patch: Patch, ellipses: Floats) -> Iterator[Patch | None]:
    """Each animal's own part: what its ellipse covers or is nearest to. None if it has no pixel."""
    y, x = np.indices(patch.body.shape, float).reshape(2, -1)
    depths = np.array([_radii(x + patch.corner[0], y + patch.corner[1], each) for each in ellipses])
    depths = depths.reshape(-1, *patch.body.shape)
    for depth in depths:
        own = depth <= np.maximum(depths.min(axis=0), 1)
        body = patch.body * own
        yield Patch(patch.corner, patch.cover * own, body) if body.any() else None


def _starts(inside: Floats, expected: Floats, sizes: Floats) -> Iterator[tuple[Floats, bool]]:
    """First the expected ellipses, and then fresh ones: crossed, side by side, and end to end."""
    count, centre = len(sizes), inside.mean(axis=0)
    if len(expected):
        start = np.column_stack([np.zeros((count, 3)), sizes])
        start[: len(expected)] = expected
        for index in range(len(expected), count):  # A newcomer starts on the pixel that the others cover least.
            depth = np.min([_radii(inside[:, 0].copy(), inside[:, 1].copy(), each) for each in start[:index]], axis=0)
            start[index, :2] = inside[depth.argmax()]
        yield start, False
    directions = np.linalg.eigh((inside - centre).T @ (inside - centre))[1].T
    angles = np.arctan2(*directions[1, ::-1]) + np.pi * ((np.arange(count) + 0.5) / count - 0.5) * 0.8
    fresh = [np.column_stack([np.tile(centre, (count, 1)), angles])]
    for direction in directions if len(inside) >= 2 * count else ():
        parts = np.array_split(inside[np.argsort(inside @ direction)], count)
        spreads = np.array([np.cov(part.T) + np.eye(2) / 12 for part in parts])
        fresh.append(ellipses_of(np.array([part.mean(axis=0) for part in parts]), spreads))
    for start in fresh:
        yield np.column_stack([start[:, :3], sizes]), True


@njit(cache=True, nogil=True)
def _radii(x: Floats, y: Floats, ellipse: Floats) -> Floats:
    """How far out each point is: 0 at the ellipse's centre, and 1 on its edge."""
    cos, sin, dx, dy = np.cos(ellipse[2]), np.sin(ellipse[2]), x - ellipse[0], y - ellipse[1]
    return np.hypot((dx * cos + dy * sin) * np.exp(-ellipse[3]), (dy * cos - dx * sin) * np.exp(-ellipse[4]))


@njit(cache=True, nogil=True)
def _descend(
    pixels: Floats, target: Floats, start: Floats, goal: Floats, pull: Floats, edge: float
) -> tuple[Floats, float]:
    """Levenberg-Marquardt on Σ (union − target)² + Σ pull · (ellipses − goal)². Returns the ellipses and that cost."""
    best, trial, damping = start, start, 0.1
    least, gradient, curvature = np.inf, 0 * start, np.diag(1 + 0 * start)
    for _ in range(_ROUNDS):
        cost, trial_gradient, trial_curvature = _misfit(pixels, target, trial, edge)
        cost += (pull * (trial - goal) ** 2).sum()
        if cost < least:
            best, least, damping = trial, cost, damping / 3
            gradient, curvature = trial_gradient + pull * (trial - goal), trial_curvature + np.diag(pull)
        else:
            damping *= 10
        trial = best - np.linalg.solve(curvature + np.diag(damping * np.diag(curvature) + 1e-3), gradient)
    return best, least


@njit(cache=True, nogil=True, fastmath=True)
def _misfit(pixels: Floats, target: Floats, ellipses: Floats, edge: float) -> tuple[float, Floats, Floats]:
    """Σ r², Jᵀr and JᵀJ for r = 1 − Π(1 − sigmoid((1 − radius) · half width / edge)) − target."""
    each = ellipses.reshape(-1, ELLIPSE)
    cos, sin, long, short = np.cos(each[:, 2]), np.sin(each[:, 2]), np.exp(each[:, 3]), np.exp(each[:, 4])
    cost, gradient, curvature = 0.0, np.zeros(len(ellipses)), np.zeros((len(ellipses), len(ellipses)))
    slope, near = np.zeros(len(ellipses)), np.zeros(len(ellipses), np.int64)
    for pixel in range(len(pixels)):
        uncovered, used = 1.0, 0
        for j in range(len(each)):
            dx, dy = pixels[pixel, 0] - each[j, 0], pixels[pixel, 1] - each[j, 1]
            u, v = (dx * cos[j] + dy * sin[j]) / long[j], (dy * cos[j] - dx * sin[j]) / short[j]
            radius = np.sqrt(u * u + v * v) + 1e-9
            if (radius - 1) * short[j] < 6 * edge:
                covers = 1 / (1 + np.exp((radius - 1) * short[j] / edge))
                uncovered *= 1 - covers
                scale = covers * short[j] / edge / radius
                slope[used] = scale * (u * cos[j] / long[j] - v * sin[j] / short[j])
                slope[used + 1] = scale * (u * sin[j] / long[j] + v * cos[j] / short[j])
                slope[used + 2] = scale * u * v * (long[j] / short[j] - short[j] / long[j])
                slope[used + 3], slope[used + 4] = scale * u * u, scale * (v * v + radius * (1 - radius))
                for part in range(ELLIPSE):
                    near[used + part] = ELLIPSE * j + part
                used += ELLIPSE
        residual = 1 - uncovered - target[pixel]
        cost += residual**2
        for a in range(used):
            gradient[near[a]] += uncovered * slope[a] * residual
            for b in range(used):
                curvature[near[a], near[b]] += uncovered**2 * slope[a] * slope[b]
    return cost, gradient, curvature
