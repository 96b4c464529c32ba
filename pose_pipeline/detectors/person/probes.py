"""The places at which to search for people: grids over the picture at several scales, and whatever moves in it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.flow import FlowFields
from pose_pipeline.detectors.crops.views import Complexes, Shape, as_complex, as_pairs
from pose_pipeline.detectors.person.anatomy import Circle

SMALLEST_TILE_PX, SMALLEST_BODY_PX = 150, 40
"""Smaller parts of a picture have too few pixels to be worth searching."""
SMALLEST_SHARE = 0.25
"""Grids stop at this share of the picture, since finer ones would take too long."""
SCAN_RATIO = 0.6
"""Each scan is for bodies of this share of the height of the scan before."""
LEAST_SPEED = 0.002
"""Something moves if it passes the background by this share of the picture's height in a frame."""


class Probe(NamedTuple):
    area: Circle
    by_finder: bool
    """Whether the finder searches the area. If not, the landmark network takes it for the circle of a body."""


def probes_by_scale(shape: Shape, enlarge: float) -> list[list[Probe]]:
    """Return groups of probes, each of which covers the picture for one size or direction of body."""
    (whole,) = _grid(shape, max(shape), 1, 1)
    groups = [[Probe(whole, True)]]
    side_px = max(shape) / 2
    while side_px * enlarge >= max(SMALLEST_TILE_PX, SMALLEST_SHARE * max(shape)):
        groups.append([Probe(area, True) for area in _grid(shape, side_px, 0.67, 0.67)])
        side_px /= 2
    # The finder needs a face, but the landmark network also knows a body from behind if it is shown one closely.
    side_px = 0.8 * shape[0]
    while side_px * enlarge >= max(SMALLEST_BODY_PX, SMALLEST_SHARE * shape[0]):
        groups.append([Probe(area, False) for area in _grid(shape, side_px, 0.5, 0.6)])
        side_px *= SCAN_RATIO
    # Turned pictures come last, so that an upright body is not first read upside down.
    return [*groups, [Probe(whole.times(turn), True) for turn in (1j, -1j, -1)]]


def _grid(shape: Shape, side_px: float, step_across: float, step_down: float) -> list[Circle]:
    """Cover a picture with squares, whose steps are at most the given shares of their side."""

    def centres(length: int, step: float) -> Floats:
        spare = max(length - side_px, 0)
        return (length - 1) / 2 + np.linspace(-spare / 2, spare / 2, int(np.ceil(spare / (side_px * step))) + 1)

    rows, columns = centres(shape[0], step_down), centres(shape[1], step_across)
    return [Circle(complex(x, y), -0.5j * side_px) for y in rows for x in columns]


class Motion:
    """What moves against the background in one field of flow. The background is taken to move as most cells do."""

    def __init__(self, flow: FlowFields) -> None:
        self._flow = flow
        self._cells = as_complex(flow.steps[0] * flow.step_px) if len(flow) else np.zeros((1, 1), complex)
        self._least_px = LEAST_SPEED * len(self._cells) * flow.cell_px

    @cached_property
    def _background(self) -> complex:
        return complex(np.median(self._cells.real), np.median(self._cells.imag))

    def carries(self, points: Complexes) -> bool:
        """Whether most of the points move."""
        steps = as_complex(self._flow.sample(self._flow.first_frame, as_pairs(points)))
        return bool(np.mean(abs(steps - self._background) > self._least_px) > 0.5)

    def probes(self, known: Sequence[Complexes]) -> list[Probe]:
        """Return upright circles on what moves outside the boxes around the `known` poses."""
        cell_px, speeds = self._flow.cell_px, abs(self._cells - self._background)
        # Flow spills over the edges of what moves, so only the faster cells outline it.
        moving = speeds > max(self._least_px, speeds.max() / 4)
        for points in known:
            cells = as_pairs(points) / cell_px
            (left, top), (right, bottom) = np.maximum([cells.min(axis=0) - 1, cells.max(axis=0) + 2], 0).astype(int)
            moving[top:bottom, left:right] = False
        boxes = cv2.connectedComponentsWithStats(moving.astype(np.uint8))[2][1:, :4] * cell_px
        # A patch that is wider than a person may be several, side by side.
        return [
            Probe(Circle(complex(x, top + height / 2), -0.5j * height), False)
            for left, top, width, height in boxes[boxes[:, 3] >= SMALLEST_BODY_PX].tolist()
            for x in left + np.linspace(0, width, 2 * int(np.ceil(2 * width / height)) + 1)[1::2]
        ]
