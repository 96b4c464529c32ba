"""Dense optical flow (OpenCV's DIS), computed where the picture changes and kept on a coarse grid."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pose_pipeline.core.arrays import Image

STEP_PX = 1 / 16
"""Flow is stored as whole multiples of this many pixels."""

_SHRINK = 4
"""Frames are shrunk by this factor first, because DIS's fast preset works at a quarter of the size anyway."""
_TILE = 4
"""The side, in shrunk pixels, of the squares that are judged as changed or still."""
_MARGIN_TILES = 1
_LEAST_SIDE = 16
_NOISIEST_GREY_LEVELS = 6


class FlowEstimator:
    """Flow between frames of one size. `shrink` each frame once, then ask for the flow `between` two.

    With `skip_still`, flow is computed only around tiles that change by more than the frame's noise, and is zero
    elsewhere. Its methods may be called from several threads.
    """

    def __init__(self, width: int, height: int, cell_px: int = 8, skip_still: bool = True) -> None:
        self.rows, self.columns = -(-height // cell_px), -(-width // cell_px)
        self._cell = cell_px // _SHRINK
        self._skip_still = skip_still
        self._block = int(np.lcm(self._cell, _TILE))
        block_px, least_px = self._block * _SHRINK, _LEAST_SIDE * _SHRINK
        self._padding = [-(-max(side, least_px) // block_px) * block_px - side for side in (height, width)]

    def shrink(self, grey: Image) -> Image:
        below, right = self._padding
        image = cv2.copyMakeBorder(grey, 0, below, 0, right, cv2.BORDER_REPLICATE) if below or right else grey
        for _ in range(2):  # Two halvings take half the time of one quartering.
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return np.asarray(image, np.uint8)

    def between(self, before: Image, after: Image) -> NDArray[np.int16]:
        """(rows, columns, 2) flow from one shrunk frame to the next, in units of `STEP_PX`."""
        height, width = before.shape
        field = np.zeros((height // self._cell, width // self._cell, 2), np.float32)
        for box in self._changed_boxes(before, after) if self._skip_still else [(0, 0, width, height)]:
            left, top, right, bottom = box
            flow = _dis(before[top:bottom, left:right].copy(), after[top:bottom, left:right].copy())
            left, top, right, bottom = (edge // self._cell for edge in box)
            field[top:bottom, left:right] = cv2.resize(flow, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
        steps: Any = cv2.addWeighted(field, _SHRINK / STEP_PX, field, 0, 0, dtype=cv2.CV_16S)  # It saturates too.
        return steps[: self.rows, : self.columns]

    def _changed_boxes(self, before: Image, after: Image) -> list[tuple[int, int, int, int]]:
        """Boxes (left, top, right, bottom) that do not overlap, around all that changed."""
        tile = np.ones((_TILE, _TILE), np.uint8)
        change = cv2.dilate(cv2.absdiff(before, after), tile, anchor=(0, 0))[::_TILE, ::_TILE]
        typical = int(np.partition(change, change.size // 2, axis=None)[change.size // 2])
        changed = (change > min(3 * typical + 1, _NOISIEST_GREY_LEVELS)).view(np.uint8)
        covered = cv2.dilate(changed, np.ones((2 * _MARGIN_TILES + 1,) * 2, np.uint8))
        count = -1
        boxes: list[tuple[int, int, int, int]] = []
        while count != len(boxes):  # Filling a box can join it to another.
            count = len(boxes)
            outlines, _ = cv2.findContours(covered, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            boxes = [self._aligned(cv2.boundingRect(outline), before.shape) for outline in outlines]
            for left, top, right, bottom in boxes:
                covered[top // _TILE : bottom // _TILE, left // _TILE : right // _TILE] = 1
        return boxes

    def _aligned(self, tiles: Iterable[int], shape: tuple[int, ...]) -> tuple[int, int, int, int]:
        """A rectangle of tiles as a box of shrunk pixels: whole cells, large enough for DIS, and inside the frame."""
        x, y, width, height = (each * _TILE for each in tiles)
        least = -(-_LEAST_SIDE // self._block) * self._block

        def span(start: int, length: int, limit: int) -> tuple[int, int]:
            stop = max(-(-(start + length) // self._block) * self._block, least)
            return min(start // self._block * self._block, stop - least), min(stop, limit)

        (left, right), (top, bottom) = span(x, width, shape[1]), span(y, height, shape[0])
        return left, top, right, bottom


def _dis(before: Image, after: Image) -> NDArray[np.float32]:
    # A solver that is reused keeps the settings that it chose for the last size, so each call makes a new one.
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    solver.setFinestScale(0)
    return solver.calc(before, after, None)  # type: ignore[call-overload]
