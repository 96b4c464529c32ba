"""Whether a clip's poses look sound, from `sql/tracking/checks.sql`. Dagster shows these as asset checks."""

from pose_pipeline.lake.table import Column, Table
from pose_pipeline.tables.ingest import clips, frames, skeletons
from pose_pipeline.tables.sql_stage import sql_stage
from pose_pipeline.tables.tracking import poses

TABLE = Table(
    "checks",
    "A row per check of the clip's poses.",
    (
        Column("name", "VARCHAR", "Which check."),
        Column("passed", "BOOLEAN", "Whether the value is as it should be."),
        Column("value", "DOUBLE", "What was measured."),
        Column("meaning", "VARCHAR", "What the value is, and what passes."),
    ),
)

CHECKS = {
    "frames_match": "Every pose is at an analysed frame, and at that frame's time.",
    "coverage": "Most analysed frames have a pose.",
    "inside_image": "Points lie inside the image.",
    "limb_lengths": "Few limbs are far longer than usual.",
    "expected_count": "The number of tracks is the stated count.",
}

STAGE = sql_stage(TABLE, reads=(frames.TABLE, clips.TABLE, skeletons.TABLE, poses.TABLE))
