"""The generalised distance transform, in a form that vector units can run.

A parabola is the sum of its steps: d² = 1 + 3 + 5 + … So the transform is a series of one-cell dilations, each
dearer than the last, and is exact as soon as one of them changes nothing. That is more arithmetic than the lower
envelope of Felzenszwalb and Huttenlocher, but it has no branches.
"""

import numpy as np
from numba import njit

from pose_pipeline.core.arrays import Floats

NO_NAN = {"nnan", "nsz"}
"""Lets `max` compile to one vector instruction, while -inf keeps its meaning."""


@njit(cache=True, nogil=True, fastmath=NO_NAN)
def _dilate(source: Floats, target: Floats, pitch: int, size: int, stride: int, back: float, ahead: float) -> int:
    """target[i] = max(source[i], source[i − stride] − back, source[i + stride] − ahead). Counts the cells that rose.

    The first and last rows and the last column are walls, which stay as they are.
    """
    step, back32, ahead32 = np.uintp(stride), np.float32(back), np.float32(ahead)
    risen = np.int32(0)
    for i in range(np.uintp(pitch), np.uintp(size - pitch)):  # Unsigned indices let the loop vectorise.
        moved = max(source[i - step] - back32, source[i + step] - ahead32)
        risen = np.int32(risen + (moved > source[i]))
        target[i] = max(moved, source[i])
    if stride == 1:
        for wall in range(2 * pitch - 1, size - pitch, pitch):
            risen = np.int32(risen - (target[np.uintp(wall)] > -np.inf))
            target[np.uintp(wall)] = -np.inf
    return int(risen)


@njit(cache=True, nogil=True, fastmath=NO_NAN)
def distance_transform(scores: Floats, offset: Floats, stiffness: Floats, out: Floats) -> None:
    """out(p) = max over q of scores(q) − Σ stiffness · (q − p − offset)², on (H, W) float32; pairs are (x, y)."""
    height, width = scores.shape
    shift_x, shift_y = round(offset[0]), round(offset[1])
    rest_x, rest_y = offset[0] - shift_x, offset[1] - shift_y
    # One flat canvas covers the map, the map shifted by the offset, and the walls.
    pitch = width + abs(shift_x) + 1
    size = (height + abs(shift_y) + 2) * pitch
    canvas, spare = np.empty(size, np.float32), np.empty(size, np.float32)
    for i in range(size):
        canvas[i] = spare[i] = -np.inf
    corner = (1 + max(-shift_y, 0)) * pitch + max(-shift_x, 0)
    for y in range(height):
        row = np.uintp(corner + y * pitch)
        for x in range(np.uintp(width)):
            canvas[row + x] = scores[y, x]

    for axis in range(2):
        stride, rest = (1, rest_x) if axis == 0 else (pitch, rest_y)
        back, ahead = stiffness[axis] * (1 + 2 * rest), stiffness[axis] * (1 - 2 * rest)
        while _dilate(canvas, spare, pitch, size, stride, back, ahead):
            canvas, spare = spare, canvas
            back, ahead = back + 2 * stiffness[axis], ahead + 2 * stiffness[axis]

    slack = np.float32(stiffness[0] * rest_x * rest_x + stiffness[1] * rest_y * rest_y)
    for y in range(height):
        row = np.uintp(corner + (y + shift_y) * pitch + shift_x)
        for x in range(np.uintp(width)):
            out[y, x] = canvas[row + x] - slack


@njit(cache=True, nogil=True)
def best_source(
    scores: Floats, ceiling: float, x: float, y: float, stiffness: Floats, to_beat: float
) -> tuple[float, int, int]:
    """The transform at one point, with its argmax: value, column and row. The column is -1 if `to_beat` stands.

    `ceiling` is at least the highest score, and so bounds how far from (x, y) a winner can lie.
    """
    height, width = scores.shape
    best, best_column, best_row = to_beat, -1, -1
    middle = min(max(round(y), 0), height - 1)
    for direction in (1, -1):
        row = middle if direction == 1 else middle - 1
        while 0 <= row < height:
            row_cost = stiffness[1] * (row - y) * (row - y)
            if not ceiling - row_cost > best:
                break
            reach = np.sqrt((ceiling - row_cost - best) / stiffness[0])
            for column in range(int(max(x - reach, 0.0)), int(min(x + reach + 1, float(width)))):
                value = scores[row, column] - row_cost - stiffness[0] * (column - x) * (column - x)
                if value > best:
                    best, best_column, best_row = value, column, row
            row += direction
    return best, best_column, best_row
