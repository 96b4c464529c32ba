"""Reading the flow at many points, in compiled loops. A frame without flow reads as no motion."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from pose_pipeline.core.arrays import Bools, Floats, Ints, read_only
from pose_pipeline.core.flow import FlowFields

Grid = tuple[NDArray[np.int16], float, float, int]
"""The fields of a `FlowFields` as a tuple, which Numba kernels can take."""


def grid_of(flow: FlowFields) -> Grid:
    return read_only(flow.steps, np.int16), float(flow.cell_px), float(flow.step_px), int(flow.first_frame)


def has_flow(flow: FlowFields, frame: Ints) -> Bools:
    return (frame >= flow.first_frame) & (frame < flow.first_frame + len(flow))


def motion_at(flow: FlowFields, frame: ArrayLike, points: Floats, patch_px: float = 0.0) -> Floats:
    """(N, K, 2) the flow at (N, K, 2) `points` of (N,) frames; 0 at a missing point.

    It is bilinear, or with `patch_px` the signed value of largest magnitude in a patch of that side, for each axis.
    """
    motion = np.zeros(points.shape, np.float32)
    if len(flow):
        _sample(grid_of(flow), read_only(frame, np.int64), read_only(points, np.float32), float(patch_px), motion)
    return motion


def fastest_motion(flow: FlowFields, frame: Ints) -> Floats:
    """(N,) the largest flow along either axis anywhere in each frame."""
    fields = flow.steps.reshape(len(flow), np.prod(flow.steps.shape[1:]))
    fastest = np.append(np.maximum(fields.max(axis=1, initial=0), -fields.min(axis=1, initial=0)) * flow.step_px, 0)
    return fastest[np.where(has_flow(flow, frame), frame - flow.first_frame, -1)]


@njit(cache=True, nogil=True)
def flow_at(grid: Grid, frame: int, x: float, y: float) -> tuple[float, float]:
    """Return the flow in pixels at (x, y) in a frame, by bilinear interpolation."""
    steps, cell_px, step_px, first_frame = grid
    t = frame - first_frame
    if t < 0 or t >= len(steps) or np.isnan(x):
        return 0.0, 0.0
    u = min(max((x + 0.5) / cell_px - 0.5, 0.0), steps.shape[2] - 1.0)
    v = min(max((y + 0.5) / cell_px - 0.5, 0.0), steps.shape[1] - 1.0)
    left, top = int(u), int(v)
    right, bottom = min(left + 1, steps.shape[2] - 1), min(top + 1, steps.shape[1] - 1)
    u, v = u - left, v - top
    a, b, c, d = (1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v
    dx = a * steps[t, top, left, 0] + b * steps[t, top, right, 0]
    dy = a * steps[t, top, left, 1] + b * steps[t, top, right, 1]
    dx += c * steps[t, bottom, left, 0] + d * steps[t, bottom, right, 0]
    dy += c * steps[t, bottom, left, 1] + d * steps[t, bottom, right, 1]
    return dx * step_px, dy * step_px


@njit(cache=True, nogil=True)
def _sample(grid: Grid, frame: Ints, points: Floats, patch_px: float, motion: Floats) -> None:
    steps, cell_px, step_px, first_frame = grid
    reach = max(patch_px / cell_px / 2, 0.5)
    rows, columns = steps.shape[1] - 1.0, steps.shape[2] - 1.0
    for i in range(len(points)):
        t = frame[i] - first_frame
        for k in range(points.shape[1]):
            x, y = float(points[i, k, 0]), float(points[i, k, 1])
            if patch_px == 0:
                motion[i, k, 0], motion[i, k, 1] = flow_at(grid, frame[i], x, y)
            elif 0 <= t < len(steps) and not np.isnan(x):
                u, v = min(max((x + 0.5) / cell_px - 0.5, 0), columns), min(max((y + 0.5) / cell_px - 0.5, 0), rows)
                dx = dy = 0
                for row in range(int(np.ceil(max(v - reach, 0))), int(min(v + reach, rows)) + 1):
                    for column in range(int(np.ceil(max(u - reach, 0))), int(min(u + reach, columns)) + 1):
                        dx = steps[t, row, column, 0] if abs(steps[t, row, column, 0]) > abs(dx) else dx
                        dy = steps[t, row, column, 1] if abs(steps[t, row, column, 1]) > abs(dy) else dy
                motion[i, k, 0], motion[i, k, 1] = dx * step_px, dy * step_px
