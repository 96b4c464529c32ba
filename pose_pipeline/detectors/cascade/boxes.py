"""The sliding-window detector: one linear template on HOG for each direction that a subject may face."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pose_pipeline.core.array_table import ArrayTable
from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.limits import check_limit
from pose_pipeline.detectors.crops.views import Complexes
from pose_pipeline.detectors.hog.descriptor import features, pyramid
from pose_pipeline.detectors.hog.filters import FilterBank

CELL_PX = 8
WINDOW_CELLS = 7
DIAMETER_PX = 48
"""A subject has this diameter on the pyramid level where it fits the window."""
WINDOW_PX = (WINDOW_CELLS + 2) * CELL_PX
"""The window's side, including the ring of cells that HOG needs around it."""
LEVELS_PER_OCTAVE = 5
LARGEST_LEVEL_CELLS = 1_000_000
_BORDER_PX = 3 * CELL_PX


def describe(window: Image) -> Floats:
    """The features of a grey square of `WINDOW_PX`, as the templates see them."""
    return features(window[None].astype(np.float32), CELL_PX, padding=0)


@dataclass(frozen=True)
class Boxes(ArrayTable):
    centre: Complexes
    gain: Complexes
    margin: Floats
    """The template's response: +1 and −1 are the margins of the support vector machine."""


@dataclass(frozen=True)
class BoxDetector:
    templates: Floats
    """(directions, WINDOW_CELLS, WINDOW_CELLS, channels), evenly spaced round the circle."""
    biases: Floats
    diameters_px: tuple[float, float]
    """The smallest and largest subject looked for."""

    @cached_property
    def _bank(self) -> FilterBank:
        return FilterBank(self.templates)

    def levels(self, grey: Image) -> Iterator[tuple[Floats, Floats, Complexes, float]]:
        """For each scale: its features, the (directions, rows, columns) margins, the windows' centres, the diameter."""
        largest, smallest = (DIAMETER_PX / diameter for diameter in self.diameters_px)
        source = f"a {grey.shape[1]} × {grey.shape[0]} image enlarged {largest:.2g} times (lower `enlarge`)"
        check_limit(source, "HOG cells", round(grey.size * (largest / CELL_PX) ** 2), LARGEST_LEVEL_CELLS)
        for scale, planes in pyramid(grey, CELL_PX, LEVELS_PER_OCTAVE, largest, smallest):
            bordered = np.pad(planes, [(0, 0), (_BORDER_PX, _BORDER_PX), (_BORDER_PX, _BORDER_PX)], "edge")
            cells = features(bordered, CELL_PX, padding=0)
            margins = self._bank(cells) + self.biases[:, None, None]
            y, x = ((np.arange(n) * CELL_PX + WINDOW_PX / 2 - _BORDER_PX) / scale - 0.5 for n in margins.shape[1:])
            yield cells, margins, x + 1j * y[:, None], DIAMETER_PX / scale

    def find(self, grey: Image, least_margin: float, most: int) -> Boxes:
        """Return up to `most` windows that score above `least_margin`, best first, without suppressing overlaps."""
        found = [Boxes(np.empty(0, complex), np.empty(0, complex), np.empty(0))]
        for _, margins, centres, diameter in self.levels(grey):
            direction, row, column = np.nonzero(margins > least_margin)
            gain: Any = diameter * np.exp(2j * np.pi * direction / len(margins))
            found.append(Boxes(centres[row, column], gain, margins[direction, row, column]))
        boxes = Boxes.concatenate(found)
        return boxes[np.argsort(-boxes.margin, kind="stable")[:most]]
