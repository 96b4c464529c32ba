"""Optical flow on a coarse grid."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pose_pipeline.core.arrays import Floats


@dataclass(frozen=True)
class FlowFields:
    """The optical flow of consecutive frames, on a grid of cells. `algorithms.flow.optical_flow` computes it.

    Parameters
    ----------
    steps
        (T, rows, columns, 2) displacements in x and y. Field `i` carries frame `first_frame + i` into the next frame.
    cell_px
        The side of a cell in pixels. Cell (row, column) is centred on x = (column + 0.5) * cell_px - 0.5, likewise y.
    step_px
        The unit of `steps`, in pixels.
    first_frame
        The frame from which the first field starts.

    Examples
    --------
    The left of two 8 px cells is still, and the right one moves 2 px to the right:

    >>> flow = FlowFields.from_pixels([[[(0, 0), (2, 0)]]], cell_px=8)
    >>> flow.sample(0, np.array([(3.5, 4.0), (7.5, 4.0), (11.5, 4.0)])).tolist()
    [[0.0, 0.0], [1.0, 0.0], [2.0, 0.0]]
    """

    steps: NDArray[np.int16]
    cell_px: float
    step_px: float
    first_frame: int = 0

    @classmethod
    def from_pixels(cls, flow: ArrayLike, cell_px: float = 1.0, first_frame: int = 0) -> "FlowFields":
        """Build fields from (T, rows, columns, 2) displacements in pixels, rounded to 1/32 px."""
        step_px = 1 / 32
        return cls(np.rint(np.asarray(flow) / step_px).astype(np.int16), cell_px, step_px, first_frame)

    @classmethod
    def empty(cls) -> "FlowFields":
        """Return fields that hold no frame, as for poses without their video."""
        return cls(np.zeros((0, 1, 1, 2), np.int16), 1.0, 1.0)

    def __len__(self) -> int:
        return len(self.steps)

    def window(self, start: int, stop: int) -> "FlowFields":
        """Return the fields of frames `start` up to `stop`, as far as they are held."""
        first, last = (max(frame - self.first_frame, 0) for frame in (start, stop))
        return FlowFields(self.steps[first:last], self.cell_px, self.step_px, self.first_frame + first)

    def sample(self, frame: ArrayLike, points: Floats) -> Floats:
        """Read the flow at some points, by bilinear interpolation.

        Parameters
        ----------
        frame
            The frame of each point. It is broadcast against `points[..., 0]`.
        points
            (..., 2) x and y in pixels. A point outside the image takes the flow at the border.

        Returns
        -------
        numpy.ndarray
            (..., 2) pixels moved by the next frame. It is NaN for a missing point, or a frame whose field is not held.
        """
        index = np.broadcast_to(np.asarray(frame) - self.first_frame, points.shape[:-1])
        known = (index >= 0) & (index < len(self)) & np.isfinite(points).all(axis=-1)
        flow = np.full(points.shape, np.nan, np.float32)
        last_cell = np.array(self.steps.shape[2:0:-1]) - 1
        cell = np.clip((points[known] + 0.5) / self.cell_px - 0.5, 0, last_cell)
        low = cell.astype(np.intp)
        (x0, y0), (x1, y1), (wx, wy) = low.T, np.minimum(low + 1, last_cell).T, (cell - low).T[..., None]
        t = index[known]
        top = self.steps[t, y0, x0] * (1 - wx) + self.steps[t, y0, x1] * wx
        bottom = self.steps[t, y1, x0] * (1 - wx) + self.steps[t, y1, x1] * wx
        flow[known] = (top * (1 - wy) + bottom * wy) * self.step_px
        return flow


NO_FLOW = FlowFields.empty()


class FlowSource(Protocol):
    """Gives a clip's flow a window at a time, from memory (`FlowFields`) or from the stored table."""

    def window(self, start: int, stop: int) -> FlowFields: ...
