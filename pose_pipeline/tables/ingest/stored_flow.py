"""Reading `flow_fields` back."""

from functools import cached_property
from typing import Any

import numpy as np

from pose_pipeline.core.flow import FlowFields
from pose_pipeline.lake.store import StoredTable


class StoredFlow:
    """A clip's stored flow, as a `FlowSource`."""

    def __init__(self, stored: StoredTable) -> None:
        self._stored = stored

    def window(self, start: int, stop: int) -> FlowFields:
        """Read the fields a row group at a time, since a window of flow is the largest array that a run holds."""
        start, stop = max(start, 0), min(stop, self._stored.row_count)
        if start >= stop:
            return FlowFields.empty()
        steps = np.empty((stop - start, self._grid["grid_rows"], self._grid["grid_columns"], 2), np.int16)
        for rows in self._stored.batches_between(start, stop, ["field"]):
            for frame, field in zip(rows["frame"].to_pylist(), rows["field"], strict=True):
                steps[frame - start].ravel()[:] = np.frombuffer(field.as_buffer(), "<i2")
        return FlowFields(steps, self._grid["cell_px"], self._grid["step_px"], start)

    @property
    def bytes_per_frame(self) -> int:
        return 4 * self._grid["grid_rows"] * self._grid["grid_columns"] if self._stored.row_count else 0

    @cached_property
    def _grid(self) -> dict[str, Any]:
        return dict(next(self._stored.batches(["cell_px", "step_px", "grid_columns", "grid_rows"])).to_pylist()[0])
