"""Each animal's contact with the others, from `sql/metrics/contact_metrics.sql`."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa

from pose_pipeline.engine.stage import Work
from pose_pipeline.lake.table import TRACK, Column, Columns, Table
from pose_pipeline.tables.ingest import clips, frames, skeletons
from pose_pipeline.tables.metrics import centres, track_metrics
from pose_pipeline.tables.sql_stage import sql_stage
from pose_pipeline.tables.tracking import poses

TABLE = Table(
    "contact_metrics",
    "A row per animal that is ever there with another: its contact with any of them. `pair_metrics` has each pair's.",
    (
        TRACK,
        Column("contact_s", "DOUBLE", "How long it touches at least one other; NULL if the threshold is unknown."),
        Column("contacts", "INTEGER", "How many `contact_bouts` it has with them."),
    ),
)

_FROM_SQL = sql_stage(
    TABLE, reads=(frames.TABLE, clips.TABLE, skeletons.TABLE, poses.TABLE, centres.TABLE, track_metrics.TABLE)
)


def compute(work: Work) -> Iterable[Columns | pa.Table]:
    """A recording of one animal gets its empty table without the cost of a query."""
    return _FROM_SQL.compute(work) if work.open("track_metrics").row_count > 1 else []


STAGE = replace(_FROM_SQL, compute=compute)
