"""Histograms of oriented gradients in 32 channels (Felzenszwalb et al.), at a pyramid of scales."""

from collections.abc import Iterator

import cv2
import numpy as np
from numba import njit

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.detectors.tree.distance import NO_NAN

CHANNELS = 32
"""18 signed orientations, 9 unsigned, 4 energies, and a flag that is 1 outside the image."""
SMALLEST_LEVEL_CELLS = 5
_COSINES = tuple(np.cos(np.arange(5) * np.pi / 9, dtype=np.float32))
_SINES = tuple(np.sin(np.arange(5) * np.pi / 9, dtype=np.float32))


def pyramid(
    image: Image, cell_px: int, levels_per_octave: int, largest: float = 1.0, smallest: float = 0.0
) -> Iterator[tuple[float, Floats]]:
    """Each scale from `largest` down to `smallest`, with the image at that scale as (colours, height, width) floats.

    Rounding to bytes would add noise to flat regions, which HOG's normalisation would magnify.
    """
    planes = [plane.astype(np.float32) for plane in cv2.split(image)]
    height, width = image.shape[:2]
    smallest = max(smallest, SMALLEST_LEVEL_CELLS * cell_px / min(height, width)) * (1 - 1e-9)
    octave: list[list[np.ndarray]] = []
    level = 0
    while (scale := largest * 2 ** (-level / levels_per_octave)) >= smallest:
        if level < levels_per_octave or scale > 0.5 + 1e-9:
            size = int(width * scale + 0.5), int(height * scale + 0.5)
            method = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
            octave.append([cv2.resize(plane, size, interpolation=method) for plane in planes])
        else:
            octave.append([cv2.pyrDown(plane) for plane in octave[-levels_per_octave]])
        yield scale, np.stack(octave[-1])
        del octave[:-levels_per_octave]
        level += 1


def features(planes: Floats, cell_px: int, padding: int) -> Floats:
    """(rows, columns, 32) for a (colours, height, width) image of values from 0 to 255.

    The image's outer ring of cells cannot be normalised, and gives way to `padding` rings of flagged cells. So
    cell i covers the pixels from (i + 1 − padding) · `cell_px` on.
    """
    rows, columns = (int(side / cell_px + 0.5) for side in planes.shape[1:])
    histograms = np.zeros((rows + 2, columns + 2, 18), np.float32)
    _vote(planes, cell_px, histograms)
    unsigned = histograms[1:-1, 1:-1, :9] + histograms[1:-1, 1:-1, 9:]
    energy = np.einsum("yxo,yxo->yx", unsigned, unsigned)
    norms = 1 / np.sqrt(energy[1:, 1:] + energy[1:, :-1] + energy[:-1, 1:] + energy[:-1, :-1] + np.float32(1e-4))
    cells = np.zeros((rows - 2 + 2 * padding, columns - 2 + 2 * padding, CHANNELS), np.float32)
    cells[..., -1] = 1
    _normalise(histograms, norms, padding, cells)
    return cells


@njit(cache=True, nogil=True, fastmath=NO_NAN)
def _row_gradients(planes: Floats, y: int, magnitude: Floats, orientation: np.ndarray) -> None:
    """The gradient of the strongest colour at pixels 1, 2, … of row y: its length, and its nearest of 18 directions."""
    one, two, last = np.uintp(1), np.uintp(2), len(planes) - 1
    middle = min(1, last)
    for x in range(np.uintp(planes.shape[2] - 2)):
        dx, dy, longest = np.float32(0), np.float32(0), np.float32(-1)
        for colour in (0, middle, last):
            across = planes[colour, y, x + two] - planes[colour, y, x]
            down = planes[colour, y + 1, x + one] - planes[colour, y - 1, x + one]
            if across * across + down * down > longest:
                dx, dy, longest = across, down, across * across + down * down
        # The 18 directions are symmetric about both axes, so five dot products settle it.
        nearest, best = np.int32(0), abs(dx)
        for direction in range(1, 5):
            dot = _COSINES[direction] * abs(dx) + _SINES[direction] * abs(dy)
            if dot > best:
                nearest, best = np.int32(direction), dot
        if dx < 0 or (dx == 0 and dy < 0):
            nearest = np.int32(9 - nearest)
        if dy < 0 and nearest > 0:
            nearest = np.int32(18 - nearest)
        magnitude[x], orientation[x] = np.sqrt(longest), nearest


@njit(cache=True, nogil=True)
def _vote(planes: Floats, cell_px: int, histograms: Floats) -> None:
    """Spread each pixel's gradient bilinearly over four cells of `histograms`, which has a spare ring."""
    _, height, width = planes.shape
    rows, columns, bins = histograms.shape
    magnitude, orientation = np.empty(width - 2, np.float32), np.empty(width - 2, np.uint32)
    line, flat = np.empty(columns * bins, np.float32), histograms.reshape(rows, columns * bins)
    pixels = (columns - 2) * cell_px - 2
    first_bin, right_share = np.empty(pixels, np.uintp), np.empty(pixels, np.float32)
    for x in range(pixels):
        column = (x + 1.5) / cell_px + 0.5
        first_bin[x], right_share[x] = int(column) * bins, column - int(column)
    for y in range(1, (rows - 2) * cell_px - 1):
        _row_gradients(planes, min(y, height - 2), magnitude, orientation)
        line.fill(0)
        for x in range(np.uintp(pixels)):
            source = np.uintp(min(int(x), width - 3))
            left, right = first_bin[x] + orientation[source], magnitude[source] * right_share[x]
            line[left] += magnitude[source] - right
            line[left + np.uintp(bins)] += right
        row = (y + 0.5) / cell_px + 0.5
        upper, lower_share = int(row), np.float32(row - int(row))
        for i in range(len(line)):
            flat[upper, i] += line[i] - line[i] * lower_share
        for i in range(len(line)):
            flat[upper + 1, i] += line[i] * lower_share


@njit(cache=True, nogil=True, fastmath=True)
def _normalise(histograms: Floats, norms: Floats, padding: int, cells: Floats) -> None:
    """Scale each histogram by each of the four 2 × 2 blocks that hold it, clip at 0.2, and sum both ways."""
    clip, half, per_energy = np.float32(0.2), np.float32(0.5), np.float32(0.2357)
    for y in range(len(norms) - 1):
        for x in range(norms.shape[1] - 1):
            counts, cell = histograms[y + 2, x + 2], cells[y + padding, x + padding]
            n0, n1, n2, n3 = norms[y + 1, x + 1], norms[y, x + 1], norms[y + 1, x], norms[y, x]
            e0 = e1 = e2 = e3 = np.float32(0)
            for o in range(27):
                count = counts[o] if o < 18 else counts[o - 18] + counts[o - 9]
                h0, h1 = min(count * n0, clip), min(count * n1, clip)
                h2, h3 = min(count * n2, clip), min(count * n3, clip)
                cell[o] = half * (h0 + h1 + h2 + h3)
                if o < 18:
                    e0, e1, e2, e3 = e0 + h0, e1 + h1, e2 + h2, e3 + h3
            cell[27], cell[28], cell[29], cell[30] = per_energy * e0, per_energy * e1, per_energy * e2, per_energy * e3
            cell[31] = 0
