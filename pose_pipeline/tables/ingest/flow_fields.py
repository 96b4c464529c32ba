"""Dense optical flow from each frame to the next."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.threads import batched, map_ahead
from pose_pipeline.engine.stage import Stage, Work
from pose_pipeline.lake.table import FRAME, Column, Columns, Table
from pose_pipeline.tables.ingest.playback import play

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
    from pose_pipeline.algorithms.flow.estimation import STEP_PX, FlowEstimator

    settings = work.clip.settings.flow
    frames = play(work, "flow_fields")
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


STAGE = Stage(
    TABLE,
    1,
    compute,
    after=("frames",),
    settings=lambda clip: {"flow": clip.settings.flow},
    files=lambda clip: {"recording": clip.recording},
)
