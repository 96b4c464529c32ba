"""Bounded k-means: the kernels of Pose-NMS. Equation numbers are those of Burgos-Artizzu et al. (BMVC 2013).

Candidates are `x` (N, M, 2) with keypoint weights `w` (N, M), scores `s` and caps `z`; centres are `y` (R, M, 2).
"""

import numpy as np
from numba import njit

from pose_pipeline.algorithms.flow.sampling import Grid, flow_at
from pose_pipeline.core.arrays import Floats, Ints

MEAN_SHIFTS = 3


@njit(cache=True, nogil=True)
def assign(
    x: Floats, w: Floats, s: Floats, z: Floats, begin: int, end: int,
    y: Floats, first: int, last: int, owner: Ints, pull: Floats,
) -> float:  # fmt: skip
    """Eq. 8 for candidates `begin:end` and centres `first:last` of one frame; returns Eq. 2, not normalised.

    δ is the weighted mean squared distance over the keypoints that both have. `pull` (R, M, 3) receives the sums of
    Eq. 10: weighted x, weighted y, and weight.
    """
    for row in range(first, last):
        for k in range(y.shape[1]):
            pull[row, k, 0] = pull[row, k, 1] = pull[row, k, 2] = 0.0
    loss = 0.0
    for i in range(begin, end):
        owner[i], nearest, shared = -1, float(z[i]), 0.0
        if s[i] == 0:
            continue
        for row in range(first, last):
            distance = weight = 0.0
            for k in range(y.shape[1]):
                squared = (x[i, k, 0] - y[row, k, 0]) ** 2 + (x[i, k, 1] - y[row, k, 1]) ** 2
                if not np.isnan(squared):
                    distance += w[i, k] * squared
                    weight += w[i, k]
            if distance < nearest * weight:
                owner[i], nearest, shared = row, distance / weight, weight
        loss += s[i] * nearest
        if owner[i] >= 0:
            for k in range(y.shape[1]):
                if w[i, k] > 0:
                    weight = s[i] * w[i, k] / shared
                    pull[owner[i], k, 0] += weight * x[i, k, 0]
                    pull[owner[i], k, 1] += weight * x[i, k, 1]
                    pull[owner[i], k, 2] += weight
    return loss


@njit(cache=True, nogil=True)
def assign_all(
    x: Floats, w: Floats, s: Floats, z: Floats, offsets: Ints, y: Floats, row_offsets: Ints, owner: Ints, pull: Floats
) -> float:
    loss = 0.0
    for t in range(len(offsets) - 1):
        loss += assign(x, w, s, z, offsets[t], offsets[t + 1], y, row_offsets[t], row_offsets[t + 1], owner, pull)
    return loss


@njit(cache=True, nogil=True)
def _mean(sum_x: float, sum_y: float, weight: float, circle: float) -> tuple[float, float]:
    """Eq. 10, the weighted mean. An angle is projected back on to its circle, which is the exact minimiser."""
    scale = circle / max(np.hypot(sum_x, sum_y), 1e-12) if circle else 1 / weight
    return sum_x * scale, sum_y * scale


@njit(cache=True, nogil=True)
def grow(
    x: Floats, w: Floats, s: Floats, z: Floats, offsets: Ints, circles: Floats, positions: int, grid: Grid,
    start: int, t: int, step: int, patience: int, y: Floats, owner: Ints, pull: Floats,
) -> int:  # fmt: skip
    """Extend the track that has a centre `y[t]`, a frame at a time, and return the last frame that supports it.

    Each centre starts from its neighbour carried along the flow, and shifts to the mean of the candidates in its gate.
    """
    supported = t
    while True:
        for _ in range(MEAN_SHIFTS):
            assign(x, w, s, z, offsets[t], offsets[t + 1], y, t, t + 1, owner, pull)
            moved = 0.0
            for k in range(y.shape[1]):
                if pull[t, k, 2] > 0:
                    u, v = _mean(pull[t, k, 0], pull[t, k, 1], pull[t, k, 2], circles[k])
                    moved += (u - y[t, k, 0]) ** 2 + (v - y[t, k, 1]) ** 2
                    y[t, k, 0], y[t, k, 1], supported = u, v, t
            if moved < 1e-6:
                break
        t += step
        if t < 0 or t >= len(y) or abs(t - supported) > patience + 1:
            return supported
        for k in range(y.shape[1]):
            u, v = float(y[t - step, k, 0]), float(y[t - step, k, 1])
            if supported == t - step and pull[supported, k, 2] == 0:
                u = v = np.nan
            dx, dy = flow_at(grid, start + min(t, t - step), u, v) if k < positions else (0.0, 0.0)
            y[t, k, 0], y[t, k, 1] = u + step * dx, v + step * dy


@njit(cache=True, nogil=True)
def relax(
    y: Floats, pull: Floats, before: Ints, after: Ints, drift: Floats, tension: Floats, circles: Floats, sweeps: int
) -> float:
    """Eq. 10 for each centre in turn, forwards and then backwards; returns Eq. 4, with the flow's `drift` taken out."""
    loss = 0.0
    for sweep in range(sweeps + 1):
        for place in range(len(y)):
            row = len(y) - 1 - place if sweep % 2 else place
            previous, following, c = before[row], after[row], tension[row]
            for k in range(y.shape[1]):
                if np.isnan(y[row, k, 0]):
                    continue
                sum_x, sum_y, weight = pull[row, k, 0], pull[row, k, 1], pull[row, k, 2]
                if previous >= 0 and not np.isnan(y[previous, k, 0]):
                    u, v = y[previous, k, 0] + drift[previous, k, 0], y[previous, k, 1] + drift[previous, k, 1]
                    sum_x, sum_y, weight = sum_x + c * u, sum_y + c * v, weight + c
                    if sweep == sweeps:
                        loss += c * ((y[row, k, 0] - u) ** 2 + (y[row, k, 1] - v) ** 2)
                if following >= 0 and not np.isnan(y[following, k, 0]):
                    u, v = y[following, k, 0] - drift[row, k, 0], y[following, k, 1] - drift[row, k, 1]
                    sum_x, sum_y, weight = sum_x + c * u, sum_y + c * v, weight + c
                if weight > 0 and sweep < sweeps:
                    y[row, k, 0], y[row, k, 1] = _mean(sum_x, sum_y, weight, circles[k])
    return loss
