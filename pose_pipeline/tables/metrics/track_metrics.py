"""Each track's totals, from `sql/metrics/track_metrics.sql`."""

from pose_pipeline.lake.table import TRACK, Column, Table
from pose_pipeline.tables.ingest import frames
from pose_pipeline.tables.metrics import centres
from pose_pipeline.tables.sql_stage import sql_stage

TABLE = Table(
    "track_metrics",
    "A row per track: how far and fast it moved, how long it rested, and how well it was tracked.",
    (
        TRACK,
        Column("coverage", "DOUBLE", "The share of the analysed frames in which the track has a pose."),
        Column("tracked_s", "DOUBLE", "How long those frames last."),
        Column("distance_px", "DOUBLE", "The length of the path of the body's centre. Gaps add nothing."),
        Column("distance_mm", "DOUBLE", "The same in millimetres."),
        Column("mean_speed_px_s", "DOUBLE", "That distance over the time it took; NULL if there is no step."),
        Column("mean_speed_mm_s", "DOUBLE", "The same in millimetres."),
        Column("immobile_s", "DOUBLE", "The length of its `immobility_bouts`; NULL if their threshold is unknown."),
        Column("immobile_bouts", "INTEGER", "How many they are."),
        Column("body_length_px", "DOUBLE", "As in `body_lengths`."),
        Column("jitter_px", "DOUBLE", "The median of `centres.jitter_px`."),
        Column("repaired_share", "DOUBLE", "The share of its points that are repaired."),
        Column("filled_share", "DOUBLE", "The share of its points that are filled."),
    ),
)

STAGE = sql_stage(TABLE, reads=(frames.TABLE, centres.TABLE))
