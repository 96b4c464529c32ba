"""Each track's totals, from `sql/track_metrics.sql`."""

from pose_pipeline.lake.table import TRACK, Column, Table
from pose_pipeline.pipeline.sql_stage import sql_stage

TABLE = Table(
    "track_metrics",
    "A row per track.",
    (
        TRACK,
        Column("coverage", "DOUBLE", "The share of the analysed frames in which the track has a pose."),
        Column("distance_px", "DOUBLE", "The length of the path of the body's centre. Gaps add nothing."),
        Column("mean_speed_px_s", "DOUBLE", "That distance over the time it took; NULL if there is no step."),
    ),
)

STAGE = sql_stage(TABLE, inputs=("frames", "poses"))
