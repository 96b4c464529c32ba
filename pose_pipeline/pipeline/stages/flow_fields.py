"""Dense optical flow from each frame to the next."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.flow import FlowFields
from pose_pipeline.core.threads import batched, map_ahead
from pose_pipeline.lake.store import StoredTable
from pose_pipeline.lake.table import FRAME, Column, Columns, Table
from pose_pipeline.pipeline.stage import Stage, Work

TABLE = Table(
    "flow_fields",
    "A row per pair of frames: the flow from `frame` to the next. Read it at a point with `flow_at`.",
    (
        FRAME,
        Column("cell_px", "SMALLINT", "The grid's spacing."),
        Column("step_px", "FLOAT", "The unit of the field's values."),
        Column("grid_columns", "SMALLINT", "Cells across."),
        Column("grid_rows", "SMALLINT", "Cells down."),
        Column("field", "BLOB", "Row by row, each cell's x then y displacement, as little-endian 16-bit integers."),
    ),
)
_FRAMES_PER_BATCH = 16
_SPARE_BATCHES = 8


def compute(work: Work) -> Iterator[Columns]:
    """Facts, for a clip with a video: its `width`, `height` and `frame_count`."""
    if work.clip.video is None:
        return
    from pose_pipeline.algorithms.flow import STEP_PX, FlowEstimator

    settings = work.clip.settings.flow
    frames = work.playback.frames(work.clip.video, "flow_fields", work.progress)
    first = next(frames)
    estimator = FlowEstimator(first.width, first.height, settings.cell_px, settings.skip_still)
    pairs = pairwise(estimator.shrink(frame.grey()) for frame in chain([first], frames))
    grid = {
        "cell_px": settings.cell_px,
        "step_px": STEP_PX,
        "grid_columns": estimator.columns,
        "grid_rows": estimator.rows,
    }

    def fields_of(batch: list[tuple[Image, Image]]) -> list[bytes]:
        return [estimator.between(*pair).astype("<i2", copy=False).tobytes() for pair in batch]

    done = 0
    for fields in map_ahead(fields_of, batched(pairs, _FRAMES_PER_BATCH), work.threads, _SPARE_BATCHES):
        columns = {name: np.full(len(fields), value) for name, value in grid.items()}
        yield columns | {"frame": done + np.arange(len(fields)), "field": pa.array(fields, pa.binary())}
        done += len(fields)
    work.facts.update(width=first.width, height=first.height, frame_count=done + 1)


class StoredFlow:
    """A clip's stored flow, as a `FlowSource`."""

    def __init__(self, stored: StoredTable) -> None:
        self._stored = stored

    def window(self, start: int, stop: int) -> FlowFields:
        """Filled a few megabytes at a time, since a window of large frames is the largest thing that a run holds."""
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


STAGE = Stage(
    TABLE,
    1,
    compute,
    after=("frames",),
    settings=lambda clip: {"flow": clip.settings.flow},
    files=lambda clip: {"recording": clip.recording},
)
