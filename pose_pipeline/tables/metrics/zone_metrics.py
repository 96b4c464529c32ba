"""Each track's totals in each zone, from `sql/metrics/zone_metrics.sql`."""

from pose_pipeline.lake.table import TRACK, Column, Table
from pose_pipeline.tables.ingest import frames
from pose_pipeline.tables.metrics import centres
from pose_pipeline.tables.sql_stage import sql_stage

TABLE = Table(
    "zone_metrics",
    "A row per track and zone, visited or not, and one for `elsewhere`.",
    (
        TRACK,
        Column("zone", "VARCHAR", "The zone's name."),
        Column("time_s", "DOUBLE", "How long the body's centre is inside, seen or hidden."),
        Column(
            "time_share", "DOUBLE", "That as a share of the time for which the track is seen or known to be hidden."
        ),
        Column("entries", "INTEGER", "How many `zone_visits` it makes. Being there at the start is one."),
        Column(
            "latency_s", "DOUBLE", "Filmed time from the start of the analysis to the first; NULL if it never enters."
        ),
        Column("distance_px", "DOUBLE", "The length of the steps that end inside."),
        Column("distance_mm", "DOUBLE", "The same in millimetres."),
        Column("hidden_s", "DOUBLE", "The part of `time_s` for which it is out of sight.", is_added=True),
        Column(
            "unplaced_s",
            "DOUBLE",
            "Time out of sight that starts or ends at the zone, and counts for no zone.",
            is_added=True,
        ),
    ),
)

STAGE = sql_stage(TABLE, reads=(frames.TABLE, centres.TABLE), only_with="zones", once="zone_absences")
